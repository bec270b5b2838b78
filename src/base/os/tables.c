/* The tables of os.h. */
#include <string.h>
#include <sys/mman.h>

#include "base/os/os.h"

void *tn_os_table_allocate(size_t size_bytes) {
    void *table =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return table == MAP_FAILED ? NULL : table;
}

void *tn_os_table_grow(void *table, size_t old_bytes, size_t new_bytes) {
    void *grown = tn_os_table_allocate(new_bytes);
    if (grown != NULL && table != NULL) {
        memcpy(grown, table, old_bytes);
        tn_os_table_free(table, old_bytes);
    }
    return grown;
}

void tn_os_table_free(void *table, size_t size_bytes) {
    if (table != NULL) {
        munmap(table, size_bytes);
    }
}
