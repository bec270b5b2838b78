/* The planner. Buffers and gaps arrive as packed 64-bit fields. */
#include "module.h"

#include "base/os/os.h"
#include "tenure/plan.h"

/* Each look for Ctrl-C may have to wait for the GIL. */
#define SIGNAL_PERIOD_NS (100 * TN_NS_PER_MS)

typedef struct packed_buffer {
    uint64_t size_bytes;
    uint64_t lower;
    uint64_t upper;
    uint64_t alignment_bytes;
    uint64_t flags;
    uint64_t offset_bytes;
    uint64_t input_index;
    uint64_t gap_count;
} packed_buffer;

typedef struct search {
    PyThreadState *thread;
    uint64_t next_look_ns;
    bool is_interrupted;
} search;

static int look_for_signals(void *context, const tn_plan_info *info) {
    (void)info;
    search *run = context;
    if (!run->is_interrupted && tn_os_now_ns() >= run->next_look_ns) {
        PyEval_RestoreThread(run->thread);
        run->is_interrupted = PyErr_CheckSignals() != 0;
        run->thread = PyEval_SaveThread();
        run->next_look_ns = tn_os_now_ns() + SIGNAL_PERIOD_NS;
    }
    return run->is_interrupted;
}

/* `gaps` holds those of all the buffers, in their order. */
static tn_status unpack_and_plan(const packed_buffer *packed, size_t count, const tn_plan_gap *gaps,
                                 const tn_plan_options *options, tn_plan **out_plan) {
    tn_plan_buffer *buffers = calloc(count + 1, sizeof *buffers);
    TN_REQUIRE_MEMORY(buffers, "no host memory to plan %zu buffers", count);
    for (size_t i = 0; i < count; i++) {
        buffers[i] = (tn_plan_buffer){.struct_size = sizeof *buffers,
                                      .size_bytes = packed[i].size_bytes,
                                      .lower = packed[i].lower,
                                      .upper = packed[i].upper,
                                      .alignment_bytes = packed[i].alignment_bytes,
                                      .flags = packed[i].flags,
                                      .offset_bytes = packed[i].offset_bytes,
                                      .input_index = packed[i].input_index,
                                      .gaps = gaps,
                                      .gap_count = packed[i].gap_count};
        gaps += packed[i].gap_count;
    }
    tn_status status = tn_plan_create(buffers, count, options, out_plan);
    free(buffers);
    return status;
}

static PyObject *describe_plan(const tn_plan *made) {
    tn_plan_info info = {.struct_size = sizeof info};
    tn_status status = tn_plan_get_info(made, &info);
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    PyObject *offsets =
        PyBytes_FromStringAndSize((const char *)tn_plan_get_offsets(made),
                                  (Py_ssize_t)(info.buffer_count * sizeof(uint64_t)));
    return Py_BuildValue("NKKKO", offsets, info.arena_bytes, info.lower_bound_bytes, info.peak_step,
                         (info.flags & TN_PLAN_OPTIMAL) != 0 ? Py_True : Py_False);
}

TN_PY_FUNCTION(plan) {
    PyObject *buffer_fields = NULL;
    PyObject *gap_fields = NULL;
    search run = {0};
    tn_plan_options options = {
        .struct_size = sizeof options, .on_progress = look_for_signals, .progress_context = &run};
    if (!PyArg_ParseTuple(arguments, "SSKKKKI", &buffer_fields, &gap_fields,
                          &options.capacity_bytes, &options.work_limit, &options.time_limit_ms,
                          &options.seed, &options.thread_count)) {
        return NULL;
    }
    const void *packed = PyBytes_AsString(buffer_fields);
    const void *gaps = PyBytes_AsString(gap_fields);
    size_t count = (size_t)PyBytes_Size(buffer_fields) / sizeof(packed_buffer);
    tn_plan *made = NULL;
    run.thread = PyEval_SaveThread();
    tn_status status = unpack_and_plan(packed, count, gaps, &options, &made);
    PyEval_RestoreThread(run.thread);
    PyObject *result = NULL;
    if (!run.is_interrupted) {
        result = status == TN_OK ? describe_plan(made) : tn_py_raise(status);
    }
    tn_plan_release(made);
    return result;
}

PyMethodDef tn_py_plan_functions[] = {TN_PY_ENTRY(plan), {0}};
