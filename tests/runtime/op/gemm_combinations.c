/* gemm_combinations DEVICE: every combination of kernel, signs, zero points, output stage, bias and
 * constant or changing B against the reference, and then shapes and values at the edges. On the
 * host it does so for each path that the processor has. Released memory is poisoned. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "reference.h"
#include "runtime/op/gemm/host.h"

enum {
    MOST_COLUMNS = 200,
    MOST_VALUES = 400000,
    STAGES = 5, /* int32; then uint8 and int8, each with one scale and with one for each column. */
    COMBINATIONS = 2 * 2 * 4 * 4 * 2 * STAGES
};

typedef struct trial {
    gemm_problem problem;
    bool is_constant;
    int fill; /* A byte for all of A and B, or -1 for random ones. */
    int32_t bias[MOST_COLUMNS];
    int32_t multipliers[MOST_COLUMNS];
    int32_t shifts[MOST_COLUMNS];
} trial;

static tn_pool *pool;
static tn_queue *queue;
static uint64_t seed = 1;
static char label[128];

#define REQUIRE(condition) require(condition, #condition)
#define CHECK(call) require((call) == TN_OK, #call)

static void require(bool holds, const char *what) {
    if (!holds) {
        printf("%s: %s failed (latest message: %s)\n", label, what, tn_status_message());
        exit(1);
    }
}

static tn_pool_stats get_stats(void) {
    tn_pool_stats stats = {.struct_size = sizeof stats};
    CHECK(tn_pool_get_stats(pool, &stats));
    return stats;
}

/* The pool reuses blocks of the same size, so this takes each that B or its conversion has left,
 * and overwrites it. */
static void poison(uint64_t size_bytes) {
    tn_scope *scope = NULL;
    CHECK(tn_scope_create(NULL, &scope));
    for (uint64_t before = 0; size_bytes != 0 && before != get_stats().cached_bytes;) {
        before = get_stats().cached_bytes;
        tn_buffer *buffer = NULL;
        CHECK(tn_buffer_create(pool, size_bytes, NULL, &buffer));
        CHECK(tn_scope_add_buffer(scope, buffer));
        CHECK(tn_buffer_fill(queue, buffer, 0, size_bytes, "\xa5", 1, NULL));
    }
    CHECK(tn_queue_finish(queue, TN_WAIT_FOREVER));
    tn_scope_exit(scope);
}

static tn_tensor *draw_matrix(const trial *t, tn_dtype dtype, int64_t rows, int64_t columns,
                              uint8_t *values) {
    REQUIRE(rows * columns <= MOST_VALUES);
    draw_bytes(&seed, values, (size_t)(rows * columns));
    if (t->fill >= 0) {
        memset(values, t->fill, (size_t)(rows * columns));
    }
    tn_tensor *tensor = NULL;
    CHECK(create_filled(pool, queue, dtype, 2, (int64_t[]){rows, columns}, values, &tensor));
    return tensor;
}

static tn_sequence *build(const trial *t, uint8_t *b_values) {
    const gemm_problem *p = &t->problem;
    tn_sequence *sequence = NULL;
    tn_operator *op = NULL;
    tn_tensor_id ids[3];
    tn_tensor *constants[2] = {0};
    CHECK(tn_sequence_create(pool, &sequence));
    CHECK(tn_sequence_add_input(sequence, p->a_dtype, 2, (int64_t[]){1, p->depth}, &ids[0]));
    if (t->is_constant) {
        constants[0] = draw_matrix(t, p->b_dtype, p->depth, p->columns, b_values);
        CHECK(tn_sequence_add_constant(sequence, constants[0], &ids[1]));
    } else {
        CHECK(tn_sequence_add_input(sequence, p->b_dtype, 2, (int64_t[]){p->depth, p->columns},
                                    &ids[1]));
    }
    if (p->bias != NULL) {
        CHECK(create_filled(pool, queue, INT32, 1, &p->columns, p->bias, &constants[1]));
        CHECK(tn_sequence_add_constant(sequence, constants[1], &ids[2]));
    }
    CHECK(tn_gemm_create(&p->options, &op));
    CHECK(tn_sequence_add_operator(sequence, op, ids, p->bias != NULL ? 3 : 2, ids, 1));
    CHECK(tn_sequence_add_output(sequence, ids[0]));
    tn_operator_release(op);
    tn_tensor_release(constants[0]);
    tn_tensor_release(constants[1]);
    return sequence;
}

