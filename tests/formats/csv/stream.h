/* Files made from strings, for the tests of readers. */
#ifndef TN_TESTS_CSV_STREAM_H
#define TN_TESTS_CSV_STREAM_H

#include <stdio.h>

#include "support/test.h"

/* The caller closes the result. */
static inline FILE *stream_of(const void *bytes, size_t size_bytes) {
    FILE *stream = tmpfile();
    if (stream == NULL || fwrite(bytes, 1, size_bytes, stream) != size_bytes ||
        fseek(stream, 0, SEEK_SET) != 0) {
        fail_msg("cannot write a temporary file");
        abort(); /* Not reached; tells analysers so. */
    }
    return stream;
}

#endif
