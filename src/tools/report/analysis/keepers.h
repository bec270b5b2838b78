/* What snapshots found to keep the memory of each of the user's lines. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_KEEPERS_H
#define TN_TOOLS_REPORT_ANALYSIS_KEEPERS_H

#include "formats/chains/chain.h"
#include "tools/report/analysis/sites.h"

enum {
    TN_MOST_KEEPERS = 3
};

/* What a line has on GPUs has keepers of its own, under this number. */
static inline uint32_t tn_keepers_on_gpu(uint32_t owner) {
    return owner ^ UINT32_C(1) << 31;
}

typedef struct tn_kept_part {
    uint32_t owner;
    uint32_t process;
    uint32_t snapshot;        /* Of its process, from 0. */
    uint32_t device_plus_one; /* A GPU's part is there twice: with this, and with zero. */
    uint64_t size_bytes;
    uint64_t late_bytes;
    const char *chain;
} tn_kept_part;

typedef struct tn_snapshots {
    uint32_t count;
    const char *problem; /* The latest one's, which is empty if it had none. */
} tn_snapshots;

/* Starts zeroed. */
typedef struct tn_kept_parts {
    TN_VECTOR(tn_kept_part) parts;
    TN_VECTOR(tn_snapshots) of_process;
} tn_kept_parts;

/* Takes every record in order, and then one of TN_RECORD_NONE. */
TN_MUST_CHECK tn_status tn_kept_parts_take(tn_kept_parts *kept, tn_sites *sites,
                                           const tn_record *record);
void tn_kept_parts_destroy(tn_kept_parts *kept);

typedef struct tn_keeper {
    uint64_t size_bytes; /* Of all chains that share its names, as far as the first container. */
    const char *chain;
} tn_keeper;

/* The largest first. */
typedef struct tn_keepers {
    tn_keeper items[TN_MOST_KEEPERS];
    uint32_t count;
} tn_keepers;

typedef struct tn_keepers_query {
    uint32_t owner;
    uint32_t process;    /* It is asked first. May be TN_NO_PROCESS. */
    uint64_t size_bytes; /* A snapshot that saw little of this came at the wrong time. */
    bool is_growing;     /* Then what was made late counts, and not what was there all along. */
    uint32_t device_plus_one; /* One GPU of that process, or zero for all that the owner has. */
} tn_keepers_query;

tn_keepers tn_keepers_find(const tn_kept_parts *kept, tn_keepers_query query);

#endif
