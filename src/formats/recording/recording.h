/* Recordings: what `tenure run --record` writes. One file holds a whole process tree.
 *
 * A recording is a series of records. Those of one process are in order, and their times never
 * fall; those of different processes are in order to within tens of milliseconds. Stacks are shared
 * by all processes. Nothing here is thread-safe. The bytes are described in
 * formats/recording/encoding.h. */
#ifndef TN_FORMATS_RECORDING_RECORDING_H
#define TN_FORMATS_RECORDING_RECORDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"
#include "formats/recording/gpu.h"

#define TN_NO_PROCESS UINT32_MAX
#define TN_WARM_MARK "warm"
#define TN_CELL_PREFIX "In [" /* Begins the file of a frame in a notebook's cell: "In [12]". */

enum {
    TN_WARM_SLOT = 0,
    TN_MARK_SLOTS = 17,
    TN_MOST_MARK_BYTES = 40
};

enum {
    TN_RECORDING_VERSION = 2,
    TN_RECORDING_MAGIC_BYTES = 8,
    TN_RECORDING_MOST_FRAMES = 256,     /* In one stack. */
    TN_RECORDING_MOST_TEXT_BYTES = 4096 /* With the final zero. The writer cuts longer texts. */
};

/* The numbers in every enumeration here are stored in files. */
typedef enum tn_record_kind {
    TN_RECORD_NONE = 0,    /* There are no more. */
    TN_RECORD_PROCESS = 1, /* Comes before all other records of its process. */
    TN_RECORD_ALLOCATE = 2,
    /* May name an object that was never allocated: a forked child frees what it inherited. A resize
     * is a free and an allocation. */
    TN_RECORD_FREE = 3,
    TN_RECORD_SAMPLE = 4,
    /* The interpreter has begun to shut down, or exit was called. At most one a process. */
    TN_RECORD_TEARDOWN = 5,
    /* The process's last. Its objects go with it, and get no frees. Missing while it runs. */
    TN_RECORD_END = 6,
    /* A sentence for the user, as when Python frames are not supported. Its process is
     * TN_NO_PROCESS if it tells of something that the recording missed. */
    TN_RECORD_NOTE = 7,
    TN_RECORD_CENSUS = 8,
    /* What a snapshot found to keep the live objects of one stack. One of no size ends a snapshot,
     * and its text is then empty, or says why the snapshot failed. */
    TN_RECORD_KEPT = 9,
    TN_RECORD_CGROUP = 10, /* Its process is TN_NO_PROCESS. */
    /* How often the process has given a mark so far. A count is up to date at each later object,
     * and otherwise may lag. TN_WARM_MARK comes at most once. */
    TN_RECORD_MARK = 11,
    TN_RECORD_GPU = 12,
} tn_record_kind;

typedef enum tn_object_kind {
    TN_OBJECT_BLOCK = 0, /* Of the pool. Its id is its address, and it spans whole 4 KiB pages. */
    TN_OBJECT_CL_BUFFER = 1,
    TN_OBJECT_CL_EVENT = 2,
    TN_OBJECT_CL_KERNEL = 3,
    TN_OBJECT_CL_PROGRAM = 4,
    TN_OBJECT_CL_QUEUE = 5,
    /* A sampled small object, at its address, which stands for others: its size is an unbiased
     * estimate of theirs and its own. Only those that are live at a sample, a census, the tear-down
     * or the end are written, just before that record. */
    TN_OBJECT_SMALL = 6,
    /* The rest are measured at each census, and written just before it. For each kind and stack,
     * the sizes of the live objects add up to its resident bytes: a rise is a new object, and a
     * fall frees the latest ones. Ids, threads and counts mean nothing. */
    TN_OBJECT_MAPPING = 7,       /* Of TN_PART_MAPPINGS, by the call of mmap. */
    TN_OBJECT_SHARED = 8,        /* Of TN_PART_SHARED and `untouched_shared_bytes`, likewise. */
    TN_OBJECT_FILE = 9,          /* Of TN_PART_FILES, likewise. The loader's are left out. */
    TN_OBJECT_THREAD_STACK = 10, /* Of TN_PART_STACKS, by the call of pthread_create. */
    /* Of a forked child's TN_PART_POOL and TN_PART_SMALL: its own copies of what an ancestor still
     * has, by the stack that allocated that. An estimate. */
    TN_OBJECT_COPIED = 11,
    /* These two are exact, and formats/recording/gpu.h gives their ids. */
    TN_OBJECT_CUDA = 12,   /* A block of PyTorch's CUDA allocator, in use. */
    TN_OBJECT_PINNED = 13, /* Host memory from the CUDA runtime, in use or in PyTorch's cache. */
    TN_OBJECT_KIND_COUNT
} tn_object_kind;

