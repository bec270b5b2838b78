/* What a recording says: where memory went, who held the peak, and what keeps growing.
 *
 * One pass over the records finds the totals, the moments of interest and how long each process
 * worked. A second finds who held what at those moments, and the growth. Memory follows the live
 * objects and the distinct stacks. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_REPORT_H
#define TN_TOOLS_REPORT_ANALYSIS_REPORT_H

#include "tools/report/analysis/clock.h"
#include "tools/report/analysis/gpu/ledger.h"
#include "tools/report/analysis/keepers.h"
#include "tools/report/analysis/sites.h"

enum {
    /* Follows the values of tn_object_kind: memory that no line explains. */
    TN_KIND_OUTSIDE = TN_OBJECT_KIND_COUNT,
    TN_MOST_OWNERS = 16,      /* Named at one moment. */
    TN_MOST_OWNER_STACKS = 6, /* Named under one owner. */
    TN_MOST_NOTES = 20,
    TN_MOST_READINGS = 256,
};

/* The rows of the table. Each is resident memory, and they add up to the kernel's figure. */
typedef enum tn_row {
    TN_ROW_BLOCKS,
    TN_ROW_SMALL, /* This and the next are estimates. */
    TN_ROW_COPIED,
    TN_ROW_CACHED,
    TN_ROW_STRANDED,
    TN_ROW_SMALL_ROOM,
    TN_ROW_MAPPINGS,
    TN_ROW_SHARED,
    TN_ROW_FILES,
    TN_ROW_STACKS,
    TN_ROW_GLOBALS,
    TN_ROW_UNEXPLAINED, /* With no census, all that is not the pool's. */
    TN_ROW_COUNT
} tn_row;

/* Host memory of the whole tree at one moment. */
typedef struct tn_split {
    uint64_t record_count; /* The matcher's, at that moment. */
    uint64_t time_us;
    uint64_t live_bytes; /* The pool holds live + cached + stranded, touched or not. */
    uint64_t cached_bytes;
    uint64_t stranded_bytes;
    uint64_t outside_bytes;
    uint64_t resident_bytes;
    uint64_t saved_bytes; /* Of the live ones, by --share. */
    uint64_t row_bytes[TN_ROW_COUNT];
    uint64_t row_error_bytes[TN_ROW_COUNT]; /* Standard errors. */
    uint32_t process_count;                 /* Running. */
} tn_split;

typedef struct tn_holding {
    uint32_t holder; /* A stack or an owner. */
    uint32_t kind;   /* A tn_object_kind. An owner's is that of its largest stack. */
    uint64_t size_bytes;
    uint64_t count;  /* Zero for the kinds that are only measured. */
    double variance; /* Of the size. Zero unless it is an estimate. */
} tn_holding;

typedef TN_VECTOR(tn_holding) tn_holdings;

typedef struct tn_owner {
    tn_holding total;
    tn_holding stacks[TN_MOST_OWNER_STACKS]; /* The largest first; there is at least one. */
    uint32_t stack_count;
} tn_owner;

/* Who held host memory at one moment. The largest come first. */
typedef struct tn_holders {
    tn_owner owners[TN_MOST_OWNERS];
    uint32_t owner_count;
} tn_holders;

/* The fullest instant of one slice of time. */
typedef struct tn_moment {
    uint64_t record_count; /* The matcher's, at that instant. Zero for a slice with no moment. */
    uint64_t time_us;
    uint64_t live_bytes; /* Of every kind of host memory that has an owner. */
    uint64_t held_bytes; /* These four are the highest in the slice. */
    uint64_t resident_bytes;
    uint64_t device_bytes;
    uint64_t device_object_count;
} tn_moment;

typedef struct tn_block {
    uint64_t address;
    uint64_t size_bytes;
    uint32_t stack;
    uint32_t process;
} tn_block;

typedef struct tn_reading {
    uint64_t time_us;
    uint64_t
        resident_bytes; /* The highest until the next, shared pages divided among their users. */
} tn_reading;

typedef struct tn_mark {
    const char *name; /* The program's text, or NULL if it never gave this one. */
    uint64_t count;
} tn_mark;

