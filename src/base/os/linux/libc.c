#include "base/os/libc.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void tn_sort_with(void *items, size_t count, size_t item_bytes,
                  int (*compare)(const void *left, const void *right, void *context),
                  void *context) {
    qsort_r(items, count, item_bytes, compare, context);
}

FILE *tn_os_open_stream(tn_stream_source *source) {
    return fopencookie(source->context, "rb", (cookie_io_functions_t){.read = source->read});
}

FILE *tn_os_open_scratch_file(void) {
    int descriptor = memfd_create("tenure", 0);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (descriptor >= 0 && file == NULL) {
        close(descriptor);
    }
    return file;
}

bool tn_os_find_program(char out_path[PATH_MAX]) {
    return realpath("/proc/self/exe", out_path) != NULL;
}

bool tn_os_find_open_file(int file, char out_path[PATH_MAX]) {
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, out_path, PATH_MAX - 1);
    out_path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}
