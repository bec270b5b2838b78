/* Seeded random operations against a model that keeps each buffer in a plain array and does every
 * operation at once. Uses of one buffer are ordered with waits, and nothing else is, so a pool that
 * reuses memory too soon shows as wrong bytes. TENURE_TEST_SEED runs one other seed. */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "buffers.h"
#include "memory/pool/pool.h"

enum {
    ENTRIES = 24,
    QUEUES = 3,
    STEPS = 600,
    /* Too few steps to fill a queue's staging, which would block behind the hold. */
    HOLD_STEPS = 8
};

typedef struct entry {
    tn_buffer *buffer;
    tn_pool *pool;
    uint8_t *bytes;
    uint64_t size_bytes;
    tn_point last_use;
} entry;

typedef struct model {
    const fixture *f;
    uint64_t random;
    tn_queue *queues[QUEUES];
    entry entries[ENTRIES];
    uint64_t live_bytes; /* In the fixture's pool, as is the limit. */
    uint64_t limit_bytes;
    hold *held;
} model;

static uint64_t below(model *m, uint64_t bound) {
    m->random = m->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (m->random >> 33) % bound;
}

static void lift(model *m) {
    if (m->held != NULL) {
        hold_lift(m->held);
        m->held = NULL;
    }
}

static void finish_all(model *m) {
    lift(m);
    for (size_t i = 0; i < QUEUES; i++) {
        assert_ok(tn_queue_finish(m->queues[i], TN_WAIT_FOREVER));
    }
}

static tn_queue *queue_after(model *m, const entry *used) {
    tn_queue *queue = m->queues[below(m, QUEUES)];
    assert_ok(tn_queue_wait_point(queue, used->last_use));
    return queue;
}

/* Sizes repeat, so that the policies which reuse only equal sizes have something to reuse. */
static uint64_t pick_size(model *m) {
    static const uint64_t usual[] = {4096, 65536, 300000, 2 * TN_MIB};
    return below(m, 2) ? usual[below(m, TN_COUNT_OF(usual))]
                       : 1 + below(m, (3 * TN_MIB) >> below(m, 16));
}

static void create(model *m, entry *e) {
    uint64_t size_bytes = pick_size(m);
    tn_pool *pool = below(m, 6) == 0 ? m->f->host_pool : m->f->pool;
    tn_queue *hint = below(m, 3) == 0 ? NULL : m->queues[below(m, QUEUES)];
    bool limited = pool == m->f->pool && m->limit_bytes != 0;
    tn_status status = try_buffer(pool, size_bytes, hint, &e->buffer);
    if (limited && m->live_bytes + size_bytes > m->limit_bytes) {
        assert_status(status, TN_LIMIT_EXCEEDED);
        return;
    }
    if (limited && status == TN_LIMIT_EXCEEDED) {
        finish_all(m);
        status = try_buffer(pool, size_bytes, hint, &e->buffer);
    }
    assert_ok(status);
    *e = (entry){e->buffer, pool, faults_exempt_allocate(size_bytes), size_bytes, {0}};
    m->live_bytes += pool == m->f->pool ? size_bytes : 0;
    uint8_t value = (uint8_t)below(m, 256);
    memset(e->bytes, value, size_bytes);
    e->last_use = fill_buffer(queue_after(m, e), e->buffer, value);
}

static void release(model *m, entry *e) {
    m->live_bytes -= e->pool == m->f->pool ? e->size_bytes : 0;
    tn_buffer_release(e->buffer);
    faults_exempt_free(e->bytes);
    *e = (entry){0};
}

static void fill_part(model *m, entry *e) {
    uint8_t pattern[16];
    uint64_t pattern_bytes = UINT64_C(1) << below(m, 5);
    uint64_t offset_bytes = below(m, e->size_bytes);
    uint64_t room_bytes = tn_min(e->size_bytes - offset_bytes, 20000);
    uint64_t size_bytes = tn_round_down(1 + below(m, room_bytes), pattern_bytes);
    if (size_bytes == 0) {
        return;
    }
    for (size_t i = 0; i < sizeof pattern; i++) {
        pattern[i] = (uint8_t)below(m, 256);
    }
    for (uint64_t at = 0; at < size_bytes; at += pattern_bytes) {
        memcpy(e->bytes + offset_bytes + at, pattern, pattern_bytes);
    }
    assert_ok(tn_buffer_fill(queue_after(m, e), e->buffer, offset_bytes, size_bytes, pattern,
                             pattern_bytes, &e->last_use));
}

static void copy_part(model *m, entry *from) {
    entry *to = &m->entries[below(m, ENTRIES)];
    if (to == from || to->buffer == NULL) {
        return;
    }
    uint64_t size_bytes = 1 + below(m, tn_min(to->size_bytes, from->size_bytes));
    uint64_t to_offset_bytes = below(m, to->size_bytes - size_bytes + 1);
    uint64_t from_offset_bytes = below(m, from->size_bytes - size_bytes + 1);
    memcpy(to->bytes + to_offset_bytes, from->bytes + from_offset_bytes, size_bytes);
    tn_queue *queue = queue_after(m, from);
    assert_ok(tn_queue_wait_point(queue, to->last_use));
    assert_ok(tn_buffer_copy(queue, to->buffer, to_offset_bytes, from->buffer, from_offset_bytes,
                             size_bytes, &to->last_use));
    from->last_use = to->last_use;
}

