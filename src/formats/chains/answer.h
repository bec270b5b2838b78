/* How `tenure why` asks a process what keeps its memory, and what a snapshot answers.
 *
 * The asker listens on an abstract socket, and queues a signal with that socket's number for one
 * thread of the process; si_errno is the longest pause that it allows, in milliseconds. The kernel
 * allows that to the same user, with no debugger's rights. The signal is one that glibc keeps from
 * programs, and the thread waits for it with no handler, so nothing of the program's is
 * interrupted. */
#ifndef TN_FORMATS_CHAINS_ANSWER_H
#define TN_FORMATS_CHAINS_ANSWER_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "formats/chains/chain.h"

#define TN_LISTENER_NAME "tenure-why"
#define TN_SNAPSHOT_NAME "tenure-snapshot"

enum {
    TN_QUESTION_SIGNAL = 32,
    TN_ANSWER_VERSION = 1,
    TN_ANSWER_ENTRY_BYTES = 16 * 1024 * 1024,
    TN_MOST_PAUSE_MS = 100
};

typedef struct tn_answer_head {
    uint32_t version;
    uint32_t is_busy; /* With another snapshot, so it is worth asking again. */
    uint64_t pause_ns;
    uint64_t block_count;
    uint64_t total_bytes;
    uint64_t entry_bytes;
    char problem[256]; /* If it is not empty, the entries mean nothing. */
} tn_answer_head;

typedef struct tn_answer {
    tn_answer_head head;
    /* Each is a number and the text of a chain. For a recording the number is the address of a
     * block, and an empty text repeats the one before. For an asker it is the bytes that the chain
     * stands for. */
    char entries[TN_ANSWER_ENTRY_BYTES];
} tn_answer;

/* Gives the entry's chain, or NULL at the end. `*cursor` starts at 0. */
static inline const char *tn_answer_next(const tn_answer *answer, uint64_t *cursor,
                                         uint64_t *out_number) {
    uint64_t size_bytes = answer->head.entry_bytes;
    uint64_t start = *cursor + sizeof *out_number;
    const char *end = size_bytes > sizeof answer->entries || start >= size_bytes
                          ? NULL
                          : memchr(answer->entries + start, '\0', size_bytes - start);
    if (end == NULL) {
        return NULL;
    }
    memcpy(out_number, answer->entries + *cursor, sizeof *out_number);
    *cursor = (uint64_t)(end + 1 - answer->entries);
    return answer->entries + start;
}

/* Returns the address's length. */
static inline socklen_t tn_answer_address(uint64_t number, struct sockaddr_un *out_address) {
    *out_address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(out_address->sun_path + 1, sizeof out_address->sun_path - 1,
                          TN_LISTENER_NAME "-%016" PRIx64, number);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

#endif
