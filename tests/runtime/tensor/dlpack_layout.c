/* Compiles only if our view of DLPack is the real header's. Ours is included first here, and second
 * in test_dlpack.c. */
#include "memory/device/device.h"
#include "runtime/tensor/interop/dlpack_abi.h"

#include <dlpack/dlpack.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs)
#define SAME_FIELD(ours, theirs, field)                                                            \
    SAME(offsetof(ours, field), offsetof(theirs, field));                                          \
    SAME(sizeof(__typeof__(((ours *)0)->field)), sizeof(__typeof__(((theirs *)0)->field)))

SAME(sizeof(tn_dl_tensor), sizeof(DLTensor));
SAME_FIELD(tn_dl_tensor, DLTensor, data);
SAME_FIELD(tn_dl_tensor, DLTensor, device.device_type);
SAME_FIELD(tn_dl_tensor, DLTensor, device.device_id);
SAME_FIELD(tn_dl_tensor, DLTensor, ndim);
SAME_FIELD(tn_dl_tensor, DLTensor, dtype.code);
SAME_FIELD(tn_dl_tensor, DLTensor, dtype.bits);
SAME_FIELD(tn_dl_tensor, DLTensor, dtype.lanes);
SAME_FIELD(tn_dl_tensor, DLTensor, shape);
SAME_FIELD(tn_dl_tensor, DLTensor, strides);
SAME_FIELD(tn_dl_tensor, DLTensor, byte_offset);

SAME(sizeof(tn_dl_legacy), sizeof(DLManagedTensor));
SAME_FIELD(tn_dl_legacy, DLManagedTensor, dl_tensor);
SAME_FIELD(tn_dl_legacy, DLManagedTensor, manager_ctx);
SAME_FIELD(tn_dl_legacy, DLManagedTensor, deleter);

SAME(sizeof(tn_dl_versioned), sizeof(DLManagedTensorVersioned));
SAME_FIELD(tn_dl_versioned, DLManagedTensorVersioned, version.major);
SAME_FIELD(tn_dl_versioned, DLManagedTensorVersioned, version.minor);
SAME_FIELD(tn_dl_versioned, DLManagedTensorVersioned, manager_ctx);
SAME_FIELD(tn_dl_versioned, DLManagedTensorVersioned, deleter);
SAME_FIELD(tn_dl_versioned, DLManagedTensorVersioned, flags);
SAME_FIELD(tn_dl_versioned, DLManagedTensorVersioned, dl_tensor);

SAME(TN_DLPACK_MAJOR, DLPACK_MAJOR_VERSION);
_Static_assert(TN_DLPACK_MINOR <= DLPACK_MINOR_VERSION, "we claim a version that does not exist");
SAME(TN_DLPACK_READ_ONLY, DLPACK_FLAG_BITMASK_READ_ONLY);
SAME(TN_DLPACK_PADDED, DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);

SAME(TN_DLPACK_CPU, kDLCPU);
SAME(TN_DLPACK_VULKAN, kDLVulkan);
SAME(TN_DLPACK_METAL, kDLMetal);
SAME(TN_DLPACK_CUDA, kDLCUDA);
SAME(TN_DLPACK_CUDA_HOST, kDLCUDAHost);
SAME(TN_DLPACK_CUDA_MANAGED, kDLCUDAManaged);
SAME(TN_DLPACK_OPENCL, kDLOpenCL);
SAME(TN_DLPACK_EXTENSION, kDLExtDev);

SAME(TN_DTYPE_INT, kDLInt);
SAME(TN_DTYPE_UINT, kDLUInt);
SAME(TN_DTYPE_FLOAT, kDLFloat);
SAME(TN_DTYPE_HANDLE, kDLOpaqueHandle);
SAME(TN_DTYPE_BFLOAT, kDLBfloat);
SAME(TN_DTYPE_COMPLEX, kDLComplex);
SAME(TN_DTYPE_BOOL, kDLBool);
SAME(TN_DTYPE_FLOAT8_E3M4, kDLFloat8_e3m4);
SAME(TN_DTYPE_FLOAT8_E4M3, kDLFloat8_e4m3);
SAME(TN_DTYPE_FLOAT8_E4M3B11FNUZ, kDLFloat8_e4m3b11fnuz);
SAME(TN_DTYPE_FLOAT8_E4M3FN, kDLFloat8_e4m3fn);
SAME(TN_DTYPE_FLOAT8_E4M3FNUZ, kDLFloat8_e4m3fnuz);
SAME(TN_DTYPE_FLOAT8_E5M2, kDLFloat8_e5m2);
SAME(TN_DTYPE_FLOAT8_E5M2FNUZ, kDLFloat8_e5m2fnuz);
SAME(TN_DTYPE_FLOAT8_E8M0FNU, kDLFloat8_e8m0fnu);
SAME(TN_DTYPE_FLOAT6_E2M3FN, kDLFloat6_e2m3fn);
SAME(TN_DTYPE_FLOAT6_E3M2FN, kDLFloat6_e3m2fn);
SAME(TN_DTYPE_FLOAT4_E2M1FN, kDLFloat4_e2m1fn);
SAME(TN_DTYPE_BCOMPLEX, kDLBcomplex);
