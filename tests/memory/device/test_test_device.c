/* The checks that other tests rely on do fire. */
#include "support/fixture.h"

#define PAGE_BYTES (2 * TN_MIB)

static tn_status fill_at(tn_queue *queue, const tn_block *block, uint64_t offset_bytes) {
    tn_location to = {.block = block, .block_offset_bytes = offset_bytes};
    tn_point point;
    return tn_queue_submit_fill(queue, &to, 16, "x", 1, &point);
}

static void a_page_under_pending_work_cannot_move_or_go(void **state) {
    fixture *f = *state;
    const tn_page_calls *pages = test_backend.pages;
    tn_block block;
    assert_ok(pages->reserve(f->device, 2 * PAGE_BYTES, PAGE_BYTES, &block));
    assert_ok(pages->commit(f->device, &block, 0, PAGE_BYTES, false));
    assert_ok(fill_at(f->queue, &block, 0));
    assert_int_equal(pages->move(f->device, &block, 0, &block, PAGE_BYTES), TN_MOVE_REFUSED);
    assert_status(pages->decommit(f->device, &block, 0, PAGE_BYTES), TN_DRIVER_ERROR);
    pages->unreserve(f->device, &block);
    assert_int_equal(test_device_take_violations(), 3);

    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(pages->move(f->device, &block, 0, &block, PAGE_BYTES), TN_MOVE_DONE);
    assert_status(fill_at(f->queue, &block, 0), TN_DRIVER_ERROR);
    assert_int_equal(test_device_take_violations(), 1);
    pages->unreserve(f->device, &block);
}

static void a_block_counts_as_live_until_its_work_is_done_and_it_is_freed(void **state) {
    fixture *f = *state;
    uint64_t objects = driver_live_objects();
    tn_block block;
    assert_ok(tn_block_allocate(f->device, TN_MEMORY_DEVICE, 4096, 256, &block));
    assert_ok(fill_at(f->queue, &block, 0));
    test_backend.free(f->device, &block);
    assert_int_equal(test_device_take_violations(), 1);
    assert_true(driver_live_objects() > objects);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    tn_block_free(f->device, &block);
    assert_int_equal(driver_live_objects(), objects);
}

static void work_runs_only_when_the_test_says_so(void **state) {
    fixture *f = *state;
    static uint8_t bytes[] = {0, 7};
    tn_point point;
    assert_ok(tn_queue_submit_copy(f->queue, &(tn_location){.host_address = &bytes[0]},
                                   &(tn_location){.host_address = &bytes[1]}, 1, &point));
    test_queue_set_paused(f->queue, true);
    assert_status(tn_point_wait(point, 1), TN_TIMED_OUT);
    assert_int_equal(bytes[0], 0);
    test_queue_advance(f->queue, point);
    assert_int_equal(bytes[0], 7);
    assert_true(is_complete(point));
}

static void a_fault_strikes_the_nth_call_once_or_from_then_on(void **state) {
    (void)state;
    for (int persistent = 0; persistent < 2; persistent++) {
        faults_arm(FAULT_SYSTEM, 2, persistent);
        for (int call = 1; call <= 3; call++) {
            int64_t mapped_bytes = faults_mapped_bytes();
            void *table = tn_os_table_allocate(1);
            assert_int_equal(table == NULL, call == 2 || (call == 3 && persistent));
            assert_int_equal(faults_mapped_bytes() > mapped_bytes, table != NULL);
            tn_os_table_free(table, 1);
        }
        assert_true(faults_disarm(FAULT_SYSTEM));
    }
    faults_arm(FAULT_SYSTEM, 1, true);
    assert_false(faults_disarm(FAULT_SYSTEM));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_page_under_pending_work_cannot_move_or_go),
        fixture_test(a_block_counts_as_live_until_its_work_is_done_and_it_is_freed),
        fixture_test(work_runs_only_when_the_test_says_so),
        fixture_test(a_fault_strikes_the_nth_call_once_or_from_then_on),
    };
    return fixture_run(tests);
}
