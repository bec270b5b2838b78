#include "memory/device/relay.h"

#include <stdlib.h>
#include <string.h>

#include "base/os/thread.h"

typedef struct hold {
    struct hold *next;
    tn_point point;
    tn_host_copy copy;
    void *gate;
} hold;

typedef struct tn_relay {
    tn_queue *queue;
    tn_thread thread;
    tn_mutex lock;
    tn_condition changed;
    hold *first;
    hold *last;
    bool finishing;
} tn_relay;

/* NULL once there will be no more. */
static hold *take_next(tn_relay *relay) {
    tn_mutex_lock(&relay->lock);
    while (relay->first == NULL && !relay->finishing) {
        tn_condition_wait(&relay->changed, &relay->lock, UINT64_MAX);
    }
    hold *next = relay->first;
    if (next != NULL) {
        relay->first = next->next;
    }
    tn_mutex_unlock(&relay->lock);
    return next;
}

static void open_gates(void *context) {
    tn_relay *relay = context;
    for (hold *next = take_next(relay); next != NULL; next = take_next(relay)) {
        /* A failure reaches the queue through its list of dependencies. */
        tn_point_await_stop(next->point);
        if (next->copy.size_bytes != 0 && tn_point_peek(next->point) == TN_POINT_COMPLETE) {
            memcpy(next->copy.to, next->copy.from, next->copy.size_bytes);
        }
        relay->queue->device->backend->queues->gate_open(relay->queue, next->gate);
        free(next);
    }
}

static tn_status start(tn_queue *queue) {
    tn_relay *relay = calloc(1, sizeof *relay);
    TN_REQUIRE_MEMORY(relay, "no host memory for a queue's relay thread");
    relay->queue = queue;
    tn_status status = tn_thread_start(&relay->thread, "tenure-relay", open_gates, relay);
    if (status != TN_OK) {
        free(relay);
        return status;
    }
    queue->relay = relay;
    return TN_OK;
}

tn_status tn_relay_hold(tn_queue *queue, tn_point point, tn_host_copy copy) {
    if (queue->relay == NULL) {
        TN_TRY(start(queue));
    }
    hold *added = malloc(sizeof *added);
    TN_REQUIRE_MEMORY(added, "no host memory to hold a queue back");
    *added = (hold){.point = point, .copy = copy};
    tn_status status = queue->device->backend->queues->gate_close(queue, &added->gate);
    if (status != TN_OK) {
        free(added);
        return status;
    }
    tn_relay *relay = queue->relay;
    tn_mutex_lock(&relay->lock);
    *(relay->first == NULL ? &relay->first : &relay->last->next) = added;
    relay->last = added;
    tn_condition_wake(&relay->changed);
    tn_mutex_unlock(&relay->lock);
    return TN_OK;
}

void tn_relay_finish(tn_queue *queue) {
    tn_relay *relay = queue->relay;
    if (relay == NULL) {
        return;
    }
    tn_mutex_lock(&relay->lock);
    relay->finishing = true;
    tn_condition_wake(&relay->changed);
    tn_mutex_unlock(&relay->lock);
    tn_thread_join(&relay->thread);
    free(relay);
    queue->relay = NULL;
}
