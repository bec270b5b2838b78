/* The virtual-memory calls. */
#include <stddef.h>

#include "state.h"

#define MAX_RESERVATION_BYTES (UINT64_C(1) << 44)

static uint64_t next_handle = 1;

static CUresult check_pages(uint64_t address, uint64_t size_bytes) {
    RULE(!settings.has_slabs_only, "the device supports virtual memory");
    RULE(size_bytes > 0 && size_bytes % GRANULARITY_BYTES == 0 && address % GRANULARITY_BYTES == 0,
         "addresses and sizes are multiples of the granularity");
    return CUDA_SUCCESS;
}

static bool is_device(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id >= 0 &&
           location.id < DEVICE_COUNT;
}

static CUresult check_properties(const CUmemAllocationProp *properties) {
    RULE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && is_device(properties->location),
         "memory is pinned on a device");
    int shareable = settings.has_no_sharing ? 0 : CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    RULE((properties->requestedHandleTypes & ~shareable) == 0 &&
             !(settings.has_no_sharing && properties->allocFlags.gpuDirectRDMACapable),
         "memory is shared only as the device supports");
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option) {
    ENTER(CALL_IN_CONTEXT);
    (void)option;
    TRY(check_properties(prop));
    *granularity = GRANULARITY_BYTES;
    return check_pages(0, GRANULARITY_BYTES);
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
    ENTER(CALL_IN_CONTEXT);
    TRY(check_pages(addr, size));
    RULE(flags == 0, "reserved arguments are zero");
    RULE((alignment & (alignment - 1)) == 0, "an alignment is a power of two");
    if (size > MAX_RESERVATION_BYTES || alignment > MAX_RESERVATION_BYTES) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *ptr = take_addresses(size, alignment > GRANULARITY_BYTES ? alignment : GRANULARITY_BYTES);
    object_add(OBJECT_RESERVATION, *ptr, size, NULL);
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
    ENTER(CALL_LETS_GO);
    object *freed = object_containing(OBJECT_RESERVATION, ptr);
    RULE(freed != NULL && freed->start == ptr && freed->size == size,
         "a reservation is freed whole");
    RULE(object_overlapping(OBJECT_MAPPING, ptr, size) == NULL,
         "a reservation is unmapped before it is freed");
    object_remove(OBJECT_RESERVATION, freed);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags) {
    ENTER(CALL_IN_CONTEXT);
    counts.mapping_calls++;
    TRY(check_pages(0, size));
    TRY(check_properties(prop));
    RULE(flags == 0, "reserved arguments are zero");
    storage *created = storage_create(&contexts[prop->location.id], size);
    if (created == NULL) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    created->properties = *prop;
    *handle = next_handle++;
    object_add(OBJECT_HANDLE, *handle, 1, created);
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER(CALL_LETS_GO);
    counts.mapping_calls++;
    object *released = object_containing(OBJECT_HANDLE, handle);
    RULE(released != NULL, "a memory handle is live");
    remove_with_storage(OBJECT_HANDLE, released);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    ENTER(CALL_IN_CONTEXT);
    counts.mapping_calls++;
    TRY(check_pages(ptr, size));
    RULE(offset == 0 && flags == 0, "reserved arguments are zero");
    const object *mapped = object_containing(OBJECT_HANDLE, handle);
    RULE(mapped != NULL, "a memory handle is live");
    storage *behind = mapped->contents;
    RULE(size == behind->size_bytes, "a handle is mapped whole");
    const object *reservation = object_containing(OBJECT_RESERVATION, ptr);
    RULE(reservation != NULL && ptr + size <= reservation->start + reservation->size,
         "a mapping lies inside a reservation");
    RULE(object_overlapping(OBJECT_MAPPING, ptr, size) == NULL, "mappings do not overlap");
    behind->references++;
    object_add(OBJECT_MAPPING, ptr, size, behind);
    return CUDA_SUCCESS;
}

static CUresult check_whole_mappings(uint64_t address, uint64_t size_bytes) {
    TRY(check_pages(address, size_bytes));
    for (uint64_t end = address + size_bytes; address < end;) {
        const object *mapping = object_containing(OBJECT_MAPPING, address);
        RULE(mapping != NULL && mapping->start == address && mapping->size <= end - address,
             "a range is made of whole mappings");
        address += mapping->size;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
    ENTER(CALL_IN_CONTEXT);
    counts.mapping_calls++;
    TRY(check_whole_mappings(ptr, size));
    RULE(count == 1 && is_device(desc->location), "access is set for one device");
    for (uint64_t done = 0; done < size;) {
        object *mapping = object_containing(OBJECT_MAPPING, ptr + done);
        const storage *behind = mapping->contents;
        mapping->is_accessible = desc->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
                                 desc->location.id == behind->context->device;
        done += mapping->size;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
    ENTER(CALL_LETS_GO);
    counts.mapping_calls++;
    TRY(check_whole_mappings(ptr, size));
    RULE(!is_in_use(ptr, size), "nothing is unmapped under pending work");
    for (uint64_t done = 0; done < size;) {
        object *mapping = object_containing(OBJECT_MAPPING, ptr + done);
        done += mapping->size;
        remove_with_storage(OBJECT_MAPPING, mapping);
    }
    return CUDA_SUCCESS;
}
