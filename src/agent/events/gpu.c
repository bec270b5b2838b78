#include "agent/events/gpu.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/events/recorder.h"
#include "agent/process/publisher.h"
#include "agent/process/state.h"
#include "base/containers/map.h"
#include "base/os/lock.h"

typedef struct device_state {
    tn_shown_pool *shown; /* NULL until its first use. */
    uint64_t live_bytes;
    uint64_t reserved_bytes;
} device_state;

static _Atomic int owner_id;
static _Atomic tn_gpu_event told_unseen;
static _Atomic uint64_t all_live_bytes;

static tn_spinlock lock; /* Guards the rest. */
static device_state devices[TN_GPU_PINNED + 1];
static tn_map sizes = TN_PAGE_MAP_OF(uint64_t); /* By address. */
static tn_gpu_figures settings;

static bool is_ours(void) {
    if (owner_id == 0 && tn_state_is_on()) {
        owner_id = tn_state.process_id;
    }
    return owner_id != 0 && owner_id == tn_state.process_id;
}

static bool asks_to_expand(const char *variable) {
    const char *text = tn_state_variable(variable);
    text = text == NULL ? NULL : strstr(text, "expandable_segments");
    return text != NULL && strncmp(text + strcspn(text, "TF"), "True", strlen("True")) == 0;
}

/* A program may set these itself, up to its first use of a device. */
static void read_settings(void) {
    const char *rank = tn_state_variable("RANK");
    settings.rank_plus_one =
        rank != NULL && *rank >= '0' && *rank <= '9' ? strtoull(rank, NULL, 10) + 1 : 0;
    settings.is_expandable =
        asks_to_expand("PYTORCH_CUDA_ALLOC_CONF") || asks_to_expand("PYTORCH_ALLOC_CONF");
}

/* Devices past the published entries get one that nobody reads. */
static tn_shown_pool *publish(uint32_t device) {
    static tn_shown_pool unread;
    tn_counters *counters = tn_publisher_get();
    for (size_t i = 1; counters != NULL && i < TN_MOST_COUNTED_DEVICES; i++) {
        tn_device_counters *entry = &counters->devices[i];
        if (entry->name[0] == '\0') {
            char name[sizeof entry->name] = "pinned";
            if (device != TN_GPU_PINNED) {
                (void)snprintf(name, sizeof name, "cuda:%u", device);
            }
            entry->pool.limit_bytes = UINT64_MAX;
            memcpy(entry->name + 1, name + 1, sizeof name - 1);
            atomic_thread_fence(memory_order_release);
            entry->name[0] = name[0];
            return &entry->pool;
        }
    }
    return &unread;
}

static device_state *lock_device(uint32_t device) {
    tn_spinlock_lock(&lock);
    if (devices[device].shown == NULL) {
        read_settings();
        devices[device].shown = publish(device);
    }
    return &devices[device];
}

static void show(const device_state *state) {
    tn_shown_pool *shown = state->shown;
    uint64_t held_bytes = tn_max(state->reserved_bytes, state->live_bytes);
    tn_show(&shown->live_bytes, state->live_bytes);
    tn_show(&shown->held_bytes, held_bytes);
    tn_show(&shown->peak_live_bytes, tn_max(shown->peak_live_bytes, state->live_bytes));
    tn_show(&shown->peak_held_bytes, tn_max(shown->peak_held_bytes, held_bytes));
}

/* A size of zero is a release. */
static void change_table(device_state *state, const void *start, uint64_t size_bytes) {
    tn_key key = {(uintptr_t)start, 0};
    uint64_t *known = size_bytes == 0 ? tn_map_find(&sizes, key) : tn_map_reach(&sizes, key);
    if (known == NULL) {
        return;
    }
    state->live_bytes += size_bytes - *known;
    tn_show(&all_live_bytes, all_live_bytes + size_bytes - *known);
    tn_show(&state->shown->allocation_count, state->shown->allocation_count + (size_bytes != 0));
    *known = size_bytes;
    if (size_bytes == 0) {
        tn_map_remove(&sizes, known);
    }
}

static bool change(uint32_t device, const void *start, uint64_t size_bytes,
                   uint64_t reserved_bytes) {
    if (!is_ours()) {
        return false;
    }
    int saved_errno = errno;
    device_state *state = lock_device(device);
    bool is_news = state->reserved_bytes != reserved_bytes || state->shown->allocation_count == 0;
    tn_gpu_figures figures = settings;
    state->reserved_bytes = reserved_bytes;
    change_table(state, start, size_bytes);
    show(state);
    tn_spinlock_unlock(&lock);
    errno = saved_errno;
    if (is_news) {
        figures.device = device;
        figures.reserved_bytes = reserved_bytes;
        tn_recorder_tell_of_gpu(&figures, "");
    }
    return true;
}

static tn_object_kind kind_of(uint32_t device) {
    return device == TN_GPU_PINNED ? TN_OBJECT_PINNED : TN_OBJECT_CUDA;
}

void tn_gpu_block_made(uint32_t device, const void *start, uint64_t size_bytes,
                       uint64_t reserved_bytes) {
    if (size_bytes != 0 && change(device, start, size_bytes, reserved_bytes)) {
        tn_recorder_object_made(kind_of(device), tn_gpu_make_id(device, (uintptr_t)start),
                                size_bytes);
    }
}

void tn_gpu_block_released(uint32_t device, const void *start, uint64_t reserved_bytes) {
    if (start != NULL && change(device, start, 0, reserved_bytes)) {
        tn_recorder_object_released(kind_of(device), tn_gpu_make_id(device, (uintptr_t)start));
    }
}

void tn_gpu_note_refusal(tn_gpu_figures figures) {
    if (!is_ours()) {
        return;
    }
    int saved_errno = errno;
    device_state *state = lock_device((uint32_t)figures.device);
    state->reserved_bytes = figures.reserved_bytes;
    state->shown->refusal_count++;
    show(state);
    figures.event = TN_GPU_REFUSED;
    figures.rank_plus_one = settings.rank_plus_one;
    figures.is_expandable = settings.is_expandable;
    tn_spinlock_unlock(&lock);
    errno = saved_errno;
    tn_recorder_tell_of_gpu(&figures, "");
}

void tn_gpu_note_unseen(tn_gpu_event why, const char *library) {
    if (why > told_unseen && is_ours()) {
        told_unseen = why;
        tn_recorder_tell_of_gpu(&(tn_gpu_figures){.event = why}, library);
    }
}

uint64_t tn_gpu_count_live_bytes(void) {
    return all_live_bytes;
}

void tn_gpu_visit(void (*visit)(uintptr_t start, uint64_t size_bytes)) {
    size_t cursor = 0;
    for (const uint64_t *size_bytes; (size_bytes = tn_map_next(&sizes, &cursor)) != NULL;) {
        visit(tn_map_key_of(size_bytes).id, *size_bytes);
    }
}
