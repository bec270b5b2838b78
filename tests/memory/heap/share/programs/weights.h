/* Blocks that are the same in every process, and what the kernel says of their sharing. */
#ifndef TN_TESTS_SHARE_WEIGHTS_H
#define TN_TESTS_SHARE_WEIGHTS_H

#include "probe.h"

static inline uint64_t weight_at(unsigned model, size_t index) {
    return (index + 1) * UINT64_C(0x9e3779b97f4a7c15) + model;
}

void fill(uint64_t *block, size_t size_bytes, unsigned model);
uint64_t *load(size_t size_bytes, unsigned model);
bool holds(const uint64_t *block, size_t size_bytes, unsigned model);

/* tn_heap_share, which must succeed. */
size_t share_now(void);

/* load, and then share_now, which must take all of it. */
uint64_t *load_shared(size_t size_bytes, unsigned model);

/* The sum of a field of smaps, such as "Size:" or "Pss:", over a process's shared copies. */
long copies_kib(pid_t process, const char *field);

/* The descriptors of shared copies that a process has. */
long open_copy_count(pid_t process);

/* The inode of the file under an address of a process; zero if there is none. */
long inode_at(pid_t process, const void *address);

typedef struct peer {
    pid_t id;
    const uint64_t *block;
} peer;

/* Forks a process that loads a block of its own, and keeps it until it or the caller is killed. */
peer start_peer(size_t size_bytes, unsigned model);
void kill_peer(peer other);

#define CHECK_REACHES(value, bound) CHECK_FALLS_BELOW((long)(bound) - (long)(value), 1)

#endif
