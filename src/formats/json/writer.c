#include "formats/json/writer.h"

#include <inttypes.h>
#include <stdarg.h>

static void count(tn_json *json, int printed_bytes) {
    json->written_bytes += printed_bytes < 0 ? 0 : (unsigned)printed_bytes;
}

__attribute__((format(printf, 3, 4))) static void put(tn_json *json, const char *key,
                                                      const char *format, ...) {
    const char *comma = json->is_after_value ? "," : "";
    if (json->depth > 0 && json->depth <= json->line_depth) {
        count(json, fprintf(json->stream, "%s\n%*s", comma, 2 * (int)json->depth, ""));
    } else if (json->is_after_value) {
        count(json, fprintf(json->stream, key != NULL ? ", " : ","));
    }
    if (key != NULL) {
        count(json, fprintf(json->stream, "\"%s\": ", key));
    }
    va_list arguments;
    va_start(arguments, format);
    count(json, vfprintf(json->stream, format, arguments));
    va_end(arguments);
    json->is_after_value = true;
}

static void begin(tn_json *json, const char *key, bool is_array) {
    put(json, key, is_array ? "[" : "{");
    json->array_levels = json->array_levels << 1 | is_array;
    json->depth++;
    json->is_after_value = false;
}

void tn_json_object(tn_json *json, const char *key) {
    begin(json, key, false);
}

void tn_json_array(tn_json *json, const char *key) {
    begin(json, key, true);
}

void tn_json_end(tn_json *json) {
    count(json, fprintf(json->stream, "%c%s", (json->array_levels & 1) != 0 ? ']' : '}',
                        --json->depth == 0 ? "\n" : ""));
    json->array_levels >>= 1;
    json->is_after_value = true;
}

void tn_json_text(tn_json *json, const char *key, const char *text) {
    bool is_shown = json->shown_characters != 0;
    put(json, key, "\"");
    json->written_bytes +=
        tn_text_print_as(json->stream, is_shown ? TN_TEXT_SHOWN_IN_JSON : TN_TEXT_KEPT_IN_JSON,
                         text, is_shown ? json->shown_characters : SIZE_MAX);
    count(json, fprintf(json->stream, "\""));
}

void tn_json_whole(tn_json *json, const char *key, uint64_t value) {
    put(json, key, "%" PRIu64, value);
}

void tn_json_signed(tn_json *json, const char *key, int64_t value) {
    put(json, key, "%" PRId64, value);
}

void tn_json_seconds(tn_json *json, const char *key, uint64_t time_us) {
    put(json, key, "%" PRIu64 ".%06" PRIu64, time_us / 1000000, time_us % 1000000);
}

void tn_json_real(tn_json *json, const char *key, double finite_value) {
    put(json, key, "%.6g", finite_value);
}

void tn_json_bool(tn_json *json, const char *key, bool value) {
    put(json, key, value ? "true" : "false");
}

void tn_json_null(tn_json *json, const char *key) {
    put(json, key, "null");
}
