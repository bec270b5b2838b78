/* mmap, munmap, mremap and pthread_create: a recording learns who made each mapping. */
#ifndef TN_AGENT_HOOKS_RECORDED_MAPPINGS_H
#define TN_AGENT_HOOKS_RECORDED_MAPPINGS_H

/* From now on, what the module of `function` maps anonymously holds sampled objects. */
void tn_mappings_note_allocator(const void *function);

#endif
