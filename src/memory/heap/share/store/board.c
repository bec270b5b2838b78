#include "memory/heap/share/store/board.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/os/os.h"

enum {
    MEMBER_COUNT = 256,
    MOST_SLOTS = 4096,
    STALLED_SECONDS = 10
};

typedef struct member {
    int process_id;      /* Zero in an unused entry. */
    uint32_t slot_count; /* Of its hash table: a power of two, or zero. */
    atomic_bool is_swapping;
} member;

/* Only the pages that are in use cost memory. */
typedef struct layout {
    uint64_t run; /* Tells it from a later segment with the same number. */
    uid_t user;
    atomic_bool has_complained;
    atomic_bool has_remote_writer;
    atomic_bool has_settled; /* Nobody has been swapping since. */
    _Atomic uint64_t edition;
    _Atomic uint64_t holder; /* The second at which the lock was taken, above the process's id. */
    member members[MEMBER_COUNT];
    tn_notice slots[MEMBER_COUNT][MOST_SLOTS];
} layout;

static layout *board;
static uint32_t own_index;
static uint64_t own_hold;

static layout *attach(int segment) {
    struct shmid_ds about;
    bool fits = shmctl(segment, IPC_STAT, &about) == 0 && about.shm_segsz == sizeof(layout) &&
                about.shm_perm.cuid == geteuid();
    void *start = fits ? shmat(segment, NULL, 0) : NULL;
    return (intptr_t)start == -1 ? NULL : start;
}

bool tn_board_join(char key[TN_BOARD_KEY_BYTES]) {
    char *rest = key;
    int segment = (int)strtol(key, &rest, 10);
    board = *rest == ':' ? attach(segment) : NULL;
    if (board != NULL && board->run == strtoull(rest + 1, NULL, 16)) {
        return true;
    }
    if (board != NULL) {
        shmdt(board);
    }
    segment = shmget(IPC_PRIVATE, sizeof(layout), SHM_NORESERVE | 0600);
    board = attach(segment);
    shmctl(segment, IPC_RMID, NULL);
    if (board != NULL) {
        board->run = tn_hash_add(tn_os_now_ns(), (uint64_t)getpid());
        board->user = geteuid();
        (void)snprintf(key, TN_BOARD_KEY_BYTES, "%d:%" PRIx64, segment, board->run);
    }
    return board != NULL;
}

bool tn_board_confirm_user(void) {
    if (board != NULL && board->user != geteuid()) {
        shmdt(board);
        board = NULL;
    }
    return board != NULL;
}

uint64_t tn_board_edition(void) {
    return atomic_load(&board->edition);
}

bool tn_board_is_first_to_complain(void) {
    return board == NULL || !atomic_exchange(&board->has_complained, true);
}

static bool is_gone(int process_id) {
    return process_id <= 0 || kill(process_id, 0) != 0;
}

void tn_board_note_remote_writer(void) {
    if (board == NULL || board->has_settled) {
        return;
    }
    int saved_errno = errno;
    uint64_t deadline_ns = tn_os_now_ns() + STALLED_SECONDS * TN_NS_PER_SECOND;
    board->has_remote_writer = true;
    for (const member *entry = board->members; entry < board->members + MEMBER_COUNT; entry++) {
        while (entry->is_swapping && !is_gone(entry->process_id) && tn_os_now_ns() < deadline_ns) {
            tn_os_sleep_ns(TN_NS_PER_MS);
        }
    }
    board->has_settled = true;
    errno = saved_errno;
}

bool tn_board_has_remote_writer(void) {
    return board->has_remote_writer;
}

void tn_board_set_swapping(bool is_swapping) {
    if (own_index < MEMBER_COUNT) {
        board->members[own_index].is_swapping = is_swapping;
    }
}

/* Also takes down the notices of those that have gone. */
static bool find_own_entry(void) {
    int own_id = getpid();
    own_index = MEMBER_COUNT;
    for (uint32_t i = MEMBER_COUNT; i-- > 0;) {
        member *entry = &board->members[i];
        if (entry->process_id != 0 && is_gone(entry->process_id)) {
            *entry = (member){0};
            atomic_fetch_add(&board->edition, 1);
        }
        bool is_found = own_index < MEMBER_COUNT && board->members[own_index].process_id == own_id;
        if (entry->process_id == own_id || (entry->process_id == 0 && !is_found)) {
            own_index = i;
        }
    }
    if (own_index < MEMBER_COUNT) {
        board->members[own_index].process_id = own_id;
    }
    return own_index < MEMBER_COUNT;
}

bool tn_board_try_lock(void) {
    uint64_t holder = atomic_load(&board->holder);
    uint64_t second = tn_os_now_ns() / TN_NS_PER_SECOND;
    own_hold = second << 32 | (uint64_t)getpid();
    if ((!is_gone((int)(uint32_t)holder) && second - (holder >> 32) < STALLED_SECONDS) ||
        !atomic_compare_exchange_strong(&board->holder, &holder, own_hold)) {
        return false;
    }
    if (!find_own_entry()) {
        tn_board_unlock();
        return false;
    }
    return true;
}

void tn_board_unlock(void) {
    atomic_compare_exchange_strong(&board->holder, &(uint64_t){own_hold}, 0);
}

/* The slot that has the hash or would take it. NULL if there is neither. */
static tn_notice *find_slot(uint32_t index, uint64_t hash) {
    uint64_t slot_count = tn_min(board->members[index].slot_count, MOST_SLOTS);
    for (uint64_t step = 0; step < slot_count; step++) {
        tn_notice *slot = &board->slots[index][(hash + step) & (slot_count - 1)];
        if (slot->hash == hash || slot->hash == 0) {
            return slot;
        }
    }
    return NULL;
}

void tn_board_clear(uint32_t count) {
    uint64_t slot_count = tn_min(tn_power_of_two_from(2 * (uint64_t)count + 2), MOST_SLOTS);
    memset(board->slots[own_index], 0, slot_count * sizeof(tn_notice));
    board->members[own_index].slot_count = (uint32_t)slot_count;
    atomic_fetch_add(&board->edition, 1);
}

void tn_board_post(tn_notice notice) {
    tn_notice *slot = find_slot(own_index, notice.hash);
    if (slot != NULL && (slot->hash == 0 || slot->file < 0)) {
        *slot = notice;
    }
}

bool tn_board_find(uint64_t hash, uint32_t *cursor, tn_notice *out_notice) {
    while (*cursor < MEMBER_COUNT) {
        const tn_notice *slot = find_slot((*cursor)++, hash);
        if (slot != NULL && slot->hash == hash) {
            *out_notice = *slot;
            return true;
        }
    }
    return false;
}
