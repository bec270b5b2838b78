/* libtenure's client against two servers, beside a bare loopback socket. bench/remote.py starts the
 * servers and reads what this prints: a line of "contestant, round, seconds, task" for each timing.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tenure/tenure.h"

#define LARGE_BYTES (64 * TN_MIB)

enum {
    SMALL_BYTES = 64,
    SMALL_REPEATS = 200,
    BATCH = 100,
    ROUNDS_PER_SLOW_COPY = 10 /* A large copy takes TVM's server most of a second. */
};

typedef struct contestant {
    const char *name;
    bool is_slow;
    int socket; /* Only the bare socket has one, and nothing below. */
    tn_pool *pool;
    tn_queue *queue;
    tn_buffer *buffer;
} contestant;

static tn_buffer *host_buffer;
static uint8_t *host_bytes;

static void require(bool holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "bench_remote: %s\n", message);
        exit(1);
    }
}

static void check(tn_status status) {
    require(status == TN_OK, tn_status_message());
}

/* Both ends of the bare socket use the kind of memory that Tenure's ends use. */
static void make_host_buffer(void) {
    tn_device *host = NULL;
    tn_pool *pool = NULL;
    check(tn_device_open("host", &host));
    check(tn_pool_create(host, NULL, &pool));
    check(tn_buffer_create(pool, LARGE_BYTES, NULL, &host_buffer));
    check(tn_buffer_get_pointer(host_buffer, 0, (void **)&host_bytes));
    memset(host_bytes, 1, LARGE_BYTES);
    tn_pool_release(pool);
    tn_device_release(host);
}

static bool move_all(int socket, void *bytes, uint64_t size_bytes, bool sends) {
    return (sends ? send(socket, bytes, size_bytes, 0)
                  : recv(socket, bytes, size_bytes, MSG_WAITALL)) == (ssize_t)size_bytes;
}

/* An order is the number of bytes to take and then the number to give. */
static _Noreturn void answer_orders(int socket) {
    make_host_buffer();
    uint64_t order[2];
    while (move_all(socket, order, sizeof order, false) &&
           (order[0] == 0 || move_all(socket, host_bytes, order[0], false)) &&
           move_all(socket, host_bytes, order[1], true)) {
    }
    _exit(0);
}

static void place_order(int socket, uint64_t sent_bytes, uint64_t received_bytes) {
    uint64_t order[] = {sent_bytes, received_bytes};
    require(move_all(socket, order, sizeof order, true) &&
                (sent_bytes == 0 || move_all(socket, host_bytes, sent_bytes, true)) &&
                move_all(socket, host_bytes, received_bytes, false),
            "the bare socket failed");
}

static contestant open_bare_socket(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *plain = (struct sockaddr *)&address;
    socklen_t size_bytes = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int ends[] = {socket(AF_INET, SOCK_STREAM, 0), -1};
    require(bind(listener, plain, size_bytes) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, plain, &size_bytes) == 0 &&
                connect(ends[0], plain, size_bytes) == 0,
            "cannot connect over loopback");
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
    for (size_t i = 0; i < TN_COUNT_OF(ends); i++) {
        setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    pid_t child = fork();
    require(child >= 0, "cannot fork");
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        answer_orders(ends[1]);
    }
    return (contestant){.name = "socket", .socket = ends[0]};
}

static contestant open_server(const char *name, const char *device_name) {
    contestant server = {.name = name, .socket = -1};
    tn_device *device = NULL;
    tn_pool_options options = {.struct_size = sizeof options, .policy = TN_POLICY_NAIVE};
    check(tn_device_open(device_name, &device));
    check(tn_pool_create(device, &options, &server.pool));
    check(tn_queue_create(device, &server.queue));
    check(tn_buffer_create(server.pool, LARGE_BYTES, NULL, &server.buffer));
    tn_device_release(device);
    return server;
}

static void upload(const contestant *on, uint64_t size_bytes) {
    if (on->socket >= 0) {
        place_order(on->socket, size_bytes, 1);
        return;
    }
    check(tn_buffer_copy(on->queue, on->buffer, 0, host_buffer, 0, size_bytes, NULL));
    check(tn_queue_finish(on->queue, TN_WAIT_FOREVER));
}

