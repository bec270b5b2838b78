/* What a program with Metal code of its own would do. The caller has an autorelease pool open. */
#ifndef TN_TESTS_METAL_PROGRAM_H
#define TN_TESTS_METAL_PROGRAM_H

#include "memory/conformance/buffers.h"
#include "memory/device/metal/mover.h"
#include "memory/device/metal/runtime.h"
#include "tenure/metal.h"

static inline tn_id native_device(tn_device *device) {
    tn_id native = NULL;
    assert_ok(tn_metal_device_get_native(device, &native));
    return native;
}

static inline tn_id make_commands(tn_queue *queue) {
    tn_id native = NULL;
    assert_ok(tn_metal_queue_get_native(queue, &native));
    return TN_SEND(native, make_commands);
}

/* The caller owns the result. */
static inline tn_id new_pipeline(tn_device *device) {
    tn_id error = NULL;
    tn_id source =
        TN_SEND(tn_metal.string_class, make_string, tn_metal_mover_source, tn_NSUTF8StringEncoding);
    tn_id name =
        TN_SEND(tn_metal.string_class, make_string, "tenure_move", tn_NSUTF8StringEncoding);
    tn_id library = TN_SEND(native_device(device), new_library, source, NULL, &error);
    tn_id function = TN_SEND(library, new_function, name);
    tn_id pipeline = TN_SEND(native_device(device), new_pipeline, function, &error);
    assert_non_null(pipeline);
    TN_SEND(function, release);
    TN_SEND(library, release);
    return pipeline;
}

/* Checks the threadgroup, and only then submits one that copies all of `from`. Unlike the rest, it
 * needs no pool. */
static inline tn_status launch(tn_queue *queue, tn_id pipeline, tn_buffer *to, tn_buffer *from,
                               tn_mtl_size group, tn_point *out_point) {
    TN_TRY(tn_metal_check_launch(tn_queue_get_device(queue), pipeline, group.width, group.height,
                                 group.depth));
    tn_id commands = NULL;
    {
        TN_METAL_POOL();
        commands = TN_SEND(make_commands(queue), retain);
        tn_id encoder = TN_SEND(commands, make_compute);
        tn_buffer *ends[] = {to, from};
        for (uint64_t i = 0; i < TN_COUNT_OF(ends); i++) {
            tn_id slab = NULL;
            uint64_t offset_bytes = 0;
            assert_ok(tn_metal_buffer_get_native(ends[i], &slab, &offset_bytes));
            TN_SEND(encoder, set_buffer, slab, offset_bytes, i);
        }
        struct tn_metal_job job = {.from_mask = UINT32_MAX,
                                   .size_bytes = (unsigned)tn_buffer_get_size(from)};
        TN_SEND(encoder, set_bytes, &job, sizeof job, 2);
        TN_SEND(encoder, set_pipeline, pipeline);
        TN_SEND(encoder, dispatch, (tn_mtl_size){1, 1, 1}, group);
        TN_SEND(encoder, end);
    }
    tn_status status = tn_metal_queue_submit(queue, commands, out_point);
    TN_METAL_POOL();
    TN_SEND(commands, release);
    return status;
}

#endif
