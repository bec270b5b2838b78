#include "memory/check/ledger.h"
#include "support/test.h"

static const void *object_at(size_t index) {
    return (const void *)(16 * (index + 1));
}

static void ledger_agrees_with_a_plain_array(void **state) {
    (void)state;
    enum {
        OBJECTS = 5000
    };
    static uint64_t sizes[OBJECTS]; /* Zero for an object that is absent. */
    static tn_ledger ledger = TN_LEDGER_EMPTY;
    uint64_t count = 0;
    srand(1);
    for (uint64_t step = 1; step < 200000; step++) {
        size_t index = (size_t)rand() % OBJECTS;
        tn_ledger_entry *entry = tn_ledger_find(&ledger, object_at(index));
        assert_int_equal(entry == NULL ? 0 : entry->size_bytes, sizes[index]);
        if (entry != NULL && rand() % 2 == 0) {
            tn_map_remove(&ledger.entries, entry);
            sizes[index] = 0;
            count--;
        } else {
            count += entry == NULL;
            tn_ledger_add(&ledger, object_at(index), 0, NULL)->size_bytes = sizes[index] = step;
        }
        assert_int_equal(ledger.entries.count, count);
    }
}

static void equal_stacks_are_stored_once(void **state) {
    (void)state;
    const tn_stack_trace *traces[2];
    for (volatile int i = 0; i < 2; i++) {
        traces[i] = tn_stack_trace_capture();
    }
    assert_non_null(traces[0]);
    assert_ptr_equal(traces[0], traces[1]);
    assert_ptr_not_equal(traces[0], tn_stack_trace_capture());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ledger_agrees_with_a_plain_array),
        cmocka_unit_test(equal_stacks_are_stored_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
