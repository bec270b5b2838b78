#include "base/os/libc.h"

#include <fcntl.h>
#include <libproc.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct comparison {
    int (*compare)(const void *left, const void *right, void *context);
    void *context;
} comparison;

static int compare_context_first(void *argument, const void *left, const void *right) {
    const comparison *wanted = argument;
    return wanted->compare(left, right, wanted->context);
}

void tn_sort_with(void *items, size_t count, size_t item_bytes,
                  int (*compare)(const void *left, const void *right, void *context),
                  void *context) {
    qsort_r(items, count, item_bytes, &(comparison){compare, context}, compare_context_first);
}

static int read_source(void *argument, char *to, int capacity) {
    const tn_stream_source *source = argument;
    return (int)source->read(source->context, to, (size_t)capacity);
}

FILE *tn_os_open_stream(tn_stream_source *source) {
    return funopen(source, read_source, NULL, NULL, NULL);
}

FILE *tn_os_open_scratch_file(void) {
    FILE *file = tmpfile();
    if (file != NULL) {
        (void)fcntl(fileno(file), F_SETFD, 0);
    }
    return file;
}

bool tn_os_find_program(char out_path[PATH_MAX]) {
    return proc_pidpath(getpid(), out_path, PATH_MAX) > 0;
}

bool tn_os_find_open_file(int file, char out_path[PATH_MAX]) {
    return fcntl(file, F_GETPATH, out_path) == 0;
}
