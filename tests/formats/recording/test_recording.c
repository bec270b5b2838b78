/* The format: what is written is read back, and no file can upset the reader. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "formats/recording/encoding.h"
#include "formats/recording/matcher.h"
#include "promises.h"
#include "scratch.h"

#define VERSION_1 SAMPLES "/version-1.tenure"

static const tn_frame frames[] = {
    {false, "/usr/lib/libc10.so", "", 0, "00ff17", UINT64_C(0x123456789a)},
    {true, "modèle.py", "Net.forward", 42, "", 0},
};

static const tn_record records[] = {
    {TN_RECORD_PROCESS, 0, 5, .start = {100, 1, TN_NO_PROCESS, TN_PROCESS_STARTED, "python a.py"}},
    {TN_RECORD_ALLOCATE, 0, 900, .object = {TN_OBJECT_BLOCK, 101, UINT64_MAX - 7, 65536, 1, 0, 0}},
    {TN_RECORD_PROCESS, 1, 800, .start = {102, 100, 0, TN_PROCESS_FORKED, ""}},
    {TN_RECORD_ALLOCATE, 1, 800, .object = {TN_OBJECT_CL_EVENT, 7, 16, 0, 0, 0, 0}},
    {TN_RECORD_SAMPLE, 0, 901, .sample = {1, 2, 3, 4, 5, UINT64_MAX, 7, 8, 9, 0, 0, 0}},
    {TN_RECORD_NOTE, 1, 1000, .note = "a note"},
    {TN_RECORD_TEARDOWN, 0, INT64_MAX - 2, .note = NULL},
    {TN_RECORD_FREE, 0, INT64_MAX - 1,
     .object = {TN_OBJECT_BLOCK, 100, UINT64_MAX - 7, 0, 0, 0, 0}},
    {TN_RECORD_END, 0, INT64_MAX, .ending = TN_PROCESS_VANISHED},
};

static tn_writer *start_example(void) {
    tn_writer *writer = NULL;
    uint32_t numbers[2];
    uint32_t stack = 0;
    assert_ok(tn_writer_create(scratch_path, &writer));
    assert_ok(tn_writer_add_frame(writer, &frames[0], &numbers[0]));
    assert_ok(tn_writer_add_frame(writer, &frames[1], &numbers[1]));
    assert_ok(tn_writer_add_stack(writer, numbers, 2, &stack));
    assert_int_equal(stack, 1);
    return writer;
}

static void assert_same_record(const tn_record *got, const tn_record *expected) {
    assert_int_equal(got->kind, expected->kind);
    assert_int_equal(got->process, expected->process);
    assert_int_equal(got->time_ns, expected->time_ns);
    if (got->kind == TN_RECORD_PROCESS) {
        assert_memory_equal(&got->start, &expected->start, 4 * sizeof(uint32_t));
        assert_string_equal(got->start.command, expected->start.command);
    } else if (got->kind == TN_RECORD_NOTE) {
        assert_string_equal(got->note, expected->note);
    } else if (got->kind == TN_RECORD_CENSUS) {
        assert_memory_equal(&got->census, &expected->census, sizeof got->census);
    } else {
        assert_memory_equal(&got->sample, &expected->sample, sizeof got->sample);
    }
}

static void assert_is_example(const char *path) {
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(path, &recording));
    assert_null(tn_recording_get_warning(recording));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < TN_COUNT_OF(records); i++) {
            tn_record record = next_record(recording);
            assert_same_record(&record, &records[i]);
        }
        assert_int_equal(next_record(recording).kind, TN_RECORD_NONE);
        tn_recording_rewind(recording);
    }
    assert_int_equal(tn_recording_count_stacks(recording), 2);
    tn_frame_list stack = tn_recording_get_stack(recording, 1);
    assert_int_equal(stack.count, 2);
    for (size_t i = 0; i < 2; i++) {
        tn_frame frame = tn_recording_get_frame(recording, stack.frames[i]);
        assert_int_equal(frame.is_python, frames[i].is_python);
        assert_string_equal(frame.file, frames[i].file);
        assert_string_equal(frame.function, frames[i].function);
        assert_string_equal(frame.build_id, frames[i].build_id);
        assert_int_equal(frame.line, frames[i].line);
        assert_int_equal(frame.address, frames[i].address);
    }
    tn_recording_close(recording);
}

static void every_kind_of_record_is_read_back(void **state) {
    (void)state;
    tn_writer *writer = start_example();
    for (size_t i = 0; i < TN_COUNT_OF(records); i++) {
        assert_ok(tn_writer_write(writer, &records[i]));
    }
    assert_ok(tn_writer_close(writer));
    assert_is_example(scratch_path);
}

static void estimates_and_censuses_are_read_back_and_matched_only_on_request(void **state) {
    (void)state;
    /* Static, so that the rest of each union is zeros. */
    static tn_record written[] = {
        {0},
        {TN_RECORD_ALLOCATE, 0, 10, .object = {TN_OBJECT_SMALL, 101, 4112, 16400, 1, 511, 16384}},
        {TN_RECORD_CENSUS, 0, 11, .census = {3, {1, 2, 3, 4, 5, 6, 7, UINT64_MAX}, 9, true, true}},
        {TN_RECORD_SAMPLE, 0, 12,
         .sample = {.peak_resident_bytes = 77, .fault_count = 5, .is_asleep = 1}},
        {TN_RECORD_END, 0, 13, .ending = TN_PROCESS_VANISHED, .end_signal = SIGKILL},
    };
    written[0] = records[0];
    tn_writer *writer = start_example();
    for (size_t i = 0; i < TN_COUNT_OF(written); i++) {
        assert_ok(tn_writer_write(writer, &written[i]));
    }
    assert_ok(tn_writer_close(writer));
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(scratch_path, &recording));
    for (size_t i = 0; i < TN_COUNT_OF(written); i++) {
        tn_record record = next_record(recording);
        assert_same_record(&record, &written[i]);
    }
    for (uint64_t gives_all = 0; gives_all < 2; gives_all++) {
        tn_matcher matcher = tn_matcher_start(recording);
        matcher.gives_all = gives_all;
        uint64_t census_count = 0;
        uint64_t freed_error_bytes = 0;
        for (tn_record record = written[0]; record.kind != TN_RECORD_NONE;) {
            assert_ok(tn_matcher_next(&matcher, &record));
            census_count += record.kind == TN_RECORD_CENSUS;
            freed_error_bytes += record.kind == TN_RECORD_FREE ? record.object.error_bytes : 0;
        }
        assert_int_equal(census_count, gives_all);
        assert_int_equal(freed_error_bytes, gives_all * 16384);
        tn_matcher_destroy(&matcher);
    }
    tn_recording_close(recording);
}

