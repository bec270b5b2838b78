#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#define NOT_UTF8 UINT32_MAX

typedef struct character {
    const char *bytes;
    size_t length;
    uint32_t point;
} character;

typedef struct spelling {
    char text[sizeof "\\\\u0000"];
} spelling;

static character decode(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x80) {
        return (character){text, 1, at[0]};
    }
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    uint32_t point = at[0] & (0x7fU >> length);
    bool is_valid = at[0] >= 0xc0 && at[0] < 0xf8;
    for (size_t i = 1; is_valid && i < length; i++) {
        is_valid = (at[i] & 0xc0) == 0x80;
        point = point << 6 | (at[i] & 0x3fU);
    }
    is_valid = is_valid && point >= least[length] && point <= 0x10ffff &&
               (point < 0xd800 || point > 0xdfff);
    return is_valid ? (character){text, length, point} : (character){text, 1, NOT_UTF8};
}

/* Controls, line and paragraph separators, whatever sets the direction of writing, and the two
 * characters that XML forbids. */
static bool acts_on_display(uint32_t point) {
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x061c || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069) || point == 0xfffe || point == 0xffff;
}

static spelling spell_for_terminal(character next) {
    spelling result = {0};
    if (next.point == NOT_UTF8 || (next.length == 1 && acts_on_display(next.point))) {
        (void)snprintf(result.text, sizeof result.text, "\\x%02x", (uint8_t)next.bytes[0]);
    } else if (acts_on_display(next.point)) {
        (void)snprintf(result.text, sizeof result.text, "\\u%04x", (uint16_t)next.point);
    } else {
        memcpy(result.text, next.bytes, next.length);
    }
    return result;
}

static spelling spell_for_json(character next) {
    spelling result = {0};
    if (next.point == NOT_UTF8) {
        result = (spelling){"\\ufffd"};
    } else if (next.point == '"' || next.point == '\\') {
        result = (spelling){{'\\', next.bytes[0]}};
    } else if (next.point == '<' || acts_on_display(next.point)) {
        (void)snprintf(result.text, sizeof result.text, "\\u%04x", (uint16_t)next.point);
    } else {
        memcpy(result.text, next.bytes, next.length);
    }
    return result;
}

static spelling spell_as(tn_text_form form, character next) {
    bool is_hidden = next.point == NOT_UTF8 || acts_on_display(next.point);
    spelling result = {0};
    if (form == TN_TEXT_SHOWN_IN_JSON && is_hidden) {
        (void)snprintf(result.text, sizeof result.text, "\\%.6s", spell_for_terminal(next).text);
    } else if (form == TN_TEXT_SHOWN_IN_JSON || form == TN_TEXT_KEPT_IN_JSON) {
        result = spell_for_json(next);
    } else if (form == TN_TEXT_SHOWN_IN_XML && strchr("<>&", next.bytes[0]) != NULL) {
        (void)snprintf(result.text, sizeof result.text, "&#%d;", next.bytes[0]);
    } else {
        result = spell_for_terminal(next);
    }
    return result;
}

const char *tn_text_escape(const char *text, char *escaped, size_t capacity) {
    size_t length = 0;
    while (*text != '\0') {
        character next = decode(text);
        spelling shown = spell_for_terminal(next);
        size_t added = strlen(shown.text);
        if (length + added >= capacity) {
            break;
        }
        memcpy(escaped + length, shown.text, added);
        length += added;
        text += next.length;
    }
    escaped[length] = '\0';
    return escaped;
}

size_t tn_text_print_as(FILE *stream, tn_text_form form, const char *text, size_t most_characters) {
    size_t count = 0;
    for (const char *at = text; *at != '\0'; at += decode(at).length) {
        count++;
    }
    size_t cut_from = count > most_characters ? most_characters / 2 : count;
    size_t cut_to = count > most_characters ? count - most_characters / 2 : count;
    size_t printed_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        character next = decode(text);
        text += next.length;
        if (i <= cut_from || i >= cut_to) {
            spelling shown = i == cut_from ? (spelling){"..."} : spell_as(form, next);
            printed_bytes += fwrite(shown.text, 1, strlen(shown.text), stream);
        }
    }
    return printed_bytes;
}

void tn_text_print(FILE *stream, const char *text, size_t most_characters) {
    (void)tn_text_print_as(stream, TN_TEXT_SHOWN, text, most_characters);
}

int tn_text_fit(const char *text, size_t most_bytes) {
    size_t length = 0;
    while (text[length] != '\0' && length + decode(text + length).length <= most_bytes) {
        length += decode(text + length).length;
    }
    return (int)length;
}
