/* This program exports the table of a heap of a later release, whose calls must not be made. */
#include <stdio.h>

#include "memory/heap/host_table.h"
#include "support/fixture.h"
#include "tenure/buffer.h"

__attribute__((visibility("default"))) const tn_host_table tenure_host_table = {
    .struct_size = sizeof(tn_host_table), .version = TN_HOST_TABLE_VERSION + 1};

int main(void) {
    tn_pool *pool = NULL;
    tn_buffer *buffer = NULL;
    assert_ok(tn_pool_get_default(&pool));
    assert_ok(tn_buffer_create(pool, TN_MIB, NULL, &buffer));
    tn_buffer_release(buffer);
    return puts("served by its own heap") < 0;
}
