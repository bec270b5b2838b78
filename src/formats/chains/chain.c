#include "formats/chains/chain.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LINE_BYTES = 2 + TN_STEP_NAME_BYTES + TN_STEP_TYPE_BYTES + 2 * 21
};

_Static_assert(TN_MOST_STEPS *MOST_LINE_BYTES < TN_CHAIN_TEXT_BYTES, "every chain fits");

static char *write_field(char *at, const char *text) {
    for (; *text != '\0'; text++) {
        *at++ = (char)(*text == '\t' || *text == '\n' ? '?' : *text);
    }
    *at++ = '\t';
    return at;
}

void tn_chain_write(const tn_chain *chain, char out_text[TN_CHAIN_TEXT_BYTES]) {
    char *at = out_text;
    *at = '\0';
    for (const tn_step *step = chain->steps; step < chain->steps + chain->count; step++) {
        *at++ = step->link;
        *at++ = step->cause;
        at = write_field(write_field(at, step->name), step->type);
        at += sprintf(at, "%" PRIu64 "\t%" PRIu64 "\n", step->count, step->size_bytes);
    }
}

static bool read_field(const char **at, char *text, size_t capacity, char end) {
    size_t length = strcspn(*at, "\t\n");
    if (length >= capacity || (*at)[length] != end) {
        return false;
    }
    memcpy(text, *at, length);
    text[length] = '\0';
    *at += length + 1;
    return true;
}

void tn_chain_read(const char *text, tn_chain *out_chain) {
    out_chain->count = 0;
    while (out_chain->count < TN_MOST_STEPS && text[0] != '\0' && text[1] != '\0') {
        tn_step *step = &out_chain->steps[out_chain->count];
        char count[24];
        char size[24];
        step->link = *text++;
        step->cause = *text++;
        if (!read_field(&text, step->name, sizeof step->name, '\t') ||
            !read_field(&text, step->type, sizeof step->type, '\t') ||
            !read_field(&text, count, sizeof count, '\t') ||
            !read_field(&text, size, sizeof size, '\n')) {
            return;
        }
        step->count = strtoull(count, NULL, 10);
        step->size_bytes = strtoull(size, NULL, 10);
        out_chain->count++;
    }
}

bool tn_steps_are_alike(const tn_step *one, const tn_step *other) {
    return one->link == other->link && one->cause == other->cause &&
           strcmp(one->name, other->name) == 0 && strcmp(one->type, other->type) == 0;
}
