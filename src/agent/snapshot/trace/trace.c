#include "agent/snapshot/trace/trace.h"

#include "agent/snapshot/process/maps.h"

typedef enum module_rank {
    MAIN,
    USERS,
    INSTALLED
} module_rank;

typedef struct module {
    uint64_t rank;
    uintptr_t address;
    uintptr_t name;
} module;

bool tn_trace_is_last;
static TN_LIST(module) modules;
static tn_extent visited;
static tn_shape_id lost;

static void add_module(const tn_py_object *object) {
    uintptr_t dict = tn_word_at(object->address + TN_PY_MODULE_DICT);
    uintptr_t name = tn_py_kind_of(dict) == TN_PY_DICT ? tn_py_look_up(dict, "__name__") : 0;
    if (name == 0) {
        return;
    }
    const char *file = tn_py_ascii(tn_py_look_up(dict, "__file__"));
    bool is_installed = file[0] == '\0' || strstr(file, "/lib/python3") != NULL ||
                        strstr(file, "-packages/") != NULL;
    module_rank rank = strcmp(tn_py_ascii(name), "__main__") == 0 ? MAIN
                       : is_installed                             ? INSTALLED
                                                                  : USERS;
    *tn_list_add(&modules) = (module){rank, object->address, name};
}

static void survey(uintptr_t unused) {
    (void)unused;
    tn_py_object object;
    if (!tn_py_find_in(&visited, &object)) {
        return;
    }
    if (object.type->kind == TN_PY_CODE) {
        tn_py_note_spellings(object.address);
    } else if (object.type->kind == TN_PY_MODULE) {
        add_module(&object);
    }
}

static void survey_block(tn_extent block) {
    visited = block;
    if (!tn_mark_is_set(TN_MARK_REACHED, block.start)) {
        (void)tn_copy_attempt(survey, 0);
    }
}

static void reach_globals(uintptr_t index) {
    tn_edge edge = tn_edge_from(0, TN_LINK_GLOBAL);
    edge.scope = modules.items[index].name;
    tn_objects_reach_names(tn_word_at(modules.items[index].address + TN_PY_MODULE_DICT), edge);
}

/* A module is never a step: each starts chains of its own. */
static void reach_modules(void) {
    tn_blocks_visit(survey_block);
    tn_copy_sort(modules.items, modules.count, sizeof *modules.items);
    tn_edge edge = tn_edge_from(0, TN_LINK_UNNAMED);
    for (size_t i = 0; i < modules.count; i++) {
        tn_objects_reach(modules.items[i].address, edge);
    }
    for (size_t i = 0; i < modules.count; i++) {
        (void)tn_copy_attempt(reach_globals, i);
    }
}

static void drain(void) {
    while (tn_objects_drain() || tn_native_drain()) {
    }
}

static void give_up(tn_extent block) {
    tn_native_give_up(&block, lost);
}

void tn_trace_run(const tn_job *job) {
    tn_copy_begin(job);
    tn_trace_is_last = job->spared_bytes == 0;
    tn_maps_read();
    tn_blocks_gather(job);
    tn_shapes_start(job->socket < 0);
    tn_py_start();
    if (tn_py_minor != 0) {
        reach_modules();
        tn_objects_drain();
        tn_names_follow_threads();
        tn_objects_drain();
        tn_garbage_find();
    }
    tn_native_reach_statics();
    drain();
    tn_garbage_reach();
    drain();
    tn_native_reach_inside();
    drain();
    tn_native_reach_unnamed();
    drain();
    tn_edge edge = tn_edge_from(0, TN_LINK_LOST);
    edge.cause = TN_CAUSE_LOST;
    lost = tn_shapes_follow(edge);
    tn_blocks_visit(give_up);
    tn_answer_fill(job);
    tn_copy_end("");
}