/* Exactly one of B, converted B and packed B is left of a constant, and none of a changing B. */
static void check_what_remains(const trial *t, tn_sequence *sequence) {
    const gemm_problem *p = &t->problem;
    bool keeps_packed = t->is_constant && p->options.kernel == TN_GEMM_RESHAPED;
    bool keeps_converted = t->is_constant && !keeps_packed && p->a_dtype.code != p->b_dtype.code;
    bool keeps_b = t->is_constant && !keeps_packed && !keeps_converted;
    uint64_t b_bytes = (uint64_t)(p->depth * p->columns);
    uint64_t packed_bytes = tn_round_up(p->depth, 4) * tn_round_up(p->columns, 16);
    uint64_t row_bytes = (uint64_t)p->columns * sizeof(int32_t);
    tn_sequence_info info = {.struct_size = sizeof info};
    CHECK(tn_sequence_get_info(sequence, &info));
    REQUIRE(info.constant_bytes == keeps_b * b_bytes + (p->bias != NULL) * row_bytes);
    REQUIRE(info.persistent_bytes == keeps_converted * b_bytes + keeps_packed * packed_bytes +
                                         t->is_constant * row_bytes +
                                         2 * p->options.scale_count * sizeof(int32_t));
    tn_pool_stats stats = get_stats();
    REQUIRE(stats.live_bytes == info.constant_bytes + info.persistent_bytes);
    REQUIRE(stats.waiting_bytes == 0);
}

/* Two runs, each with a new A and, if it changes, a new B. */
static void run_trial(trial *t) {
    static uint8_t a[MOST_VALUES];
    static uint8_t b[MOST_VALUES];
    static int32_t expected[MOST_VALUES];
    static int32_t actual[MOST_VALUES];
    gemm_problem *p = &t->problem;
    p->a = a;
    p->b = b;
    tn_sequence *sequence = build(t, b);
    CHECK(tn_sequence_prepare(sequence, queue, NULL));
    CHECK(tn_queue_finish(queue, TN_WAIT_FOREVER));
    check_what_remains(t, sequence);
    poison((uint64_t)(p->depth * p->columns));
    for (int round = 0; round < 2; round++) {
        tn_tensor *inputs[2] = {draw_matrix(t, p->a_dtype, p->rows, p->depth, a)};
        if (!t->is_constant) {
            inputs[1] = draw_matrix(t, p->b_dtype, p->depth, p->columns, b);
        }
        tn_tensor *output = NULL;
        CHECK(tn_sequence_run(sequence, queue, inputs, t->is_constant ? 1 : 2, &output, 1, NULL));
        tn_tensor_release(inputs[0]);
        tn_tensor_release(inputs[1]);
        size_t size_bytes = (size_t)(p->rows * p->columns) * (p->options.scale_count != 0 ? 1 : 4);
        CHECK(tn_tensor_read(queue, actual, output, size_bytes));
        tn_tensor_release(output);
        reference_multiply(p, expected);
        REQUIRE(memcmp(actual, expected, size_bytes) == 0);
    }
    tn_sequence_release(sequence);
    CHECK(tn_pool_trim(pool, 64 * TN_KIB, NULL));
}

static int32_t draw(int32_t least, int64_t count) {
    uint64_t value = 0;
    draw_bytes(&seed, &value, sizeof value);
    return (int32_t)(least + (int64_t)(value % (uint64_t)count));
}

/* Gives the next digit of `*number` in that base. */
static int take(int *number, int base) {
    int digit = *number % base;
    *number /= base;
    return digit;
}

static void choose_stage(trial *t, int stage) {
    tn_gemm_options *options = &t->problem.options;
    if (stage == 0) {
        return;
    }
    options->output_dtype = stage % 2 ? UINT8 : INT8;
    options->scale_count = stage > 2 && t->problem.columns != 0 ? (uint64_t)t->problem.columns : 1;
    options->multipliers = t->multipliers;
    options->shifts = t->shifts;
    for (uint64_t index = 0; index < options->scale_count; index++) {
        t->multipliers[index] = draw(1 << 30, 1 << 30);
        t->shifts[index] = draw(8, 6);
    }
    int32_t least = tn_gemm_least_value(options->output_dtype);
    options->output_zero_point = draw(least + 64, 128);
    if (draw(0, 2) == 0) {
        options->output_min = least + 10;
        options->output_max = least + 240;
    }
}

