/* What the stand-in's files share. One lock guards all of it. */
#ifndef TN_TESTS_CUDA_STAND_IN_STATE_H
#define TN_TESTS_CUDA_STAND_IN_STATE_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "controls.h"

#define GRANULARITY_BYTES (UINT64_C(2) << 20)
#define TOTAL_BYTES ((settings.device_gib != 0 ? settings.device_gib : 16) << 30)

enum {
    DEVICE_COUNT = 2,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64
};

struct CUctx_st {
    int device;
    uint64_t references;
    uint64_t used_bytes;
    CUresult loss; /* CUDA_SUCCESS unless it is lost. */
};

extern struct CUctx_st contexts[DEVICE_COUNT];
extern tn_stand_in_settings settings;
extern tn_stand_in_counts counts;
extern _Thread_local bool is_in_host_function;

typedef enum call_kind {
    CALL_PLAIN,      /* Needs no context. */
    CALL_IN_CONTEXT, /* Needs one that is current and not lost. */
    CALL_LETS_GO,    /* Needs a current context, lost or not. The spy does not fail it. */
    CALL_CANNOT_FAIL,
} call_kind;

CUresult enter(const char *name, call_kind kind);
void leave(const CUresult *entered);

/* Opens every driver function: holds the lock to the end of it, and applies the common rules. */
#define ENTER(kind)                                                                                \
    __attribute__((cleanup(leave))) const CUresult entered = enter(__func__, kind);                \
    if (entered != CUDA_SUCCESS)                                                                   \
    return entered

void report_broken(const char *rule);

#define RULE(condition, rule)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            report_broken(rule);                                                                   \
            return CUDA_ERROR_INVALID_VALUE;                                                       \
        }                                                                                          \
    } while (0)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS) {                                                               \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

CUcontext current_context(void);

/* Zeroed memory; the stand-in aborts without it. */
void *must_allocate(size_t size_bytes);

/* Everything that a program must let go of is an object, found by its kind and a range of keys:
 * addresses, or one handle. */
typedef enum object_kind {
    OBJECT_ALLOCATION,
    OBJECT_PINNED,
    OBJECT_RESERVATION,
    OBJECT_MAPPING,
    OBJECT_HANDLE,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_KIND_COUNT
} object_kind;

typedef struct object {
    uint64_t start;
    uint64_t size;
    void *contents;
    bool is_accessible;
} object;

object *object_add(object_kind kind, uint64_t start, uint64_t size, void *contents);
object *object_containing(object_kind kind, uint64_t key);
object *object_overlapping(object_kind kind, uint64_t start, uint64_t size);
void object_remove(object_kind kind, object *removed);
uint64_t object_count(void);

/* The bytes behind an allocation, or behind a handle and its mappings. */
typedef struct storage {
    uint64_t references;
    CUcontext context;
    uint64_t size_bytes;
    uint8_t *bytes;
    CUmemAllocationProp properties; /* Zeros for an allocation. */
} storage;

/* NULL if the device is full. */
storage *storage_create(CUcontext context, uint64_t size_bytes);
void remove_with_storage(object_kind kind, object *removed);

/* Aligned as asked and no better, with a gap that catches an overrun. */
uint64_t take_addresses(uint64_t size_bytes, uint64_t alignment_bytes);

/* The host bytes behind an address that `device` may use, and how many follow. NULL if none. */
uint8_t *resolve(int device, uint64_t address, uint64_t *out_available_bytes);

/* One piece of a stream's work. `to` and `from` are zero or the starts of the ranges it uses. */
typedef struct work {
    struct work *next;
    bool (*run)(const struct work *work); /* False if it has to wait. */
    int device;
    uint64_t to;
    uint64_t from;
    uint64_t size_bytes;
    uint32_t value;
    CUhostFn function;
    void *argument;
    struct marker *marker;
} work;

/* Checks the stream and the ranges, and queues a copy of `added`. */
CUresult stream_add(CUstream handle, work added);
CUresult check_no_capture(void);
bool is_in_use(uint64_t start, uint64_t size_bytes);

/* Runs all that can run. False if a stream is left waiting on a value in memory. */
bool streams_drain(void);
void streams_drop_work(CUcontext context);

#endif
