/* Programs that make only small allocations, in the usual patterns. */

#include "measuring.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum {
    TURNS = 20
};
enum {
    LOOP_SLOTS = 256,
    LOOP_STEPS = 40000000
};
enum {
    TREE_COUNT = 30,
    TREE_KEYS = 50000,
    MAX_LABEL_BYTES = 120
};
enum {
    WIDE_SLOTS = 1000000,
    WIDE_STEPS = 8000000
};
enum {
    BATCH_COUNT = 20000,
    BATCH_OBJECTS = 512,
    QUEUE_BATCHES = 64
};
enum {
    WAVE_COUNT = 1000,
    WAVE_THREADS = 4,
    THREAD_SLOTS = 200,
    THREAD_STEPS = 2000
};

/* Nothing but free and malloc, on few enough objects to stay in the cache. */
static uint64_t bare_loop(void) {
    unsigned char *slots[LOOP_SLOTS] = {0};
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        bench_next_step();
        for (int step = 0; step < LOOP_STEPS / TURNS; step++) {
            unsigned char **slot = &slots[step % LOOP_SLOTS];
            if (*slot != NULL) {
                checksum += **slot;
                free(*slot);
            }
            *slot = bench_allocate(16 + bench_random_below(&random, 497));
            **slot = (unsigned char)step;
        }
    }
    for (int index = 0; index < LOOP_SLOTS; index++) {
        free(slots[index]);
    }
    return checksum;
}

typedef struct node {
    struct node *left;
    struct node *right;
    char *label;
    uint32_t key;
} node;

static void insert(node **link, uint32_t key) {
    while (*link != NULL) {
        link = key < (*link)->key ? &(*link)->left : &(*link)->right;
    }
    const size_t length = key % MAX_LABEL_BYTES;
    char *label = bench_allocate(length + 1);
    memset(label, 'x', length);
    label[length] = '\0';
    *link = bench_allocate(sizeof **link);
    **link = (node){.label = label, .key = key};
}

/* Frees the tree in key order, rotating left children up so as to need no stack. */
static uint64_t consume(node *root, uint64_t checksum) {
    while (root != NULL) {
        node *next = root->left;
        if (next != NULL) {
            root->left = next->right;
            next->right = root;
        } else {
            next = root->right;
            checksum = (checksum * 31) + strlen(root->label);
            free(root->label);
            free(root);
        }
        root = next;
    }
    return checksum;
}

/* Builds, reads and frees search trees whose nodes own strings. */
static uint64_t trees(void) {
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (int tree = 0; tree < TREE_COUNT; tree++) {
        bench_next_step();
        node *root = NULL;
        for (int key = 0; key < TREE_KEYS; key++) {
            insert(&root, bench_random_below(&random, UINT32_MAX));
        }
        checksum = consume(root, checksum);
    }
    return checksum;
}

/* Mostly under 128 bytes, and one in eight up to about 1 KiB. The first byte goes in a checksum. */
static unsigned char *make_object(uint64_t *random) {
    const uint32_t kind = bench_random_below(random, 8);
    const uint32_t size_bytes = 8 + bench_random_below(random, 16U << (kind == 0 ? 6 : kind % 4));
    unsigned char *object = bench_allocate(size_bytes);
    *object = (unsigned char)size_bytes;
    return object;
}

static uint64_t drop_object(unsigned char *object) {
    const uint64_t first = object == NULL ? 0 : *object;
    free(object);
    return first;
}

typedef struct table {
    unsigned char **slots;
    uint32_t count;
    uint64_t random;
    uint64_t checksum;
} table;

static table make_table(uint32_t count, uint64_t seed) {
    table made = {bench_allocate(count * sizeof *made.slots), count, seed, 0};
    memset(made.slots, 0, count * sizeof *made.slots);
    return made;
}

static void replace_at_random(table *objects, int steps) {
    for (int step = 0; step < steps; step++) {
        unsigned char **slot =
            &objects->slots[bench_random_below(&objects->random, objects->count)];
        objects->checksum += drop_object(*slot);
        *slot = make_object(&objects->random);
    }
}

