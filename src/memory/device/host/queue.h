/* Host queues: each runs its work on a thread of its own, and never fails by itself. */
#ifndef TN_MEMORY_DEVICE_HOST_QUEUE_H
#define TN_MEMORY_DEVICE_HOST_QUEUE_H

#include "memory/device/backend.h"

extern const tn_queue_calls tn_host_queue_calls;

#endif