static void compare(model *m, const entry *e) {
    lift(m);
    uint8_t *bytes = faults_exempt_allocate(e->size_bytes);
    assert_ok(tn_buffer_read(queue_after(m, e), bytes, e->buffer, 0, e->size_bytes));
    int difference = memcmp(bytes, e->bytes, e->size_bytes);
    faults_exempt_free(bytes);
    assert_int_equal(difference, 0);
}

static void disturb(model *m) {
    uint64_t choice = below(m, 4);
    if (choice == 0) {
        assert_ok(tn_pool_trim(m->f->pool, below(m, 4 * TN_MIB), NULL));
    } else if (choice == 1) {
        m->limit_bytes = below(m, 2) * (4 * TN_MIB + below(m, 8 * TN_MIB));
        assert_ok(tn_pool_set_limit(m->f->pool, m->limit_bytes));
    } else if (choice == 2) {
        assert_ok(tn_pool_clear_all(NULL));
    } else {
        tn_collect();
    }
}

static void take_step(model *m) {
    entry *e = &m->entries[below(m, ENTRIES)];
    uint64_t choice = below(m, 20);
    if (e->buffer == NULL) {
        create(m, e);
    } else if (choice < 9) {
        copy_part(m, e);
        release(m, e);
    } else if (choice < 12) {
        copy_part(m, e);
    } else if (choice < 15) {
        fill_part(m, e);
    } else if (choice < 18) {
        compare(m, e);
    } else {
        disturb(m);
    }
    assert_int_equal(fixture_stats(m->f->pool).live_bytes, m->live_bytes);
}

static void run_seed(const fixture *f, uint64_t seed) {
    print_message("seed %" PRIu64 "\n", seed);
    model m = {.f = f, .random = seed};
    for (size_t i = 0; i < QUEUES; i++) {
        assert_ok(tn_queue_create(i == 0 ? f->host : f->device, &m.queues[i]));
    }
    for (int step = 0; step < STEPS; step++) {
        if (step % HOLD_STEPS == 0) {
            lift(&m);
            m.held = hold_queue(m.queues[below(&m, QUEUES)]);
        }
        take_step(&m);
    }
    for (size_t i = 0; i < ENTRIES; i++) {
        if (m.entries[i].buffer != NULL) {
            compare(&m, &m.entries[i]);
            release(&m, &m.entries[i]);
        }
    }
    lift(&m);
    for (size_t i = 0; i < QUEUES; i++) {
        tn_queue_release(m.queues[i]);
    }
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
}

static void random_operations_agree_with_the_model(void **state) {
    const fixture *f = *state;
    const char *chosen = getenv("TENURE_TEST_SEED");
    run_seed(f, chosen != NULL ? strtoull(chosen, NULL, 10) : 1 + f->policy);
}

static void exit_as_passed(int signal_number) {
    (void)signal_number;
    _exit(0);
}

static bool check_aborts(void *context) {
    tn_pool *pool = context;
    (void)signal(SIGABRT, exit_as_passed);
    close(STDERR_FILENO);
    tn_pool_check(pool);
    return false;
}

static void the_check_of_invariants_notices_damage(void **state) {
    fixture *f = *state;
    tn_pool *pool = f->pool;
    tn_space *space = &pool->space;
    if (space->calls == NULL || space->calls->check == NULL) {
        skip_because("this policy keeps no ranges to check");
    }
    tn_buffer *buffer = make_buffer(pool, 4096, NULL);
    tn_segment *segment = space->newest_segment;
    tn_range *range = tn_space_range(space, segment->first_range);
    tn_page_word *word = space->pages == NULL ? NULL : segment->table->words;
    uint64_t *fields[] = {&range->offset,
                          &range->size,
                          &range->value,
                          &space->held_bytes,
                          &space->waiting_bytes,
                          &space->ranges.lanes[0].used[0],
                          word ? &word->used : NULL,
                          word ? &word->ready : NULL,
                          word ? &word->backed : NULL,
                          word ? &word->stale : NULL,
                          word ? &word->moved : NULL,
                          word ? &word->evicting : NULL};
    assert_false(passes_in_child(check_aborts, pool));
    for (size_t i = 0; i < TN_COUNT_OF(fields) && fields[i] != NULL; i++) {
        *fields[i] ^= 2;
        bool noticed = passes_in_child(check_aborts, pool);
        *fields[i] ^= 2;
        assert_true(noticed);
    }
    tn_buffer_release(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(random_operations_agree_with_the_model),
        fixture_test(the_check_of_invariants_notices_damage),
    };
    return fixture_run_on_every_policy(tests);
}
