/* The sequence object, as the files that build, prepare, plan and run it see it.
 *
 * Its tensors are called links, and are numbered from zero: an id is that number plus one. A "type"
 * is a tensor with no buffer, which only holds a data type and a shape. */
#ifndef TN_RUNTIME_OP_SEQUENCE_H
#define TN_RUNTIME_OP_SEQUENCE_H

#include "runtime/op/operator.h"
#include "tenure/sequence.h"

enum {
    TN_KEPT_SCHEDULES = 8
};

/* The memory of a prepare or persistent slot. Slots with the same transform of a constant share
 * one. */
typedef struct tn_store {
    struct tn_store *next; /* The constant's next transform. */
    const tn_declared_slot *first_declared;
    uint64_t alignment_bytes;
    uint32_t user_count;
    uint32_t unprepared_count; /* Of those users. */
    bool is_persistent;        /* For any of them. */
    tn_buffer *buffer;         /* Set only while it is filled, or being filled. */
} tn_store;

typedef enum tn_link_kind {
    TN_LINK_INPUT,
    TN_LINK_CONSTANT,
    TN_LINK_INTERMEDIATE,
    TN_LINK_OUTPUT,
} tn_link_kind;

typedef struct tn_link {
    tn_link_kind kind;
    uint32_t position; /* Among a run's inputs, or its outputs. */
    uint32_t first_node;
    uint32_t last_node; /* The last whose run writes or reads it. */
    /* The rest is for constants. */
    tn_place place; /* The buffer is retained, until no step has yet to read it. */
    uint32_t unprepared_reader_count;
    bool is_read_in_run;
    tn_store *transforms;
} tn_link;

/* An operator in its place in the sequence. */
typedef struct tn_node {
    tn_operator *op;
    uint32_t index;
    uint32_t number; /* In messages. */
    uint32_t input_count;
    uint32_t *inputs;
    uint32_t output_count;
    uint32_t first_output; /* The others follow it. */
    bool calls_function;
    tn_declaration declaration; /* For the shapes that the sequence was built with. */
    tn_store **stores;          /* For each slot of that; NULL for a temporary one. */
    void *state;
    tn_release_callback release_state;
} tn_node;

/* Where everything lies for one set of input shapes. It never changes. */
typedef struct tn_schedule {
    tn_references references;
    uint32_t link_count;
    uint32_t node_count;
    tn_tensor **types;            /* For each link. */
    uint64_t *offsets_bytes;      /* For each link; only intermediates have one. */
    tn_declaration *declarations; /* For each node. */
    uint64_t arena_bytes;
    uint64_t alignment_bytes;
} tn_schedule;

/* An arena. */
typedef struct tn_workspace {
    struct tn_workspace *next;
    tn_buffer *buffer;
    uint64_t alignment_bytes;
    tn_point last_use;
} tn_workspace;

struct tn_sequence {
    tn_references references;
    tn_pool *pool;
    tn_device *device;
    uint32_t first_node_number; /* Not zero where it stands for a part of another sequence. */

    /* These change only while it is being built, except as stated under `prepare_lock`. */
    tn_link *links;
    tn_tensor **types; /* For each link, with the shapes that it was built with. */
    uint32_t link_count;
    uint32_t link_capacity;
    uint32_t type_capacity;
    tn_node *nodes;
    uint32_t node_count;
    uint32_t node_capacity;
    uint32_t input_count;
    uint32_t output_count;
    atomic_bool is_sealed;

    /* Guards what follows, the constants' places, the stores and the nodes' states. None of them
     * changes once `is_prepared` is set. */
    tn_mutex prepare_lock;
    uint32_t prepared_count;
    tn_point prepared_point;
    atomic_bool is_prepared;
    _Atomic uint64_t constant_bytes;
    _Atomic uint64_t persistent_bytes;

    tn_mutex lock; /* Guards what follows. Nothing is allocated or released under it. */
    tn_schedule *schedules[TN_KEPT_SCHEDULES]; /* The latest first, and then NULLs. */
    tn_workspace *idle_workspaces;
    uint64_t workspace_bytes;
    uint64_t workspace_count;
};

/* Refuses a NULL sequence, one from before fork(), and a queue that does not suit it. */
TN_MUST_CHECK tn_status tn_sequence_check(const tn_sequence *sequence, const tn_queue *queue);

/* Refuses a tensor that the sequence's operators cannot be given, naming it by its `role` and
 * `position`. It allocates a delayed one. */
TN_MUST_CHECK tn_status tn_sequence_check_tensor(const tn_sequence *sequence, tn_tensor *tensor,
                                                 const char *role, uint32_t position);

/* Puts the node's name before the message of a failure. Returns `status`. */
tn_status tn_node_blame(const tn_node *node, tn_status status);

/* Calls the node's `declare`, which reads its inputs' types and adds its outputs'. After a failure
 * the caller still clears both. */
TN_MUST_CHECK tn_status tn_node_declare(const tn_sequence *sequence, const tn_node *node,
                                        tn_tensor **types, tn_declaration *out_declaration);

/* Finds or makes the stores of a declared node, and counts it among the readers of its inputs. On
 * failure the sequence is as it was. */
TN_MUST_CHECK tn_status tn_node_join(tn_sequence *sequence, tn_node *node);

/* Frees what a node holds, whether or not it has joined. */
void tn_node_clear(tn_node *node);

/* Prepares the sequence if need be, and orders `queue` after that. */
TN_MUST_CHECK tn_status tn_sequence_ready(tn_sequence *sequence, tn_queue *queue);

/* Finds or plans the schedule for checked inputs. The caller releases it. */
TN_MUST_CHECK tn_status tn_schedule_find(tn_sequence *sequence, tn_tensor *const *inputs,
                                         tn_schedule **out_schedule);
void tn_schedule_release(tn_schedule *schedule);

/* Takes an arena that no other run can be using by the time that `queue` reaches this one. It gives
 * NULL for a schedule that needs none, which tn_workspace_return takes. */
TN_MUST_CHECK tn_status tn_workspace_take(tn_sequence *sequence, const tn_schedule *schedule,
                                          tn_queue *queue, tn_workspace **out_workspace);
void tn_workspace_return(tn_sequence *sequence, tn_workspace *workspace, tn_point last_use);

#endif
