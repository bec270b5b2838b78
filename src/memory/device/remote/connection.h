/* One connection to a server, which all of a device's queues and requests share.
 *
 * Work waits as tasks in lanes: one lane for each queue, and one for each request that a thread is
 * waiting for. Tasks are issued as packets without waiting for answers, and since answers come in
 * order, a window of what is expected matches them up.
 *
 * At most one thread drives: it alone touches the socket and the rings. A thread that has to wait
 * drives for itself if nobody else does, so a round trip wakes no other thread. The connection's
 * own thread drives whatever nobody has come to wait for within a millisecond. */
#ifndef TN_MEMORY_DEVICE_REMOTE_CONNECTION_H
#define TN_MEMORY_DEVICE_REMOTE_CONNECTION_H

#include "base/os/lock.h"
#include "base/os/socket.h"
#include "base/os/thread.h"
#include "memory/device/backend.h"
#include "memory/wire/channel.h"
#include "memory/wire/vocabulary.h"

enum {
    TN_WINDOW_CAPACITY = 256,
    TN_PATTERN_RUN_BYTES = 1 << 18
};

typedef enum tn_task_kind {
    TN_TASK_GATE,
    TN_TASK_UPLOAD,
    TN_TASK_DOWNLOAD,
    TN_TASK_DEVICE_COPY,
    TN_TASK_HOST_COPY,
    TN_TASK_FILL,
    TN_TASK_REQUEST,
} tn_task_kind;

typedef struct tn_task_end {
    uint8_t *host_address; /* Or else the server's memory. */
    uint64_t handle;
    uint64_t offset_bytes;
} tn_task_end;

/* A packet that a thread waits to have answered. */
typedef struct tn_exchange {
    const tn_packet *packet;
    /* The answer's first two values. Only the last one's text is kept, in `text`, which the caller
     * frees and which ends with a zero byte. No tensor's shape is kept. */
    tn_wire_value values[2];
    char *text;
    uint64_t last_handle; /* The last value, if it is a handle. */
} tn_exchange;

typedef struct tn_task {
    struct tn_task *next;
    tn_task_kind kind;
    tn_task_end to;
    tn_task_end from;
    uint64_t size_bytes;
    uint8_t pattern[TN_LONGEST_PATTERN_BYTES]; /* Repeated to this length. */
    size_t pattern_bytes;
    tn_exchange *exchange;
    bool is_closed;  /* A gate. */
    bool needs_sync; /* Its last packet is followed by a stream sync. */
    uint64_t count;  /* The lane reaches this when the task is done; or zero. */
    uint64_t issued_bytes;
    uint32_t unanswered;
} tn_task;

/* After a failure the lane's tasks still pass in order, but none is issued. */
typedef struct tn_lane {
    struct tn_lane *next;
    tn_task *first; /* Those before `unissued` await answers. */
    tn_task *unissued;
    tn_task *last;
    uint32_t downloads; /* Unanswered. Until they are in, host memory may not be read. */
    uint64_t passed;
    uint64_t reached; /* As `passed`, up to the failure. */
    tn_status status;
    char failure[TN_MESSAGE_BYTES];
} tn_lane;

typedef struct tn_expectation {
    tn_lane *lane;
    tn_task *task;
    tn_bulk data; /* Where a download goes. */
} tn_expectation;

typedef struct tn_connection {
    /* Fixed before any queue exists. */
    const char *name;
    uint64_t timeout_ms;
    tn_wire_device device;
    uint64_t fill_function; /* Zero on TVM's server. */
    tn_bell bell;           /* Interrupts the driver's wait. */
    tn_thread thread;

    tn_mutex lock;
    tn_lane *lanes;
    bool has_driver;
    bool driver_listens;  /* For the bell. */
    tn_condition changed; /* For the threads that wait for a lane while another drives. */
    tn_condition called;  /* For the connection's thread. */
    bool has_news;
    bool is_urgent;
    bool is_parked;
    bool is_stopping;
    bool is_lost;
    char loss[TN_MESSAGE_BYTES];

    /* The driver's own. */
    tn_channel channel;
    tn_expectation window[TN_WINDOW_CAPACITY];
    size_t window_start;
    size_t window_count;
    uint64_t download_bytes; /* Asked for and not yet in. */
    tn_bulk outgoing;        /* Belongs to the newest expectation. */
    tn_bulk incoming;        /* Belongs to the oldest, if `is_receiving`. */
    bool is_receiving;
    uint64_t silence_deadline_ns;
    uint8_t pattern_run[TN_PATTERN_RUN_BYTES];
} tn_connection;

/* connection.c. `name` is borrowed, and starts every message. */
TN_MUST_CHECK tn_status tn_connection_open(const char *name, const char *host, uint16_t port,
                                           const char *key, uint64_t timeout_ms,
                                           tn_connection **out_connection);
/* No lane is left. Takes NULL. */
void tn_connection_close(tn_connection *connection);

/* Sends a packet and waits for its answer. Thread-safe. */
TN_MUST_CHECK tn_status tn_connection_exchange(tn_connection *connection, tn_exchange *exchange);

/* The rest is called with the lock held. */

/* lane.c */
void tn_lane_attach(tn_connection *connection, tn_lane *lane);
void tn_lane_detach(tn_connection *connection, const tn_lane *lane);
/* Fails the lane if the connection is lost. Call it before giving the lane more to do. */
void tn_lane_check(const tn_connection *connection, tn_lane *lane);
/* The lane frees the task afterwards, unless it is a request. */
void tn_lane_append(tn_lane *lane, tn_task *task);
/* Takes the thread's message as the reason, unless the lane has one. */
void tn_lane_fail(tn_lane *lane, tn_status status);
/* Passes the tasks at the front that are done. */
void tn_lane_retire(tn_connection *connection, tn_lane *lane);
/* Fails every lane that has work, with the thread's message. Only the driver calls it. */
void tn_connection_lose(tn_connection *connection);

/* issue.c. Turns tasks into packets, and returns true if it only paused to have them sent. It drops
 * the lock during a copy within host memory. */
bool tn_connection_issue(tn_connection *connection);

/* An upload may be refused before it has all been sent. That answer waits, since the task's memory
 * is in use until then. */
static inline bool tn_connection_expects_answer(const tn_connection *connection) {
    return connection->window_count > (connection->outgoing.left_bytes != 0 ? 1U : 0U);
}

/* answers.c. Settles the expectations whose answers have arrived. A failure is the connection's. */
TN_MUST_CHECK tn_status tn_connection_take_answers(tn_connection *connection);

/* driver.c */
/* Says that there is work. Unless it is urgent it may lie for a moment, to be sent with more. */
void tn_connection_notify(tn_connection *connection, bool is_urgent);
/* Waits until the lane has passed `count` or is empty. False at the deadline. */
bool tn_connection_await(tn_connection *connection, const tn_lane *lane, uint64_t count,
                         uint64_t deadline_ns);
/* The connection's thread; it takes the lock itself. */
void tn_connection_attend(void *context);

#endif
