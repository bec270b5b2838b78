/* A directory of recordings: each run has a file of its own there, named by its start, so any
 * number of programs may share one. Messages omit the directory's path. */
#ifndef TN_TOOLS_COLLECT_STORAGE_DIRECTORY_H
#define TN_TOOLS_COLLECT_STORAGE_DIRECTORY_H

#include <limits.h>

#include "formats/recording/recording.h"

/* Makes the directory if need be, removes earlier recordings to make room, and opens a new file,
 * with TN_LOCK_COMMAND held. Its name lasts only if its header has `out_start_unix_ns`. Fails as
 * tn_storage_create does. */
TN_MUST_CHECK tn_status tn_directory_create_file(const char *directory, uint64_t most_bytes,
                                                 char out_path[PATH_MAX],
                                                 uint64_t *out_start_unix_ns, int *out_file);

typedef struct tn_directory_listing {
    uint32_t count;
    char latest[PATH_MAX];   /* The recording that was written last, */
    char previous[PATH_MAX]; /* and the one before, if there are two. */
} tn_directory_listing;

/* Finds the recordings under any names. Fails if there is none. */
TN_MUST_CHECK tn_status tn_directory_list(const char *directory, tn_directory_listing *out_listing);

bool tn_path_is_directory(const char *path);

#endif
