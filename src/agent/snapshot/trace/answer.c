/* From shapes to chains. A recording gets the chain of each block that it knows. An asker gets the
 * largest holders: variables are divided among their attributes as far as the first container, and
 * from there the chain follows most of the bytes. */
#include "agent/snapshot/trace/trace.h"
#include "base/arithmetic.h"

enum {
    LEAST_BYTES = 32 * 1024,
    LEAST_SHARE_DIVISOR = 200
};

static tn_answer *answer;

static void name_step(const tn_edge *edge, tn_step *step) {
    char name[TN_STEP_NAME_BYTES / 2 - 2];
    char scope[TN_STEP_NAME_BYTES / 2 - 2];
    if (edge->link == TN_LINK_STATIC) {
        tn_symbols_name_static(edge->name, step->name, sizeof step->name);
        return;
    }
    tn_py_write(edge->name, name, sizeof name);
    tn_py_write(edge->scope, scope, sizeof scope);
    if (edge->link == TN_LINK_GLOBAL) {
        (void)snprintf(step->name, sizeof step->name, "%s.%s", scope, name[0] != '\0' ? name : "?");
    } else if (edge->link == TN_LINK_LOCAL) {
        (void)snprintf(step->name, sizeof step->name, "%s in %s", name, scope);
    } else {
        (void)snprintf(step->name, sizeof step->name, "%s",
                       edge->member != NULL ? edge->member : name);
    }
}

static void write_chain(tn_shape_id id, char out_text[TN_CHAIN_TEXT_BYTES]) {
    static tn_chain chain;
    chain.count = tn_shape_at(id)->depth;
    for (const tn_shape *at = tn_shape_at(id); at->depth > 0; at = tn_shape_at(at->edge.from)) {
        tn_step *step = &chain.steps[at->depth - 1];
        uint64_t count = tn_max(at->instance_count, 1);
        *step =
            (tn_step){at->edge.link, at->edge.cause, .count = (at->item_count + count / 2) / count,
                      .size_bytes = at->shown_bytes / count};
        name_step(&at->edge, step);
        (void)snprintf(step->type, sizeof step->type, "%s",
                       at->edge.type != NULL ? at->edge.type : "");
    }
    tn_chain_write(&chain, out_text);
}

static void add_entry(uint64_t number, const char *text) {
    size_t size_bytes = strlen(text) + 1;
    uint64_t start = answer->head.entry_bytes;
    if (start + sizeof number + size_bytes > sizeof answer->entries) {
        tn_copy_end("there are too many chains to keep");
    }
    memcpy(answer->entries + start, &number, sizeof number);
    memcpy(answer->entries + start + sizeof number, text, size_bytes);
    answer->head.entry_bytes += sizeof number + size_bytes;
}

static void add_up(void) {
    for (tn_shape_id id = tn_shapes_count(); id-- > 0;) {
        tn_shape *shape = tn_shape_at(id);
        shape->total_bytes += shape->own_bytes;
        tn_shape *parent = tn_shape_at(shape->edge.from);
        if (id != 0) {
            parent->total_bytes += shape->total_bytes;
            if (parent->heaviest == 0 ||
                shape->total_bytes > tn_shape_at(parent->heaviest)->total_bytes) {
                parent->heaviest = id;
            }
        }
    }
}

/* A shape that holds little is not worth a chain. */
static void list_blocks(void) {
    static char text[TN_CHAIN_TEXT_BYTES];
    size_t count = 0;
    const tn_kept *kept = tn_shapes_sort_kept(&count);
    for (size_t i = 0; i < count; i++) {
        tn_shape_id id = (tn_shape_id)kept[i].shape;
        if (id != 0 && tn_shape_at(id)->total_bytes >= LEAST_BYTES) {
            text[0] = '\0';
            if (i == 0 || id != kept[i - 1].shape) {
                write_chain(id, text);
            }
            add_entry(kept[i].address, text);
        }
    }
}

static bool is_divided(const tn_shape *shape) {
    return shape->instance_count == 1 && shape->item_count == 0 && shape->shown_bytes == 0 &&
           shape->edge.cause == TN_CAUSE_NONE;
}

static tn_shape_id follow_most(tn_shape_id id) {
    for (;;) {
        const tn_shape *shape = tn_shape_at(id);
        uint64_t next_bytes = shape->heaviest == 0 ? 0 : tn_shape_at(shape->heaviest)->total_bytes;
        if (next_bytes < shape->own_bytes || next_bytes <= shape->total_bytes / 4) {
            return id;
        }
        id = shape->heaviest;
    }
}

static void list_holders(void) {
    static char text[TN_CHAIN_TEXT_BYTES];
    uint64_t least_bytes = tn_max(LEAST_BYTES, tn_shape_at(0)->total_bytes / LEAST_SHARE_DIVISOR);
    tn_shape_id count = tn_shapes_count();
    /* What each holder has that no holder below it has; zero for other shapes. */
    uint64_t *left_bytes = tn_copy_allocate(count * sizeof *left_bytes);
    bool *is_open = tn_copy_allocate(count);
    is_open[0] = true;
    for (tn_shape_id id = 1; id < count; id++) {
        const tn_shape *shape = tn_shape_at(id);
        if (is_open[shape->edge.from] && shape->total_bytes >= least_bytes) {
            left_bytes[id] = shape->total_bytes;
            left_bytes[shape->edge.from] -= shape->total_bytes;
            is_open[id] = is_divided(shape);
        }
    }
    for (tn_shape_id id = 1; id < count; id++) {
        if (left_bytes[id] >= least_bytes) {
            bool is_whole = left_bytes[id] == tn_shape_at(id)->total_bytes;
            write_chain(is_whole ? follow_most(id) : id, text);
            add_entry(left_bytes[id], text);
        }
    }
}

void tn_answer_fill(const tn_job *job) {
    answer = job->answer;
    add_up();
    answer->head.block_count = tn_shapes_count_blocks();
    answer->head.total_bytes = tn_shape_at(0)->total_bytes;
    (job->socket < 0 ? list_blocks : list_holders)();
}
