/* tenure devices: lists every device, and says why a backend has none. */
#include <inttypes.h>
#include <stdio.h>

#include "base/os/platform.h"
#include "base/text.h"
#include "base/units.h"
#include "memory/device/device.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"

/* `text` may be a driver's, so it is escaped. */
static void print_heading(const char *name, const char *state, const char *text) {
    char escaped[4 * TN_MESSAGE_BYTES];
    printf("%-9s %s%s\n", name, state, tn_text_escape(text, escaped, sizeof escaped));
}

static void print_info(const tn_device_info *info) {
    print_heading(info->name, "", info->description);
    printf("  memory              %s, %s free\n", TN_SIZE(info->total_bytes),
           TN_SIZE(info->free_bytes));
    printf("  largest allocation  %s\n", TN_SIZE(info->max_allocation_bytes));
    printf("  alignment           %s\n", TN_SIZE(info->alignment_bytes));
    if (info->page_bytes != 0) {
        printf("  default pool        %s pages of %s\n", TN_OS_MOVES_PAGES ? "moves" : "maps",
               TN_SIZE(info->page_bytes));
    } else {
        printf("  default pool        divides slabs\n");
    }
    if (info->max_work_group_size != 0) {
        const uint64_t *shape = info->max_work_group_shape;
        printf("  largest work group  %" PRIu64 ", within %" PRIu64 " x %" PRIu64 " x %" PRIu64
               "\n",
               info->max_work_group_size, shape[0], shape[1], shape[2]);
    }
}

static void print_device(const char *backend, uint32_t index) {
    char name[32];
    (void)snprintf(name, sizeof name, "%s:%" PRIu32, backend, index);
    tn_device *device = NULL;
    tn_device_info info = {.struct_size = sizeof info};
    if (tn_device_open(name, &device) == TN_OK && tn_device_get_info(device, &info) == TN_OK) {
        print_info(&info);
    } else {
        print_heading(name, "unavailable: ", tn_status_message());
    }
    tn_device_release(device);
}

int tn_command_devices(int count, char **arguments) {
    static const tn_flag no_flags[] = {{NULL, NULL, NULL, NULL}};
    static const tn_syntax syntax = {
        .summary = "Lists each device with its memory and limits, and says why a backend has none.",
        .flags = no_flags,
    };
    (void)tn_flags_parse(&syntax, count, arguments);
    const char *backend = NULL;
    for (size_t i = 0; (backend = tn_device_get_backend_name(i)) != NULL; i++) {
        uint32_t device_count = 0;
        if (tn_device_count(backend, &device_count) != TN_OK) {
            print_heading(backend, "unavailable: ", tn_status_message());
        }
        for (uint32_t index = 0; index < device_count; index++) {
            print_device(backend, index);
        }
    }
    return 0;
}
