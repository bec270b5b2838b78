/* write_long FILE EVENTS [STACKS]: the recording of an imagined server with four workers. About
 * 8,000 blocks are live at any time, and line 7 of the first worker leaks one block in all 1,000
 * times, however many events there are. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "synthetic.h"

enum {
    WORKERS = 4,
    SLOTS = 2000,
    LEAKS = 1000,
    LINES = 200,
};

int main(int count, char **arguments) {
    uint64_t step_count = count > 2 ? strtoull(arguments[2], NULL, 10) / 2 : 0;
    uint32_t stack_count = count > 3 ? (uint32_t)strtoul(arguments[3], NULL, 10) : 5000;
    uint32_t *stacks = calloc(stack_count, sizeof *stacks);
    if (step_count < LEAKS || stack_count == 0 || stacks == NULL) {
        fputs("usage: write_long FILE EVENTS [STACKS], with 2000 events or more\n", stderr);
        free(stacks);
        return 2;
    }
    static synthetic run;
    static synthetic_block slots[WORKERS][SLOTS];
    synthetic_begin(&run, arguments[1], 1);
    while (run.process_count < WORKERS) {
        synthetic_spawn(&run, "python worker.py");
    }
    for (uint32_t i = 0; i < stack_count; i++) {
        stacks[i] = synthetic_stack(&run, 100 + i % LINES, "/env/site-packages/torch/ops.py", i);
    }
    uint32_t leak = synthetic_stack(&run, 7, NULL, 0);
    for (uint64_t step = 0; step < step_count; step++) {
        run.current = 0;
        if (step % (step_count / LEAKS) == 0) {
            synthetic_allocate(&run, leak, 4 * TN_MIB);
        }
        run.current = (uint32_t)synthetic_random(&run, 0, WORKERS - 1);
        uint64_t place = synthetic_random(&run, 0, SLOTS - 1);
        synthetic_block *slot = &slots[run.current][place];
        synthetic_free(&run, *slot);
        *slot = synthetic_allocate(&run, stacks[(place * WORKERS + run.current) % stack_count],
                                   synthetic_random(&run, 64 * TN_KIB, 2 * TN_MIB));
        synthetic_pass(&run, 500, true);
    }
    synthetic_finish(&run);
    free(stacks);
    return 0;
}
