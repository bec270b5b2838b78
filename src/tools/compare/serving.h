/* Whether a library serves malloc. A second copy of the command is started with it, and looks. */
#ifndef TN_TOOLS_COMPARE_SERVING_H
#define TN_TOOLS_COMPARE_SERVING_H

#include <stdbool.h>

#define TN_OWN_PROGRAM "/proc/self/exe"

/* Why `library` does not serve malloc when it is preloaded, or NULL if it does. A NULL library is
 * glibc, with nothing preloaded. */
const char *tn_serving_find_obstacle(const char *library);

/* In that second copy, answers and exits. Elsewhere, does nothing. */
void tn_serving_answer(void);

#endif