static inline bool tn_object_is_gpus(uint64_t kind) {
    return kind == TN_OBJECT_CUDA || kind == TN_OBJECT_PINNED;
}

/* Says whether a recording has every object of this kind, with its own size and times. */
static inline bool tn_object_is_exact(tn_object_kind kind) {
    return kind < TN_OBJECT_SMALL || tn_object_is_gpus(kind);
}

typedef enum tn_process_origin {
    TN_PROCESS_STARTED = 0,
    TN_PROCESS_FORKED = 1,   /* Its samples count the blocks that it inherited. */
    TN_PROCESS_EXECUTED = 2, /* It replaced a recorded process with the same pid. */
} tn_process_origin;

typedef enum tn_process_ending {
    TN_PROCESS_EXITED = 0,
    TN_PROCESS_REPLACED = 1, /* By exec. */
    TN_PROCESS_VANISHED = 2, /* By a signal, a crash or a raw system call. */
} tn_process_ending;

typedef struct tn_sample {
    uint64_t resident_bytes;
    uint64_t anonymous_bytes; /* The part of that which is neither a file nor shared memory. */
    /* These two are from the latest census, and zero before the first. The second also follows the
     * changes in `anonymous_bytes` since. */
    uint64_t outside_bytes;      /* Anonymous bytes outside the pool's addresses. */
    uint64_t proportional_bytes; /* Resident bytes, each shared page divided among its users. */
    uint64_t processor_ns;       /* Used by all its threads so far. */
    /* The pool: held = live + cached + stranded. Held pages need not all be resident. */
    uint64_t held_bytes;
    uint64_t live_bytes;
    uint64_t cached_bytes;
    uint64_t stranded_bytes;
    /* The rest are zero in version 1. */
    uint64_t peak_resident_bytes; /* The kernel's high-water mark. */
    uint64_t fault_count;         /* Minor page faults so far. */
    uint64_t
        is_asleep; /* One if its first thread was waiting, and not for a processor or a disk. */
} tn_sample;

typedef enum tn_memory_part {
    TN_PART_POOL = 0, /* Blocks, live or cached, as far as they have been touched. */
    /* Small objects and the free room among them: in our heap, the next allocator's or CPython's.
     */
    TN_PART_SMALL = 1,
    TN_PART_MAPPINGS = 2, /* Private and anonymous, such as other libraries' arenas. */
    TN_PART_SHARED = 3,   /* Shared memory. */
    TN_PART_FILES = 4,    /* Code and other mapped files. */
    TN_PART_STACKS = 5,
    TN_PART_GLOBALS = 6, /* The variables of the program, its libraries and the recorder. */
    TN_PART_OTHER = 7,   /* Unexplained. The heap's own tables are here. */
    TN_PART_COUNT
} tn_memory_part;

/* A process's resident bytes as the kernel counts them, each shared page divided among its users.
 * All running processes are counted in one round, with no other records between than the objects
 * that each census brings. So the parts of one round add up to the whole tree. There are no rounds
 * while nothing changes, and none in version 1. */
typedef struct tn_process_census {
    uint64_t round; /* Rises from 1. */
    uint64_t part_bytes[TN_PART_COUNT];
    /* In no part: shared memory that it has mapped, which was filled by a process that has let go
     * of it. It takes memory all the same. */
    uint64_t untouched_shared_bytes;
    uint64_t saved_bytes;      /* Its part of what `tenure run --share` saves. */
    bool misses_small_objects; /* Some are not sampled. A note says why. */
} tn_process_census;

/* The memory cgroup that the tree began in, which may hold other processes too. It is written as it
 * changes, and is read just before the end of each process that vanishes. So a rise in `kill_count`
 * comes before the victim's end, unless the recorder was killed with it. */
typedef struct tn_cgroup_figures {
    uint64_t limit_bytes; /* Of the level with the least room. Zero if none has a limit. */
    uint64_t used_bytes;  /* At that level, less the caches that the kernel can reclaim. */
    uint64_t kill_count;  /* Processes killed for lack of memory since the recording began. */
} tn_cgroup_figures;

