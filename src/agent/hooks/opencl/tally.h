/* The program's OpenCL objects: passed to the recorder, and summed up at exit. Thread-safe. */
#ifndef TN_AGENT_HOOKS_OPENCL_TALLY_H
#define TN_AGENT_HOOKS_OPENCL_TALLY_H

#include "formats/recording/recording.h"

void tn_tally_start(void);

/* `object` may be NULL. `caller` is the address that the OpenCL call returns to. */
void tn_tally_create(tn_object_kind kind, const void *object, uint64_t size_bytes,
                     const void *caller);

/* Both ignore an object that they do not know, such as one from a vendor's extension. Release
 * before the driver does, which may at once give the address to another thread. */
void tn_tally_retain(const void *object);
void tn_tally_release(const void *object);

#endif
