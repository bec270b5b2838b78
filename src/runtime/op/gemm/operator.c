/* The GEMM's steps: what it declares, and how it hands its slots to a device's engine.
 *
 * | Slot                | Exists when               | Constant B                           |
 * | converted B         | A and B differ in sign    | prepare if reshaped, else persistent |
 * | packed B            | the kernel is reshaped    | persistent                           |
 * | column sums         | always                    | persistent                           |
 *
 * With a changing B those three are temporary. The multipliers and shifts are always persistent,
 * with no bytes for an int32 output, and the scratch is always temporary. */
#include <inttypes.h>

#include "memory/device/device.h"
#include "runtime/op/gemm/gemm.h"
#include "runtime/op/operator.h"

enum {
    INPUT_A,
    INPUT_B,
    INPUT_BIAS
};

enum {
    SLOT_CONVERTED,
    SLOT_PACKED,
    SLOT_COLUMN_SUMS,
    SLOT_MULTIPLIERS,
    SLOT_SHIFTS,
    SLOT_SCRATCH
};

/* What every step derives from the inputs' types. While preparing, A has no shape. */
typedef struct problem {
    const tn_gemm_options *options;
    const tn_gemm_engine *engine; /* NULL on a device that has none. */
    tn_operand a;
    tn_operand b;
    bool has_bias;
    bool is_converted;
    bool is_packed;
} problem;

static const tn_gemm_engine *find_engine(const tn_device *device) {
#ifdef TN_HAVE_OPENCL
    if (device->backend == &tn_opencl_backend) {
        return &tn_gemm_opencl_engine;
    }
#endif
    return device->is_host ? &tn_gemm_host_engine : NULL;
}

static tn_status read_problem(const tn_gemm *gemm, const tn_step *step, problem *p) {
    *p = (problem){.options = &gemm->options,
                   .engine = find_engine(tn_step_get_device(step)),
                   .a.struct_size = sizeof p->a,
                   .b.struct_size = sizeof p->b,
                   .has_bias = tn_step_get_input_count(step) > INPUT_BIAS};
    TN_TRY(tn_step_describe_input(step, INPUT_A, &p->a));
    TN_TRY(tn_step_describe_input(step, INPUT_B, &p->b));
    p->is_converted = p->a.dtype.code != p->b.dtype.code;
    p->is_packed = p->options->kernel == TN_GEMM_DEFAULT ? (p->b.flags & TN_OPERAND_CONSTANT) != 0
                                                         : p->options->kernel == TN_GEMM_RESHAPED;
    return TN_OK;
}

static uint8_t find_flip(tn_dtype dtype) {
    return dtype.code == TN_DTYPE_INT ? TN_GEMM_SIGN_BIT : 0;
}

static tn_status get_slot(const tn_step *step, uint32_t slot, tn_operand *out_operand) {
    out_operand->struct_size = sizeof *out_operand;
    return tn_step_get_slot(step, slot, out_operand);
}

static tn_status get_input(const tn_step *step, uint32_t input, tn_operand *out_operand) {
    out_operand->struct_size = sizeof *out_operand;
    return tn_step_get_input(step, input, out_operand);
}

/* B's rows: as given, or converted to A's type. */
static tn_status get_rows(const tn_step *step, const problem *p, bool converted,
                          tn_gemm_matrix *out_b) {
    *out_b = (tn_gemm_matrix){.rows = (uint64_t)p->b.shape[0],
                              .columns = (uint64_t)p->b.shape[1],
                              .flip = find_flip(converted ? p->a.dtype : p->b.dtype)};
    return converted ? get_slot(step, SLOT_CONVERTED, &out_b->values)
                     : get_input(step, INPUT_B, &out_b->values);
}

static tn_status fill_slot(const tn_gemm *gemm, tn_step *step, uint32_t slot) {
    problem p;
    tn_gemm_matrix b;
    tn_operand to;
    TN_TRY(read_problem(gemm, step, &p));
    TN_TRY(get_rows(step, &p, p.is_converted && slot != SLOT_CONVERTED, &b));
    TN_TRY(get_slot(step, slot, &to));
    const tn_gemm_transform transforms[] = {[SLOT_CONVERTED] = p.engine->convert,
                                            [SLOT_PACKED] = p.engine->pack,
                                            [SLOT_COLUMN_SUMS] = p.engine->sum_columns};
    return to.size_bytes != 0 ? transforms[slot](step, &b, &to) : TN_OK;
}

static tn_status convert(void *context, tn_step *step) {
    return fill_slot(context, step, SLOT_CONVERTED);
}

static tn_status pack(void *context, tn_step *step) {
    return fill_slot(context, step, SLOT_PACKED);
}

static tn_status sum_columns(void *context, tn_step *step) {
    return fill_slot(context, step, SLOT_COLUMN_SUMS);
}

static uint64_t count_rows(const tn_operand *a) {
    uint64_t rows = 1;
    for (uint32_t axis = 0; axis + 1 < a->rank; axis++) {
        rows *= (uint64_t)a->shape[axis];
    }
    return rows;
}

