/* How a process talks to the collector, which alone writes the recording.
 *
 * Each process makes a channel in shared memory, and sends its descriptor to the collector's
 * socket with a greeting, which the kernel queues. After that an event costs no system call, the
 * process keeps no descriptor and needs no thread, and what it has put in the ring survives its
 * death. An empty connection wakes the collector early.
 *
 * The ring is long, so that the process need not wait for a busy collector. The collector gives its
 * pages back as it goes, so only a sixteenth of it is resident while it keeps up. */
#ifndef TN_FORMATS_LIVE_CHANNEL_H
#define TN_FORMATS_LIVE_CHANNEL_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "formats/recording/recording.h"
#include "memory/heap/figures.h"

/* Private: the socket's name and then the password, in hexadecimal. Any user can find the name. */
#define TN_COLLECTOR_VARIABLE "TENURE_PRIVATE_COLLECTOR"
#define TN_CHANNEL_NAME "tenure-record" /* Of its shared memory. */

enum {
    /* Changes with the structures here, so that two releases never misread each other. */
    TN_CHANNEL_VERSION = 5,
    TN_NAME_LENGTH = 16,
    TN_PASSWORD_LENGTH = 32,
    TN_LEAST_RING_BYTES = 16 * 1024,
    TN_MOST_RING_BYTES = 8 * 1024 * 1024,
    TN_RING_PARTS = 16,
    TN_FRAME_SLOTS = 16384,
    TN_MOST_PAYLOAD_BYTES = TN_RECORDING_MOST_TEXT_BYTES + 512
};

typedef enum tn_message_kind {
    /* The first, and the first after any were dropped. Its payload is /proc/self/cmdline. */
    TN_MESSAGE_START,
    /* These two put a frame in slot `id`. The payload is two strings. */
    TN_MESSAGE_NATIVE_FRAME, /* Module and build id; `value` is the address. */
    TN_MESSAGE_PYTHON_FRAME, /* File and function; `value` is the line. */
    /* `value` is the size, `detail` the estimate of a sampled object, and the payload the 16-bit
     * slots of a stack. */
    TN_MESSAGE_ALLOCATE,
    TN_MESSAGE_FREE,
    /* `value` bytes at `id`, with a stack as above. `object_kind` is a tn_mapping_use, and `detail`
     * the bytes that shared memory had been filled with. */
    TN_MESSAGE_MAP,
    TN_MESSAGE_UNMAP,
    TN_MESSAGE_NOTE,
    TN_MESSAGE_MARK,     /* `id` is its slot, `value` its count, and the payload its name. */
    TN_MESSAGE_SNAPSHOT, /* One is about to be taken. */
    /* In that, the chain in the payload, or if that is empty the one before, kept the block at
     * `id`. An `id` of zero ends the snapshot, and its payload says why that failed. */
    TN_MESSAGE_KEPT,
    /* The payload is a stack as above, and then a tn_gpu_message. */
    TN_MESSAGE_GPU,
    TN_MESSAGE_SAMPLE, /* Asks for one. */
    TN_MESSAGE_TEARDOWN,
    TN_MESSAGE_EXIT,
} tn_message_kind;

typedef enum tn_mapping_use {
    TN_MAPPING_UNKNOWN,
    TN_MAPPING_PLAIN,
    TN_MAPPING_SHARED_MEMORY,
    TN_MAPPING_STACK,
    TN_MAPPING_SMALL, /* It holds objects that are sampled. */
    TN_MAPPING_POOL,
    /* Only in a message: shared memory that is empty and has a name, and so may outlast its
     * mappings. `detail` is from tn_identify_file. */
    TN_MAPPING_NAMED_MEMORY,
    TN_MAPPING_USE_COUNT
} tn_mapping_use;

static inline uint64_t tn_identify_file(uint64_t device, uint64_t inode) {
    return device << 40 ^ inode;
}

/* In the ring, each is followed at once by its payload. */
typedef struct tn_message {
    uint8_t kind;
    uint8_t object_kind;
    uint16_t payload_bytes;
    uint32_t thread;
    uint64_t time_ns;
    uint64_t id;
    uint64_t value;
    uint64_t detail;
} tn_message;

typedef struct tn_gpu_message {
    tn_gpu_figures figures;
    char library[16]; /* Ends with a zero. */
} tn_gpu_message;

typedef struct tn_greeting {
    char password[TN_PASSWORD_LENGTH];
    uint32_t version;
    int32_t error;  /* The errno that kept the process from making a channel, or zero. */
    uint64_t image; /* From tn_stat_image. */
} tn_greeting;

typedef struct tn_channel {
    uint32_t parent_pid;
    uint32_t is_forked;

    /* The process writes these. Positions in the ring only rise. */
    _Alignas(64) _Atomic uint64_t written_bytes;
    _Atomic uint32_t is_dropping; /* Messages, since the ring stayed full. */
    _Atomic uint32_t misses_small_objects;
    _Atomic uint32_t has_snapshot; /* A child of ours, which shares all its pages. */
    tn_heap_counters heap;
    /* Programs that it started, or became, which cannot open a channel; and the first of them. */
    _Atomic uint32_t unreached_count;
    char unreached_name[64];

    /* The collector writes these. */
    _Alignas(64) _Atomic uint64_t taken_bytes; /* Rises by whole parts of the ring. */
    _Atomic uint64_t saved_bytes;              /* Messages before this are in the file. */
    _Atomic uint32_t heartbeat;
    _Atomic uint32_t is_closed; /* The recording has stopped. */

    _Alignas(64) uint8_t ring[]; /* A power of two, to the end of the shared memory. */
} tn_channel;

/* An abstract address, so there is nothing to remove afterwards. Returns its length. */
static inline socklen_t tn_collector_address(const char *key, struct sockaddr_un *out_address) {
    static const char prefix[] = "\0tenure-record-";
    *out_address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out_address->sun_path, prefix, sizeof prefix - 1);
    memcpy(out_address->sun_path + sizeof prefix - 1, key, TN_NAME_LENGTH);
    return offsetof(struct sockaddr_un, sun_path) + sizeof prefix - 1 + TN_NAME_LENGTH;
}

#endif