static void download(const contestant *on, uint64_t size_bytes) {
    if (on->socket >= 0) {
        place_order(on->socket, 0, size_bytes);
        return;
    }
    check(tn_buffer_copy(on->queue, host_buffer, 0, on->buffer, 0, size_bytes, NULL));
    check(tn_queue_finish(on->queue, TN_WAIT_FOREVER));
}

static void write_plain(const contestant *on, uint64_t size_bytes) {
    if (on->socket >= 0) {
        upload(on, size_bytes);
        return;
    }
    check(tn_buffer_write(on->queue, on->buffer, 0, host_bytes, size_bytes, NULL));
    check(tn_queue_finish(on->queue, TN_WAIT_FOREVER));
}

static void read_plain(const contestant *on, uint64_t size_bytes) {
    if (on->socket >= 0) {
        download(on, size_bytes);
        return;
    }
    check(tn_buffer_read(on->queue, host_bytes, on->buffer, 0, size_bytes));
}

static void upload_batch(const contestant *on, uint64_t size_bytes) {
    for (int i = 1; i < BATCH; i++) {
        check(tn_buffer_copy(on->queue, on->buffer, 0, host_buffer, 0, size_bytes, NULL));
    }
    upload(on, size_bytes);
}

static void call(const contestant *on, uint64_t size_bytes) {
    (void)size_bytes;
    check(tn_remote_call(on->queue, "vm.builtin.memory_manager.clear", NULL, 0, NULL));
}

static void allocate(const contestant *on, uint64_t size_bytes) {
    tn_buffer *buffer = NULL;
    check(tn_buffer_create(on->pool, size_bytes, NULL, &buffer));
    tn_buffer_release(buffer);
}

static const struct {
    const char *name;
    void (*run)(const contestant *on, uint64_t size_bytes);
    uint64_t size_bytes;
    int repeats;
} tasks[] = {
    {"upload 64 MiB", upload, LARGE_BYTES, 1},
    {"download 64 MiB", download, LARGE_BYTES, 1},
    {"write 64 MiB", write_plain, LARGE_BYTES, 1},
    {"read 64 MiB", read_plain, LARGE_BYTES, 1},
    {"upload 64 B", upload, SMALL_BYTES, SMALL_REPEATS},
    {"download 64 B", download, SMALL_BYTES, SMALL_REPEATS},
    {"100 uploads of 64 B, one wait", upload_batch, SMALL_BYTES, SMALL_REPEATS / 25},
    {"call a function", call, 0, SMALL_REPEATS},
    {"allocate and free 64 B", allocate, SMALL_BYTES, SMALL_REPEATS},
};

static void time_task(size_t task, const contestant *on, long round) {
    bool is_large = tasks[task].size_bytes == LARGE_BYTES;
    bool sits_out = on->is_slow && round % ROUNDS_PER_SLOW_COPY != 0;
    if (is_large ? sits_out : on->socket >= 0) {
        return;
    }
    if (round == 0 || !is_large) {
        tasks[task].run(on, tasks[task].size_bytes);
    }
    uint64_t start_ns = tn_os_now_ns();
    for (int i = 0; i < tasks[task].repeats; i++) {
        tasks[task].run(on, tasks[task].size_bytes);
    }
    printf("%s,%ld,%.9f,%s\n", on->name, round,
           (double)(tn_os_now_ns() - start_ns) / 1e9 / tasks[task].repeats, tasks[task].name);
}

int main(int count, char **arguments) {
    require(count == 4,
            "usage: bench_remote ROUNDS TENURE_DEVICE TVM_DEVICE (see bench/remote.py)");
    contestant contestants[3] = {open_bare_socket()};
    contestants[1] = open_server("tenure", arguments[2]);
    contestants[2] = open_server("tvm", arguments[3]);
    contestants[2].is_slow = true;
    make_host_buffer();
    for (long round = 0; round < strtol(arguments[1], NULL, 10); round++) {
        for (size_t task = 0; task < TN_COUNT_OF(tasks); task++) {
            for (size_t turn = 0; turn < TN_COUNT_OF(contestants); turn++) {
                time_task(task, &contestants[(turn + round) % TN_COUNT_OF(contestants)], round);
            }
        }
    }
    close(contestants[0].socket);
    wait(NULL);
    return 0;
}
