#include "ledger.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct record {
    const void *handle;
    const void *parent;
    tn_spy_kind kind;
    uint64_t references;
    uint64_t sub_buffers;
} record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *records;
static _Atomic uint64_t live[TN_SPY_KIND_COUNT];
static _Atomic uint64_t created[TN_SPY_KIND_COUNT];
static _Atomic uint64_t calls;
static _Atomic uint64_t commands;
static _Atomic uint64_t first_failing_call; /* Zero while disarmed. */
static atomic_bool keeps_failing;
static atomic_bool fired;

static _Noreturn void stop(const char *reason, const void *handle) {
    fprintf(stderr, "OpenCL spy: %s: %p\n", reason, handle);
    abort();
}

static int compare(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const record *)a)->handle;
    uintptr_t right = (uintptr_t)((const record *)b)->handle;
    return (left > right) - (left < right);
}

static record *find(const void *handle) {
    record **node = (record **)tfind(&(record){.handle = handle}, &records, compare);
    return node != NULL ? *node : NULL;
}

static void add(record fresh) {
    record *added = malloc(sizeof *added);
    if (added == NULL) {
        stop("no memory for a record", fresh.handle);
    }
    *added = fresh;
    if (tsearch(added, &records, compare) == NULL) {
        stop("no memory for a record", fresh.handle);
    }
    record *parent = find(fresh.parent);
    if (parent != NULL) {
        parent->sub_buffers++;
    }
    live[fresh.kind]++;
    created[fresh.kind]++;
}

void ledger_hold(tn_spy_kind kind, const void *handle, const void *parent) {
    if (handle == NULL) {
        return;
    }
    pthread_mutex_lock(&lock);
    record *known = find(handle);
    if (known != NULL) {
        known->references++;
    } else {
        add((record){.handle = handle, .parent = parent, .kind = kind, .references = 1});
    }
    pthread_mutex_unlock(&lock);
}

void ledger_drop(const void *handle) {
    pthread_mutex_lock(&lock);
    record *known = find(handle);
    if (known == NULL) {
        stop("released an object that is not held", handle);
    }
    if (--known->references == 0) {
        record *parent = find(known->parent);
        if (parent != NULL) {
            parent->sub_buffers--;
        }
        live[known->kind]--;
        tdelete(known, &records, compare);
        free(known);
    }
    pthread_mutex_unlock(&lock);
}

bool ledger_has_sub_buffers(const void *handle) {
    pthread_mutex_lock(&lock);
    record *known = find(handle);
    bool has_some = known != NULL && known->sub_buffers > 0;
    pthread_mutex_unlock(&lock);
    return has_some;
}

bool ledger_call_fails(void) {
    uint64_t call = ++calls;
    uint64_t first = first_failing_call;
    bool fails = first != 0 && (call == first || (call > first && keeps_failing));
    if (fails) {
        fired = true;
    }
    return fails;
}

bool ledger_command_fails(void) {
    commands++;
    return ledger_call_fails();
}

uint64_t tn_spy_live_objects(void) {
    uint64_t total = 0;
    for (int kind = 0; kind < TN_SPY_KIND_COUNT; kind++) {
        total += live[kind];
    }
    return total;
}

uint64_t tn_spy_live(tn_spy_kind kind) {
    return live[kind];
}

uint64_t tn_spy_created(tn_spy_kind kind) {
    return created[kind];
}

uint64_t tn_spy_calls(void) {
    return calls;
}

uint64_t tn_spy_commands(void) {
    return commands;
}

void tn_spy_fail(uint64_t nth_call, bool persistent) {
    first_failing_call = 0;
    if (nth_call != 0) {
        fired = false;
        keeps_failing = persistent;
        first_failing_call = calls + nth_call;
    }
}

bool tn_spy_fired(void) {
    return fired;
}
