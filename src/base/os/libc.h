/* What each C library offers in a form of its own. These may call malloc, and fail with errno. */
#ifndef TN_BASE_OS_LIBC_H
#define TN_BASE_OS_LIBC_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* As qsort. */
void tn_sort_with(void *items, size_t count, size_t item_bytes,
                  int (*compare)(const void *left, const void *right, void *context),
                  void *context);

/* Gives the number of bytes, zero at the end, or -1. */
typedef struct tn_stream_source {
    ssize_t (*read)(void *context, char *to, size_t capacity);
    void *context;
} tn_stream_source;

/* A stream for reading. `source` must outlast it. */
FILE *tn_os_open_stream(tn_stream_source *source);

/* An empty file with no name, whose descriptor children inherit and may write to. */
FILE *tn_os_open_scratch_file(void);

/* Neither path has links in it. An open file may have been removed since. */
bool tn_os_find_program(char out_path[PATH_MAX]);
bool tn_os_find_open_file(int file, char out_path[PATH_MAX]);

#endif
