/* The loader's names alone. It knows local functions too, unless the file was stripped. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "memory/check/symbols.h"

void tn_symbols_look_up(uintptr_t return_address, void (*visit)(void *, const tn_symbol *),
                        void *context) {
    static char place[NAME_MAX + 32];
    uintptr_t address = return_address - 1;
    tn_symbol symbol = {"?", place, false};
    Dl_info info;
    if (dladdr((void *)address, &info) == 0) {
        (void)snprintf(place, sizeof place, "0x%" PRIxPTR, address);
    } else {
        const char *slash = strrchr(info.dli_fname, '/');
        (void)snprintf(place, sizeof place, "%.*s+0x%" PRIxPTR, NAME_MAX,
                       slash != NULL ? slash + 1 : info.dli_fname,
                       address - (uintptr_t)info.dli_fbase);
        symbol.function = info.dli_sname != NULL ? info.dli_sname : symbol.function;
        symbol.is_ours =
            strncmp(place, "libtenure", 9) == 0 || strncmp(symbol.function, "tn_", 3) == 0;
    }
    visit(context, &symbol);
}

void tn_symbols_finish(void) {
}
