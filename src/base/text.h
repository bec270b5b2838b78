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

/* Likewise, as a JSON string that is also safe on a terminal and inside a script element. A byte
 * that is not UTF-8 becomes U+FFFD. */
void tn_text_print_json(FILE *stream, const char *text, size_t most_characters);

#endif
