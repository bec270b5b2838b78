/* Copies and fills as command buffers. On macOS a blit takes only whole, aligned words, and fills
 * with only one byte. The mover does the rest. */
#include "memory/device/metal/mover.h"
#include "memory/device/metal/queue.h"

/* What one dispatch moves: few enough bytes for 32 bits, and a multiple of every pattern. */
#define PIECE_BYTES (16 * TN_MIB)
/* What one blit moves. One of 4 GiB or more can go wrong, and report no error. */
#define BLIT_BYTES (64 * TN_MIB)

enum {
    WORD_BYTES = 4,
    GROUP_THREADS = 256
};

/* The indices of the mover's arguments. */
enum {
    TO,
    FROM,
    JOB
};

static tn_status make_string(const char *text, tn_id *out_string) {
    return tn_metal_take(TN_SEND(tn_metal.string_class, make_string, text, tn_NSUTF8StringEncoding),
                         "a string", out_string);
}

static tn_status compile_mover(tn_metal_queue *queue) {
    tn_id source = NULL;
    tn_id name = NULL;
    tn_id error = NULL;
    TN_TRY(make_string(tn_metal_mover_source, &source));
    TN_TRY(make_string("tenure_move", &name));
    tn_id library = TN_SEND(queue->device, new_library, source, NULL, &error);
    tn_id function = TN_SEND(library, new_function, name);
    if (function != NULL) {
        queue->mover = TN_SEND(queue->device, new_pipeline, function, &error);
    }
    TN_SEND(function, release);
    TN_SEND(library, release);
    return queue->mover != NULL
               ? TN_OK
               : tn_fail(TN_DRIVER_ERROR, "Metal cannot compile Tenure's kernel for copies: %.400s",
                         tn_metal_describe_error(error));
}

/* How many of the step's first bytes a blit can do. */
static uint64_t count_blit_bytes(const tn_step *step) {
    bool suits = step->to.offset_bytes % WORD_BYTES == 0 &&
                 (step->kind == TN_STEP_FILL ? step->pattern.period_bytes == 1
                                             : step->from.offset_bytes % WORD_BYTES == 0);
    return suits ? tn_round_down(step->size_bytes, WORD_BYTES) : 0;
}

static tn_status encode_blit(tn_id commands, const tn_step *step, uint64_t size_bytes) {
    tn_id encoder = NULL;
    TN_TRY(tn_metal_take(TN_SEND(commands, make_blit), "a blit encoder", &encoder));
    for (uint64_t done_bytes = 0; done_bytes < size_bytes; done_bytes += BLIT_BYTES) {
        tn_ns_range to = {step->to.offset_bytes + done_bytes,
                          tn_min(size_bytes - done_bytes, BLIT_BYTES)};
        if (step->kind == TN_STEP_FILL) {
            TN_SEND(encoder, fill, step->to.object, to, step->pattern.bytes[0]);
        } else {
            TN_SEND(encoder, copy, step->from.object, step->from.offset_bytes + done_bytes,
                    step->to.object, to.location, to.length);
        }
    }
    TN_SEND(encoder, end);
    return TN_OK;
}

/* Gives the bytes that the kernel has to skip. */
static unsigned bind(tn_id encoder, tn_object_place place, uint64_t done_bytes, uint64_t index) {
    uint64_t offset_bytes = place.offset_bytes + done_bytes;
    TN_SEND(encoder, set_buffer, place.object, tn_round_down(offset_bytes, TN_METAL_BINDING_BYTES),
            index);
    return offset_bytes % TN_METAL_BINDING_BYTES;
}

static tn_status encode_moves(tn_metal_queue *queue, tn_id commands, const tn_step *step,
                              uint64_t done_bytes) {
    tn_id encoder = NULL;
    TN_TRY(queue->mover == NULL ? compile_mover(queue) : TN_OK);
    TN_TRY(tn_metal_take(TN_SEND(commands, make_compute), "a compute encoder", &encoder));
    TN_SEND(encoder, set_pipeline, queue->mover);
    tn_mtl_size group = {tn_min(TN_SEND(queue->mover, group_size), GROUP_THREADS), 1, 1};
    for (; done_bytes < step->size_bytes; done_bytes += PIECE_BYTES) {
        struct tn_metal_job job = {
            .to_skip_bytes = bind(encoder, step->to, done_bytes, TO),
            .from_mask = UINT32_MAX,
            .size_bytes = (unsigned)tn_min(step->size_bytes - done_bytes, PIECE_BYTES)};
        if (step->kind == TN_STEP_FILL) {
            job.from_mask = (unsigned)step->pattern.period_bytes - 1;
            TN_SEND(encoder, set_bytes, step->pattern.bytes, sizeof step->pattern.bytes, FROM);
        } else {
            job.from_skip_bytes = bind(encoder, step->from, done_bytes, FROM);
        }
        TN_SEND(encoder, set_bytes, &job, sizeof job, JOB);
        tn_mtl_size groups = {(job.size_bytes + group.width - 1) / group.width, 1, 1};
        TN_SEND(encoder, dispatch, groups, group);
    }
    TN_SEND(encoder, end);
    return TN_OK;
}

tn_status tn_metal_encode(tn_metal_queue *queue, const tn_step *step, tn_id *out_commands) {
    TN_TRY(tn_metal_take(TN_SEND(queue->object, make_commands), "a command buffer", out_commands));
    uint64_t blit_bytes = count_blit_bytes(step);
    if (blit_bytes != 0) {
        TN_TRY(encode_blit(*out_commands, step, blit_bytes));
    }
    return blit_bytes == step->size_bytes ? TN_OK
                                          : encode_moves(queue, *out_commands, step, blit_bytes);
}
