#include "agent/process/publisher.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

#include "agent/process/state.h"

enum {
    FIRST_KEY = 0x746e0000,
    KEYED_TRIES = 3,
    /* A segment's number ends in its place in the kernel's table, which has 4096 by default. The
     * upper half is left to programs that need segments of their own. */
    PLACE_COUNT = 32768,
    MOST_PLACES = 2048
};

static tn_counters *block;
static int segment = -1;

static void remove_abandoned(key_t key) {
    struct shmid_ds about;
    int other = shmget(key, 0, 0);
    if (shmctl(other, IPC_STAT, &about) == 0 && about.shm_segsz == sizeof(tn_counters)) {
        shmctl(other, IPC_RMID, NULL);
    }
}

/* A process that is killed before it has marked its segment leaves it behind. So a segment has the
 * user's one key until then, and whoever finds the key taken removes its holder. If the owner was
 * only slow, it tries again, and at last with no key. */
static tn_counters *create(void) {
    for (int tries = 0; tries <= KEYED_TRIES; tries++) {
        key_t key = tries < KEYED_TRIES ? (key_t)(FIRST_KEY ^ geteuid()) : IPC_PRIVATE;
        segment = shmget(key, sizeof(tn_counters), IPC_CREAT | IPC_EXCL | 0600);
        if (segment < 0 && errno != EEXIST) {
            return NULL;
        }
        if (segment < 0) {
            remove_abandoned(key);
            continue;
        }
        bool has_room = segment % PLACE_COUNT < MOST_PLACES;
        void *start = has_room ? shmat(segment, NULL, 0) : NULL;
        shmctl(segment, IPC_RMID, NULL);
        if ((intptr_t)start != -1) {
            return start;
        }
    }
    return NULL;
}

static void copy_variable(const char *name, char *to, size_t capacity) {
    const char *text = tn_state_variable(name);
    if (text != NULL && strlen(text) < capacity) {
        memcpy(to, text, strlen(text) + 1);
    }
}

void tn_publisher_read_environment(void) {
    if (block != NULL) {
        copy_variable(TN_WATCH_VARIABLE, block->watch_key, sizeof block->watch_key);
        copy_variable(TN_RECORDING_VARIABLE, block->recording, sizeof block->recording);
    }
}

/* A program may have written over its environment to set its title, so a child asks its parent's
 * block. */
static void fill(const tn_counters *inherited, bool is_forked) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    block->version = TN_COUNTERS_VERSION;
    block->is_forked = is_forked;
    block->start_unix_ns = (uint64_t)now.tv_sec * TN_NS_PER_SECOND + (uint64_t)now.tv_nsec;
    memcpy(block->devices[0].name, "host", sizeof "host");
    if (inherited != NULL) {
        memcpy(block->watch_key, inherited->watch_key, sizeof block->watch_key);
        memcpy(block->recording, inherited->recording, sizeof block->recording);
    } else {
        tn_publisher_read_environment();
    }
    tn_shown_pool *pool = &block->devices[0].pool;
    tn_heap_show_at(pool, block->ranges);
    tn_show(&pool->inherited_bytes, is_forked ? pool->live_bytes : 0);
    atomic_store_explicit(&block->magic, TN_COUNTERS_MAGIC, memory_order_release);
}

void tn_publisher_start(bool is_forked) {
    int saved_errno = errno;
    const tn_counters *inherited = block;
    block = create();
    if (block != NULL) {
        fill(inherited, is_forked);
    }
    if (inherited != NULL) {
        shmdt(inherited);
    }
    errno = saved_errno;
}

tn_counters *tn_publisher_get(void) {
    return block;
}

void tn_publisher_hand_to(uid_t user) {
    int saved_errno = errno;
    struct shmid_ds about;
    /* In another namespace the number may be that of someone else's segment. */
    if (block != NULL && tn_state_is_own_process() && shmctl(segment, IPC_STAT, &about) == 0 &&
        about.shm_cpid == getpid() && about.shm_segsz == sizeof *block) {
        about.shm_perm.uid = user;
        shmctl(segment, IPC_SET, &about);
    }
    errno = saved_errno;
}
