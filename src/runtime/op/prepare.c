/* Preparing a sequence, one node at a time.
 *
 * A node is prepared wholly or not at all, and what it read is let go only afterwards, so a retry
 * finds everything that it needs. Whether a constant goes depends on the declared reads alone. Each
 * buffer carries the point of the work on it, so the pool waits for the queue. */

#include "memory/device/queue.h"
#include "runtime/op/step.h"
#include "runtime/tensor/buffer/access.h"

tn_status tn_steps_end(tn_status status, tn_queue *queue, tn_point *out_point) {
    *out_point = (tn_point){0};
    if (queue == NULL) {
        return status;
    }
    if (status == TN_OK) {
        return tn_queue_mark_work(queue, out_point);
    }
    TN_KEEP_MESSAGE();
    tn_ignore(tn_queue_mark_work(queue, out_point));
    return status;
}

/* `queue` is the step's: NULL on the host. */
static tn_status await_uses(tn_buffer *buffer, tn_queue *queue) {
    return queue != NULL ? tn_buffer_follow_uses(buffer, queue)
                         : tn_buffer_wait(buffer, TN_WAIT_FOREVER);
}

static tn_status allocate_store(const tn_step *step, tn_store *store) {
    TN_TRY(tn_buffer_lease(step->sequence->pool, store->first_declared->size_bytes,
                           store->alignment_bytes, step->queue != NULL ? step->queue->id : 0,
                           &store->buffer));
    return await_uses(store->buffer, step->queue);
}

/* A transform reaches only its source's earlier transforms, so whatever an earlier node has left
 * in a store stays right, however this node ends. */
static tn_status perform(tn_step step) {
    const tn_node *node = step.node;
    const tn_operator_definition *definition = &node->op->definition;
    for (uint32_t input = 0; input < node->input_count; input++) {
        tn_buffer *buffer = step.sequence->links[node->inputs[input]].place.buffer;
        if (buffer != NULL && node->declaration.reads[input] != 0) {
            TN_TRY(await_uses(buffer, step.queue));
        }
    }
    for (size_t index = 0; index < node->declaration.slot_count; index++) {
        tn_store *store = node->stores[index];
        if (store != NULL && store->buffer == NULL) {
            TN_TRY(allocate_store(&step, store));
            step.filling = &node->declaration.slots[index];
            if (step.filling->transform != NULL) {
                TN_TRY(step.filling->transform(definition->context, &step));
            }
        }
    }
    step.filling = NULL;
    return definition->prepare != NULL && !node->calls_function
               ? definition->prepare(definition->context, &step)
               : TN_OK;
}

static void drop_constant_if_done(tn_sequence *sequence, uint32_t number) {
    tn_link *link = &sequence->links[number];
    if (link->place.buffer != NULL && link->unprepared_reader_count == 0 && !link->is_read_in_run) {
        tn_buffer *buffer = link->place.buffer;
        link->place.buffer = NULL;
        sequence->constant_bytes -= tn_layout_size_bytes(&sequence->types[number]->layout);
        tn_buffer_release(buffer);
    }
}

static void settle_stores(tn_sequence *sequence, const tn_node *node, bool succeeded,
                          tn_point point) {
    for (size_t index = 0; index < node->declaration.slot_count; index++) {
        tn_store *store = node->stores[index];
        if (store == NULL || store->buffer == NULL) {
            continue;
        }
        tn_buffer_note_use(store->buffer, point);
        bool is_new = store->first_declared == &node->declaration.slots[index];
        if (succeeded && is_new && store->is_persistent) {
            sequence->persistent_bytes += store->first_declared->size_bytes;
        }
        if (succeeded ? --store->unprepared_count == 0 && !store->is_persistent : is_new) {
            tn_buffer_release(store->buffer);
            store->buffer = NULL;
        }
    }
}

static void settle_inputs(tn_sequence *sequence, const tn_node *node, bool succeeded,
                          tn_point point) {
    for (uint32_t input = 0; input < node->input_count; input++) {
        tn_link *link = &sequence->links[node->inputs[input]];
        if ((node->declaration.reads[input] & TN_READ_IN_PREPARE) == 0) {
            continue;
        }
        tn_buffer_note_use(link->place.buffer, point);
        if (succeeded) {
            link->unprepared_reader_count--;
            drop_constant_if_done(sequence, node->inputs[input]);
        }
    }
}

static tn_status prepare_node(tn_sequence *sequence, tn_node *node, tn_queue *queue) {
    tn_status status = perform((tn_step){.phase = TN_PHASE_PREPARE,
                                         .sequence = sequence,
                                         .node = node,
                                         .types = sequence->types,
                                         .declaration = &node->declaration,
                                         .queue = queue});
    tn_point point;
    status = tn_steps_end(status, queue, &point);
    settle_stores(sequence, node, status == TN_OK, point);
    settle_inputs(sequence, node, status == TN_OK, point);
    if (status == TN_OK) {
        sequence->prepared_point = point;
        sequence->prepared_count++;
    } else {
        tn_release_after_failure(node->release_state, node->state);
        node->release_state = NULL;
        node->state = NULL;
    }
    return tn_node_blame(node, status);
}

/* A failed point is reported without being passed on to a healthy queue. */
static tn_status follow_prepared(const tn_sequence *sequence, tn_queue *queue) {
    tn_point point = sequence->prepared_point;
    tn_point_state state = tn_point_update(point);
    if (state == TN_POINT_FAILED || state == TN_POINT_ABANDONED) {
        return tn_fail(TN_DEVICE_LOST, "the queue that prepared the sequence failed, and its "
                                       "weights are lost: build it again");
    }
    return state == TN_POINT_PENDING ? tn_queue_wait_point(queue, point) : TN_OK;
}

static tn_status prepare_rest(tn_sequence *sequence, tn_queue *queue) {
    TN_TRY(follow_prepared(sequence, queue));
    if (atomic_load(&sequence->is_prepared)) {
        return TN_OK;
    }
    while (sequence->prepared_count < sequence->node_count) {
        TN_TRY(prepare_node(sequence, &sequence->nodes[sequence->prepared_count], queue));
    }
    for (uint32_t link = 0; link < sequence->link_count; link++) {
        drop_constant_if_done(sequence, link);
    }
    atomic_store(&sequence->is_prepared, true);
    return TN_OK;
}

tn_status tn_sequence_ready(tn_sequence *sequence, tn_queue *queue) {
    if (sequence->device->is_host && queue != NULL) {
        TN_TRY(tn_queue_finish(queue, TN_WAIT_FOREVER));
        queue = NULL;
    }
    if (atomic_load(&sequence->is_prepared)) {
        return follow_prepared(sequence, queue);
    }
    tn_mutex_lock(&sequence->prepare_lock);
    tn_status status = prepare_rest(sequence, queue);
    tn_mutex_unlock(&sequence->prepare_lock);
    return status;
}

tn_status tn_sequence_prepare(tn_sequence *sequence, tn_queue *queue, tn_point *out_point) {
    tn_status status = tn_sequence_check(sequence, queue);
    if (status == TN_OK) {
        atomic_store(&sequence->is_sealed, true);
        status = tn_sequence_ready(sequence, queue);
    }
    return tn_access_end(status, queue, (tn_point){0}, out_point);
}
