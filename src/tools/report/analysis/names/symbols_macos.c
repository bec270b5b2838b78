/* Recordings are made on Linux, and elfutils does not run here. So native frames keep only their
 * modules and addresses. */
#include <stdlib.h>

#include "tools/report/analysis/names/symbols.h"

struct tn_symbols {
    bool was_asked;
};

tn_status tn_symbols_create(tn_symbols **out_symbols) {
    *out_symbols = calloc(1, sizeof **out_symbols);
    TN_REQUIRE_MEMORY(*out_symbols, "no host memory for symbols");
    return TN_OK;
}

void tn_symbols_destroy(tn_symbols *symbols) {
    free(symbols);
}

tn_status tn_symbols_resolve(tn_symbols *symbols, const char *build_id,
                             tn_place places[TN_MOST_INLINED], uint32_t *out_count) {
    (void)build_id;
    (void)places;
    symbols->was_asked = true;
    *out_count = 1;
    return TN_OK;
}

const char *tn_symbols_get_warning(const tn_symbols *symbols) {
    return symbols->was_asked ? "native frames have no names: make the report on Linux, where the "
                                "program's files are"
                              : NULL;
}
