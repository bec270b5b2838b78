/* Matching answers to what was asked. The server is not trusted: data is taken only where a
 * download expects it, and only in the size that was asked for. */
#include <stdlib.h>
#include <string.h>

#include "memory/device/remote/connection.h"

static tn_expectation *find_oldest(tn_connection *connection) {
    return &connection->window[connection->window_start % TN_WINDOW_CAPACITY];
}

static void settle_oldest(tn_connection *connection, tn_status status) {
    tn_expectation settled = *find_oldest(connection);
    connection->window_start++;
    connection->window_count--;
    connection->download_bytes -= settled.data.left_bytes;
    settled.lane->downloads -= settled.data.left_bytes != 0;
    settled.task->unanswered--;
    if (status != TN_OK) {
        tn_lane_fail(settled.lane, status);
    }
    tn_lane_retire(connection, settled.lane);
}

static tn_status keep_values(const tn_packet *answer, tn_exchange *exchange) {
    size_t count = tn_min(answer->value_count, TN_COUNT_OF(exchange->values));
    if (count == 0) {
        return TN_OK;
    }
    memcpy(exchange->values, answer->values, count * sizeof *answer->values);
    const tn_wire_value *last = &answer->values[answer->value_count - 1];
    exchange->last_handle = last->tag == TN_WIRE_HANDLE ? last->as.handle : 0;
    last = &exchange->values[count - 1];
    if (last->tag == TN_WIRE_STRING || last->tag == TN_WIRE_BYTES) {
        exchange->text = calloc(last->as.text.size_bytes + 1, 1);
        TN_REQUIRE_MEMORY(exchange->text, "no host memory for the server's answer");
        memcpy(exchange->text, last->as.text.data, last->as.text.size_bytes);
    }
    return TN_OK;
}

static tn_status take_answer(tn_connection *connection, const tn_packet *answer) {
    const tn_expectation *expected = find_oldest(connection);
    bool wants_data = expected->data.left_bytes != 0;
    if (answer->opcode == TN_OP_EXCEPTION) {
        settle_oldest(connection, tn_exception_read(answer));
    } else if (answer->opcode == TN_OP_RETURN && !wants_data) {
        tn_exchange *exchange = expected->task->exchange;
        settle_oldest(connection, exchange != NULL ? keep_values(answer, exchange) : TN_OK);
    } else if (answer->opcode == TN_OP_DATA && wants_data &&
               answer->data_bytes == expected->data.left_bytes) {
        connection->incoming = expected->data;
        connection->is_receiving = true;
    } else if (answer->opcode != TN_OP_NOTHING) {
        return tn_fail(TN_IO_ERROR, "the server's answer (opcode %d) does not fit the request",
                       answer->opcode);
    }
    return TN_OK;
}

tn_status tn_connection_take_answers(tn_connection *connection) {
    while (tn_connection_expects_answer(connection)) {
        if (connection->is_receiving) {
            tn_channel_drain(&connection->channel, &connection->incoming);
            if (connection->incoming.left_bytes != 0) {
                break;
            }
            connection->is_receiving = false;
            settle_oldest(connection, TN_OK);
            continue;
        }
        tn_received received;
        tn_packet_state state = tn_packet_read(&connection->channel.in, &received);
        if (state == TN_PACKET_INCOMPLETE) {
            break;
        }
        if (state != TN_PACKET_READY) {
            return TN_IO_ERROR;
        }
        TN_TRY(take_answer(connection, &received.packet));
        tn_channel_consume(&connection->channel, received.size_bytes);
    }
    return TN_OK;
}
