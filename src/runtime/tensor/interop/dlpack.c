#include "tenure/dlpack.h"

#include <inttypes.h>
#include <string.h>

#include "memory/check/watch.h"
#include "memory/device/queue.h"
#include "runtime/tensor/interop/dlpack_abi.h"
#include "runtime/tensor/tensor.h"

/* An export holds the buffer and its own copy of the shape, so the tensor is free to be resized. */
typedef struct export_record {
    union {
        tn_dl_versioned versioned;
        tn_dl_legacy legacy;
    } managed;
    tn_buffer *buffer;
    int64_t dimensions[];
} export_record;

static void delete_record(export_record *record) {
    tn_buffer *buffer = record->buffer;
    if (TN_LIKELY(!tn_check_is_on())) {
        free(record);
    } else if (buffer != NULL) {
        record->buffer = NULL;
        tn_watch_retire(record);
    } else {
        tn_watch_explain(record, true);
    }
    tn_buffer_release(buffer);
}

const tn_buffer *tn_dlpack_get_exported_buffer(const void *managed) {
    return ((const export_record *)managed)->buffer;
}

static void delete_versioned(struct DLManagedTensorVersioned *self) {
    delete_record((export_record *)self);
}

static void delete_legacy(struct DLManagedTensor *self) {
    delete_record((export_record *)self);
}

static int32_t get_device_type(const tn_buffer *buffer) {
    int32_t type = tn_buffer_get_device(buffer)->dlpack_type;
    if (!tn_buffer_is_host(buffer)) {
        return type;
    }
    return type == TN_DLPACK_CUDA ? TN_DLPACK_CUDA_HOST : TN_DLPACK_CPU;
}

/* An address goes whole into `data`, because some consumers ignore `byte_offset`. */
static tn_status locate_data(const tn_tensor *tensor, tn_dl_tensor *plain) {
    tn_location location;
    TN_TRY(tn_buffer_locate(tensor->buffer, tensor->offset_bytes, &location));
    if (location.host_address != NULL) {
        plain->data = location.host_address;
    } else if (location.window != NULL) {
        plain->data = location.window;
        plain->byte_offset = location.window_offset_bytes;
    } else if (location.block->object != NULL) {
        plain->data = location.block->object;
        plain->byte_offset = location.block_offset_bytes;
    } else if (location.block->device_address != 0) {
        uintptr_t address = location.block->device_address + location.block_offset_bytes;
        memcpy(&plain->data, &address, sizeof address);
    } else {
        return tn_fail(TN_UNSUPPORTED, "%s has no native handles to export",
                       tn_buffer_get_device(tensor->buffer)->name);
    }
    return TN_OK;
}

/* Fills `plain`, which points into the new record. */
static tn_status start_export(tn_tensor *tensor, tn_queue *consumer_queue, tn_dl_tensor *plain,
                              export_record **out_record) {
    TN_TRY(tn_tensor_allocate(tensor));
    const tn_layout *layout = &tensor->layout;
    tn_buffer *buffer = tensor->buffer;
    *plain = (tn_dl_tensor){.ndim = (int32_t)layout->rank, .dtype = tensor->dtype};
    plain->device.device_type = get_device_type(buffer);
    plain->device.device_id =
        tn_buffer_is_host(buffer) ? 0 : (int32_t)tn_buffer_get_device(buffer)->index;
    if (layout->element_count != 0) {
        TN_TRY(locate_data(tensor, plain));
    }
    if (consumer_queue != NULL) {
        TN_TRY(tn_device_check(consumer_queue->device));
        TN_TRY(tn_buffer_follow_uses(buffer, consumer_queue));
    } else {
        TN_TRY(tn_buffer_wait(buffer, TN_WAIT_FOREVER));
    }
    size_t dimension_bytes = 2 * sizeof *layout->shape * layout->rank;
    export_record *record = malloc(sizeof *record + dimension_bytes);
    TN_REQUIRE_MEMORY(record, "no host memory for a DLPack export");
    record->buffer = tn_buffer_retain(buffer);
    plain->shape = memcpy(record->dimensions, layout->shape, dimension_bytes);
    plain->strides = plain->shape + layout->rank;
    if (TN_UNLIKELY(tn_check_is_on())) {
        tn_watch_note(TN_WATCH_EXPORT, record, buffer->lease.size_bytes);
    }
    *out_record = record;
    return TN_OK;
}

