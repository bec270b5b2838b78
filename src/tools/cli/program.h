/* What can be told about a program before it runs. `name` is looked up as execvp would. */
#ifndef TN_TOOLS_CLI_PROGRAM_H
#define TN_TOOLS_CLI_PROGRAM_H

#include <stdbool.h>

bool tn_program_exists(const char *name);

/* Names the program, or its script's interpreter, if a preloaded malloc will not reach it. */
void tn_program_warn_if_out_of_reach(const char *name);

#endif
