/* The one writer of JSON. It streams, and allocates nothing. Integers keep all 64 bits, and text
 * may be any bytes. The caller checks the stream for errors. */
#ifndef TN_FORMATS_JSON_WRITER_H
#define TN_FORMATS_JSON_WRITER_H

#include <stdbool.h>

#include "base/text.h"

/* The caller sets the first three, and leaves the rest zero. */
typedef struct tn_json {
    FILE *stream;
    unsigned line_depth; /* A value inside no more objects and arrays than this starts a line. */
    /* If not zero, text is for people to read: it is as tn_text_print shows it at this length. */
    size_t shown_characters;

    uint64_t written_bytes;
    unsigned depth;
    uint64_t array_levels; /* A bit for each level that is open, the innermost lowest. */
    bool is_after_value;
} tn_json;

/* `key` is a plain name inside an object, and NULL elsewhere. */
void tn_json_object(tn_json *json, const char *key);
void tn_json_array(tn_json *json, const char *key);
void tn_json_text(tn_json *json, const char *key, const char *text);
void tn_json_whole(tn_json *json, const char *key, uint64_t value);
void tn_json_signed(tn_json *json, const char *key, int64_t value);
void tn_json_seconds(tn_json *json, const char *key, uint64_t time_us);
void tn_json_real(tn_json *json, const char *key, double finite_value); /* To six digits. */
void tn_json_bool(tn_json *json, const char *key, bool value);
void tn_json_null(tn_json *json, const char *key);

/* Closes the innermost object or array. A newline follows the outermost. */
void tn_json_end(tn_json *json);

#endif
