/* Where recordings lie on the disk, and how much of it they may take. Messages omit the path. */
#ifndef TN_TOOLS_COLLECT_STORAGE_STORAGE_H
#define TN_TOOLS_COLLECT_STORAGE_STORAGE_H

#include "base/arithmetic.h"
#include "formats/recording/recording.h"

#define TN_LEAST_RECORD_MAX_BYTES (64 * TN_KIB)
#define TN_DEFAULT_RECORD_MAX_BYTES (128 * TN_MIB)

/* Opens an empty file at `path`, with TN_LOCK_COMMAND held. An earlier recording there gets its
 * start time added to its name, and a line on standard error names any that has to go to make room.
 * Any other file is refused, as is a recording whose command still runs or that cannot be renamed.
 * TN_LIMIT_EXCEEDED if the name is good but there is no room for a new recording. */
TN_MUST_CHECK tn_status tn_storage_create(const char *path, uint64_t most_bytes, int *out_file);

/* Replaces a recording that is still empty, as thinning will. A file that does not allow that would
 * lose its latest events at the bound, and could not be set aside by a restart. */
TN_MUST_CHECK tn_status tn_storage_rehearse(tn_writer *writer);

/* Reads the bound that a user gave, unless `text` is NULL or empty. A failure changes nothing. */
TN_MUST_CHECK tn_status tn_storage_parse_max(const char *text, uint64_t *most_bytes);

/* What the earlier recordings may take together under that bound. */
uint64_t tn_storage_earlier_bytes(uint64_t most_bytes);

/* The size that an open recording may reach now: `most_bytes`, or less if ulimit -f or the disk's
 * free space says so. */
uint64_t tn_storage_find_bound(int file, uint64_t most_bytes);

/* The status for an errno from creating or writing a recording. */
TN_MUST_CHECK tn_status tn_storage_fail(int error);

#endif
