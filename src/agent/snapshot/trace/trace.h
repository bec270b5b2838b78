/* Finding what keeps each block.
 *
 * A block belongs to the first chain that reaches it, and surer references are followed first:
 *
 * 1. Python's own, breadth first from the modules, and then from the running functions. So a chain
 * is the shortest, and of equals the one that starts in the user's code. Tensors' graphs are here
 * too.
 * 2. Words in native memory that point to the start of a block, from those Python objects and from
 *    the libraries' variables. Such a word may be stale, so it never leads to Python's garbage.
 * 3. Garbage.
 * 4. Words that point into the middle of a small block.
 * 5. Words on stacks and in other mappings, and those that point into the middle of a large block.
 *    These name no holder, and only show that a block is not lost. */
#ifndef TN_AGENT_SNAPSHOT_TRACE_TRACE_H
#define TN_AGENT_SNAPSHOT_TRACE_TRACE_H

#include "agent/snapshot/trace/python.h"

#pragma GCC visibility push(hidden)

/* In a new snapshot, whose heap is frozen and whose signals are blocked. */
_Noreturn void tn_trace_run(const tn_job *job);

/* The rest is for this folder. */

extern bool tn_trace_is_last; /* The program is ending. */

/* In objects.c. */

/* Takes any number. Returns the shape of an object that had not been reached, or else zero. */
tn_shape_id tn_objects_reach(uintptr_t address, tn_edge edge);

/* Claims a dict whose keys are names, and reaches its values by `edge` with those. */
void tn_objects_reach_names(uintptr_t dict, tn_edge edge);

/* Goes on from every object reached so far. False if there was none. */
bool tn_objects_drain(void);

/* In names.c. Each reaches what has a name in an object. */
void tn_names_follow_attributes(const tn_py_object *object, tn_shape_id shape);
void tn_names_follow_function(uintptr_t function, tn_shape_id shape);
void tn_names_follow_frame(const tn_py_object *owner, tn_shape_id shape);
void tn_names_follow_threads(void);

/* In arrays.c. The first gives the bytes that an array or tensor shows, and sets the cause. */
uint64_t tn_arrays_measure(const tn_py_object *object, tn_edge *edge);
void tn_arrays_follow(const tn_py_object *object, tn_shape_id shape);
/* The rows of an Arrow array that shows little of its buffers, or else zero. */
uint64_t tn_arrays_measure_slice(const tn_extent *holder);

/* In graphs.c. */
bool tn_graphs_is_node(const char *class_name);
void tn_graphs_follow(const tn_extent *tensor, tn_shape_id shape);

/* In native.c. */

/* Takes any number that is known to be a pointer. Claims its block without looking inside. */
void tn_native_claim(uintptr_t address, tn_shape_id shape);

/* The same, but later the block's words are followed. */
void tn_native_defer(uintptr_t address, tn_shape_id shape);

/* Likewise, for a block that the caller has marked as reached. */
void tn_native_enter(const tn_extent *block, tn_shape_id shape);

bool tn_native_drain(void);
void tn_native_reach_statics(void);
void tn_native_reach_inside(void);
void tn_native_reach_unnamed(void);

/* Makes a block that nothing has reached the start of a chain. */
void tn_native_give_up(const tn_extent *block, tn_shape_id shape);

/* In garbage.c. Marks the garbage among the objects that are not reached yet. */
void tn_garbage_find(void);
void tn_garbage_reach(void);

/* In symbols.c. */

/* The C++ class of a block that starts with a table of virtual functions, or NULL. Equal names have
 * one address. */
const char *tn_symbols_find_class(uintptr_t block);

/* "symbol in library", or only the library. */
void tn_symbols_name_static(uintptr_t address, char *out_text, size_t capacity);

/* In answer.c. */
void tn_answer_fill(const tn_job *job);

#pragma GCC visibility pop

#endif
