#include "synthetic.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/containers/map.h"

static void require(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "cannot write the recording: %s\n", tn_status_message());
        exit(1);
    }
}

static void put(synthetic *run, uint32_t process, tn_record record) {
    record.process = process;
    record.time_ns = run->time_ns;
    require(tn_writer_write(run->writer, &record));
}

void synthetic_begin(synthetic *run, const char *path, uint64_t seed) {
    *run = (synthetic){.sample_ns = 100000000, .next_address = TN_GIB << 10, .random_state = seed};
    require(tn_writer_create(path, &run->writer));
    synthetic_spawn(run, "python main.py");
}

void synthetic_finish(synthetic *run) {
    for (run->current = 0; run->current < run->process_count; run->current++) {
        if (!run->processes[run->current].has_ended) {
            synthetic_mark(run, TN_RECORD_END);
        }
    }
    require(tn_writer_close(run->writer));
}

void synthetic_spawn(synthetic *run, const char *command) {
    if (run->process_count == SYNTHETIC_MOST_PROCESSES) {
        require(tn_fail(TN_LIMIT_EXCEEDED, "too many processes"));
    }
    run->current = run->process_count++;
    run->processes[run->current].outside_bytes = 100 * TN_MIB;
    put(run, run->current,
        (tn_record){.kind = TN_RECORD_PROCESS,
                    .start = {.pid = 100 + run->current,
                              .parent = run->current == 0 ? TN_NO_PROCESS : 0,
                              .command = command}});
}

void synthetic_mark(synthetic *run, tn_record_kind kind) {
    put(run, run->current, (tn_record){.kind = kind});
    run->processes[run->current].has_ended = kind == TN_RECORD_END;
}

void synthetic_count_request(synthetic *run) {
    uint64_t count = ++run->processes[run->current].request_count;
    put(run, run->current,
        (tn_record){.kind = TN_RECORD_MARK,
                    .mark = {.slot = 1, .name = "request", .count = count}});
}

static uint32_t add_stack(synthetic *run, uint32_t line, tn_frame inner) {
    inner.is_python = true;
    const tn_frame outer = {
        .is_python = true, .file = "/app/main.py", .function = "step", .line = line};
    uint32_t frames[2];
    uint32_t count = 0;
    if (inner.file != NULL) {
        require(tn_writer_add_frame(run->writer, &inner, &frames[count++]));
    }
    require(tn_writer_add_frame(run->writer, &outer, &frames[count++]));
    uint32_t stack = 0;
    require(tn_writer_add_stack(run->writer, frames, count, &stack));
    return stack;
}

uint32_t synthetic_stack(synthetic *run, uint32_t line, const char *library,
                         uint32_t library_line) {
    return add_stack(run, line,
                     (tn_frame){.file = library, .function = "forward", .line = library_line});
}

uint32_t synthetic_call(synthetic *run, uint32_t line, const char *library, const char *function) {
    return add_stack(run, line, (tn_frame){.file = library, .function = function, .line = 1});
}

synthetic_block synthetic_make(synthetic *run, tn_object_kind kind, uint32_t stack,
                               uint64_t size_bytes) {
    const synthetic_block block = {run->next_address, size_bytes, kind};
    run->next_address += tn_round_up(size_bytes + 1, 4096);
    run->processes[run->current].live_bytes += kind == TN_OBJECT_BLOCK ? size_bytes : 0;
    put(run, run->current,
        (tn_record){
            .kind = TN_RECORD_ALLOCATE,
            .object = {
                .kind = kind, .id = block.address, .size_bytes = size_bytes, .stack = stack}});
    return block;
}

synthetic_block synthetic_allocate(synthetic *run, uint32_t stack, uint64_t size_bytes) {
    return synthetic_make(run, TN_OBJECT_BLOCK, stack, size_bytes);
}

void synthetic_free(synthetic *run, synthetic_block block) {
    if (block.address == 0) {
        return;
    }
    run->processes[run->current].live_bytes -= block.kind == TN_OBJECT_BLOCK ? block.size_bytes : 0;
    put(run, run->current,
        (tn_record){.kind = TN_RECORD_FREE, .object = {.kind = block.kind, .id = block.address}});
}

/* The pool always has 8 MiB cached and 1 MiB stranded, and 50 MiB of files are resident. */
static void sample(synthetic *run, uint32_t number, bool is_busy) {
    const synthetic_process *process = &run->processes[number];
    uint64_t held_bytes = process->live_bytes + 9 * TN_MIB;
    uint64_t anonymous_bytes = held_bytes - process->untouched_bytes + process->outside_bytes;
    put(run, number,
        (tn_record){.kind = TN_RECORD_SAMPLE,
                    .sample = {.resident_bytes = anonymous_bytes + 50 * TN_MIB,
                               .anonymous_bytes = anonymous_bytes,
                               .outside_bytes = process->outside_bytes,
                               .processor_ns = process->processor_ns,
                               .held_bytes = held_bytes,
                               .live_bytes = process->live_bytes,
                               .cached_bytes = 8 * TN_MIB,
                               .stranded_bytes = TN_MIB,
                               .is_asleep = !is_busy || number != run->current}});
}

void synthetic_pass(synthetic *run, uint64_t duration_us, bool is_busy) {
    uint64_t end_ns = run->time_ns + duration_us * 1000;
    while (run->time_ns < end_ns) {
        uint64_t due_ns = (run->time_ns / run->sample_ns + 1) * run->sample_ns;
        uint64_t step_ns = tn_min(due_ns, end_ns) - run->time_ns;
        run->time_ns += step_ns;
        run->processes[run->current].processor_ns += is_busy ? step_ns : 0;
        for (uint32_t i = 0; run->time_ns == due_ns && i < run->process_count; i++) {
            if (!run->processes[i].has_ended) {
                sample(run, i, is_busy);
            }
        }
    }
}

uint64_t synthetic_random(synthetic *run, uint64_t least, uint64_t most) {
    return least + tn_hash_add(0, run->random_state += UINT64_C(1) << 20 | 1) % (most - least + 1);
}
