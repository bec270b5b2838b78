#include "scratch.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

char scratch_path[PATH_MAX];
static char folder[PATH_MAX / 2];

int scratch_set_up(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/tenure-XXXXXX", parent == NULL ? "/tmp" : parent);
    assert_non_null(mkdtemp(folder));
    (void)snprintf(scratch_path, sizeof scratch_path, "%s/run.tenure", folder);
    return 0;
}

/* Fails if the test has left any other file. */
int scratch_tear_down(void **state) {
    (void)state;
    unlink(scratch_path);
    return rmdir(folder);
}

void scratch_store(const void *bytes, size_t size_bytes) {
    unlink(scratch_path);
    FILE *file = fopen(scratch_path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size_bytes, file), size_bytes);
    assert_int_equal(fclose(file), 0);
}

size_t scratch_load(const char *path, uint8_t *bytes, size_t capacity) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size_bytes = fread(bytes, 1, capacity, file);
    assert_true(size_bytes < capacity);
    assert_int_equal(fclose(file), 0);
    return size_bytes;
}

tn_record next_record(tn_recording *recording) {
    tn_record record;
    assert_ok(tn_recording_next(recording, &record));
    return record;
}
