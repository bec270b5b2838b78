/* What a callback is given, and the run that it is a part of. */
#ifndef TN_RUNTIME_OP_STEP_H
#define TN_RUNTIME_OP_STEP_H

#include "runtime/op/sequence.h"

typedef enum tn_phase {
    TN_PHASE_DECLARE,
    TN_PHASE_PREPARE,
    TN_PHASE_RUN,
} tn_phase;

typedef struct tn_run tn_run;

/* Called once a node's work is queued. Setting `*out_stop` ends the run there. */
typedef tn_status (*tn_run_observer)(void *context, const tn_run *run, const tn_node *node,
                                     bool *out_stop);

struct tn_run {
    tn_sequence *sequence;
    tn_queue *queue;
    tn_tensor *const *inputs;
    tn_tensor **outputs;
    tn_run_observer observe; /* May be NULL. */
    void *observer_context;
    /* Set by tn_run_perform. */
    tn_schedule *schedule;
    tn_buffer *arena;
};

struct tn_step {
    tn_phase phase;
    const tn_sequence *sequence;
    tn_node *node; /* Only prepare changes it. */
    tn_tensor **types;
    tn_declaration *declaration;     /* Only declare changes it. */
    const tn_declared_slot *filling; /* In a transform. */
    tn_queue *queue;                 /* NULL on the host. */
    const tn_run *run;
};

/* tn_sequence_run, with an observer. */
TN_MUST_CHECK tn_status tn_run_perform(tn_run *run, uint32_t input_count, uint32_t output_count,
                                       tn_point *out_point);

/* Where a link is in this run. The buffer is NULL for a released constant, and may be for a link
 * with no bytes. */
tn_place tn_run_locate(const tn_run *run, uint32_t link);

/* Makes a tensor for a link that the run has memory for. The caller releases it. */
TN_MUST_CHECK tn_status tn_run_view(const tn_run *run, uint32_t link, tn_tensor **out_tensor);

/* Makes a tensor of that type at that place. */
TN_MUST_CHECK tn_status tn_place_view(tn_place place, const tn_tensor *type,
                                      tn_tensor **out_tensor);

/* Runs a node through its operator's function, from this registry or a remote device's. */
TN_MUST_CHECK tn_status tn_run_call_function(const tn_run *run, const tn_node *node);

/* Says whether a node must run through its function on `device`. TN_UNSUPPORTED if it cannot. */
TN_MUST_CHECK tn_status tn_operator_choose_function(const tn_operator *op, tn_device *device,
                                                    bool *out_calls_function);

/* Gives a point for whatever steps have queued, also after a failure, whose status and message it
 * keeps. With no queue the point is zeros. */
TN_MUST_CHECK tn_status tn_steps_end(tn_status status, tn_queue *queue, tn_point *out_point);

/* Refuses a NULL step, and an input that the operator was not given. */
TN_MUST_CHECK tn_status tn_step_check_input(const tn_step *step, uint32_t input);

#endif
