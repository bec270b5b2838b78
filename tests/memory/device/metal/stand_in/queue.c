/* Command queues, command buffers and events. Work runs as late as it can, on the thread that waits
 * for it, so that a missing wait always shows. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "gpu.h"

enum {
    COMMITTED = 2,
    SCHEDULED = 3, /* Here: it has run and signalled, and its status has yet to say so. */
    GLANCES = 3    /* How often a status is asked for before it changes. */
};

typedef struct queue {
    child base;
    uint64_t most_commands;
    _Atomic uint64_t unfinished; /* Command buffers that have not run, committed or not. */
    commands *first;
    commands *last;
} queue;

typedef struct event {
    child base;
    uint64_t value;
    queue *queue; /* The one that signals it. */
} event;

static void *queue_class;
static void *event_class;
static void *commands_class;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards all that is committed. */

tn_id new_queue(SELF, uint64_t most_commands) {
    queue *made = strikes() ? NULL : make(queue_class, sizeof *made, NULL);
    if (made != NULL) {
        made->base.device = self;
        made->most_commands = most_commands;
    }
    return made;
}

static void finish_event(tn_id self) {
    drop(((event *)self)->queue);
}

tn_id new_event(SELF) {
    (void)self;
    return settings.is_sandboxed || strikes() ? NULL
                                              : make(event_class, sizeof(event), finish_event);
}

static void run_first(queue *owner) {
    commands *work = owner->first;
    owner->first = work->next;
    finish_operations(work, !work->is_doomed);
    if (work->event != NULL && !work->is_doomed && work->value > work->event->value) {
        work->event->value = work->value;
    }
    work->status = SCHEDULED;
    owner->unfinished--;
    drop(work);
}

static void complete(commands *work) {
    while (work->status == COMMITTED) {
        run_first(work->queue);
    }
    work->status =
        work->is_doomed ? tn_MTLCommandBufferStatusError : tn_MTLCommandBufferStatusCompleted;
}

static void finish_commands(tn_id self) {
    commands *work = self;
    work->queue->unfinished -= work->status == tn_MTLCommandBufferStatusNotEnqueued;
    finish_operations(work, false);
    drop(work->event);
    drop(work->queue);
}

static tn_id make_commands(SELF) {
    queue *owner = self;
    if (strikes()) {
        return NULL;
    }
    pthread_mutex_lock(&lock);
    while (owner->unfinished >= owner->most_commands) {
        REQUIRE(owner->first != NULL, "deadlock: all of a queue's command buffers are uncommitted");
        run_first(owner);
    }
    owner->unfinished++;
    pthread_mutex_unlock(&lock);
    commands *made = make(commands_class, sizeof *made, finish_commands);
    made->base.device = owner->base.device;
    made->queue = keep(owner);
    made->end = &made->first;
    return autorelease(made);
}

void require_idle(const commands *self) {
    REQUIRE(self->status == tn_MTLCommandBufferStatusNotEnqueued, "it is already committed");
    REQUIRE(!self->has_encoder, "an encoder is still open");
}

static tn_id get_queue(SELF) {
    return ((commands *)self)->queue;
}

static void encode_signal(SELF, tn_id signalled, uint64_t value) {
    commands *work = self;
    require_idle(work);
    REQUIRE(work->event == NULL, "only one signal is kept here");
    work->event = keep(expect(signalled, event_class));
    work->value = value;
}

static void commit(SELF) {
    commands *work = keep(self);
    queue *owner = work->queue;
    pthread_mutex_lock(&lock);
    require_idle(work);
    work->status = COMMITTED;
    work->is_doomed = strikes();
    if (work->event != NULL && work->event->queue == NULL) {
        work->event->queue = keep(owner);
    }
    *(owner->first == NULL ? &owner->first : &owner->last->next) = work;
    owner->last = work;
    pthread_mutex_unlock(&lock);
}

static void await_end(SELF) {
    pthread_mutex_lock(&lock);
    REQUIRE(((commands *)self)->status >= COMMITTED, "deadlock: a wait for uncommitted work");
    complete(self);
    pthread_mutex_unlock(&lock);
}

static uint64_t get_status(SELF) {
    commands *work = self;
    pthread_mutex_lock(&lock);
    if (work->status >= COMMITTED && !settings.is_stalled && ++work->glances >= GLANCES) {
        complete(work);
    }
    uint64_t status = work->status;
    pthread_mutex_unlock(&lock);
    return status;
}

static tn_id get_error(SELF) {
    bool has_failed = ((commands *)self)->status == tn_MTLCommandBufferStatusError;
    return has_failed ? make_error("the GPU timed out") : NULL;
}

static tn_objc_bool await_value(SELF, uint64_t value, uint64_t timeout_ms) {
    const event *awaited = self;
    pthread_mutex_lock(&lock);
    while (awaited->value < value && !settings.is_stalled && awaited->queue != NULL &&
           awaited->queue->first != NULL) {
        run_first(awaited->queue);
    }
    bool is_reached = awaited->value >= value;
    pthread_mutex_unlock(&lock);
    if (!is_reached) {
        REQUIRE(timeout_ms < 1000, "a long wait for a signal that may never come");
        usleep(timeout_ms * 1000);
    }
    return (tn_objc_bool)is_reached;
}

__attribute__((constructor)) static void define_classes(void) {
    queue_class = define_class("StandInCommandQueue");
    ADD(queue_class, make_commands, make_commands);
    event_class = define_class("StandInSharedEvent");
    ADD(event_class, await_value, await_value);
    commands_class = define_class("StandInCommandBuffer");
    ADD(commands_class, queue, get_queue);
    ADD(commands_class, make_blit, make_blit);
    ADD(commands_class, make_compute, make_compute);
    ADD(commands_class, signal, encode_signal);
    ADD(commands_class, commit, commit);
    ADD(commands_class, await_end, await_end);
    ADD(commands_class, status, get_status);
    ADD(commands_class, error, get_error);
}