static void a_stored_file_of_version_1_still_opens(void **state) {
    (void)state;
    assert_is_example(VERSION_1);
}

static size_t count_records(const char *warning_part) {
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(scratch_path, &recording));
    assert_non_null(strstr(tn_recording_get_warning(recording), warning_part));
    size_t count = 0;
    while (next_record(recording).kind != TN_RECORD_NONE) {
        count++;
    }
    tn_recording_close(recording);
    return count;
}

static void a_reader_sees_what_was_flushed_when_it_opened(void **state) {
    (void)state;
    tn_writer *writer = start_example();
    tn_recording *recording = NULL;
    assert_ok(tn_writer_write(writer, &records[0]));
    assert_int_equal(count_records("unfinished"), 0);
    assert_ok(tn_writer_flush(writer, TN_RECORDING_OPEN));
    assert_ok(tn_recording_open(scratch_path, &recording));
    assert_ok(tn_writer_write(writer, &records[1]));
    assert_ok(tn_writer_close(writer));
    assert_int_equal(next_record(recording).kind, TN_RECORD_PROCESS);
    assert_int_equal(next_record(recording).kind, TN_RECORD_NONE);
    tn_recording_close(recording);
}

static void assert_refused(const void *bytes, size_t size_bytes, tn_status status,
                           const char *part) {
    tn_recording *recording = NULL;
    scratch_store(bytes, size_bytes);
    assert_status(tn_recording_open(scratch_path, &recording), status);
    assert_message_has(part);
    assert_null(recording);
}

static void a_file_cut_anywhere_gives_what_is_left(void **state) {
    (void)state;
    uint8_t bytes[1024];
    size_t size_bytes = scratch_load(VERSION_1, bytes, sizeof bytes);
    for (size_t cut = 1; cut < TN_HEADER_BYTES; cut++) {
        assert_refused(bytes, cut, TN_INVALID_ARGUMENT, "truncated");
    }
    size_t last_count = 0;
    for (size_t cut = TN_HEADER_BYTES; cut < size_bytes; cut++) {
        scratch_store(bytes, cut);
        size_t count = count_records("truncated");
        assert_in_range(count, last_count, last_count + 1);
        last_count = count;
    }
    assert_int_equal(last_count, TN_COUNT_OF(records) - 1);
}