typedef struct tn_process {
    const char *command;
    uint32_t pid;
    bool is_forked;
    bool has_vanished;   /* By a signal, a crash or a raw system call. */
    uint32_t end_signal; /* Zero if there was none, or it is not known. */
    uint64_t start_us;
    uint64_t end_us;
    tn_clock clock; /* When it began to exit. */
    tn_mark marks[TN_MARK_SLOTS];
    uint32_t unit_slot;      /* Of its most frequent mark. TN_WARM_SLOT if it has no other. */
    uint64_t warm_us;        /* When it gave that one, */
    uint64_t warm_worked_us; /* and how long it had worked by then. */
    uint64_t peak_live_bytes;
    uint64_t peak_resident_bytes;
    TN_VECTOR(tn_reading) readings; /* Only for the page. At most TN_MOST_READINGS. */
} tn_process;

typedef struct tn_object_totals {
    uint64_t made_count;
    uint64_t peak_count;
    uint64_t peak_bytes;
    uint64_t left_count; /* Live when their processes began to exit, or at the end of the file. */
    uint64_t left_bytes;
} tn_object_totals;

/* Why the recording cannot tell whether memory leaks. */
typedef enum tn_doubt {
    TN_DOUBT_NONE,
    TN_DOUBT_GAPS,        /* Processes, events or the end of the run are missing. */
    TN_DOUBT_GPU,         /* A process used a GPU in a way that is not recorded. */
    TN_DOUBT_UNEXPLAINED, /* A process kept rising, and no line did. */
    TN_DOUBT_LOADING,     /* A line rose to the end, in what may have been loading. */
    TN_DOUBT_LATE,        /* A line began to rise shortly before the end. */
    TN_DOUBT_PAUSED,      /* A climb ended, and what followed may have been work or idleness. */
    TN_DOUBT_PHASE,       /* A line rose steadily beside work, until other work followed. */
    TN_DOUBT_UNSTEADY,    /* A line rose of late, but ever more slowly or in a few steps. */
    TN_DOUBT_GARBAGE,     /* A line rose, and most of it waited for Python's collector. */
    TN_DOUBT_SHORT,       /* There was too little work. */
    TN_DOUBT_COUNT
} tn_doubt;

typedef enum tn_outcome {
    TN_NOT_GROWING,
    TN_GROWING,
    TN_CANNOT_TELL,
} tn_outcome;

/* What one of the user's lines holds of one kind, summed over processes that ran together. */
typedef struct tn_finding {
    uint32_t kind;  /* A tn_object_kind, or TN_KIND_OUTSIDE. */
    uint32_t stack; /* The one with the most, and its process. */
    uint32_t process;
    uint32_t device; /* Of that process, for the kinds of a GPU. */
    uint32_t process_count;
    uint32_t other_process_count; /* That did the same at other times, and are not summed. */
    uint32_t owner;
    uint64_t level; /* Bytes, or objects where they have no size. */
    uint64_t count;
    double variance; /* Of the level. */
    double level_per_minute;
    double count_per_minute;
    /* The name that its processes marked most, unless they gave too few to take a pace from. */
    const char *mark;
    double marks_per_minute;
    uint64_t first_us; /* The first gain and the last. */
    uint64_t last_us;
    tn_doubt doubt;
    bool spans_devices; /* It is a sum over several GPUs, and `device` is only the largest. */
    bool spans_cells;   /* It is of all a notebook's cells, and `stack` is only the largest. */
    bool was_released;  /* Most of it went just before the end, which was taken for tear-down. */
    bool has_stopped;   /* It grew in one phase of the program, and other work followed. */
} tn_finding;

typedef TN_VECTOR(tn_finding) tn_findings;

typedef struct tn_report tn_report;

typedef struct tn_report_options {
    bool for_page;
    /* The rest may be NULL. `percent` covers both passes, and never falls. */
    void (*on_progress)(unsigned percent);
    tn_clock_reader read_clock;
    /* Gets every stack that holds host memory, in no order: at the peak, at the end and, for the
     * page, at each moment. `record_count` tells which. The holdings last only for the call. */
    tn_status (*on_holdings)(void *context, tn_report *report, uint64_t record_count,
                             const tn_holding *holdings, uint32_t count);
    void *context;
} tn_report_options;

struct tn_report {
    tn_recording *recording;
    tn_report_options options;
    tn_sites sites;
    tn_kept_parts kept;
    TN_VECTOR(tn_process) processes;
    TN_VECTOR(uint32_t) ranking; /* Of the processes, by peak resident memory. */
    TN_VECTOR(char *) notes;     /* The recording's own, each once. */
    uint64_t duration_us;
    uint64_t worked_us; /* Summed over the processes. */
    tn_object_totals objects[TN_OBJECT_KIND_COUNT];

