/* One client's connection. Its requests run one at a time, and each has finished on its device
 * before it is answered. So streams need no state, and no work is pending when memory is freed. */
#ifndef TN_TOOLS_SERVE_SESSION_H
#define TN_TOOLS_SERVE_SESSION_H

#include "memory/wire/channel.h"
#include "runtime/tensor/buffer/transfer.h"
#include "tools/serve/handles.h"

/* What a server's sessions share. */
typedef struct tn_service {
    const char *key;
    uint64_t stall_ms; /* How long a client may keep the server waiting inside a packet. */
    tn_served_devices devices;
} tn_service;

typedef struct tn_session_device {
    bool is_used;
    tn_queue *queue; /* NULL on the host, where the session's own thread does the work. */
    uint64_t current_stream;
} tn_session_device;

typedef struct tn_session {
    tn_service *service;
    tn_channel channel;
    tn_holdings holdings;
    tn_session_device devices[TN_MOST_SERVED_DEVICES];
    uint64_t end_ns; /* When the client asked for the session to end. */
    uint64_t flushed_ns;
    size_t head_bytes;     /* What the ring still holds of the current packet, before its bulk. */
    uint64_t unread_bytes; /* Of its bulk. */
    bool is_initialized;
    bool is_broken; /* The stream has lost its place, so no answer can be sent. */
} tn_session;

/* Serves `socket` to the end, and gives all of the client's memory back. TN_OK if the client left
 * between packets. The caller closes the socket. */
TN_MUST_CHECK tn_status tn_session_serve(tn_service *service, int socket);

/* Borrows the queue that works on `served`, which is NULL for the host. */
TN_MUST_CHECK tn_status tn_session_get_queue(tn_session *session, const tn_served_device *served,
                                             tn_queue **out_queue);

/* Waits for `queue`, if any. Gives `status` unless that fails. */
TN_MUST_CHECK tn_status tn_session_finish(tn_queue *queue, tn_status status);

/* Sends the answers so far. */
TN_MUST_CHECK tn_status tn_session_flush(tn_session *session);

/* With NULL, the answer is the null value. */
TN_MUST_CHECK tn_status tn_session_answer(tn_session *session, const tn_wire_value *value);

/* Each handler answers, or else fails and has that answered for it. Its packet's values have the
 * types that the table in session.c lists. */
typedef tn_status tn_handler(tn_session *session, const tn_packet *packet);

/* memory.c */
tn_handler tn_serve_allocate, tn_serve_allocate_tensor, tn_serve_free, tn_serve_copy;

/* A checked part of a client's memory. */
typedef struct tn_region {
    const tn_served_device *served;
    tn_place place;
    uint64_t size_bytes;
} tn_region;

/* Checks that the `size_bytes` at the tensor's offset lie within its handle's memory. */
TN_MUST_CHECK tn_status tn_session_locate(tn_session *session, const tn_wire_tensor *tensor,
                                          uint64_t size_bytes, tn_region *out_region);

/* The caller owns the result. */
TN_MUST_CHECK tn_status tn_session_view(tn_session *session, const tn_wire_tensor *tensor,
                                        tn_tensor **out_tensor);

/* bulk.c */
tn_handler tn_serve_upload, tn_serve_download;

/* streams.c */
tn_handler tn_serve_set_device, tn_serve_get_attribute, tn_serve_create_stream,
    tn_serve_free_stream, tn_serve_set_stream, tn_serve_get_stream, tn_serve_sync_stream;

/* Takes the default stream, zero, or one of the client's. */
TN_MUST_CHECK tn_status tn_session_check_stream(const tn_session *session,
                                                const tn_wire_value *stream);

/* calls.c */
tn_handler tn_serve_find_function, tn_serve_free_handle, tn_serve_call;

/* Adds TN_FILL_FUNCTION to the registry. */
TN_MUST_CHECK tn_status tn_session_register_functions(void);

#endif
