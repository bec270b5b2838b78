/* The driver unmaps only whole mappings, so each page has a handle and a mapping of its own. A
 * page moves by being mapped at its new place before it is unmapped from the old one, which lets a
 * move that fails be undone. */
#include "memory/device/cuda/context.h"

#include <stdlib.h>

#include "base/arithmetic.h"

/* Mapping costs about the same for a handle of any size, and a pool wastes a few pages. So pages
 * grow with the device: each is under this share of it, within these bounds. */
#define DEVICE_SHARE 4096
#define SMALLEST_PAGE_BYTES (2 * TN_MIB)
#define LARGEST_PAGE_BYTES (16 * TN_MIB)

/* A reservation's handle is an array of these. */
typedef struct page {
    CUmemGenericAllocationHandle memory;
    bool owns_memory;
    bool is_mapped;
} page;

/* Consecutive pages of one reservation. */
typedef struct span {
    const tn_cuda_context *context;
    page *pages;
    uint64_t count;
    uint64_t page_bytes;
    CUdeviceptr address;
} span;

static span span_of(const tn_device *device, const tn_block *block, uint64_t offset_bytes,
                    uint64_t size_bytes) {
    return (span){
        .context = device->native,
        .pages = (page *)block->handle + offset_bytes / device->page_bytes,
        .count = size_bytes / device->page_bytes,
        .page_bytes = device->page_bytes,
        .address = block->device_address + offset_bytes,
    };
}

