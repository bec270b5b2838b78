#include "tools/compare/contest.h"

#include <time.h>

#include "base/arithmetic.h"

bool tn_entry_has_failed(const tn_entry *entry) {
    return entry->last.ending != TN_ENDING_WELL;
}

/* A Williams square: each runs in every place, and after changing others. */
static uint32_t pick(uint32_t count, uint32_t round, uint32_t place) {
    uint32_t first = place % 2 == 1 ? (place + 1) / 2 : count - (place / 2);
    return (first + round) % count;
}

static tn_status run_entry(tn_contest *contest, tn_entry *entry, uint32_t round,
                           const sigset_t *interruptions) {
    if (tn_entry_has_failed(entry) || contest->interruption != 0) {
        return TN_OK;
    }
    entry->last_round = round;
    contest->announce(contest, entry);
    tn_trial trial;
    TN_TRY(tn_trial_run(&contest->job, entry->contestant, interruptions, &trial));
    int number = sigtimedwait(interruptions, NULL, &(struct timespec){0});
    if (number > 0 || trial.ending == TN_ENDING_INTERRUPTED) {
        contest->interruption = number > 0 ? number : SIGTERM;
        return TN_OK;
    }
    entry->last = trial;
    for (int figure = 0; round > 0 && figure < TN_FIGURE_COUNT; figure++) {
        entry->figures[figure][round - 1] = trial.figures[figure];
    }
    return TN_OK;
}

static tn_status run_rounds(tn_contest *contest, const sigset_t *interruptions) {
    tn_entry *entries = contest->entries.items;
    uint32_t count = contest->entries.count;
    /* Otherwise the first to run would pay for filling the file cache. */
    if (contest->warms_up && count > 0) {
        TN_TRY(run_entry(contest, entries, 0, interruptions));
    }
    for (uint32_t round = 0; round < contest->wanted_rounds; round++) {
        for (uint32_t place = 0; place < count; place++) {
            TN_TRY(
                run_entry(contest, &entries[pick(count, round, place)], round + 1, interruptions));
        }
        contest->round_count += contest->interruption == 0;
    }
    return TN_OK;
}

tn_status tn_contest_run(tn_contest *contest, const tn_contestants *contestants) {
    for (uint32_t i = 0; i < contestants->count; i++) {
        if (contestants->items[i].absence == NULL) {
            TN_TRY(tn_vector_extend(&contest->entries));
            tn_vector_last(&contest->entries)->contestant = &contestants->items[i];
        }
    }
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t interruptions;
    sigemptyset(&interruptions);
    for (size_t i = 0; i < TN_COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&interruptions, numbers[i]);
        }
    }
    sigset_t blocked = interruptions;
    sigaddset(&blocked, SIGCHLD);
    sigset_t before;
    (void)sigprocmask(SIG_BLOCK, &blocked, &before);
    tn_status status = run_rounds(contest, &interruptions);
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

const tn_entry *tn_contest_baseline(const tn_contest *contest) {
    for (uint32_t i = 0; i < contest->entries.count && contest->round_count > 0; i++) {
        if (!tn_entry_has_failed(&contest->entries.items[i])) {
            return &contest->entries.items[i];
        }
    }
    return NULL;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

tn_spread tn_contest_spread(const tn_contest *contest, const tn_entry *entry, tn_figure figure,
                            const tn_entry *baseline) {
    double values[TN_MOST_ROUNDS];
    uint32_t count = 0;
    for (uint32_t round = 0; round < contest->round_count; round++) {
        double divisor = baseline == NULL ? 1 : baseline->figures[figure][round];
        if (entry->figures[figure][round] > 0 && divisor > 0) {
            values[count++] = entry->figures[figure][round] / divisor;
        }
    }
    if (count == 0) {
        return (tn_spread){0};
    }
    qsort(values, count, sizeof *values, by_value);
    return (tn_spread){count, (values[(count - 1) / 2] + values[count / 2]) / 2, values[0],
                       values[count - 1]};
}