tn_status tn_dlpack_export(tn_tensor *tensor, tn_queue *consumer_queue,
                           struct DLManagedTensorVersioned **out_managed) {
    TN_REQUIRE(out_managed);
    *out_managed = NULL;
    tn_dl_versioned managed = {.version = {TN_DLPACK_MAJOR, TN_DLPACK_MINOR},
                               .deleter = delete_versioned};
    export_record *record = NULL;
    TN_TRY(start_export(tensor, consumer_queue, &managed.dl_tensor, &record));
    managed.manager_ctx = record;
    managed.flags |= (tensor->flags & TN_TENSOR_READ_ONLY) != 0 ? TN_DLPACK_READ_ONLY : 0;
    managed.flags |= (tensor->flags & TN_TENSOR_PADDED) != 0 ? TN_DLPACK_PADDED : 0;
    record->managed.versioned = managed;
    *out_managed = (struct DLManagedTensorVersioned *)record;
    return TN_OK;
}

tn_status tn_dlpack_export_legacy(tn_tensor *tensor, tn_queue *consumer_queue,
                                  struct DLManagedTensor **out_managed) {
    TN_REQUIRE(out_managed);
    *out_managed = NULL;
    TN_TRY(tn_handle_check(TN_HANDLE_TENSOR, tensor));
    if ((tensor->flags & (TN_TENSOR_READ_ONLY | TN_TENSOR_PADDED)) != 0) {
        return tn_fail(TN_UNSUPPORTED,
                       "legacy DLPack cannot say that a tensor is %s: use tn_dlpack_export",
                       (tensor->flags & TN_TENSOR_READ_ONLY) != 0 ? "read-only" : "padded");
    }
    tn_dl_legacy managed = {.deleter = delete_legacy};
    export_record *record = NULL;
    TN_TRY(start_export(tensor, consumer_queue, &managed.dl_tensor, &record));
    managed.manager_ctx = record;
    record->managed.legacy = managed;
    *out_managed = (struct DLManagedTensor *)record;
    return TN_OK;
}

/* Adds to `*flags` what says how `device` sees the memory. */
static tn_status match_device(const tn_device *device, const tn_dl_tensor *plain, uint32_t *flags) {
    int32_t type = plain->device.device_type;
    if (device->is_host && (type == TN_DLPACK_CPU || type == TN_DLPACK_CUDA_HOST)) {
        return TN_OK;
    }
    if (device->dlpack_type == TN_DLPACK_CUDA && type == TN_DLPACK_CUDA_HOST) {
        *flags |= TN_BORROW_PINNED_HOST;
        return TN_OK;
    }
    if (device->dlpack_type == TN_DLPACK_CUDA && type == TN_DLPACK_CUDA_MANAGED) {
        return TN_OK;
    }
    if (device->dlpack_type == type && (int64_t)device->index == plain->device.device_id) {
        return TN_OK;
    }
    return tn_fail(TN_INVALID_ARGUMENT,
                   "a DLPack tensor on device (%" PRId32 ", %" PRId32
                   ") cannot be imported to %s, which is (%" PRId32 ", %" PRIu32 ")",
                   type, plain->device.device_id, device->name, device->dlpack_type, device->index);
}

/* Borrows just the bytes that the elements lie in, or for a handle, all of it up to their end. */
static tn_status borrow_data(tn_device *device, const tn_dl_tensor *plain, uint32_t flags,
                             tn_extent extent, tn_place *out_place) {
    if (extent.size_bytes == 0) {
        return tn_buffer_borrow(device, NULL, 0, flags, NULL, NULL, &out_place->buffer);
    }
    if (plain->data == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "a DLPack tensor has elements, but its data is NULL");
    }
    bool is_handle = tn_device_has_handles(device) && (flags & TN_BORROW_PINNED_HOST) == 0;
    uint64_t base = is_handle ? 0 : (uintptr_t)plain->data;
    uint64_t first = 0;
    uint64_t end = 0;
    if (!tn_checked_add(base, plain->byte_offset, &first) || first < extent.before_bytes ||
        !tn_checked_add(first - extent.before_bytes, extent.size_bytes, &end)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a DLPack tensor's byte_offset of %" PRIu64
                       " and its strides reach outside all memory",
                       plain->byte_offset);
    }
    uintptr_t start = is_handle ? 0 : first - extent.before_bytes;
    void *data = plain->data;
    if (!is_handle) {
        memcpy(&data, &start, sizeof start);
    }
    out_place->offset_bytes = first - start;
    return tn_buffer_borrow(device, data, end - start, flags, NULL, NULL, &out_place->buffer);
}

