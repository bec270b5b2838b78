/* Copies and fills that never wait for the stream.
 *
 * The driver's asynchronous copies may wait for it unless one end is device memory and the other
 * is device or pinned memory. So pageable memory goes through the queue's pinned bounce buffer,
 * which host functions fill and empty. The stream runs in order, so one buffer serves every piece
 * of every copy. */
#include <stdlib.h>
#include <string.h>

#include "memory/device/cuda/queue.h"

static tn_status counted(tn_cuda_queue *queue, tn_status status) {
    queue->operation_count += status == TN_OK;
    return status;
}

#define ENQUEUE(queue, function, ...)                                                              \
    counted(queue, tn_cuda_status(tn_cuda.function(__VA_ARGS__, (queue)->stream), #function))

static void run_host_copy(void *argument) {
    const tn_cuda_host_copy *copy = argument;
    tn_mutex *running = copy->running;
    tn_mutex_lock(running);
    memcpy(copy->to, copy->from, copy->size_bytes);
    tn_mutex_unlock(running);
}

static tn_status copy_on_host(tn_cuda_queue *queue, uint8_t *to, const uint8_t *from,
                              uint64_t size_bytes) {
    tn_cuda_host_copy *copy = malloc(sizeof *copy);
    TN_REQUIRE_MEMORY(copy, "no host memory to queue a copy");
    *copy =
        (tn_cuda_host_copy){queue->host_copies, &queue->host_copy_running, NULL, from, size_bytes};
    copy->to = to;
    tn_status status = TN_CUDA(cuLaunchHostFunc, queue->stream, run_host_copy, copy);
    if (status != TN_OK) {
        free(copy);
        return status;
    }
    queue->host_copies = copy;
    return counted(queue, TN_OK);
}

/* True if one pinned allocation, ours or the program's, holds the whole range. */
static tn_status check_pinned(const uint8_t *host, uint64_t size_bytes, bool *out_is_pinned) {
    unsigned type = 0;
    CUdeviceptr start = 0;
    size_t range_bytes = 0;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &start, &range_bytes};
    CUdeviceptr address = (uintptr_t)host;
    TN_TRY(TN_CUDA(cuPointerGetAttributes, TN_COUNT_OF(attributes), attributes, values, address));
    *out_is_pinned = type == CU_MEMORYTYPE_HOST && start <= address &&
                     size_bytes <= tn_excess(range_bytes, address - start);
    return TN_OK;
}

static tn_status upload(tn_cuda_queue *queue, CUdeviceptr to, const uint8_t *from,
                        uint64_t size_bytes) {
    bool is_pinned = false;
    TN_TRY(check_pinned(from, size_bytes, &is_pinned));
    if (is_pinned) {
        return ENQUEUE(queue, cuMemcpyHtoDAsync, to, from, size_bytes);
    }
    for (uint64_t done = 0; done < size_bytes; done += TN_CUDA_BOUNCE_BYTES) {
        uint64_t piece_bytes = tn_min(size_bytes - done, TN_CUDA_BOUNCE_BYTES);
        TN_TRY(copy_on_host(queue, queue->bounce.host_address, from + done, piece_bytes));
        TN_TRY(
            ENQUEUE(queue, cuMemcpyHtoDAsync, to + done, queue->bounce.host_address, piece_bytes));
    }
    return TN_OK;
}

static tn_status download(tn_cuda_queue *queue, uint8_t *to, CUdeviceptr from,
                          uint64_t size_bytes) {
    bool is_pinned = false;
    TN_TRY(check_pinned(to, size_bytes, &is_pinned));
    if (is_pinned) {
        return ENQUEUE(queue, cuMemcpyDtoHAsync, to, from, size_bytes);
    }
    for (uint64_t done = 0; done < size_bytes; done += TN_CUDA_BOUNCE_BYTES) {
        uint64_t piece_bytes = tn_min(size_bytes - done, TN_CUDA_BOUNCE_BYTES);
        TN_TRY(ENQUEUE(queue, cuMemcpyDtoHAsync, queue->bounce.host_address, from + done,
                       piece_bytes));
        TN_TRY(copy_on_host(queue, to + done, queue->bounce.host_address, piece_bytes));
    }
    return TN_OK;
}

tn_status tn_cuda_enqueue_copy(tn_cuda_queue *queue, const tn_cuda_step *copy) {
    tn_cuda_end to = copy->to;
    tn_cuda_end from = copy->from;
    if (to.host != NULL && from.host != NULL) {
        return copy_on_host(queue, to.host, from.host, copy->size_bytes);
    }
    if (from.host != NULL) {
        return upload(queue, to.device, from.host, copy->size_bytes);
    }
    if (to.host != NULL) {
        return download(queue, to.host, from.device, copy->size_bytes);
    }
    return ENQUEUE(queue, cuMemcpyDtoDAsync, to.device, from.device, copy->size_bytes);
}

/* Writes the fill's bytes from `done` to `end`, in which the pattern has only one word: single
 * bytes up to the first aligned word and after the last, and one call for the words between. */
static tn_status fill_words(tn_cuda_queue *queue, const tn_cuda_step *fill, uint64_t done,
                            uint64_t end) {
    while (done < end) {
        CUdeviceptr to = fill->to.device + done;
        uint64_t word_count = (end - done) / sizeof(uint32_t);
        if (to % sizeof(uint32_t) != 0 || word_count == 0) {
            TN_TRY(
                ENQUEUE(queue, cuMemsetD8Async, to, tn_pattern_get_byte(&fill->pattern, done), 1));
            done++;
            continue;
        }
        TN_TRY(ENQUEUE(queue, cuMemsetD32Async, to, tn_pattern_get_word(&fill->pattern, done),
                       word_count));
        done += word_count * sizeof(uint32_t);
    }
    return TN_OK;
}

tn_status tn_cuda_enqueue_fill(tn_cuda_queue *queue, const tn_cuda_step *fill) {
    CUdeviceptr address = fill->to.device;
    uint64_t size_bytes = fill->size_bytes;
    size_t period_bytes = fill->pattern.period_bytes;
    if (period_bytes <= 1) {
        return ENQUEUE(queue, cuMemsetD8Async, address, fill->pattern.bytes[0], size_bytes);
    }
    if (period_bytes <= sizeof(uint32_t)) {
        return fill_words(queue, fill, 0, size_bytes);
    }
    /* The driver sets nothing wider than a word, so write the pattern once and keep doubling it. */
    for (size_t done = 0; done < period_bytes; done += sizeof(uint32_t)) {
        TN_TRY(fill_words(queue, fill, done, done + sizeof(uint32_t)));
    }
    for (uint64_t done = period_bytes; done < size_bytes; done *= 2) {
        TN_TRY(ENQUEUE(queue, cuMemcpyDtoDAsync, address + done, address,
                       tn_min(done, size_bytes - done)));
    }
    return TN_OK;
}
