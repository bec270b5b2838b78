/* The ways in which one line of a program can use memory over a run. */
#ifndef TESTS_REPORT_SHAPES_H
#define TESTS_REPORT_SHAPES_H

#include "synthetic.h"

enum {
    SUSPECT_LINE = 20,
    MOST_SLOTS = 4096
};

typedef struct suspect {
    synthetic *run;
    uint32_t stack;
    uint32_t step;
    uint32_t step_count;
    synthetic_block slots[MOST_SLOTS];
    uint32_t slot_count; /* For the shapes that fill their slots in order. */
} suspect;

typedef struct shape {
    const char *name;
    void (*step)(suspect *line);
    bool is_leak;
    uint32_t least_steps; /* A shorter run does not show what it is. */
    /* Of the seeds. Chance can make a short run of a random shape look like the other kind. */
    uint32_t most_wrong_percent;
    uint32_t most_doubt_percent;
} shape;

/* Ends with a NULL name. */
extern const shape shapes[];

#endif
