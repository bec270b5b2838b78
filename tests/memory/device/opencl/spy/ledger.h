/* The spy's records: which objects are held, and which call is to fail. */
#ifndef TN_TESTS_OPENCL_LEDGER_H
#define TN_TESTS_OPENCL_LEDGER_H

#include "spy.h"

/* Counts a call, and says whether it is to fail. */
bool ledger_call_fails(void);
bool ledger_command_fails(void);

/* Notes one more reference to `handle`, unless it is NULL. `parent` is a sub-buffer's buffer. */
void ledger_hold(tn_spy_kind kind, const void *handle, const void *parent);

/* Call before the driver's release, after which the address may be another object's. */
void ledger_drop(const void *handle);

bool ledger_has_sub_buffers(const void *handle);

#endif
