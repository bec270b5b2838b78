/* With UCX's memory hooks on, free pages still move, and UCX is told where they have left. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"

enum {
    UCM_EVENT_VM_UNMAPPED = 1 << 17
};

typedef struct unmapped_event {
    char *address;
    size_t size_bytes;
} unmapped_event;

typedef void (*handler)(int kind, const unmapped_event *event, void *context);

static char *blocks[8];
static size_t unmapped_bytes;

static void on_unmapped(int kind, const unmapped_event *event, void *context) {
    (void)kind;
    (void)context;
    for (size_t at = 0; at < COUNT_OF(blocks); at += 2) {
        bool is_inside = (uintptr_t)event->address - (uintptr_t)blocks[at] < 4 * MIB;
        unmapped_bytes += is_inside ? event->size_bytes : 0;
    }
}

int main(void) {
    CHECK(dlopen("libucs.so.0", RTLD_NOW | RTLD_GLOBAL) != NULL);
    int (*listen)(int, int, handler, void *) = dlsym(RTLD_DEFAULT, "ucm_set_event_handler");
    CHECK(listen != NULL && listen(UCM_EVENT_VM_UNMAPPED, 1000, on_unmapped, NULL) == 0);
    for (size_t at = 0; at < COUNT_OF(blocks); at++) {
        blocks[at] = memset(reserve(4 * MIB), (int)at + 1, 4 * MIB);
    }
    for (size_t at = 0; at < COUNT_OF(blocks); at += 2) {
        free(blocks[at]);
    }
    /* Only a page that has moved still holds what was written to it. */
    char *gathered = reserve(16 * MIB);
    CHECK(!is_zero(gathered + 2 * MIB, 2 * MIB));
    CHECK(unmapped_bytes >= 12 * MIB);
    return EXIT_SUCCESS;
}
