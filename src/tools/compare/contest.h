/* Rounds in which every allocator runs the command once, and what they add up to. */
#ifndef TN_TOOLS_COMPARE_CONTEST_H
#define TN_TOOLS_COMPARE_CONTEST_H

#include "tools/compare/trial.h"

enum {
    TN_DEFAULT_ROUNDS = 5,
    TN_MOST_ROUNDS = 1000,
    TN_DEFAULT_IDLE_MS = 3000,
};

typedef struct tn_entry {
    const tn_contestant *contestant;
    tn_trial last;       /* One that fails runs no more. */
    uint32_t last_round; /* From 1; zero is the warm-up. */
    double figures[TN_FIGURE_COUNT][TN_MOST_ROUNDS];
} tn_entry;

/* The caller sets the first four, leaves the rest zero, and frees the items of `entries`. */
typedef struct tn_contest {
    tn_job job;
    uint32_t wanted_rounds;
    bool warms_up;
    void (*announce)(const struct tn_contest *contest, const tn_entry *next);

    TN_VECTOR(tn_entry) entries; /* The contestants that are not absent. */
    uint32_t round_count;        /* Those that were finished. */
    int interruption;            /* The signal that ended the contest, or zero. */
} tn_contest;

TN_MUST_CHECK tn_status tn_contest_run(tn_contest *contest, const tn_contestants *contestants);

bool tn_entry_has_failed(const tn_entry *entry);

/* The first entry that has figures, or NULL. */
const tn_entry *tn_contest_baseline(const tn_contest *contest);

typedef struct tn_spread {
    uint32_t count; /* Of the rounds that have the figure. If zero, so is the rest. */
    double median;
    double least;
    double most;
} tn_spread;

/* Of an entry's figure, or with a `baseline`, of its ratio to that one's in the same round. */
tn_spread tn_contest_spread(const tn_contest *contest, const tn_entry *entry, tn_figure figure,
                            const tn_entry *baseline);

#endif
