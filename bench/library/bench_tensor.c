/* Creating and releasing a small host tensor, against malloc and free of the same bytes. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tenure/tensor.h"

enum {
    ROUNDS = 41,
    STEPS = 192000,
    MOST_ALIVE = 32,
    SIDE = 8
};

static const double most_ratio = 3;

static tn_pool *pool;

static void check(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "bench_tensor: %s\n", tn_status_message());
        exit(1);
    }
}

/* Each makes `alive` objects and then drops them, STEPS objects in all. The arrays are volatile so
 * that the compiler keeps every call. */
static void run_malloc(int alive) {
    void *volatile blocks[MOST_ALIVE];
    for (int step = 0; step < STEPS; step += alive) {
        for (int i = 0; i < alive; i++) {
            blocks[i] = malloc(sizeof(float) * SIDE * SIDE);
        }
        for (int i = 0; i < alive; i++) {
            free(blocks[i]);
        }
    }
}

static void run_tensors(int alive) {
    static const int64_t shape[] = {SIDE, SIDE};
    tn_tensor *volatile tensors[MOST_ALIVE];
    for (int step = 0; step < STEPS; step += alive) {
        for (int i = 0; i < alive; i++) {
            tn_tensor *tensor = NULL;
            check(
                tn_tensor_create(pool, (tn_dtype){TN_DTYPE_FLOAT, 32, 1}, 2, shape, NULL, &tensor));
            tensors[i] = tensor;
        }
        for (int i = 0; i < alive; i++) {
            tn_tensor_release(tensors[i]);
        }
    }
}

static double time_step_ns(void (*run)(int alive), int alive) {
    uint64_t start_ns = tn_os_now_ns();
    run(alive);
    return (double)(tn_os_now_ns() - start_ns) / STEPS;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double sort_for_median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare_doubles);
    return values[ROUNDS / 2];
}

static double report(int alive) {
    double malloc_ns[ROUNDS];
    double tensor_ns[ROUNDS];
    double ratios[ROUNDS];
    run_malloc(alive);
    run_tensors(alive);
    for (int round = 0; round < ROUNDS; round++) {
        malloc_ns[round] = time_step_ns(run_malloc, alive);
        tensor_ns[round] = time_step_ns(run_tensors, alive);
        ratios[round] = tensor_ns[round] / malloc_ns[round];
    }
    double ratio = sort_for_median(ratios);
    printf("%5d %14.1f %10.1f %7.2f  %.2f to %.2f\n", alive, sort_for_median(malloc_ns),
           sort_for_median(tensor_ns), ratio, ratios[ROUNDS / 4], ratios[3 * ROUNDS / 4]);
    return ratio;
}

int main(void) {
    static const int alive_counts[] = {1, 4, MOST_ALIVE};
    tn_device *host = NULL;
    tn_queue *queue = NULL;
    check(tn_device_open("host", &host));
    check(tn_pool_create(host, NULL, &pool));
    /* Its thread rules out any shortcut that only a single-threaded program would get. */
    check(tn_queue_create(host, &queue));
    printf("A float32 tensor of %d x %d. Medians of %d alternating rounds of %d.\n"
           "alive malloc+free ns  tensor ns   ratio  quartiles\n",
           SIDE, SIDE, ROUNDS, STEPS);
    double worst = 0;
    for (size_t i = 0; i < TN_COUNT_OF(alive_counts); i++) {
        double ratio = report(alive_counts[i]);
        worst = ratio > worst ? ratio : worst;
    }
    printf("Create and release, worst: %.2f times malloc and free (target %.0f): %s\n", worst,
           most_ratio, worst <= most_ratio ? "met" : "MISSED");
    tn_queue_release(queue);
    tn_pool_release(pool);
    tn_device_release(host);
    return 0;
}