tn_status tn_cuda_choose_pages(tn_device *device, tn_cuda_context *context) {
    int is_supported = 0;
    int has_rdma = 0;
    int has_descriptors = 0;
    TN_TRY(TN_CUDA(cuDeviceGetAttribute, &is_supported,
                   CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, context->device));
    if (!is_supported) {
        return TN_OK;
    }
    TN_TRY(TN_CUDA(cuDeviceGetAttribute, &has_rdma,
                   CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, context->device));
    TN_TRY(TN_CUDA(cuDeviceGetAttribute, &has_descriptors,
                   CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
                   context->device));
    context->page_properties = (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes =
            has_descriptors ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device},
        .allocFlags.gpuDirectRDMACapable = has_rdma != 0,
    };
    size_t granularity_bytes = 0;
    TN_TRY(TN_CUDA(cuMemGetAllocationGranularity, &granularity_bytes, &context->page_properties,
                   CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    uint64_t page_bytes = LARGEST_PAGE_BYTES;
    while (page_bytes > SMALLEST_PAGE_BYTES && page_bytes >= device->total_bytes / DEVICE_SHARE) {
        page_bytes /= 2;
    }
    if (tn_is_power_of_two(granularity_bytes)) {
        device->page_bytes = tn_max(granularity_bytes, page_bytes);
    }
    return TN_OK;
}

static tn_status map(const span *range, uint64_t index, CUmemGenericAllocationHandle memory) {
    TN_TRY(TN_CUDA(cuMemMap, range->address + index * range->page_bytes, range->page_bytes, 0,
                   memory, 0));
    range->pages[index].is_mapped = true;
    return TN_OK;
}

static tn_status allow_access(const span *range) {
    CUmemAccessDesc access = {
        .location = range->context->page_properties.location,
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
    };
    return TN_CUDA(cuMemSetAccess, range->address, range->count * range->page_bytes, &access, 1);
}

/* Unmaps and frees what it can, leaving the message alone. A mapping that the driver will not
 * drop stays on record for the next try, and keeps its memory until then. */
static CUresult drop(const span *range) {
    CUresult outcome = CUDA_SUCCESS;
    for (uint64_t i = 0; i < range->count; i++) {
        page *dropped = &range->pages[i];
        if (dropped->is_mapped) {
            CUresult result =
                tn_cuda.cuMemUnmap(range->address + i * range->page_bytes, range->page_bytes);
            dropped->is_mapped = result != CUDA_SUCCESS;
            outcome = dropped->is_mapped ? result : outcome;
        }
        if (dropped->owns_memory) {
            (void)tn_cuda.cuMemRelease(dropped->memory);
            dropped->owns_memory = false;
        }
    }
    return outcome;
}

static tn_status reserve(tn_device *device, uint64_t size_bytes, uint64_t alignment_bytes,
                         tn_block *out_block) {
    CUdeviceptr address = 0;
    TN_TRY(tn_cuda_enter(device->native));
    tn_status status = TN_CUDA(cuMemAddressReserve, &address, size_bytes, alignment_bytes, 0, 0);
    if (status != TN_OK) {
        return tn_cuda_leave(status);
    }
    page *pages = calloc(size_bytes / device->page_bytes, sizeof *pages);
    if (pages == NULL) {
        (void)tn_cuda.cuMemAddressFree(address, size_bytes);
        return tn_cuda_leave(
            tn_fail(TN_OUT_OF_MEMORY, "no host memory to track the pages of %s", device->name));
    }
    *out_block = (tn_block){
        .size_bytes = size_bytes,
        .kind = TN_MEMORY_DEVICE,
        .device_address = address,
        .handle = pages,
    };
    return tn_cuda_leave(TN_OK);
}

static void unreserve(tn_device *device, tn_block *block) {
    if (tn_cuda_enter(device->native) == TN_OK) {
        span whole = span_of(device, block, 0, block->size_bytes);
        if (drop(&whole) == CUDA_SUCCESS) {
            (void)tn_cuda.cuMemAddressFree(block->device_address, block->size_bytes);
        }
        tn_cuda_leave(TN_OK);
    }
    free(block->handle);
}

static tn_status back(const span *range) {
    /* Only a failed call whose undoing also failed leaves anything here. */
    TN_TRY(tn_cuda_status(drop(range), "cuMemUnmap"));
    const CUmemAllocationProp *properties = &range->context->page_properties;
    for (uint64_t i = 0; i < range->count; i++) {
        page *backed = &range->pages[i];
        TN_TRY(TN_CUDA(cuMemCreate, &backed->memory, range->page_bytes, properties, 0));
        backed->owns_memory = true;
        TN_TRY(map(range, i, backed->memory));
    }
    return allow_access(range);
}

static tn_status commit(tn_device *device, tn_block *block, uint64_t offset_bytes,
                        uint64_t size_bytes, bool huge) {
    (void)huge;
    span range = span_of(device, block, offset_bytes, size_bytes);
    TN_TRY(tn_cuda_enter(range.context));
    tn_status status = back(&range);
    if (status != TN_OK) {
        (void)drop(&range);
    }
    return tn_cuda_leave(status);
}

static tn_status decommit(tn_device *device, tn_block *block, uint64_t offset_bytes,
                          uint64_t size_bytes) {
    span range = span_of(device, block, offset_bytes, size_bytes);
    TN_TRY(tn_cuda_enter(range.context));
    return tn_cuda_leave(tn_cuda_status(drop(&range), "cuMemUnmap"));
}

static tn_move_result remap(const span *source, const span *target) {
    CUmemGenericAllocationHandle memory = source->pages->memory;
    if (map(target, 0, memory) == TN_OK && allow_access(target) == TN_OK &&
        TN_CUDA(cuMemUnmap, source->address, source->page_bytes) == TN_OK) {
        *target->pages = *source->pages;
        *source->pages = (page){0};
        return TN_MOVE_DONE;
    }
    return drop(target) == CUDA_SUCCESS ? TN_MOVE_REFUSED : TN_MOVE_LOST;
}

static tn_move_result move(tn_device *device, tn_block *from, uint64_t from_offset_bytes,
                           tn_block *to, uint64_t to_offset_bytes) {
    span source = span_of(device, from, from_offset_bytes, device->page_bytes);
    span target = span_of(device, to, to_offset_bytes, device->page_bytes);
    if (tn_cuda_enter(source.context) != TN_OK) {
        return TN_MOVE_REFUSED;
    }
    tn_move_result result = remap(&source, &target);
    tn_cuda_leave(TN_OK);
    return result;
}

const tn_page_calls tn_cuda_page_calls = {
    .reserve = reserve,
    .unreserve = unreserve,
    .commit = commit,
    .decommit = decommit,
    .move = move,
};
