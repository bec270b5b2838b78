/* The figures of every process under the top one, for its summary.
 *
 * They lie in a System V segment that is marked for removal as soon as it is made: a child finds it
 * by a number in the environment, it takes no descriptor, and nothing is left however the processes
 * end. A process writes its figures as it grows and as it exits, so a killed one counts too. */
#ifndef TN_AGENT_PROCESS_PROCESS_TREE_H
#define TN_AGENT_PROCESS_PROCESS_TREE_H

#include <stdbool.h>
#include <stdint.h>

/* Of the processes that ran at the same time and together were the largest. What a forked child
 * shares with its parent, and mapped files, count once. */
typedef struct tn_tree_figures {
    uint64_t process_count;
    uint64_t resident_bytes; /* Zero if the system does not say. */
    uint64_t managed_bytes;
    uint64_t live_bytes;
    uint64_t held_bytes;
    /* These two are of all processes. */
    uint64_t request_count;
    uint64_t notes;
} tn_tree_figures;

/* Joins the tree that the environment names, or starts one. True in the top process. */
bool tn_tree_join(void);

/* Call with no lock held, after the heap may have grown. */
void tn_tree_note_growth(void);

/* Call as the process exits. `notes` are bits for the summary. */
void tn_tree_note_exit(uint64_t notes);

tn_tree_figures tn_tree_add_up(void);

typedef struct tn_tree_member {
    int process_id;
    uint64_t peak_bytes;
} tn_tree_member;

/* Call after tn_tree_note_exit. Looks among those that grew, and then ended without an exit. */
bool tn_tree_find_vanished(tn_tree_member *out_largest);

#endif
