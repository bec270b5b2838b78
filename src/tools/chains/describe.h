/* Chains in words, for `tenure why` and for reports. */
#ifndef TN_TOOLS_CHAINS_DESCRIBE_H
#define TN_TOOLS_CHAINS_DESCRIBE_H

#include "formats/chains/chain.h"
#include "formats/json/writer.h"

typedef struct tn_chain_line {
    char text[TN_CHAIN_TEXT_BYTES + 1024];
} tn_chain_line;

/* "app.kept (list of 2,000) -> ndarray, a 1.0 KiB view -> its base, 2.0 MiB". Its names are the
 * program's, and may be any bytes. */
const char *tn_chain_describe(const tn_chain *chain, tn_chain_line *out_line);

/* A container is a cause only of growth. */
tn_cause tn_chain_find_cause(const tn_chain *chain, bool is_growing);

/* A sentence with the cure, or NULL. */
const char *tn_cause_get_advice(tn_cause cause);

/* Adds an object to an array. `size_bytes` is what the chain keeps. */
void tn_chain_write_json(tn_json *json, const tn_chain *chain, tn_cause cause, uint64_t size_bytes);

#endif