    tn_outcome outcome;
    tn_doubt doubt;      /* There may be one beside TN_GROWING too. */
    tn_findings growing; /* Each list is in order of importance. */
    tn_findings doubtful;
    tn_findings levelled;
    tn_findings unreleased; /* OpenCL objects that were left. */
    bool is_fragmented;
    tn_gpu_ledger gpu;        /* Its holdings are by owner, the largest first. */
    tn_findings gpu_findings; /* What grows or may grow on each, before processes are merged. */
    uint64_t saved_bytes;     /* The most that --share saved at once. */
    uint64_t shareable_bytes; /* What it would probably save at the end. */

    /* Without a census, as in version 1, the peak is that of live blocks and not of resident
     * memory.
     */
    bool has_census;
    tn_split at_peak;
    tn_split at_end;
    tn_holders peak_holders;
    tn_holders end_holders;
    tn_holdings peak_holdings; /* Every stack that held host memory, in no order. */
    tn_holdings end_holdings;

    /* These three are only for the page. */
    TN_VECTOR(tn_moment) moments;
    tn_holders *moment_holders;
    TN_VECTOR(tn_block) peak_blocks; /* By process and address. */
};

/* Borrows `recording`. The caller destroys the result, also after a failure. */
TN_MUST_CHECK tn_status tn_report_make(tn_recording *recording, const tn_report_options *options,
                                       tn_report *out_report);
void tn_report_destroy(tn_report *report);

/* The outcome for a user who allows some growth. Objects with no size pass any bound, since their
 * cost is unknown. */
tn_outcome tn_report_gate(const tn_report *report, uint64_t bound_bytes);

/* Whether a process's warm-up is left out. That needs enough work after it to judge. */
bool tn_process_is_warmed(const tn_process *process);

/* Asks for the keepers of the objects that a finding is made of. */
static inline tn_keepers_query tn_finding_make_query(const tn_report *report,
                                                     const tn_finding *finding, uint64_t size_bytes,
                                                     bool is_growing) {
    uint32_t owner =
        finding->spans_cells ? TN_ALL_CELLS : report->sites.of_stack.items[finding->stack].owner;
    bool is_on_gpu = tn_object_is_gpus(finding->kind);
    return (tn_keepers_query){is_on_gpu ? tn_keepers_on_gpu(owner) : owner, finding->process,
                              size_bytes, is_growing,
                              is_on_gpu && !finding->spans_devices ? finding->device + 1 : 0};
}

/* For a finding that has a mark. */
static inline double tn_finding_per_mark(const tn_finding *finding, double per_minute) {
    return per_minute / finding->marks_per_minute;
}

/* In gpus.c. */

typedef enum tn_shortage_cause {
    TN_SHORT_BY_LEAK,
    TN_SHORT_BY_STEP,
    TN_SHORT_BY_FRAGMENTATION,
    TN_SHORT_BY_OTHERS,
    TN_SHORT_BY_UNKNOWN, /* A leak or a step. */
    TN_SHORT_CAUSE_COUNT
} tn_shortage_cause;

typedef struct tn_shortage {
    tn_shortage_cause cause;
    uint64_t size_bytes; /* That the cause accounts for. */
} tn_shortage;

tn_outcome tn_gpu_find_outcome(const tn_report *report, const tn_gpu *gpu);
const tn_gpu *tn_gpu_find_refused(const tn_report *report); /* The latest, or NULL. */
tn_shortage tn_gpu_explain_refusal(const tn_report *report, const tn_gpu *gpu);
bool tn_gpu_would_gain_by_expanding(const tn_report *report, const tn_gpu *gpu);

static inline bool tn_finding_is_on(const tn_finding *finding, const tn_gpu *gpu) {
    return finding->process == gpu->process && finding->device == gpu->device;
}

static inline bool tn_kind_is_opencl(uint32_t kind) {
    return kind >= TN_OBJECT_CL_BUFFER && kind <= TN_OBJECT_CL_QUEUE;
}

static inline bool tn_kind_is_host(uint32_t kind) {
    return !tn_kind_is_opencl(kind) && !tn_object_is_gpus(kind);
}

/* Objects of other kinds are weighed by their number. */
static inline bool tn_kind_has_size(uint32_t kind) {
    return !tn_kind_is_opencl(kind) || kind == TN_OBJECT_CL_BUFFER;
}

/* The others are measured in bytes alone. */
static inline bool tn_kind_has_count(uint32_t kind) {
    return kind != TN_KIND_OUTSIDE && (kind < TN_OBJECT_MAPPING || kind > TN_OBJECT_COPIED);
}

#endif
