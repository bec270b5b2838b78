/* Makes the pool grow, move, clear, resize, give back and fork while faults.c fails the calls
 * beneath it, then checks that nothing was lost. Prints JSON. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "churn.h"
#include "faults.h"
#include "memory/heap/host_table.h"

static churn state = {.seed = 1, .largest_bytes = 5 * MIB};

static void churn_in_child(void) {
    churn_run(&state, 2);
}

/* NULL is in order here, since a fault may be reported as a lack of memory. */
static void *try_to_take(size_t size_bytes) {
    void *block = malloc(size_bytes);
    if (block == NULL) {
        state.refusal_count++;
    } else {
        stamp(block, size_bytes, 0);
    }
    return block;
}

/* The free pages lie between live blocks, so only moves can bring them together. */
static void gather_scattered_pages(void) {
    void *blocks[6];
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = try_to_take(at % 2 == 0 ? 6 * MIB : 64 * KIB);
    }
    for (size_t at = 0; at < COUNT_OF(blocks); at += 2) {
        free(blocks[at]);
    }
    free(try_to_take(10 * MIB));
    for (size_t at = 1; at < COUNT_OF(blocks); at += 2) {
        CHECK(blocks[at] == NULL || has_stamp(blocks[at], 64 * KIB, 0));
        free(blocks[at]);
    }
}

int main(void) {
    __typeof__(&faults_end) end = (__typeof__(end))dlsym(RTLD_DEFAULT, "faults_end");
    const tn_host_table *heap = dlsym(RTLD_DEFAULT, "tenure_host_table");
    /* Unlike --limit, this leaves small objects out, so a single lost byte shows at the end. */
    CHECK(end != NULL && heap != NULL && heap->set_limit(64 * MIB) == TN_OK);

    gather_scattered_pages();
    churn_run(&state, 16);
    malloc_trim(0);
    churn_run(&state, 8);
    run_in_child(churn_in_child);
    churn_run(&state, 8);
    free(malloc(40 * MIB));
    churn_finish(&state);
    malloc_trim(0);
    end();

    void *whole_limit = reserve(64 * MIB);
    stamp(whole_limit, 8 * MIB, 0);
    free(whole_limit);
    malloc_trim(0);
    CHECK_BELOW(resident_mib(), 8);

    fault_counts counts = end();
    printf("{\"injected\": %ld, \"moves\": %ld, \"refusals\": %u}\n", counts.injected, counts.moves,
           state.refusal_count);
    return EXIT_SUCCESS;
}
