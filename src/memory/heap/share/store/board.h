/* The board on which the processes of one run say what they hold, and where a copy of it is.
 *
 * It is a System V segment that only its user can attach, and that goes with the last process.
 * Everything on it is a hint: a copy is checked for its seals and compared byte for byte. So a
 * process that dies or stalls halfway through a change can cost a saving, and nothing else. */
#ifndef TN_MEMORY_HEAP_SHARE_STORE_BOARD_H
#define TN_MEMORY_HEAP_SHARE_STORE_BOARD_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TN_BOARD_KEY_BYTES = 40,
    TN_MOST_NOTICES = 3072
};

typedef struct tn_notice {
    uint64_t hash;  /* Of the bytes and their number. Never zero. */
    uint64_t inode; /* This and the next two are of the copy on offer. */
    uint32_t offset_bytes;
    uint32_t filled_bytes;
    int32_t process_id;
    int32_t file; /* The process's descriptor of that, or -1 if it offers none. */
} tn_notice;

/* Joins the board that `key` names, or else starts one. Then `key` names that. */
bool tn_board_join(char key[TN_BOARD_KEY_BYTES]);

/* Leaves, for good, if the process has become another user. True if it is still on the board. */
bool tn_board_confirm_user(void);

/* Changes whenever some process's notices do. */
uint64_t tn_board_edition(void);

/* True for the first caller in the run. */
bool tn_board_is_first_to_complain(void);

/* No pause stops another process's process_vm_writev, so the first such call ends all swapping in
 * the run. This comes before each, and waits for the swaps that are under way. */
void tn_board_note_remote_writer(void);
bool tn_board_has_remote_writer(void);

/* By a process that has had the lock. It asks the above after it has said so. */
void tn_board_set_swapping(bool is_swapping);

/* The lock keeps two processes from making the same copy. It is taken from a holder that has died
 * or stalled. False if it is busy, or the board has no room for another process. */
bool tn_board_try_lock(void);
void tn_board_unlock(void);

/* The rest needs the lock. The first takes this process's notices down to make room for `count`. */
void tn_board_clear(uint32_t count);
void tn_board_post(tn_notice notice);

/* Gives the notices for `hash`, at most one a process, ours too. `*cursor` starts at zero. */
bool tn_board_find(uint64_t hash, uint32_t *cursor, tn_notice *out_notice);

#endif
