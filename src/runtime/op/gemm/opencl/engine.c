/* The GEMM on OpenCL: launching the kernels of kernels.cl. */
#include "memory/device/opencl/program.h"
#include "runtime/op/gemm/gemm.h"
#include "tenure/opencl.h"

enum {
    ITEM_ROWS = 4,
    ITEM_COLUMNS = 4
};

static const char source[] = {
#include "gemm_kernels.inc"
};

/* Every kernel takes its operands and then its numbers. */
typedef struct launch {
    const char *kernel;
    uint64_t item_count;
    const tn_operand *operands[8];
    uint32_t numbers[13];
    size_t number_count;
} launch;

static tn_status submit(const tn_step *step, const launch *work) {
    cl_mem memories[TN_COUNT_OF(work->operands)] = {0};
    tn_opencl_argument arguments[1 + 2 * TN_COUNT_OF(work->operands) + TN_COUNT_OF(work->numbers)] =
        {{&work->item_count, sizeof work->item_count}};
    size_t count = 1;
    for (size_t index = 0; index < TN_COUNT_OF(memories) && work->operands[index] != NULL;
         index++) {
        const tn_operand *operand = work->operands[index];
        if (operand->buffer != NULL) {
            TN_TRY(tn_opencl_buffer_get_native(operand->buffer, &memories[index]));
        }
        arguments[count++] = (tn_opencl_argument){(const void *)&memories[index], sizeof(cl_mem)};
        arguments[count++] = (tn_opencl_argument){&operand->offset_bytes, sizeof(uint64_t)};
    }
    for (size_t index = 0; index < work->number_count; index++) {
        arguments[count++] = (tn_opencl_argument){&work->numbers[index], sizeof(uint32_t)};
    }
    return tn_opencl_launch(tn_step_get_queue(step), source, work->kernel, work->item_count,
                            arguments, count);
}

static tn_status convert(tn_step *step, const tn_gemm_matrix *b, const tn_operand *to) {
    return submit(step, &(launch){"convert", to->size_bytes, {&b->values, to}, {0}, 0});
}

static tn_status pack(tn_step *step, const tn_gemm_matrix *b, const tn_operand *to) {
    launch work = {"pack",
                   to->size_bytes / TN_GEMM_QUAD_DEPTH,
                   {&b->values, to},
                   {(uint32_t)b->rows, (uint32_t)b->columns, b->flip},
                   3};
    return submit(step, &work);
}

static tn_status sum_columns(tn_step *step, const tn_gemm_matrix *b, const tn_operand *to) {
    launch work = {"sum_lines",
                   b->columns,
                   {&b->values, to},
                   {(uint32_t)b->rows, 1, (uint32_t)b->columns, b->flip},
                   4};
    return submit(step, &work);
}

static tn_status sum_rows(tn_step *step, const tn_gemm_matrix *a, const tn_operand *to) {
    launch work = {"sum_lines",
                   a->rows,
                   {&a->values, to},
                   {(uint32_t)a->columns, (uint32_t)a->columns, 1, a->flip},
                   4};
    return submit(step, &work);
}

/* It holds the sums of A's rows. */
static uint64_t count_scratch_bytes(uint64_t rows, uint64_t depth, bool is_packed) {
    (void)depth, (void)is_packed;
    return rows * sizeof(uint32_t);
}

static tn_status prepare(tn_step *step) {
    return tn_opencl_compile(tn_step_get_device(step), source);
}

static tn_status multiply(tn_step *step, const tn_gemm_job *job) {
    TN_TRY(sum_rows(step, &job->a, &job->scratch));
    uint64_t scale_bytes = job->multipliers.size_bytes;
    int32_t scale_stride = scale_bytes == 0 ? -1 : scale_bytes > sizeof(int32_t);
    launch work = {"multiply",
                   (job->a.rows + ITEM_ROWS - 1) / ITEM_ROWS *
                       ((job->b.columns + ITEM_COLUMNS - 1) / ITEM_COLUMNS),
                   {&job->a.values, &job->b.values, &job->scratch, &job->column_sums, &job->bias,
                    &job->multipliers, &job->shifts, &job->output},
                   {(uint32_t)job->a.rows, (uint32_t)job->a.columns, (uint32_t)job->b.columns,
                    job->a.flip, job->b.flip, job->is_packed, job->a_zero_point, job->b_zero_point,
                    job->bias.size_bytes != 0, (uint32_t)scale_stride,
                    (uint32_t)job->output_zero_point, (uint32_t)job->output_min,
                    (uint32_t)job->output_max},
                   TN_COUNT_OF(work.numbers)};
    return submit(step, &work);
}

const tn_gemm_engine tn_gemm_opencl_engine = {.convert = convert,
                                              .pack = pack,
                                              .sum_columns = sum_columns,
                                              .count_scratch_bytes = count_scratch_bytes,
                                              .prepare = prepare,
                                              .multiply = multiply};
