/* A scratch file for each test, and ways to fill and read it. */
#ifndef TN_TESTS_RECORD_SCRATCH_H
#define TN_TESTS_RECORD_SCRATCH_H

#include "formats/recording/recording.h"
#include "support/test.h"

extern char scratch_path[];

int scratch_set_up(void **state);
int scratch_tear_down(void **state);

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_set_up, scratch_tear_down)

void scratch_store(const void *bytes, size_t size_bytes);
size_t scratch_load(const char *path, uint8_t *bytes, size_t capacity);

/* The next record, which has to be readable. */
tn_record next_record(tn_recording *recording);

#endif