static tn_status check_matrices(const problem *p) {
    const tn_operand *a = &p->a;
    const tn_operand *b = &p->b;
    if (!tn_gemm_is_byte_type(a->dtype) || !tn_gemm_is_byte_type(b->dtype)) {
        return tn_fail(TN_INVALID_ARGUMENT, "A is %s and B is %s, but each must be uint8 or int8",
                       tn_dtype_format(a->dtype).text, tn_dtype_format(b->dtype).text);
    }
    bool agree = a->rank >= 1 && b->rank == 2 && a->shape[a->rank - 1] == b->shape[0];
    if (!agree || count_rows(a) > INT32_MAX || b->shape[1] > INT32_MAX) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot multiply A of shape %s by B of shape %s: %s",
                       tn_shape_format(a->rank, a->shape).text,
                       tn_shape_format(b->rank, b->shape).text,
                       agree ? "there must be under 2^31 rows and columns"
                             : "they must be (..., K) and (K, N)");
    }
    TN_TRY(tn_gemm_check_value("a_zero_point", p->options->a_zero_point, a->dtype));
    return tn_gemm_check_value("b_zero_point", p->options->b_zero_point, b->dtype);
}

static uint32_t flip_zero_point(int32_t zero_point, tn_dtype dtype) {
    return (uint32_t)(zero_point - tn_gemm_least_value(dtype));
}

static tn_status check_depth(const problem *p) {
    uint32_t a_zero_point = flip_zero_point(p->options->a_zero_point, p->a.dtype);
    uint32_t b_zero_point = flip_zero_point(p->options->b_zero_point, p->b.dtype);
    uint64_t largest_product = tn_max(a_zero_point, UINT8_MAX - a_zero_point) *
                               tn_max(b_zero_point, UINT8_MAX - b_zero_point);
    uint64_t limit = INT32_MAX / largest_product;
    if ((uint64_t)p->b.shape[0] > limit) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "K is %" PRId64 ", but with these zero points more than %" PRIu64
                       " products could overflow int32: split K",
                       p->b.shape[0], limit);
    }
    return TN_OK;
}

static tn_status check_columns(const tn_step *step, const problem *p) {
    int64_t columns = p->b.shape[1];
    if (p->options->scale_count > 1 && p->options->scale_count != (uint64_t)columns) {
        return tn_fail(TN_INVALID_ARGUMENT, "there are %" PRIu64 " scales for %" PRId64 " columns",
                       p->options->scale_count, columns);
    }
    if (!p->has_bias) {
        return TN_OK;
    }
    tn_operand bias = {.struct_size = sizeof bias};
    TN_TRY(tn_step_describe_input(step, INPUT_BIAS, &bias));
    if (!tn_dtype_equal(bias.dtype, (tn_dtype){TN_DTYPE_INT, 32, 1}) || bias.rank != 1 ||
        bias.shape[0] != columns) {
        return tn_fail(TN_INVALID_ARGUMENT, "the bias is %s %s, but must be int32 %s",
                       tn_dtype_format(bias.dtype).text,
                       tn_shape_format(bias.rank, bias.shape).text,
                       tn_shape_format(1, &columns).text);
    }
    return TN_OK;
}

static tn_status declare_slot(tn_step *step, uint32_t slot, uint32_t lifetime,
                              uint64_t size_bytes) {
    static const tn_slot_options slots[SLOT_SCRATCH + 1] = {
        [SLOT_CONVERTED] = {.transform_name = "tenure.gemm.converted", .transform = convert},
        [SLOT_PACKED] = {.transform_name = "tenure.gemm.packed", .transform = pack},
        [SLOT_COLUMN_SUMS] = {.transform_name = "tenure.gemm.sums", .transform = sum_columns}};
    tn_slot_options options = slots[slot];
    options.struct_size = sizeof options;
    options.size_bytes = size_bytes;
    options.lifetime = lifetime;
    options.source_input = INPUT_B;
    return tn_step_declare_slot(step, slot, &options);
}

static tn_status declare_b(tn_step *step, const problem *p) {
    uint64_t columns = (uint64_t)p->b.shape[1];
    bool is_constant = (p->b.flags & TN_OPERAND_CONSTANT) != 0;
    bool run_reads_b = !is_constant || (!p->is_packed && !p->is_converted);
    TN_TRY(tn_step_declare_read(step, INPUT_B,
                                (is_constant ? TN_READ_IN_PREPARE : 0) |
                                    (run_reads_b ? TN_READ_IN_RUN : 0)));
    uint32_t lifetime = is_constant ? TN_SLOT_PERSISTENT : TN_SLOT_TEMPORARY;
    if (p->is_converted) {
        TN_TRY(declare_slot(step, SLOT_CONVERTED,
                            is_constant && p->is_packed ? TN_SLOT_PREPARE : lifetime,
                            p->b.size_bytes));
    }
    if (p->is_packed) {
        TN_TRY(declare_slot(step, SLOT_PACKED, lifetime,
                            tn_gemm_count_panels(columns) *
                                tn_gemm_panel_bytes((uint64_t)p->b.shape[0])));
    }
    return declare_slot(step, SLOT_COLUMN_SUMS, lifetime, columns * sizeof(uint32_t));
}

