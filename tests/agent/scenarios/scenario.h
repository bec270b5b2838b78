/* A scenario is a test that needs a fresh process under `tenure run`. */
#ifndef TN_TESTS_SCENARIO_H
#define TN_TESTS_SCENARIO_H

#include "probe.h"

typedef struct scenario {
    const char *name;
    const char *flags;
    void (*run)(void);
    struct scenario *next;
} scenario;

void scenario_register(scenario *entry);

/* Defines a scenario, which test_scenarios.py runs with these `tenure run` flags. */
#define SCENARIO(name, flags)                                                                      \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static scenario entry = {#name, flags, name, NULL};                                        \
        scenario_register(&entry);                                                                 \
    }                                                                                              \
    static void name(void)

#endif