static tn_status wrap(tn_device *device, const tn_dl_tensor *plain, uint64_t dlpack_flags,
                      tn_tensor **out_tensor) {
    if (device == NULL || out_tensor == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot import a DLPack tensor: %s is NULL",
                       device == NULL ? "device" : "out_tensor");
    }
    if (plain->ndim < 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "a DLPack tensor has ndim %" PRId32, plain->ndim);
    }
    uint32_t flags = (dlpack_flags & TN_DLPACK_READ_ONLY) != 0 ? TN_BORROW_READ_ONLY : 0;
    TN_TRY(match_device(device, plain, &flags));
    tn_tensor *tensor = NULL;
    TN_TRY(tn_tensor_describe(plain->dtype, (uint32_t)plain->ndim, plain->shape, plain->strides,
                              (dlpack_flags & TN_DLPACK_PADDED) != 0 ? TN_TENSOR_PADDED : 0,
                              &tensor));
    tn_place place = {0};
    tn_status status = borrow_data(device, plain, flags, tn_tensor_get_extent(tensor), &place);
    if (status == TN_OK) {
        status = tn_tensor_attach(tensor, place.buffer, place.offset_bytes);
    }
    tn_buffer_release(place.buffer);
    if (status != TN_OK) {
        tn_tensor_release(tensor);
        return status;
    }
    *out_tensor = tensor;
    return TN_OK;
}

/* The deleter goes either to the new tensor's buffer or runs now, so it runs exactly once. */
static tn_status end_import(tn_status status, tn_release_callback run_deleter, void *managed,
                            tn_tensor **out_tensor) {
    if (status == TN_OK) {
        tn_buffer *buffer = (*out_tensor)->buffer;
        buffer->borrowed.release = run_deleter;
        buffer->borrowed.context = managed;
        return TN_OK;
    }
    if (out_tensor != NULL) {
        *out_tensor = NULL;
    }
    tn_release_after_failure(managed != NULL ? run_deleter : NULL, managed);
    return status;
}

static void run_versioned_deleter(void *managed) {
    const tn_dl_versioned *theirs = managed;
    if (theirs->deleter != NULL) {
        theirs->deleter(managed);
    }
}

static void run_legacy_deleter(void *managed) {
    const tn_dl_legacy *theirs = managed;
    if (theirs->deleter != NULL) {
        theirs->deleter(managed);
    }
}

tn_status tn_dlpack_import(tn_device *device, struct DLManagedTensorVersioned *managed,
                           tn_tensor **out_tensor) {
    const tn_dl_versioned *theirs = (const tn_dl_versioned *)managed;
    tn_status status = TN_OK;
    if (theirs == NULL) {
        status = tn_fail(TN_INVALID_ARGUMENT, "tn_dlpack_import: managed is NULL");
    } else if (theirs->version.major != TN_DLPACK_MAJOR) {
        status =
            tn_fail(TN_UNSUPPORTED,
                    "cannot import DLPack %" PRIu32 ".%" PRIu32 ": only major version 1 is known",
                    theirs->version.major, theirs->version.minor);
    } else {
        status = wrap(device, &theirs->dl_tensor, theirs->flags, out_tensor);
    }
    return end_import(status, run_versioned_deleter, managed, out_tensor);
}

tn_status tn_dlpack_import_legacy(tn_device *device, struct DLManagedTensor *managed,
                                  tn_tensor **out_tensor) {
    const tn_dl_legacy *theirs = (const tn_dl_legacy *)managed;
    tn_status status =
        theirs != NULL ? wrap(device, &theirs->dl_tensor, 0, out_tensor)
                       : tn_fail(TN_INVALID_ARGUMENT, "tn_dlpack_import_legacy: managed is NULL");
    return end_import(status, run_legacy_deleter, managed, out_tensor);
}
