/* Requests about devices and streams. A stream is only a name: work that has finished by the time
 * it is answered is in order on every stream. */
#include "tools/serve/session.h"

static tn_status find_device(tn_session *session, const tn_packet *packet,
                             const tn_served_device **out_served) {
    return tn_served_devices_find(&session->service->devices, packet->values[0].as.device,
                                  out_served);
}

tn_status tn_session_check_stream(const tn_session *session, const tn_wire_value *stream) {
    tn_holding *holding = NULL;
    return stream->as.handle == 0 ? TN_OK
                                  : tn_holdings_find(&session->holdings, TN_HOLDING_STREAM,
                                                     stream->as.handle, &holding);
}

tn_status tn_serve_set_device(tn_session *session, const tn_packet *packet) {
    const tn_served_device *served = NULL;
    TN_TRY(find_device(session, packet, &served));
    return tn_session_answer(session, NULL);
}

tn_status tn_serve_get_attribute(tn_session *session, const tn_packet *packet) {
    int64_t attribute = packet->values[1].as.integer;
    const tn_served_device *served = NULL;
    tn_wire_value value = tn_wire_integer(0);
    char text[80];
    tn_status status = find_device(session, packet, &served);
    if (status == TN_OK) {
        TN_TRY(tn_served_device_describe(served, attribute, text, sizeof text, &value));
    } else if (status != TN_UNAVAILABLE || attribute != TN_ATTRIBUTE_EXISTS) {
        return status;
    }
    return tn_session_answer(session, &value);
}

tn_status tn_serve_create_stream(tn_session *session, const tn_packet *packet) {
    tn_holding stream = {.kind = TN_HOLDING_STREAM};
    tn_wire_value handle = tn_wire_handle(0);
    TN_TRY(find_device(session, packet, &stream.served));
    TN_TRY(tn_holdings_add(&session->holdings, stream, &handle.as.handle));
    return tn_session_answer(session, &handle);
}

tn_status tn_serve_free_stream(tn_session *session, const tn_packet *packet) {
    uint64_t handle = packet->values[1].as.handle;
    if (handle != 0) {
        tn_holding *stream = NULL;
        TN_TRY(tn_holdings_find(&session->holdings, TN_HOLDING_STREAM, handle, &stream));
        uint64_t *current = &session->devices[stream->served->number].current_stream;
        *current = *current == handle ? 0 : *current;
        tn_holdings_remove(&session->holdings, stream);
    }
    return tn_session_answer(session, NULL);
}

tn_status tn_serve_set_stream(tn_session *session, const tn_packet *packet) {
    const tn_served_device *served = NULL;
    TN_TRY(find_device(session, packet, &served));
    TN_TRY(tn_session_check_stream(session, &packet->values[1]));
    session->devices[served->number].current_stream = packet->values[1].as.handle;
    return tn_session_answer(session, NULL);
}

tn_status tn_serve_get_stream(tn_session *session, const tn_packet *packet) {
    const tn_served_device *served = NULL;
    TN_TRY(find_device(session, packet, &served));
    tn_wire_value handle = tn_wire_handle(session->devices[served->number].current_stream);
    return tn_session_answer(session, &handle);
}

tn_status tn_serve_sync_stream(tn_session *session, const tn_packet *packet) {
    TN_TRY(tn_session_check_stream(session, &packet->values[1]));
    return tn_serve_set_device(session, packet);
}