static void start_trial(trial *t, int number, const int64_t shape[3]) {
    (void)snprintf(label, sizeof label,
                   "combination %d at %" PRId64 " x %" PRId64 " x %" PRId64 " (host path %s)",
                   number, shape[0], shape[1], shape[2], tn_gemm_get_host_path());
    *t = (trial){.problem = {.rows = shape[0], .depth = shape[1], .columns = shape[2]}, .fill = -1};
    gemm_problem *p = &t->problem;
    p->options.struct_size = sizeof p->options;
    p->options.kernel = take(&number, 2) ? TN_GEMM_RESHAPED : TN_GEMM_NATIVE;
    t->is_constant = take(&number, 2);
    p->a_dtype = take(&number, 2) ? INT8 : UINT8;
    p->b_dtype = take(&number, 2) ? INT8 : UINT8;
    p->options.a_zero_point = take(&number, 2) ? draw(tn_gemm_least_value(p->a_dtype), 256) : 0;
    p->options.b_zero_point = take(&number, 2) ? draw(tn_gemm_least_value(p->b_dtype), 256) : 0;
    p->bias = take(&number, 2) ? t->bias : NULL;
    for (int64_t column = 0; column < p->columns; column++) {
        t->bias[column] = draw(-50000, 100000);
    }
    choose_stage(t, number);
}

static void try_combinations(void) {
    static const int64_t shapes[][3] = {{1, 1, 1},   {2, 7, 17},  {3, 35, 5},
                                        {5, 13, 33}, {7, 9, 67},  {13, 6, 9},
                                        {4, 8, 16},  {1, 67, 49}, {6, 3, 131}};
    static const int64_t edges[][3] = {{0, 5, 3}, {3, 0, 5}, {3, 5, 0}, {0, 0, 0}};
    trial t;
    for (int number = 0; number < COMBINATIONS; number++) {
        start_trial(&t, number, shapes[number % TN_COUNT_OF(shapes)]);
        run_trial(&t);
        if (number % 7 == 0) {
            start_trial(&t, number, edges[number / 7 / 3 % TN_COUNT_OF(edges)]);
            run_trial(&t);
        }
    }
    /* More rows than one block of the host kernel, with each kernel. */
    for (int number = 50; number < 52; number++) {
        start_trial(&t, number, (int64_t[]){91, 4099, 2});
        run_trial(&t);
    }
}

/* The largest products at the largest K: a kernel that saturates 16 bits fails here. */
static void try_extreme_sums(void) {
    trial t;
    for (int number = 0; number < 16; number++) {
        start_trial(&t, number, (int64_t[]){1, 33025, 2});
        t.fill = t.problem.b_dtype.code == TN_DTYPE_INT ? 0x80 : 0xff;
        run_trial(&t);
    }
}

/* A bias at either end of int32, which about half of the sums take past it. */
static void try_extreme_biases(void) {
    trial t;
    for (int number = 0; number < COMBINATIONS; number += 37) {
        start_trial(&t, number, (int64_t[]){7, 9, 67});
        t.problem.bias = t.bias;
        for (int64_t column = 0; column < t.problem.columns; column++) {
            t.bias[column] = column % 2 ? INT32_MAX - draw(0, 100) : INT32_MIN + draw(0, 100);
        }
        run_trial(&t);
    }
}

/* With K zero the bias is the sum, so each column is one case of the output stage. */
static void try_extreme_scales(void) {
    static const int32_t values[] = {INT32_MIN, INT32_MIN + 1, -(1 << 30), -5, -3, -1, 0, 1, 3, 5,
                                     96,        1 << 30,       INT32_MAX};
    trial t;
    for (int32_t shift = -31; shift <= 31; shift++) {
        size_t count = TN_COUNT_OF(values);
        start_trial(&t, COMBINATIONS - 1, (int64_t[]){1, 0, (int64_t)(count * count)});
        for (size_t column = 0; column < count * count; column++) {
            t.bias[column] = values[column % count];
            t.multipliers[column] = values[column / count];
            t.shifts[column] = shift;
        }
        run_trial(&t);
    }
}

static void try_all(const char *where) {
    try_combinations();
    try_extreme_sums();
    try_extreme_biases();
    try_extreme_scales();
    printf("%s: %d combinations match the reference\n", where, COMBINATIONS);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "host";
    tn_device *device = NULL;
    CHECK(tn_device_open(name, &device));
    tn_pool_options options = {.struct_size = sizeof options, .policy = TN_POLICY_EXACT};
    CHECK(tn_pool_create(device, &options, &pool));
    CHECK(tn_queue_create(device, &queue));
    if (strcmp(name, "host") != 0) {
        try_all(name);
    }
    for (size_t index = 0; strcmp(name, "host") == 0 && tn_gemm_paths[index] != NULL; index++) {
        if (tn_gemm_paths[index]->is_usable()) {
            tn_gemm_use_path(tn_gemm_paths[index]);
            try_all(tn_gemm_get_host_path());
        } else {
            printf("%s: skipped, since this processor lacks it\n", tn_gemm_paths[index]->name);
        }
    }
    tn_queue_release(queue);
    tn_pool_release(pool);
    tn_device_release(device);
    return 0;
}
