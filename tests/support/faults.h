/* Making the Nth call fail, in programs that link test_support. The linker sends our own calls
 * here; those that libc and the drivers make are untouched. Thread-safe. */
#ifndef TN_TESTS_FAULTS_H
#define TN_TESTS_FAULTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum fault_kind {
    FAULT_MALLOC,      /* malloc, calloc, realloc, aligned_alloc and posix_memalign. */
    FAULT_SYSTEM,      /* mmap, mremap, mprotect, madvise and pthread_create. */
    FAULT_TEST_DEVICE, /* The test device's calls that can fail. */
    FAULT_KIND_COUNT,
} fault_kind;

/* Fails the `nth_call` from now, counting from 1, and if `persistent` all after it too. */
void faults_arm(fault_kind kind, uint64_t nth_call, bool persistent);

/* Returns whether any call was failed since faults_arm. */
bool faults_disarm(fault_kind kind);

/* Counts a call and says whether it is to fail. */
bool faults_strike(fault_kind kind);

/* Compare two readings: the values mean nothing alone. The record of failed queues lasts as long as
 * the process, and is left out. */
int64_t faults_live_allocations(void);
int64_t faults_live_threads(void);
int64_t faults_mapped_bytes(void);
int64_t faults_refused_moves(void); /* Calls of mremap. */

/* Zeroed memory for the tests' own use, which is neither counted nor refused. */
void *faults_exempt_allocate(size_t size_bytes);
void faults_exempt_free(void *pointer);

#endif
