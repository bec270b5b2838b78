#include "tools/watch/figures/devices.h"

#include <inttypes.h>

#include "base/units.h"

enum {
    HEADING_ROWS = 2
};

static void print_device(uint32_t pid, const tn_device_counters *device) {
    char name[TN_DEVICE_NAME_BYTES];
    const tn_shown_pool *pool = &device->pool;
    printf("%7" PRIu32 " %9s %10s %9s %14s %7" PRIu64 "\n", pid,
           tn_text_escape(device->name, name, sizeof name), TN_SIZE(pool->live_bytes),
           TN_SIZE(pool->held_bytes), TN_SIZE(pool->peak_live_bytes),
           (uint64_t)pool->refusal_count);
}

uint32_t tn_devices_table_print(const tn_inspected_list *processes, uint32_t most_rows) {
    uint32_t row_count = 0;
    for (uint32_t i = 0; i < processes->count; i++) {
        const tn_inspected *process = &processes->items[i];
        for (size_t at = 1; process->status == TN_OK && at < TN_MOST_COUNTED_DEVICES; at++) {
            const tn_device_counters *device = &process->counters.devices[at];
            if (device->name[0] == '\0' || row_count >= most_rows || most_rows <= HEADING_ROWS) {
                break;
            }
            if (row_count == 0) {
                printf("\n%7s %9s %10s %9s %14s %7s\n", "pid", "device", "allocated", "reserved",
                       "peak allocated", "refused");
                row_count = HEADING_ROWS;
            }
            print_device(process->pid, device);
            row_count++;
        }
    }
    return row_count;
}

void tn_devices_write_json(const tn_counters *counters, tn_json *json) {
    tn_json_array(json, "gpus");
    for (size_t at = 1; at < TN_MOST_COUNTED_DEVICES && counters->devices[at].name[0] != '\0';
         at++) {
        const tn_shown_pool *pool = &counters->devices[at].pool;
        tn_json_object(json, NULL);
        tn_json_text(json, "device", counters->devices[at].name);
        tn_json_whole(json, "allocated_bytes", pool->live_bytes);
        tn_json_whole(json, "reserved_bytes", pool->held_bytes);
        tn_json_whole(json, "peak_allocated_bytes", pool->peak_live_bytes);
        tn_json_whole(json, "peak_reserved_bytes", pool->peak_held_bytes);
        tn_json_whole(json, "refusal_count", pool->refusal_count);
        tn_json_end(json);
    }
    tn_json_end(json);
}
