/* Showing a user's text, which may be any bytes, so that it stays text. Controls, marks that
 * reorder text, and bytes that are not UTF-8 become \xNN or \uNNNN. Escaping twice changes no more.
 */
#ifndef TN_BASE_TEXT_H
#define TN_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Copies as many whole characters as fit, and does not allocate. Returns `escaped`. */
const char *tn_text_escape(const char *text, char *escaped, size_t capacity);

/* A text of over `most_characters` loses its middle to "...". */
void tn_text_print(FILE *stream, const char *text, size_t most_characters);

/* Each is safe on a terminal. Those for JSON lack the quotes, and are safe in a script element. */
typedef enum tn_text_form {
    TN_TEXT_SHOWN,
    TN_TEXT_SHOWN_IN_XML, /* A parser of these two gets what a terminal does. */
    TN_TEXT_SHOWN_IN_JSON,
    TN_TEXT_KEPT_IN_JSON, /* A parser gets the text, with U+FFFD for a byte that is not UTF-8. */
} tn_text_form;

/* Likewise, in any form. Returns the number of bytes written. */
size_t tn_text_print_as(FILE *stream, tn_text_form form, const char *text, size_t most_characters);

/* The length of as many whole characters as fit, for printf's "%.*s". */
int tn_text_fit(const char *text, size_t most_bytes);

#endif
