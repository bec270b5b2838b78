#include "base/containers/vector.h"

#include <inttypes.h>

#include "base/arithmetic.h"

tn_status tn_vector_grow(void *items_field, uint32_t *count, uint32_t *capacity, size_t item_bytes,
                         uint64_t wanted) {
    if (wanted <= *count) {
        return TN_OK;
    }
    char *items = NULL;
    memcpy(&items, items_field, sizeof items);
    if (wanted > *capacity) {
        uint64_t larger = tn_max(wanted, tn_min(UINT64_C(2) * *capacity, UINT32_MAX));
        items = larger > UINT32_MAX ? NULL : realloc(items, larger * item_bytes);
        TN_REQUIRE_MEMORY(items, "no host memory for a list of %" PRIu64 " items", wanted);
        memcpy(items_field, &items, sizeof items);
        *capacity = (uint32_t)larger;
    }
    memset(items + *count * item_bytes, 0, (wanted - *count) * item_bytes);
    *count = (uint32_t)wanted;
    return TN_OK;
}
