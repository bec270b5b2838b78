/* The GPUs and the pinned memory of running processes, for `tenure stats` and `tenure top`. */
#ifndef TN_TOOLS_WATCH_FIGURES_DEVICES_H
#define TN_TOOLS_WATCH_FIGURES_DEVICES_H

#include "formats/json/writer.h"
#include "tools/collect/inspect.h"

/* To the standard output. Gives the number of rows that it took, which is zero with no devices. */
uint32_t tn_devices_table_print(const tn_inspected_list *processes, uint32_t most_rows);

/* Adds the key `gpus`. */
void tn_devices_write_json(const tn_counters *counters, tn_json *json);

#endif