static tn_status declare_memory(tn_step *step, const problem *p) {
    TN_TRY(tn_step_declare_read(step, INPUT_A, TN_READ_IN_RUN));
    if (p->has_bias) {
        TN_TRY(tn_step_declare_read(step, INPUT_BIAS, TN_READ_IN_RUN));
    }
    TN_TRY(declare_b(step, p));
    uint64_t scale_bytes = p->options->scale_count * sizeof(int32_t);
    TN_TRY(declare_slot(step, SLOT_MULTIPLIERS, TN_SLOT_PERSISTENT, scale_bytes));
    TN_TRY(declare_slot(step, SLOT_SHIFTS, TN_SLOT_PERSISTENT, scale_bytes));
    uint64_t rows = p->b.shape[1] != 0 ? count_rows(&p->a) : 0;
    return declare_slot(
        step, SLOT_SCRATCH, TN_SLOT_TEMPORARY,
        rows != 0 ? p->engine->count_scratch_bytes(rows, (uint64_t)p->b.shape[0], p->is_packed)
                  : 0);
}

tn_status tn_gemm_declare(void *context, tn_step *step) {
    uint32_t input_count = tn_step_get_input_count(step);
    if (input_count != 2 && input_count != 3) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a GEMM takes A, B and perhaps a bias, not %" PRIu32 " inputs", input_count);
    }
    problem p;
    TN_TRY(read_problem(context, step, &p));
    TN_TRY(check_matrices(&p));
    TN_TRY(check_depth(&p));
    TN_TRY(check_columns(step, &p));
    int64_t shape[TN_MAX_RANK];
    for (uint32_t axis = 0; axis < p.a.rank; axis++) {
        shape[axis] = axis + 1 < p.a.rank ? p.a.shape[axis] : p.b.shape[1];
    }
    TN_TRY(tn_step_declare_output(step, 0, p.options->output_dtype, p.a.rank, shape));
    const tn_device *device = tn_step_get_device(step);
    if (p.engine != NULL) {
        return declare_memory(step, &p);
    }
    return tn_device_is_remote(device)
               ? TN_OK
               : tn_fail(TN_UNSUPPORTED, "the GEMM runs on the host and on OpenCL, not on %s",
                         device->name);
}

static tn_status upload(const tn_step *step, uint32_t slot, const int32_t *values) {
    tn_operand to;
    TN_TRY(get_slot(step, slot, &to));
    return to.size_bytes == 0 ? TN_OK
                              : tn_buffer_write(tn_step_get_queue(step), to.buffer, to.offset_bytes,
                                                values, to.size_bytes, NULL);
}

tn_status tn_gemm_prepare(void *context, tn_step *step) {
    problem p;
    TN_TRY(read_problem(context, step, &p));
    TN_TRY(upload(step, SLOT_MULTIPLIERS, p.options->multipliers));
    TN_TRY(upload(step, SLOT_SHIFTS, p.options->shifts));
    return p.engine->prepare != NULL ? p.engine->prepare(step) : TN_OK;
}

static tn_status gather(const tn_step *step, const problem *p, tn_gemm_job *job) {
    TN_TRY(get_input(step, INPUT_A, &job->a.values));
    if (p->is_packed) {
        job->b = (tn_gemm_matrix){.rows = job->a.columns, .columns = (uint64_t)p->b.shape[1]};
        TN_TRY(get_slot(step, SLOT_PACKED, &job->b.values));
    } else {
        TN_TRY(get_rows(step, p, p->is_converted, &job->b));
    }
    if (p->has_bias) {
        TN_TRY(get_input(step, INPUT_BIAS, &job->bias));
    }
    TN_TRY(get_slot(step, SLOT_COLUMN_SUMS, &job->column_sums));
    TN_TRY(get_slot(step, SLOT_MULTIPLIERS, &job->multipliers));
    TN_TRY(get_slot(step, SLOT_SHIFTS, &job->shifts));
    TN_TRY(get_slot(step, SLOT_SCRATCH, &job->scratch));
    return tn_step_get_output(step, 0, &job->output);
}

tn_status tn_gemm_run(void *context, tn_step *step) {
    problem p;
    TN_TRY(read_problem(context, step, &p));
    tn_gemm_job job = {.a = {.rows = count_rows(&p.a),
                             .columns = (uint64_t)p.b.shape[0],
                             .flip = find_flip(p.a.dtype)},
                       .is_packed = p.is_packed,
                       .a_zero_point = flip_zero_point(p.options->a_zero_point, p.a.dtype),
                       .b_zero_point = flip_zero_point(p.options->b_zero_point, p.b.dtype),
                       .output.struct_size = sizeof job.output,
                       .output_zero_point = p.options->output_zero_point,
                       .output_min = p.options->output_min,
                       .output_max = p.options->output_max};
    TN_TRY(gather(step, &p, &job));
    return job.output.size_bytes != 0 ? p.engine->multiply(step, &job) : TN_OK;
}
