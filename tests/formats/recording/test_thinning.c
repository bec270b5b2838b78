/* Days of a server, recorded in a small file, against a model that forgets nothing. */
#include <sys/stat.h>

#include "base/arithmetic.h"
#include "formats/recording/matcher.h"
#include "formats/recording/writer.h"
#include "scratch.h"

#define TICK_NS UINT64_C(7000000001)

enum {
    TICK_COUNT = 40000,
    CACHE_TICKS = 50,
    LEAK_TICKS = 100,
    PEAK_TICK = 1234,
    MOST_BYTES = 64 * 1024
};

typedef enum site {
    TEMPORARY,
    CACHE,
    LEAK,
    SPIKE,
    SITE_COUNT
} site;

typedef struct server {
    tn_writer *writer;
    uint32_t stacks[SITE_COUNT];
    uint32_t running[2]; /* The server, and the job that it is running. */
    uint32_t thinning_count;
    uint64_t allocation_count;
} server;

static const uint64_t sizes[SITE_COUNT] = {100000, 70001, 65539, UINT64_C(1) << 40};

static void put(server *run, int who, tn_record record) {
    record.process = run->running[who];
    assert_ok(tn_writer_write(run->writer, &record));
}

static void change(server *run, int who, tn_record_kind kind, site where, uint64_t id,
                   uint64_t time_ns) {
    run->allocation_count += kind == TN_RECORD_ALLOCATE;
    put(run, who,
        (tn_record){kind, 0, time_ns,
                    .object = {TN_OBJECT_BLOCK, 1, id * SITE_COUNT + where, sizes[where],
                               run->stacks[where], 0, 0}});
}

/* Each tick has a job of its own, which ends without freeing its temporary. */
static void run_tick(server *run, uint64_t tick) {
    uint64_t now_ns = (tick + 1) * TICK_NS;
    run->running[1] = run->writer->process_count;
    put(run, 1, (tn_record){TN_RECORD_PROCESS, 0, now_ns, .start = {2, 1, 0, 0, "job"}});
    change(run, 1, TN_RECORD_ALLOCATE, TEMPORARY, 0, now_ns);
    if (tn_writer_count_bytes(run->writer) > MOST_BYTES - 500) {
        assert_ok(tn_writer_thin(run->writer, MOST_BYTES / 2, run->running, 2));
        run->thinning_count++;
    }
    if (tick >= CACHE_TICKS) {
        change(run, 0, TN_RECORD_FREE, CACHE, tick % CACHE_TICKS, now_ns);
    }
    change(run, 0, TN_RECORD_ALLOCATE, CACHE, tick % CACHE_TICKS, now_ns);
    if (tick % LEAK_TICKS == 0) {
        change(run, 0, TN_RECORD_ALLOCATE, LEAK, tick, now_ns);
    }
    put(run, 0, (tn_record){TN_RECORD_SAMPLE, 0, now_ns, .sample = {.resident_bytes = tick}});
    if (tick == PEAK_TICK) {
        change(run, 0, TN_RECORD_ALLOCATE, SPIKE, 0, now_ns);
        change(run, 0, TN_RECORD_FREE, SPIKE, 0, now_ns);
    }
    put(run, 1, (tn_record){TN_RECORD_END, 0, now_ns + TICK_NS / 2, .ending = 0});
}

static server start_server(void) {
    server run = {0};
    assert_ok(tn_writer_create(scratch_path, &run.writer));
    run.writer->most_bytes = MOST_BYTES;
    for (uint32_t where = 0; where < SITE_COUNT; where++) {
        uint32_t frame = 0;
        tn_frame place = {.is_python = true, .file = "serve.py", .line = where};
        assert_ok(tn_writer_add_frame(run.writer, &place, &frame));
        assert_ok(tn_writer_add_stack(run.writer, &frame, 1, &run.stacks[where]));
    }
    put(&run, 0, (tn_record){TN_RECORD_PROCESS, 0, 1, .start = {1, 0, TN_NO_PROCESS, 0, "serve"}});
    return run;
}

