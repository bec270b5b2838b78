/* A result file that replaces the old one whole, or not at all. */
#ifndef TN_TOOLS_FILES_OUTPUT_H
#define TN_TOOLS_FILES_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/status.h"

/* Need not check the stream for errors. */
typedef tn_status (*tn_output_writer)(void *context, FILE *stream);

/* Writes a file beside `path` and renames it into place, so a failure leaves the earlier file as it
 * was. Links, permissions and, where allowed, the owner are kept. "-", a device, a pipe and an open
 * descriptor such as /dev/stderr are written directly. Messages name the path. */
TN_MUST_CHECK tn_status tn_output_save(const char *path, tn_output_writer write, void *context);

/* The steps of tn_output_save, for several files that must all succeed. Starts zeroed. */
typedef struct tn_output {
    FILE *stream;
    const char *path;
    char target[PATH_MAX];
    char draft[PATH_MAX]; /* Empty for standard output, a device or a pipe: those get no draft. */
} tn_output;

/* Whether both name one regular file, or would once it is written. Takes NULL. */
bool tn_output_is_same_file(const char *path, const char *other_path);

/* Whether the path is "-", or leads to where standard output goes. Takes NULL. */
bool tn_output_is_standard(const char *path);

/* Says early whether tn_output_open is likely to fail, and changes nothing. */
TN_MUST_CHECK tn_status tn_output_probe(const char *path);

/* "-" is standard output. */
TN_MUST_CHECK tn_status tn_output_open(const char *path, tn_output *output);

/* Closes the stream, and fails if any write did. */
TN_MUST_CHECK tn_status tn_output_finish(tn_output *output);

/* Puts a finished file in its place. Both take an output that was never opened. */
TN_MUST_CHECK tn_status tn_output_publish(tn_output *output);
void tn_output_discard(tn_output *output);

#endif
