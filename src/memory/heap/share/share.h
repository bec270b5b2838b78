/* One physical copy of the large blocks and globals that have stopped changing and are equal in
 * several processes of a run. A thread in each process does the rounds; there is no server to lose.
 *
 * The thread starts once the heap has some size. It ends for a fork, and starts again afterwards,
 * in the child too. */
#ifndef TN_MEMORY_HEAP_SHARE_SHARE_H
#define TN_MEMORY_HEAP_SHARE_SHARE_H

#include "memory/heap/large/large.h"
#include "memory/heap/share/store/board.h"

#pragma GCC visibility push(hidden)

typedef struct tn_share_options {
    bool is_manual;            /* Never pause threads, and fold only in tn_share_now. */
    const char *cgroup_folder; /* NULL for the process's own. */
    const char *obstacle;      /* A problem that the caller knows of, or NULL. */
    /* Is told why a process shares nothing, once in a run, by a phrase that follows its name. */
    void (*complain)(const char *problem);
} tn_share_options;

/* Until it is set, no call but the first may be made. */
extern bool tn_share_is_on;

/* At start-up. `key` names the run or is empty, and then holds what children have to be given. */
void tn_share_start(tn_large *large, const tn_share_options *options, char key[TN_BOARD_KEY_BYTES]);

/* No lock held, for the rest. After a block has made the heap grow: in a cgroup that is nearly
 * full, waits a little for folding that is under way. */
void tn_share_note_growth(uint64_t held_bytes);

/* Folds all that it can, on the word of the caller that nothing writes to a block meanwhile.
 * Returns the bytes that lie on shared copies. */
uint64_t tn_share_now(void);

/* Ends the thread, and keeps it from starting until the second call, which a forked child makes
 * too.
 */
void tn_share_pause(void);
void tn_share_resume(void);

/* Starts the thread again after those two, if the process has had one. */
void tn_share_carry_on(void);

/* In a forked child, before that. */
void tn_share_note_birth(void);

/* The rest is safe in a signal handler, and while sharing is off. */

/* Before the program changes attributes of pages, in the heap or outside. They are left alone. */
void tn_share_mark_altered(tn_large *large, const void *start, uint64_t size_bytes);

/* Says whether a copy may lie at an address. */
bool tn_share_may_hold(tn_large *large, const void *address);

/* After MADV_DONTNEED or the like, which brings back a copy's bytes where the program expects
 * zeros. Maps afresh what lies on a copy, with its protection. */
void tn_share_discard(tn_large *large, void *start, uint64_t size_bytes);

#pragma GCC visibility pop

#endif
