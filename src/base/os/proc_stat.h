/* The fields of /proc/PID/stat. */
#ifndef TN_BASE_OS_PROC_STAT_H
#define TN_BASE_OS_PROC_STAT_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Numbered as in proc(5). */
enum {
    TN_STAT_STATE = 3,
    TN_STAT_PARENT = 4,
    TN_STAT_MINOR_FAULTS = 10,
    TN_STAT_USER_TICKS = 14,
    TN_STAT_SYSTEM_TICKS = 15,
    TN_STAT_THREADS = 20,
    TN_STAT_START_TICKS = 22,
    TN_STAT_MAPPED_BYTES = 23,
    TN_STAT_CODE_END = 27,
    TN_STAT_STACK_START = 28,
    TN_STAT_EXIT_SIGNAL = 38,
    TN_STAT_EXIT_STATUS = 52,
    TN_STAT_BYTES = 1280 /* Enough for these. */
};

/* The command's name comes second, in brackets, and may hold anything. */
static inline const char *tn_stat_find(const char *stat, int number) {
    const char *at = strrchr(stat, ')');
    for (int field = TN_STAT_STATE - 1; at != NULL && field < number; field++) {
        at = strchr(at + 1, ' ');
    }
    return at == NULL ? "" : at + 1;
}

static inline uint64_t tn_stat_number(const char *stat, int number) {
    return strtoull(tn_stat_find(stat, number), NULL, 10);
}

/* A number that exec changes. Zero if the kernel hides the addresses, as it does by 0 or 1. */
static inline uint64_t tn_stat_image(const char *stat) {
    uint64_t code_end = tn_stat_number(stat, TN_STAT_CODE_END);
    uint64_t stack_start = tn_stat_number(stat, TN_STAT_STACK_START);
    return code_end > 1 && stack_start != 0 ? code_end + stack_start : 0;
}

#endif
