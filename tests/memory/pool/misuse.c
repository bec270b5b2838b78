/* Uses pooled memory rightly, and then wrongly in the way that its argument names. */
#include <string.h>

#include "tenure/tenure.h"

enum {
    SIZE_BYTES = 3000000
};

int main(int count, char **arguments) {
    tn_device *host = NULL;
    tn_pool *pool = NULL;
    if (count != 2 || tn_device_open("host", &host) != TN_OK ||
        tn_pool_create(host, NULL, &pool) != TN_OK) {
        return 2;
    }
    void *block = NULL;
    for (int round = 0; round < 2; round++) {
        if (tn_pool_allocate(pool, SIZE_BYTES, 0, &block) != TN_OK) {
            return 2;
        }
        memset(block, 1, SIZE_BYTES);
        if (strcmp(arguments[1], "overrun") == 0) {
            ((volatile char *)block)[SIZE_BYTES] = 1;
        }
        if (tn_pool_free(pool, block) != TN_OK) {
            return 2;
        }
    }
    if (strcmp(arguments[1], "use_after_free") == 0) {
        ((volatile char *)block)[SIZE_BYTES / 2] = 1;
    }
    tn_pool_release(pool);
    tn_device_release(host);
    return 0;
}