static void assert_exact_at(tn_recording *recording, uint64_t moment_ns) {
    uint64_t counts[SITE_COUNT] = {0};
    uint64_t sampled_tick = 0;
    tn_recording_rewind(recording);
    for (tn_record record; (record = next_record(recording)).kind != TN_RECORD_NONE;) {
        if (record.time_ns > moment_ns) {
            continue;
        }
        if (record.kind == TN_RECORD_ALLOCATE) {
            uint32_t frame = tn_recording_get_stack(recording, record.object.stack).frames[0];
            uint32_t where = tn_recording_get_frame(recording, frame).line;
            assert_int_equal(where, record.object.id % SITE_COUNT);
            counts[where]++;
        } else if (record.kind == TN_RECORD_FREE) {
            counts[record.object.id % SITE_COUNT]--;
        } else if (record.kind == TN_RECORD_END) {
            counts[TEMPORARY]--;
        } else if (record.kind == TN_RECORD_SAMPLE) {
            sampled_tick = record.sample.resident_bytes;
        }
    }
    uint64_t tick = moment_ns / TICK_NS - 1;
    assert_int_equal(counts[TEMPORARY], moment_ns % TICK_NS < TICK_NS / 2);
    assert_int_equal(counts[CACHE], CACHE_TICKS);
    assert_int_equal(counts[LEAK], tick / LEAK_TICKS + 1);
    assert_int_equal(counts[SPIKE], 0);
    assert_int_equal(sampled_tick, tick);
}

static void days_in_64_kib_keep_the_live_set_at_every_step_and_the_peak(void **state) {
    (void)state;
    server run = start_server();
    for (uint64_t tick = 0; tick < TICK_COUNT; tick++) {
        run_tick(&run, tick);
    }
    assert_ok(tn_writer_close(run.writer));
    assert_true(run.thinning_count > 20);

    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(scratch_path, &recording));
    const tn_recording_info *info = tn_recording_get_info(recording);
    assert_true(info->size_bytes <= MOST_BYTES);
    assert_true(TICK_COUNT * TICK_NS / info->thinning.step_ns >= 6);
    for (uint64_t moment_ns = info->thinning.step_ns; moment_ns < TICK_COUNT * TICK_NS;
         moment_ns += info->thinning.step_ns) {
        assert_exact_at(recording, moment_ns);
    }
    assert_exact_at(recording, (PEAK_TICK + 1) * TICK_NS);
    assert_exact_at(recording, TICK_COUNT * TICK_NS);
    uint64_t kept_count = 0;
    uint64_t spike_count = 0;
    tn_recording_rewind(recording);
    for (tn_record record; (record = next_record(recording)).kind != TN_RECORD_NONE;) {
        kept_count += record.kind == TN_RECORD_ALLOCATE;
        spike_count +=
            record.kind == TN_RECORD_ALLOCATE && record.object.size_bytes == sizes[SPIKE];
    }
    assert_int_equal(spike_count, 1);
    assert_int_equal(kept_count + info->thinning.dropped_count, run.allocation_count);
    assert_int_equal(tn_recording_count_stacks(recording), SITE_COUNT + 1);
    tn_recording_close(recording);
}

static void the_latest_short_lived_blocks_outlast_a_thinning(void **state) {
    (void)state;
    server run = start_server();
    for (uint64_t id = 0; id < 1500; id++) {
        change(&run, 0, TN_RECORD_ALLOCATE, TEMPORARY, id, (id + 1) * TICK_NS);
        change(&run, 0, TN_RECORD_FREE, TEMPORARY, id, (id + 1) * TICK_NS);
    }
    assert_ok(tn_writer_thin(run.writer, MOST_BYTES / 4, run.running, 1));
    assert_ok(tn_writer_close(run.writer));
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(scratch_path, &recording));
    uint64_t late_count = 0;
    for (tn_record record; (record = next_record(recording)).kind != TN_RECORD_NONE;) {
        late_count += record.time_ns > 1450 * TICK_NS;
    }
    assert_int_equal(late_count, 2 * 50);
    assert_true(tn_recording_get_info(recording)->thinning.until_ns <= 1450 * TICK_NS);
    tn_recording_close(recording);
}

/* Gives the live bytes of each site, by its size. */
static void sum_live(uint64_t out_bytes[SITE_COUNT]) {
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(scratch_path, &recording));
    assert_true(tn_recording_get_info(recording)->thinning.has_merged);
    tn_matcher matcher = tn_matcher_start(recording);
    memset(out_bytes, 0, SITE_COUNT * sizeof *out_bytes);
    for (tn_record record = {.kind = TN_RECORD_NOTE}; record.kind != TN_RECORD_NONE;) {
        assert_ok(tn_matcher_next(&matcher, &record));
        if (record.kind == TN_RECORD_ALLOCATE || record.kind == TN_RECORD_FREE) {
            uint64_t where = record.object.id % SITE_COUNT;
            uint64_t size_bytes = record.object.size_bytes;
            assert_int_equal(size_bytes, sizes[where] * tn_record_count_objects(&record));
            out_bytes[where] += record.kind == TN_RECORD_FREE ? 0 - size_bytes : size_bytes;
        }
    }
    tn_matcher_destroy(&matcher);
    tn_recording_close(recording);
}

