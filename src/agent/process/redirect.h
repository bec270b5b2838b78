/* Redirecting a function of one loaded library, for the callers that interposition does not reach:
 * those that name the library (RTLD_DEEPBIND, dlsym on its handle). Unlike an interposed
 * definition, this adds no symbol that a program could take as a sign of that library, and leaves
 * alone another library's function of the same name. Nothing here allocates. */
#ifndef TN_AGENT_PROCESS_REDIRECT_H
#define TN_AGENT_PROCESS_REDIRECT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct tn_redirection {
    const char *name;
    void *replacement; /* NULL only looks the function up. */
    void **original;   /* Set before the replacement can be called, if the library has the name. */
} tn_redirection;

/* Redirects the references that are bound already and those that are bound later, in the library
 * that holds the address `in_library`. Our own references, and tables that the system will not make
 * writable, stay as they are. */
void tn_redirect(const void *in_library, const tn_redirection *list, size_t count);

/* Changes a pointer in a loaded library's own data, read-only or not, if the system allows it. */
void tn_redirect_word(void **word, void *value);

/* Says whether the library that holds the address `in_library` exports that function. */
bool tn_library_defines(const void *in_library, const char *name);

#endif
