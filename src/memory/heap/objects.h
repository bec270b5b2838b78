/* Small requests in the heap, for what a thread's cache cannot settle by itself. */
#ifndef TN_MEMORY_HEAP_OBJECTS_H
#define TN_MEMORY_HEAP_OBJECTS_H

#include "memory/heap/heap.h"
#include "memory/heap/small/cache.h"

#pragma GCC visibility push(hidden)

/* Requests below this are served as small objects. Zero until the start. */
extern _Atomic size_t tn_objects_below_bytes;

/* Once, after the heap's start and outside checked mode. */
void tn_objects_start(void);

TN_MUST_CHECK tn_status tn_objects_allocate(size_t size_class, void **out_object);

/* For a live object that the cache has no room for. False if free objects were written to. */
bool tn_objects_free(void *pointer, size_t size_class, bool may_start_thread);

/* Memory for another allocator's objects, in multiples of TN_UNIT_BYTES. It counts as spans do,
 * and tn_heap_free frees it. */
TN_MUST_CHECK tn_status tn_objects_take_span(uint64_t size_bytes, void **out_start);

/* The rest is for the heap, from inside it. */

/* tn_heap_route, but what freed objects still pin goes before the heap grows. */
TN_MUST_CHECK tn_status tn_objects_route(tn_heap_call *call);

/* Empties every thread's cache. */
void tn_objects_collect(void);

#pragma GCC visibility pop

#endif