static void a_live_set_that_does_not_fit_is_merged_and_keeps_its_sums(void **state) {
    (void)state;
    const uint64_t count = 20000;
    server run = start_server();
    for (uint64_t step = 0; step < 2 * count; step++) {
        uint64_t now_ns = (step + 1) * TICK_NS;
        change(&run, 0, TN_RECORD_ALLOCATE, LEAK, step, now_ns);
        change(&run, 0, step < count ? TN_RECORD_ALLOCATE : TN_RECORD_FREE, CACHE, step % count,
               now_ns);
        if (tn_writer_count_bytes(run.writer) > MOST_BYTES - 500) {
            assert_ok(tn_writer_thin(run.writer, MOST_BYTES / 2, run.running, 1));
        }
    }
    assert_ok(tn_writer_close(run.writer));
    uint64_t live_bytes[SITE_COUNT];
    sum_live(live_bytes);
    assert_int_equal(live_bytes[LEAK], 2 * count * sizes[LEAK]);
    assert_int_equal(live_bytes[CACHE], 0);
}

static void stacks_that_do_not_fit_give_way_to_the_sums(void **state) {
    (void)state;
    server run = start_server();
    for (uint32_t id = 0; id < 1000; id++) {
        uint32_t frame = 0;
        assert_ok(tn_writer_add_frame(run.writer, &(tn_frame){.address = id}, &frame));
        assert_ok(tn_writer_add_stack(run.writer, &frame, 1, &run.stacks[LEAK]));
        change(&run, 0, TN_RECORD_ALLOCATE, LEAK, id, (id + 1) * TICK_NS);
    }
    assert_ok(tn_writer_thin(run.writer, 4096, run.running, 1));
    assert_ok(tn_writer_close(run.writer));
    uint64_t live_bytes[SITE_COUNT];
    sum_live(live_bytes);
    assert_int_equal(live_bytes[LEAK], 1000 * sizes[LEAK]);
}

static void only_the_latest_snapshots_are_kept(void **state) {
    (void)state;
    server run = start_server();
    for (uint64_t number = 1; number <= 100; number++) {
        put(&run, 0,
            (tn_record){TN_RECORD_KEPT, 0, number * TICK_NS,
                        .kept = {run.stacks[LEAK], number, 0, "chain", 0}});
        put(&run, 0, (tn_record){TN_RECORD_KEPT, 0, number * TICK_NS, .kept = {.text = ""}});
    }
    assert_ok(tn_writer_thin(run.writer, 4096, run.running, 1));
    assert_ok(tn_writer_close(run.writer));
    tn_recording *recording = NULL;
    assert_ok(tn_recording_open(scratch_path, &recording));
    uint64_t count = 0;
    for (tn_record record; (record = next_record(recording)).kind != TN_RECORD_NONE;) {
        if (record.kind == TN_RECORD_KEPT) {
            assert_int_equal(record.kept.size_bytes, count % 2 == 0 ? 97 + count / 2 : 0);
            count++;
        }
    }
    assert_int_equal(count, 8);
    tn_recording_close(recording);
}

static void processes_that_do_not_fit_leave_the_file_as_it_was(void **state) {
    (void)state;
    server run = start_server();
    for (uint32_t number = 1; number < 1000; number++) {
        run.running[1] = number;
        put(&run, 1, (tn_record){TN_RECORD_PROCESS, 0, number, .start = {number, 1, 0, 0, "job"}});
    }
    uint64_t size_bytes = tn_writer_count_bytes(run.writer);
    assert_status(tn_writer_thin(run.writer, 4096, run.running, 1), TN_LIMIT_EXCEEDED);
    assert_ok(tn_writer_close(run.writer));
    struct stat file;
    assert_int_equal(stat(scratch_path, &file), 0);
    assert_int_equal(file.st_size, size_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(days_in_64_kib_keep_the_live_set_at_every_step_and_the_peak),
        SCRATCH_TEST(the_latest_short_lived_blocks_outlast_a_thinning),
        SCRATCH_TEST(a_live_set_that_does_not_fit_is_merged_and_keeps_its_sums),
        SCRATCH_TEST(stacks_that_do_not_fit_give_way_to_the_sums),
        SCRATCH_TEST(only_the_latest_snapshots_are_kept),
        SCRATCH_TEST(processes_that_do_not_fit_leave_the_file_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