typedef struct tn_record {
    tn_record_kind kind;
    uint32_t process; /* From 0, in the order of the TN_RECORD_PROCESS records. */
    uint64_t time_ns; /* Since the recording began. */
    union {
        struct {
            uint32_t pid;
            uint32_t parent_pid;
            uint32_t parent; /* An earlier process, or TN_NO_PROCESS. */
            tn_process_origin origin;
            const char *command; /* As tn_command_redact gives it. */
        } start;
        struct {
            tn_object_kind kind;
            uint32_t thread;       /* The kernel's id. */
            uint64_t id;           /* Used again after a free. */
            uint64_t size_bytes;   /* This and the rest are zero in a free. */
            uint32_t stack;        /* Zero is the empty stack. */
            uint32_t merged_count; /* Other objects that it stands for. The size includes theirs. */
            uint64_t error_bytes;  /* The size's standard error. Those of a sum add as squares. */
        } object;
        tn_sample sample;
        tn_process_census census;
        tn_cgroup_figures cgroup;
        struct {
            tn_process_ending ending;
            uint32_t end_signal; /* That killed a process that vanished. Zero if it is not known. */
        };
        struct {
            uint32_t slot; /* Below TN_MARK_SLOTS. In one process, it stands for the name. */
            uint64_t count;
            const char *name; /* The program's text. */
        } mark;
        const char *note;
        struct {
            tn_gpu_figures figures;
            uint32_t stack;
            const char *library; /* Empty but for TN_GPU_OTHER_LIBRARY. */
        } gpu;
        struct {
            uint32_t stack;
            uint64_t size_bytes;
            uint64_t late_bytes;      /* Of objects from the later half of the process's life. */
            const char *text;         /* A chain, as formats/chains/chain.h writes it. */
            uint32_t device_plus_one; /* Of the GPU that has the objects. Zero for the host. */
        } kept;
    };
} tn_record;

/* The objects that an allocation stands for. */
static inline uint64_t tn_record_count_objects(const tn_record *record) {
    return record->object.merged_count + UINT64_C(1);
}

/* Says whether a record is of one GPU's objects or figures, and of which. */
static inline bool tn_record_find_gpu(const tn_record *record, uint32_t *out_device) {
    if (record->kind == TN_RECORD_GPU) {
        *out_device = (uint32_t)record->gpu.figures.device;
        return record->gpu.figures.event <= TN_GPU_REFUSED;
    }
    bool is_found = (record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE) &&
                    tn_object_is_gpus(record->object.kind);
    *out_device = is_found ? tn_gpu_device_of(record->object.id) : 0;
    return is_found;
}

/* Texts are never NULL. They come from the program: any bytes but zero, and usually UTF-8. */
typedef struct tn_frame {
    bool is_python;
    const char *file; /* The source file, or a native frame's module; empty if that is unknown. */
    const char *function; /* Python only: the qualified name. */
    uint32_t line;        /* Python only. */
    const char *build_id; /* Native only: in lower-case hexadecimal; empty if there is none. */
    /* Native only: the return address less the module's load bias, so an address of the ELF file.
     * The call is at the byte before it. */
    uint64_t address;
} tn_frame;

/* Innermost first. In a thread that runs Python, the native frames stop where the interpreter's
 * innermost loop begins, and the Python frames follow. Tenure's own frames are left out. */
typedef struct tn_frame_list {
    const uint32_t *frames;
    uint32_t count;
} tn_frame_list;

typedef enum tn_recording_state {
    TN_RECORDING_OPEN = 0, /* The program still runs, or the recorder itself was killed. */
    TN_RECORDING_COMPLETE = 1,
    /* In these three the recording stopped and the program went on. */
    TN_RECORDING_DISK_FULL = 2,
    TN_RECORDING_FAILED = 3,
    TN_RECORDING_OUTGROWN = 4, /* Thinning could not make room. */
} tn_recording_state;

/* How room was made. Before `until_ns`, the only objects and processes kept are those that
 * were live at a multiple of `step_ns`, at a peak (of the pools' live bytes, or of the samples'
 * proportional bytes) or at the latest rise in the cgroup's kills, with their own times and stacks,
 * and about one sample and census a step. So the live set is exact at those moments, over the whole
 * run, and may be too small between them. From `until_ns` on, nothing is missing.
 *
 * If even the live set does not fit, like objects from before `until_ns` are merged. A merged
 * object has the id of its last member, and all of it goes when that one is freed. */
