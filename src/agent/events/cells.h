/* The numbers of a notebook's latest cells, by the files that their code claims to be from. A
 * forked child inherits them. One thread at a time. */
#ifndef TN_AGENT_EVENTS_CELLS_H
#define TN_AGENT_EVENTS_CELLS_H

#include "base/stacks/python.h"

#pragma GCC visibility push(hidden)

void tn_cells_add(const char *file, uint32_t number);

/* If the place is in a cell, gives it the cell's name for its file. */
void tn_cells_rename(tn_python_place *place);

#pragma GCC visibility pop

#endif
