/* Functions and lines for native frames, read from the modules on this machine through elfutils. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_NAMES_SYMBOLS_H
#define TN_TOOLS_REPORT_ANALYSIS_NAMES_SYMBOLS_H

#include "formats/recording/recording.h"

enum {
    TN_MOST_INLINED = 16
};

/* A frame as a person reads it. Texts are never NULL, and are empty where they are unknown. */
typedef struct tn_place {
    const char *file; /* The source. */
    const char *function;
    const char *module; /* Native only, as is the address. */
    uint64_t address;
    uint32_t line; /* Zero if unknown. */
    bool is_python;
} tn_place;

typedef struct tn_symbols tn_symbols;

TN_MUST_CHECK tn_status tn_symbols_create(tn_symbols **out_symbols);
void tn_symbols_destroy(tn_symbols *symbols); /* Takes NULL. */

/* `places[0]` comes with the module and the address. Fills in what is known, and gives one more
 * place for each inlined call, innermost first. Texts last as long as `symbols`. */
TN_MUST_CHECK tn_status tn_symbols_resolve(tn_symbols *symbols, const char *build_id,
                                           tn_place places[TN_MOST_INLINED], uint32_t *out_count);

/* A sentence on why some frames stayed bare, or NULL. */
const char *tn_symbols_get_warning(const tn_symbols *symbols);

#endif
