/* The ways in which a block of ours can be handed straight to another allocator: glibc's free from
 * a library that was opened with RTLD_DEEPBIND or through ctypes, jemalloc's sdallocx, and the
 * like. */
#ifndef TN_AGENT_HOOKS_DIRECT_ENTRIES_H
#define TN_AGENT_HOOKS_DIRECT_ENTRIES_H

/* Makes them all accept our blocks. Call it once, after tn_next_resolve and before the first block.
 */
void tn_direct_entries_redirect(void);

#endif
