/* Device and pinned memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "state.h"

/* Far above the addresses of any process, and below the bits that a processor may ignore. */
static uint64_t next_address = UINT64_C(0x10) << 48;

uint64_t take_addresses(uint64_t size_bytes, uint64_t alignment_bytes) {
    uint64_t address = (next_address / (2 * alignment_bytes) + 1) * 2 * alignment_bytes;
    next_address = address + alignment_bytes + size_bytes;
    return address + alignment_bytes;
}

static uint8_t *map_host(uint64_t size_bytes) {
    void *bytes = size_bytes > TOTAL_BYTES
                      ? MAP_FAILED
                      : mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        return NULL;
    }
    (void)madvise(bytes, size_bytes, MADV_NOHUGEPAGE);
    if (!settings.discards_contents) {
        /* New memory is not zeroed. Spoiling only its start keeps large blocks cheap. */
        memset(bytes, 0xA5, size_bytes < 4096 ? size_bytes : 4096);
    }
    return bytes;
}

storage *storage_create(CUcontext context, uint64_t size_bytes) {
    uint8_t *bytes = size_bytes > TOTAL_BYTES - context->used_bytes ? NULL : map_host(size_bytes);
    if (bytes == NULL) {
        return NULL;
    }
    storage *created = must_allocate(sizeof *created);
    *created =
        (storage){.references = 1, .context = context, .size_bytes = size_bytes, .bytes = bytes};
    context->used_bytes += size_bytes;
    return created;
}

void remove_with_storage(object_kind kind, object *removed) {
    storage *behind = removed->contents;
    object_remove(kind, removed);
    if (--behind->references == 0) {
        behind->context->used_bytes -= behind->size_bytes;
        munmap(behind->bytes, behind->size_bytes);
        free(behind);
    }
}

uint8_t *resolve(int device, uint64_t address, uint64_t *out_available_bytes) {
    const object *pinned = object_containing(OBJECT_PINNED, address);
    if (pinned != NULL) {
        *out_available_bytes = pinned->start + pinned->size - address;
        return (uint8_t *)pinned->contents + (address - pinned->start);
    }
    const object *found = object_containing(OBJECT_MAPPING, address);
    found = found != NULL ? found : object_containing(OBJECT_ALLOCATION, address);
    const storage *behind = found != NULL && found->is_accessible ? found->contents : NULL;
    if (behind == NULL || behind->context->device != device) {
        return NULL;
    }
    *out_available_bytes = found->start + found->size - address;
    return behind->bytes + (address - found->start);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    ENTER(CALL_IN_CONTEXT);
    RULE(bytesize > 0, "a size is not zero");
    TRY(check_no_capture());
    storage *created = storage_create(current_context(), bytesize);
    if (created == NULL) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *dptr = take_addresses(bytesize, 256);
    object_add(OBJECT_ALLOCATION, *dptr, bytesize, created)->is_accessible = true;
    return CUDA_SUCCESS;
}

/* The driver's frees wait for the whole device. */
static CUresult check_free(const object *freed, uint64_t address) {
    RULE(freed != NULL && freed->start == address, "only a live allocation is freed");
    RULE(!is_in_use(freed->start, freed->size), "nothing is freed under pending work");
    RULE(streams_drain(), "nothing is freed while a stream waits on a value, which may deadlock");
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    ENTER(CALL_LETS_GO);
    object *freed = object_containing(OBJECT_ALLOCATION, dptr);
    TRY(check_free(freed, dptr));
    remove_with_storage(OBJECT_ALLOCATION, freed);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags) {
    ENTER(CALL_IN_CONTEXT);
    (void)Flags;
    RULE(bytesize > 0, "a size is not zero");
    *pp = map_host(bytesize);
    if (*pp == NULL) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    object_add(OBJECT_PINNED, (uintptr_t)*pp, bytesize, *pp);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
    ENTER(CALL_LETS_GO);
    object *freed = object_containing(OBJECT_PINNED, (uintptr_t)p);
    TRY(check_free(freed, (uintptr_t)p));
    munmap(p, freed->size);
    object_remove(OBJECT_PINNED, freed);
    return CUDA_SUCCESS;
}

/* Knows pinned memory, and how mapped memory can be shared. The rest reads as zeros, as pageable
 * memory does. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the prototype is cuda.h's. */
CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr) {
    ENTER(CALL_IN_CONTEXT);
    const object *pinned = object_containing(OBJECT_PINNED, ptr);
    const object *mapping = object_containing(OBJECT_MAPPING, ptr);
    CUmemAllocationProp properties =
        mapping == NULL ? (CUmemAllocationProp){0} : ((storage *)mapping->contents)->properties;
    for (unsigned i = 0; i < numAttributes; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
            *(unsigned *)data[i] = pinned == NULL ? 0 : CU_MEMORYTYPE_HOST;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) {
            *(CUdeviceptr *)data[i] = pinned == NULL ? 0 : pinned->start;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) {
            *(size_t *)data[i] = pinned == NULL ? 0 : pinned->size;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE) {
            *(unsigned *)data[i] = properties.allocFlags.gpuDirectRDMACapable;
        } else if (attributes[i] == CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES) {
            *(unsigned *)data[i] = properties.requestedHandleTypes;
        } else {
            return CUDA_ERROR_NOT_SUPPORTED;
        }
    }
    return CUDA_SUCCESS;
}
