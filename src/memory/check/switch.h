/* Turning checked mode on in libtenure. The interposer has its own way, in agent/hooks/checked.c.
 */
#ifndef TN_MEMORY_CHECK_SWITCH_H
#define TN_MEMORY_CHECK_SWITCH_H

#include "memory/check/mode.h"

/* Acts on TENURE_CHECK, the first time. Call it before making a pool or a handle. That is later
 * than loading, so that the handlers which a program installs as it starts are kept. */
void tn_check_consult_environment(void);

TN_MUST_CHECK tn_status tn_check_turn_on(const tn_check_options *options);

/* Reports damage and what is open, and returns the number of those. */
uint64_t tn_check_report_open(void);

/* Set by the layer that knows what objects hold. Runs under the ledger's lock before a listing. */
extern void (*tn_check_find_owners)(void);

#endif
