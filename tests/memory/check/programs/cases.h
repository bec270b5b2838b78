/* A program that runs one of its functions, chosen by name. A comment of the form "at: NAME" marks
 * a line that a test expects in a finding. */
#ifndef TN_TESTS_CHECK_CASES_H
#define TN_TESTS_CHECK_CASES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct named_case {
    const char *name;
    void (*run)(void);
} named_case;

#define CASE(name)                                                                                 \
    { #name, name }

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition);                       \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* `cases` ends with zeros. Gives main's result. */
static inline int run_case(const named_case *cases, const char *name) {
    for (; cases->name != NULL && name != NULL; cases++) {
        if (strcmp(cases->name, name) == 0) {
            cases->run();
            return 0;
        }
    }
    fprintf(stderr, "no such case\n");
    return 2;
}

#endif
