/* Large globals that start as zeros (.bss), which some libraries fill alike in every process:
 * cuBLAS writes 87 MiB there when it is loaded. They are private anonymous memory, as blocks are.
 *
 * They are found through /proc and the files' own headers, without the loader, whose lock a forked
 * child may find held. A library is unmapped all at once, so its globals are there for as long as
 * the mapping of its file that they follow. */
#ifndef TN_MEMORY_HEAP_SHARE_GLOBALS_H
#define TN_MEMORY_HEAP_SHARE_GLOBALS_H

#include <stdatomic.h>

#include "memory/heap/share/barrier/proc.h"
#include "memory/heap/share/store/content.h"

#pragma GCC visibility push(hidden)

enum {
    TN_MOST_GLOBALS = 32
};

/* Of one library, or of the program. Anyone may read it; only the rounds write. */
typedef struct tn_globals {
    _Atomic uint64_t start;
    _Atomic uint64_t end;  /* Zero in an unused entry. */
    atomic_bool is_shared; /* Some of it may lie on a copy. */
    uint64_t inode;
} tn_globals;

extern tn_globals tn_all_globals[TN_MOST_GLOBALS];

/* Brings that table up to date. An entry keeps its place. */
void tn_globals_find(const tn_viewer *viewer);

/* Says whether they follow this mapping, and so have not been unloaded. */
bool tn_globals_follow(const tn_globals *globals, const tn_mapping *mapping);

/* Page attributes that the program sets outside the heap, perhaps long before its globals are
 * found. The answer may be a false yes. Both are safe in a signal handler, and before the start. */
void tn_globals_mark_altered(uint64_t address, uint64_t size_bytes);
bool tn_globals_are_altered(uint64_t address, uint64_t size_bytes);

#pragma GCC visibility pop

#endif
