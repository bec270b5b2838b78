/* What the reader promises about any file at all. */
#ifndef TN_TESTS_RECORD_PROMISES_H
#define TN_TESTS_RECORD_PROMISES_H

#include <stdbool.h>

/* Reads a file twice, and aborts if a promise is broken. Says whether it read to the end. */
bool check_promises(const char *path);

#endif
