/* Blits and dispatches. A dispatch runs the mover's own source, compiled as C. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpu.h"
#include "memory/device/metal/mover.h"

#define kernel static
#define device
#define constant const
#define NO_ATTRIBUTE(name)
TN_METAL_MOVER(NO_ATTRIBUTE)
#undef device

enum {
    TO,
    FROM,
    JOB,
    ARGUMENTS
};

/* Part of a buffer, or a copy of some bytes. */
typedef struct argument {
    buffer *buffer;
    uint64_t offset;
    uint64_t length;
    uint8_t copied[32];
} argument;

struct operation {
    operation *next;
    argument arguments[ARGUMENTS];
    uint64_t threads; /* Zero for a blit, which is a fill if it has no source. */
    uint8_t value;
};

typedef struct encoder {
    object base;
    commands *commands; /* NULL once it has ended. */
    pipeline *pipeline;
    operation bound;
} encoder;

static void *blit_class;
static void *compute_class;

static uint8_t *address_of(argument *given) {
    return given->buffer != NULL ? given->buffer->bytes + given->offset : given->copied;
}

static void run(operation *work) {
    uint8_t *to = address_of(&work->arguments[TO]);
    const uint8_t *from = address_of(&work->arguments[FROM]);
    if (work->threads != 0) {
        struct tn_metal_job job;
        memcpy(&job, address_of(&work->arguments[JOB]), sizeof job);
        for (uint64_t thread = work->threads; thread-- != 0;) {
            tenure_move(to, from, &job, (unsigned)thread);
        }
    } else if (work->arguments[FROM].buffer != NULL) {
        memcpy(to, from, work->arguments[TO].length);
    } else {
        memset(to, work->value, work->arguments[TO].length);
    }
}

void finish_operations(commands *self, bool runs) {
    while (self->first != NULL) {
        operation *work = self->first;
        self->first = work->next;
        if (runs) {
            run(work);
        }
        for (size_t i = 0; i < ARGUMENTS; i++) {
            drop(work->arguments[i].buffer);
        }
        free(work);
    }
}

static commands *target_of(tn_id self) {
    REQUIRE(((encoder *)self)->commands != NULL, "the encoder has ended");
    return ((encoder *)self)->commands;
}

static void append(tn_id self, const operation *work) {
    commands *target = target_of(self);
    operation *added = malloc(sizeof *added);
    REQUIRE(added != NULL, "out of memory");
    *added = *work;
    for (size_t i = 0; i < ARGUMENTS; i++) {
        if (added->arguments[i].buffer != NULL) {
            keep(added->arguments[i].buffer);
        }
    }
    *target->end = added;
    target->end = &added->next;
}

static void finish_encoder(tn_id self) {
    REQUIRE(((encoder *)self)->commands == NULL, "an encoder was released without endEncoding");
}

static tn_id make_encoder(void *class, commands *target) {
    require_idle(target);
    if (strikes()) {
        return NULL;
    }
    encoder *made = make(class, sizeof *made, finish_encoder);
    made->commands = keep(target);
    target->has_encoder = true;
    return autorelease(made);
}

tn_id make_blit(SELF) {
    return make_encoder(blit_class, self);
}

tn_id make_compute(SELF) {
    return make_encoder(compute_class, self);
}

static void end(SELF) {
    target_of(self)->has_encoder = false;
    drop(target_of(self));
    ((encoder *)self)->commands = NULL;
}

static argument refer(tn_id self, tn_id given, uint64_t offset, uint64_t alignment) {
    buffer *used = expect(given, buffer_class);
    REQUIRE(used->base.device == target_of(self)->base.device, "another device's buffer");
    REQUIRE(used->options >> 8 != tn_MTLHazardTrackingModeUntracked, "untracked, with no fence");
    REQUIRE(offset < used->length && offset % alignment == 0,
            "offset %" PRIu64 " is past the end, or no multiple of %" PRIu64, offset, alignment);
    return (argument){.buffer = used, .offset = offset, .length = used->length - offset};
}

