/* Checked mode: finds overruns, uses after release and second releases, and lists what was left
 * open. It needs no rebuild. TENURE_CHECK=1 in the environment turns it on at the library's first
 * use, and prints that list at exit.
 *
 * The library still never ends a program. It prints only here, and only if it has no callback. */
#ifndef TENURE_CHECK_H
#define TENURE_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#include "tenure/status.h"

TN_BEGIN_DECLS

/* `text` is some lines for a person to read, valid during the call; their wording may change.
 * Calls come one at a time, on any thread, and for a bad access inside the SIGSEGV handler. The
 * callback must return, and must not call Tenure. */
typedef void (*tn_check_callback)(void *context, const char *text);

/* Zero means the default in every field. */
typedef struct tn_check_options {
    uint64_t struct_size;         /* sizeof(tn_check_options) */
    tn_check_callback on_finding; /* Default: findings go to standard error. */
    void *context;
    /* Bytes past each block, at most 4096, that may be read but not written: for kernels that load
     * whole vectors. Default: TENURE_CHECK_SLACK, or only what alignment leaves. */
    uint64_t slack_bytes;
} tn_check_options;

/* Turns checked mode on for good, for the pools and objects that are made from now on. Call it
 * before other threads use Tenure. A later call only replaces the options, which may be NULL.
 *
 * Host pools then cache nothing, whatever their policy. Each allocation starts as 0xff bytes (its
 * first MiB), lies between guard pages, and cannot be touched once it is released and every queue
 * has passed it. A SIGSEGV handler reports such a touch and then leaves the signal to the handler
 * that was there before, or to the default action. On macOS that signal is SIGBUS, here and
 * below. Does not wait. */
TN_API TN_MUST_CHECK tn_status tn_check_enable(const tn_check_options *options);

/* Reports, as findings, the tensors, buffers, pointers, DLPack exports and scopes that are still
 * open, by where they were made, and gives their number. `out_count` may be NULL. Call it while no
 * other thread makes or resizes any. TN_UNAVAILABLE unless checked mode is on. Waits for
 * addr2line, which finds the files and lines. */
TN_API TN_MUST_CHECK tn_status tn_check_list_open(uint64_t *out_count);

/* For a SIGSEGV handler that the program installs later, which replaces Tenure's: pass it
 * `si_addr`. Reports a finding and returns true if the address is in a guard page or a released
 * block. Thread-safe; waits for addr2line only then. */
TN_API bool tn_check_explain_fault(const void *address);

TN_END_DECLS

#endif
