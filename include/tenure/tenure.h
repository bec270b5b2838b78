/* The whole public API of libtenure. */
#ifndef TENURE_TENURE_H
#define TENURE_TENURE_H

#include "tenure/arena.h"
#include "tenure/buffer.h"
#include "tenure/check.h"
#include "tenure/comparator.h"
#include "tenure/cuda.h"
#include "tenure/device.h"
#include "tenure/dlpack.h"
#include "tenure/function.h"
#include "tenure/gemm.h"
#include "tenure/metal.h"
#include "tenure/opencl.h"
#include "tenure/operator.h"
#include "tenure/ort.h"
#include "tenure/plan.h"
#include "tenure/pool.h"
#include "tenure/queue.h"
#include "tenure/range.h"
#include "tenure/remote.h"
#include "tenure/scope.h"
#include "tenure/sequence.h"
#include "tenure/share.h"
#include "tenure/sparse.h"
#include "tenure/status.h"
#include "tenure/tensor.h"
#include "tenure/version.h"
#include "tenure/vulkan.h"

#endif