static argument refer_for_blit(tn_id self, tn_id given, uint64_t offset, uint64_t length) {
    argument part = refer(self, given, offset, 4);
    REQUIRE(length != 0 && length <= part.length && length % 4 == 0,
            "a blit of %" PRIu64 " bytes is empty, too long, or no multiple of 4", length);
    REQUIRE(length <= (settings.longest_blit_bytes != 0 ? settings.longest_blit_bytes : 1U << 31),
            "a blit of %" PRIu64 " bytes may go wrong with no error", length);
    part.length = length;
    return part;
}

static void copy(SELF, tn_id from, uint64_t from_offset, tn_id to, uint64_t to_offset,
                 uint64_t length) {
    REQUIRE(from != to || from_offset + length <= to_offset || to_offset + length <= from_offset,
            "the ends of a copy overlap");
    append(self, &(operation){.arguments = {refer_for_blit(self, to, to_offset, length),
                                            refer_for_blit(self, from, from_offset, length)}});
}

static void fill(SELF, tn_id to, tn_ns_range range, uint8_t value) {
    append(self, &(operation){.arguments = {refer_for_blit(self, to, range.location, range.length)},
                              .value = value});
}

static void set_pipeline(SELF, tn_id given) {
    pipeline *chosen = expect(given, pipeline_class);
    REQUIRE(chosen->base.device == target_of(self)->base.device, "another device's pipeline");
    ((encoder *)self)->pipeline = chosen;
}

static void set_buffer(SELF, tn_id given, uint64_t offset, uint64_t index) {
    REQUIRE(index < ARGUMENTS, "the kernel has no such argument");
    ((encoder *)self)->bound.arguments[index] = refer(self, given, offset, 256);
}

static void set_bytes(SELF, const void *bytes, uint64_t length, uint64_t index) {
    REQUIRE(index == FROM || index == JOB, "bytes are bound to no argument that is only read");
    argument *bound = &((encoder *)self)->bound.arguments[index];
    REQUIRE(length <= sizeof bound->copied, "too many bytes are bound");
    *bound = (argument){.length = length};
    memcpy(bound->copied, bytes, length);
}

static void dispatch(SELF, tn_mtl_size groups, tn_mtl_size group) {
    encoder *state = self;
    argument *given = state->bound.arguments;
    struct tn_metal_job job;
    REQUIRE(state->pipeline != NULL && given[JOB].length >= sizeof job, "something is not bound");
    uint64_t threads = group.width * group.height * group.depth;
    REQUIRE(threads != 0 && threads <= state->pipeline->group_threads,
            "a threadgroup of %" PRIu64 " is past the pipeline's limit", threads);
    state->bound.threads = groups.width * group.width;
    REQUIRE(state->bound.threads != 0 &&
                groups.height * groups.depth * group.height * group.depth == 1,
            "the grid is empty, or has more axes than the kernel's position");
    memcpy(&job, address_of(&given[JOB]), sizeof job);
    uint64_t read_bytes = job.size_bytes <= job.from_mask ? job.size_bytes : job.from_mask + 1;
    REQUIRE((uint64_t)job.to_skip_bytes + job.size_bytes <= given[TO].length &&
                job.from_skip_bytes + read_bytes <= given[FROM].length,
            "the kernel would pass the end of an argument");
    append(self, &state->bound);
}

__attribute__((constructor)) static void define_classes(void) {
    blit_class = define_class("StandInBlitEncoder");
    ADD(blit_class, end, end);
    ADD(blit_class, copy, copy);
    ADD(blit_class, fill, fill);
    compute_class = define_class("StandInComputeEncoder");
    ADD(compute_class, end, end);
    ADD(compute_class, set_pipeline, set_pipeline);
    ADD(compute_class, set_buffer, set_buffer);
    ADD(compute_class, set_bytes, set_bytes);
    ADD(compute_class, dispatch, dispatch);
}