static uint64_t drop_table(table objects) {
    for (uint32_t index = 0; index < objects.count; index++) {
        objects.checksum += drop_object(objects.slots[index]);
    }
    free(objects.slots);
    return objects.checksum;
}

/* One thread, with far more live objects than the cache holds. */
static uint64_t wide(void) {
    table objects = make_table(WIDE_SLOTS, 1);
    for (int turn = 0; turn < TURNS; turn++) {
        bench_next_step();
        replace_at_random(&objects, WIDE_STEPS / TURNS);
    }
    return drop_table(objects);
}

static pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0) {
        bench_fail("cannot start a thread");
    }
    return thread;
}

typedef struct queue {
    table batches[QUEUE_BATCHES];
    sem_t filled;
    sem_t room;
    uint64_t checksum;
} queue;

static void *take_batches(void *argument) {
    queue *shared = argument;
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
        /* The queue stays at least half full, so that the scheduler has less say in the peak. */
        for (int wanted = batch == 0 ? QUEUE_BATCHES / 2 : 1; wanted > 0; wanted--) {
            sem_wait(&shared->filled);
        }
        shared->checksum += drop_table(shared->batches[batch % QUEUE_BATCHES]);
        sem_post(&shared->room);
    }
    return NULL;
}

/* One thread allocates every object, and another frees it. */
static uint64_t producer_and_consumer(void) {
    queue shared = {0};
    sem_init(&shared.filled, 0, 0);
    sem_init(&shared.room, 0, QUEUE_BATCHES);
    const pthread_t consumer = start_thread(take_batches, &shared);
    uint64_t random = 1;
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
        if (batch % (BATCH_COUNT / TURNS) == 0) {
            bench_next_step();
        }
        table objects = make_table(BATCH_OBJECTS, 0);
        for (int index = 0; index < BATCH_OBJECTS; index++) {
            objects.slots[index] = make_object(&random);
        }
        sem_wait(&shared.room);
        shared.batches[batch % QUEUE_BATCHES] = objects;
        sem_post(&shared.filled);
    }
    for (int rest = 1; rest < QUEUE_BATCHES / 2; rest++) {
        sem_post(&shared.filled);
    }
    pthread_join(consumer, NULL);
    return shared.checksum;
}

static void *work_briefly(void *argument) {
    /* A copy, since the threads' tables share cache lines. */
    table objects = *(table *)argument;
    replace_at_random(&objects, THREAD_STEPS);
    *(table *)argument = objects;
    return NULL;
}

/* Waves of threads, each of which takes over the objects of one that has ended. */
static uint64_t short_threads(void) {
    table tables[WAVE_THREADS];
    for (int index = 0; index < WAVE_THREADS; index++) {
        tables[index] = make_table(THREAD_SLOTS, (uint64_t)index + 1);
    }
    for (int wave = 0; wave < WAVE_COUNT; wave++) {
        if (wave % (WAVE_COUNT / TURNS) == 0) {
            bench_next_step();
        }
        pthread_t threads[WAVE_THREADS];
        for (int index = 0; index < WAVE_THREADS; index++) {
            threads[index] = start_thread(work_briefly, &tables[index]);
        }
        for (int index = 0; index < WAVE_THREADS; index++) {
            pthread_join(threads[index], NULL);
        }
    }
    uint64_t checksum = 0;
    for (int index = 0; index < WAVE_THREADS; index++) {
        checksum += drop_table(tables[index]);
    }
    return checksum;
}

static const struct {
    const char *name;
    uint64_t (*run)(void);
} patterns[] = {
    {"loop", bare_loop},        {"wide", wide},
    {"trees", trees},           {"producer", producer_and_consumer},
    {"threads", short_threads},
};

int main(int argc, char **argv) {
    for (size_t index = 0; argc == 2 && index < sizeof patterns / sizeof *patterns; index++) {
        if (strcmp(argv[1], patterns[index].name) == 0) {
            bench_finish_steps(patterns[index].run());
            return 0;
        }
    }
    bench_fail("usage: bench_small loop|wide|trees|producer|threads");
}
