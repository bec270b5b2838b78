/* `scenarios` lists each scenario with its flags, and `scenarios NAME` runs one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

static scenario *scenarios;

void scenario_register(scenario *entry) {
    entry->next = scenarios;
    scenarios = entry;
}

int main(int count, char **arguments) {
    for (const scenario *entry = scenarios; entry != NULL; entry = entry->next) {
        if (count == 1) {
            printf("%s %s\n", entry->name, entry->flags);
        } else if (strcmp(entry->name, arguments[1]) == 0) {
            entry->run();
            return EXIT_SUCCESS;
        }
    }
    if (count > 1) {
        fprintf(stderr, "no scenario is called %s\n", arguments[1]);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
