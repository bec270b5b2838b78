/* Recordings of earlier runs: their names, and which of them make room for a new one. */
#ifndef TN_TOOLS_COLLECT_STORAGE_EARLIER_H
#define TN_TOOLS_COLLECT_STORAGE_EARLIER_H

#include <sys/stat.h>

#include "formats/recording/recording.h"

enum {
    TN_STAMP_BYTES = 48
};

/* The recordings whose paths are `stem`, their own stamp and `ending`. */
typedef struct tn_earlier_names {
    const char *stem; /* Absolute. */
    const char *ending;
} tn_earlier_names;

/* A start time as part of a name: ".20261230T041330.149186Z". */
void tn_stamp_format(uint64_t start_unix_ns, char out_stamp[TN_STAMP_BYTES]);

/* Gives a file's start time and its stamp. A header that is cut short or newer than ours has the
 * time of the file instead. False if this is not a recording. */
bool tn_stamp_read(int file, const struct stat *status, uint64_t *out_start_ns,
                   char out_stamp[TN_STAMP_BYTES]);

/* False once its tree has ended, though the recorder lingers. */
bool tn_file_is_being_recorded(int file);

/* What the present recording may take of the disk that `file` is on, or the earlier ones together,
 * when they take `used_bytes` now. */
uint64_t tn_disk_find_share(int file, uint64_t used_bytes);

/* Removes some until they take at most `room_bytes` and their share of the disk, and names each on
 * standard error. Those that are being written stay, as do the worthiest, the longest, and the one
 * with `newest_stamp`, or if that is NULL, the one that was written last. */
void tn_earlier_make_room(tn_earlier_names names, const char *newest_stamp, uint64_t room_bytes);

#endif
