/* Reading lists in /proc. Never calls malloc, and is safe in a signal handler. */
#ifndef TN_MEMORY_HEAP_SHARE_BARRIER_PROC_H
#define TN_MEMORY_HEAP_SHARE_BARRIER_PROC_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tn_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset_bytes;
    uint64_t inode; /* Zero if it has no file. */
    int protection;
    bool is_private;
    const char *name; /* Empty if it has none. A very long one is cut short. */
} tn_mapping;

/* Visits this process's in order of address. False if the list could not be read to its end. */
bool tn_proc_visit_mappings(void (*visit)(const tn_mapping *mapping, void *context), void *context);

typedef struct tn_address_range {
    uint64_t start;
    uint64_t end;
} tn_address_range;

/* Visits at least the shared mappings, and in order those that each range touches. From Linux 6.11
 * on it visits no others, and takes microseconds where all of PyTorch's take 2.5 ms. */
bool tn_proc_visit_some_mappings(const tn_address_range *ranges, uint32_t count,
                                 void (*visit)(const tn_mapping *mapping, void *context),
                                 void *context);

/* Visits the numbers in a folder, such as those of threads or descriptors. False as above. */
bool tn_proc_visit_numbers(const char *path, void (*visit)(int number, void *context),
                           void *context);

#endif