typedef struct tn_thinning {
    uint64_t until_ns;      /* Zero if nothing was dropped. */
    uint64_t step_ns;       /* A power of two. */
    uint64_t dropped_count; /* Allocations. */
    bool has_merged;
} tn_thinning;

typedef struct tn_recording_info {
    uint32_t version;
    tn_recording_state state;
    bool has_gaps;          /* Processes or events were missed. Notes say which. */
    bool is_truncated;      /* The file has lost its end. What is left can be read. */
    bool is_abandoned;      /* It is open, and its recorder is dead or stuck, or this is a copy. */
    uint64_t start_unix_ns; /* When the recording began. */
    uint64_t size_bytes;    /* As it was opened. Later additions are never read. */
    tn_thinning thinning;
} tn_recording_info;

/* Says whether a file's first bytes are those of a recording, of any version. */
bool tn_recording_has_magic(const void *start, size_t size_bytes);

/* Reading. Memory grows with the distinct stacks, and not with the records. Messages omit the path.
 */

typedef struct tn_recording tn_recording;

/* Refuses, each with its own message, a file that is empty, foreign, of a newer version, cut off
 * within its header, or not a regular file. If the file is being written, this first waits until it
 * has everything that happened before the call. */
TN_MUST_CHECK tn_status tn_recording_open(const char *path, tn_recording **out_recording);
/* The same without the wait, for an open file, which it owns even if this fails. */
TN_MUST_CHECK tn_status tn_recording_adopt(int file, tn_recording **out_recording);
void tn_recording_close(tn_recording *recording); /* Takes NULL. */

const tn_recording_info *tn_recording_get_info(const tn_recording *recording);

/* A sentence on what the recording lacks, or NULL if it is complete. Static storage. */
const char *tn_recording_get_warning(const tn_recording *recording);

/* Gives the next record, whose texts last until the recording is closed. Its enumerations, process
 * and stack are valid; sizes and ids are as the file has them. TN_INVALID_ARGUMENT, naming the
 * byte, if the file is damaged there. */
TN_MUST_CHECK tn_status tn_recording_next(tn_recording *recording, tn_record *out_record);

/* Starts again. Every pass gives the same records, with the same stacks and frames. */
void tn_recording_rewind(tn_recording *recording);

/* Bytes read in this pass, out of the info's `size_bytes`. */
uint64_t tn_recording_get_position(const tn_recording *recording);

/* Stacks and frames are numbered from 0 without gaps, as they are met, and equal ones have one
 * number. What these return lasts until the recording is closed, and equal texts have one address.
 */
uint32_t tn_recording_count_stacks(const tn_recording *recording);
uint32_t tn_recording_count_frames(const tn_recording *recording);
tn_frame_list tn_recording_get_stack(const tn_recording *recording, uint32_t stack);
tn_frame tn_recording_get_frame(const tn_recording *recording, uint32_t frame);

/* Writing. After a failure to write, the file keeps what it had and later calls fail too. */

typedef struct tn_writer tn_writer;

/* Creates or empties the file. */
TN_MUST_CHECK tn_status tn_writer_create(const char *path, tn_writer **out_writer);

/* These give numbers for this writer's use; a reader's may differ. NULL texts count as empty. */
TN_MUST_CHECK tn_status tn_writer_add_frame(tn_writer *writer, const tn_frame *frame,
                                            uint32_t *out_frame);
TN_MUST_CHECK tn_status tn_writer_add_stack(tn_writer *writer, const uint32_t *frames,
                                            uint32_t count, uint32_t *out_stack);

TN_MUST_CHECK tn_status tn_writer_write(tn_writer *writer, const tn_record *record);

/* Makes everything so far visible to readers, under `state`. */
TN_MUST_CHECK tn_status tn_writer_flush(tn_writer *writer, tn_recording_state state);

/* Rewrites the file in at most `target_bytes`, as tn_thinning describes, through a second file
 * beside it. `processes` holds the numbers of all that have not ended, and gets their new ones.
 * TN_LIMIT_EXCEEDED if not even the running processes fit. A failure leaves the file as it was, and
 * errno as the system set it. */
TN_MUST_CHECK tn_status tn_writer_thin(tn_writer *writer, uint64_t target_bytes,
                                       uint32_t *processes, size_t process_count);

/* Flushes as complete, and frees the writer even if that fails. Takes NULL. */
TN_MUST_CHECK tn_status tn_writer_close(tn_writer *writer);

#endif