static void each_wrong_file_gets_its_own_message(void **state) {
    (void)state;
    tn_recording *recording = NULL;
    assert_status(tn_recording_open(scratch_path, &recording), TN_IO_ERROR);
    assert_message_has("No such file");
    assert_status(tn_recording_open("/", &recording), TN_INVALID_ARGUMENT);
    assert_message_has("a folder");
    assert_refused("", 0, TN_INVALID_ARGUMENT, "empty");
    assert_refused("time_us,event\n", 14, TN_INVALID_ARGUMENT, "not a Tenure recording");
    uint8_t bytes[1024];
    size_t size_bytes = scratch_load(VERSION_1, bytes, sizeof bytes);
    bytes[TN_RECORDING_MAGIC_BYTES] = 3;
    assert_refused(bytes, size_bytes, TN_UNSUPPORTED, "version 3");
}

static void unknown_entries_are_skipped_and_damage_is_named(void **state) {
    (void)state;
    uint8_t bytes[1024];
    size_t size_bytes = scratch_load(VERSION_1, bytes, sizeof bytes);
    uint8_t *last_tag = bytes + size_bytes - 5;
    assert_int_equal(*last_tag, TN_RECORD_END);
    *last_tag = 99;
    bytes[TN_RECORDING_MAGIC_BYTES + 4] = TN_RECORDING_OPEN;
    scratch_store(bytes, size_bytes);
    assert_int_equal(count_records("unfinished"), TN_COUNT_OF(records) - 1);

    tn_recording *recording = NULL;
    tn_record record;
    bytes[TN_HEADER_BYTES] = 0;
    scratch_store(bytes, size_bytes);
    assert_ok(tn_recording_open(scratch_path, &recording));
    assert_status(tn_recording_next(recording, &record), TN_INVALID_ARGUMENT);
    assert_message_has("damaged at byte 56");
    tn_recording_close(recording);
}

static void a_failed_write_keeps_every_whole_record_before_it(void **state) {
    (void)state;
    tn_writer *writer = start_example();
    assert_ok(tn_writer_write(writer, &records[0]));
    for (int i = 0; i < 1000; i++) {
        assert_ok(tn_writer_write(writer, &records[1]));
    }
    struct rlimit old;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, old.rlim_max}), 0);
    tn_status status = tn_writer_flush(writer, TN_RECORDING_OPEN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &old), 0);
    assert_int_equal(status, TN_IO_ERROR);
    assert_status(tn_writer_write(writer, &records[1]), TN_IO_ERROR);
    assert_status(tn_writer_close(writer), TN_IO_ERROR);
    assert_in_range(count_records("could not be written"), 400, 460);
}

static void mutated_files_never_break_the_readers_promises(void **state) {
    (void)state;
    uint8_t original[1024];
    size_t size_bytes = scratch_load(VERSION_1, original, sizeof original);
    unsigned seed = 1;
    size_t readable_count = 0;
    for (int round = 0; round < 4000; round++) {
        uint8_t bytes[sizeof original];
        memcpy(bytes, original, size_bytes);
        for (int changes = 1 + rand_r(&seed) % 3; changes > 0; changes--) {
            int value = rand_r(&seed);
            bytes[(size_t)rand_r(&seed) % size_bytes] =
                (uint8_t)(value % 2 ? value / 2 : value / 2 % 8);
        }
        scratch_store(bytes, size_bytes - (size_t)(round % 4 == 0 ? rand_r(&seed) % 40 : 0));
        readable_count += check_promises(scratch_path);
    }
    assert_in_range(readable_count, 200, 3800);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_kind_of_record_is_read_back),
        SCRATCH_TEST(estimates_and_censuses_are_read_back_and_matched_only_on_request),
        SCRATCH_TEST(a_stored_file_of_version_1_still_opens),
        SCRATCH_TEST(a_reader_sees_what_was_flushed_when_it_opened),
        SCRATCH_TEST(a_file_cut_anywhere_gives_what_is_left),
        SCRATCH_TEST(each_wrong_file_gets_its_own_message),
        SCRATCH_TEST(unknown_entries_are_skipped_and_damage_is_named),
        SCRATCH_TEST(a_failed_write_keeps_every_whole_record_before_it),
        SCRATCH_TEST(mutated_files_never_break_the_readers_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
