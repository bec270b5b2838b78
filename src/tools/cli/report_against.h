#ifndef TN_TOOLS_CLI_REPORT_AGAINST_H
#define TN_TOOLS_CLI_REPORT_AGAINST_H

#include <stdbool.h>
#include <stdint.h>

/* Of either gate of `tenure report`. */
enum {
    TN_EXIT_PAST_BOUND = 3,
    TN_EXIT_CANNOT_TELL = 4
};

typedef struct tn_against {
    const char *path;  /* Of the old recording. */
    const char *bound; /* As it was given, or NULL. */
    uint64_t bound_bytes;
} tn_against;

/* Prints the comparison, and gives the exit status. */
int tn_report_against(const tn_against *asked, const char *new_path, bool as_json);

#endif
