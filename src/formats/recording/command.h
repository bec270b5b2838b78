/* What a recording keeps of a command line. Any argument may be a password, so only those are kept
 * whose place proves them to be a name: the program, and an interpreter's script or module. */
#ifndef TN_FORMATS_RECORDING_COMMAND_H
#define TN_FORMATS_RECORDING_COMMAND_H

#include "formats/recording/recording.h"

/* Gives, for example, "python -u serve.py ...", where the dots stand for all that was left out.
 * `separator` is zero for /proc/PID/cmdline, or a space for a line whose arguments were joined. */
void tn_command_redact(const char *line, size_t size_bytes, char separator,
                       char out_command[TN_RECORDING_MOST_TEXT_BYTES]);

#endif
