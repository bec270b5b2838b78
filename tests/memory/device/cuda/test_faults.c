/* What the backend does when a driver call fails or the device is lost. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memory/device/cuda/queue.h"
#include "support.h"

/* NULL ends the failure. */
static void fail_call(const char *name) {
    const tn_stand_in_controls *stand_in = need_stand_in();
    tn_stand_in_settings settings = stand_in->get_settings();
    settings.failing_call = name;
    stand_in->set_settings(settings);
}

/* Four pages of address space, with the first backed and starting with "page". */
static tn_block reserve_with_one_page(const fixture *f) {
    uint64_t page_bytes = f->device->page_bytes;
    if (page_bytes == 0) {
        skip_because("the device has no virtual-memory calls");
    }
    const tn_page_calls *pages = f->device->backend->pages;
    tn_block block;
    tn_point point;
    assert_ok(pages->reserve(f->device, 4 * page_bytes, page_bytes, &block));
    assert_ok(pages->commit(f->device, &block, 0, page_bytes, true));
    assert_ok(
        tn_queue_submit_fill(f->queue, &(tn_location){.block = &block}, 4, "page", 4, &point));
    assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
    return block;
}

static void assert_page_is_at(const fixture *f, const tn_block *block, uint64_t offset_bytes) {
    uint8_t found[4] = {0};
    tn_location from = {.block = block, .block_offset_bytes = offset_bytes};
    tn_point point;
    assert_ok(tn_queue_submit_copy(f->queue, &(tn_location){.host_address = found}, &from,
                                   sizeof found, &point));
    assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
    assert_memory_equal(found, "page", sizeof found);
}

static void a_failed_move_leaves_the_page_where_it_was(void **state) {
    const fixture *f = *state;
    const tn_page_calls *pages = f->device->backend->pages;
    uint64_t page_bytes = f->device->page_bytes;
    need_stand_in();
    tn_block block = reserve_with_one_page(f);
    static const struct {
        const char *call;
        tn_move_result result;
    } cases[] = {{"cuMemMap", TN_MOVE_REFUSED},
                 {"cuMemSetAccess", TN_MOVE_REFUSED},
                 {"cuMemUnmap", TN_MOVE_LOST}};
    for (size_t i = 0; i < TN_COUNT_OF(cases); i++) {
        fail_call(cases[i].call);
        tn_move_result result = pages->move(f->device, &block, 0, &block, page_bytes);
        fail_call(NULL);
        assert_int_equal(result, cases[i].result);
        assert_page_is_at(f, &block, 0);
    }
    pages->unreserve(f->device, &block);
}

static void a_moved_page_is_the_same_memory(void **state) {
    const fixture *f = *state;
    const tn_page_calls *pages = f->device->backend->pages;
    tn_block block = reserve_with_one_page(f);
    uint64_t target_bytes = 3 * f->device->page_bytes;
    assert_int_equal(pages->move(f->device, &block, 0, &block, target_bytes), TN_MOVE_DONE);
    assert_page_is_at(f, &block, target_bytes);
    pages->unreserve(f->device, &block);
}

static void a_commit_backs_every_page_or_none(void **state) {
    const fixture *f = *state;
    const tn_page_calls *pages = f->device->backend->pages;
    uint64_t page_bytes = f->device->page_bytes;
    need_stand_in();
    tn_block block = reserve_with_one_page(f);
    uint64_t objects = driver_live_objects();
    uint64_t failures = 0;
    for (;; failures++) {
        driver_arm(failures + 1, true);
        tn_status status = pages->commit(f->device, &block, page_bytes, 3 * page_bytes, true);
        if (!driver_disarm()) {
            assert_int_equal(status, TN_OK);
            break;
        }
        assert_int_equal(status, TN_OUT_OF_MEMORY);
        assert_int_equal(driver_live_objects(), objects);
    }
    assert_true(failures > 3);
    pages->unreserve(f->device, &block);
}

static void a_page_that_will_not_unmap_is_freed_with_its_reservation(void **state) {
    const fixture *f = *state;
    const tn_page_calls *pages = f->device->backend->pages;
    uint64_t device_bytes = need_stand_in()->get_counts().device_bytes;
    tn_block block = reserve_with_one_page(f);
    fail_call("cuMemUnmap");
    tn_status status = pages->decommit(f->device, &block, 0, f->device->page_bytes);
    fail_call(NULL);
    assert_int_equal(status, TN_DRIVER_ERROR);
    assert_message_has("cuMemUnmap");
    pages->unreserve(f->device, &block);
    assert_int_equal(need_stand_in()->get_counts().device_bytes, device_bytes);
}

static void a_fill_that_fails_part_way_fails_the_queue_and_sets_the_memory_aside(void **state) {
    const fixture *f = *state;
    need_stand_in();
    tn_buffer *buffer = create_buffer(f->pool, 4096);
    fail_call("cuMemsetD32Async");
    tn_status nothing_queued = tn_buffer_fill(f->queue, buffer, 0, 4096, "01234567", 8, NULL);
    fail_call("cuMemcpyDtoDAsync_v2");
    tn_status some_queued = tn_buffer_fill(f->queue, buffer, 0, 4096, "01234567", 8, NULL);
    fail_call(NULL);
    assert_int_equal(nothing_queued, TN_DRIVER_ERROR);
    assert_int_equal(some_queued, TN_DEVICE_LOST);
    assert_message_has("cuMemcpyDtoDAsync");
    tn_buffer_release(buffer);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    assert_true(fixture_stats(f->pool).stranded_bytes >= 4096);
}

static void a_lost_device_says_so_and_everything_can_still_be_released(void **state) {
    const fixture *f = *state;
    const tn_stand_in_controls *stand_in = need_stand_in();
    tn_buffer *on_device = create_buffer(f->pool, 4096);
    tn_buffer *on_host = create_buffer(f->host_pool, 4096);
    tn_point point;
    hold *held = hold_queue(f->queue);
    assert_ok(tn_buffer_copy(f->queue, on_host, 0, on_device, 0, 4096, &point));
    stand_in->lose_device(0, CUDA_ERROR_ILLEGAL_ADDRESS);
    hold_lift(held);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_message_has("CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_status(tn_queue_mark(f->queue, &point), TN_DEVICE_LOST);
    tn_queue *queue = NULL;
    tn_buffer *buffer = NULL;
    assert_status(tn_queue_create(f->device, &queue), TN_DEVICE_LOST);
    assert_status(tn_buffer_create(f->pool, 256 * TN_MIB, NULL, &buffer), TN_DEVICE_LOST);
    tn_buffer_release(on_device);
    tn_buffer_release(on_host);
}

static void held_work_that_the_driver_refuses_fails_the_queue_from_there_on(void **state) {
    const fixture *f = *state;
    need_stand_in();
    tn_buffer *buffer = create_buffer(f->pool, 4096);
    tn_point points[2];
    hold *held = hold_queue(f->queue);
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, 4096, "", 1, &points[0]));
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, 4096, "0123", 4, &points[1]));
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, 4096, "", 1, NULL));
    uint64_t operations = need_stand_in()->get_counts().operations;
    fail_call("cuMemsetD32Async");
    hold_lift(held);
    tn_status status = tn_point_wait(points[1], TN_WAIT_FOREVER);
    fail_call(NULL);
    assert_int_equal(status, TN_DEVICE_LOST);
    assert_message_has("cuMemsetD32Async");
    assert_true(is_complete(points[0]));
    tn_backlog_lend(&((tn_cuda_queue *)f->queue->native)->backlog);
    assert_int_equal(need_stand_in()->get_counts().operations, operations + 1);
    tn_buffer_release(buffer);
}

/* The header describes each error in a comment before it. */
static void every_error_that_cuda_h_calls_fatal_is_a_lost_device(void **state) {
    const fixture *f = *state;
    const tn_stand_in_controls *stand_in = need_stand_in();
    FILE *header = fopen(CUDA_HEADER, "r");
    assert_non_null(header);
    unsigned fatal_count = 0;
    bool is_fatal = false;
    for (char line[512]; fgets(line, sizeof line, header) != NULL;) {
        is_fatal = (is_fatal && strstr(line, "/**") == NULL) || strstr(line, "relaunched") != NULL;
        const char *value = strchr(line, '=');
        if (is_fatal && value != NULL && strstr(line, "CUDA_ERROR_") != NULL) {
            tn_device_info info = {.struct_size = sizeof info};
            stand_in->lose_device(0, (int)strtol(value + 1, NULL, 10));
            if (tn_device_get_info(f->device, &info) != TN_DEVICE_LOST) {
                fail_msg("not a lost device: %s", line);
            }
            fatal_count++;
        }
    }
    assert_int_equal(fclose(header), 0);
    assert_true(fatal_count >= 10);
}

static void a_driver_that_does_not_start_is_unavailable(void **state) {
    (void)state;
    uint32_t count = 0;
    fail_call("cuInit");
    tn_status status = tn_device_count("cuda", &count);
    fail_call(NULL);
    assert_int_equal(status, TN_UNAVAILABLE);
    assert_message_has("cuInit gave CUDA_ERROR_UNKNOWN");
}

static void a_forked_child_is_told_that_it_cannot_use_cuda(void **state) {
    const fixture *f = *state;
    pid_t child = fork();
    if (child == 0) {
        CUcontext context = NULL;
        tn_device *device = NULL;
        _exit(tn_cuda_device_get_native(f->device, &context) != TN_FORKED ||
              tn_device_open("cuda", &device) != TN_UNAVAILABLE ||
              strstr(tn_status_message(), "fork") == NULL);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_moved_page_is_the_same_memory),
        fixture_test(a_failed_move_leaves_the_page_where_it_was),
        fixture_test(a_commit_backs_every_page_or_none),
        fixture_test(a_page_that_will_not_unmap_is_freed_with_its_reservation),
        fixture_test(a_fill_that_fails_part_way_fails_the_queue_and_sets_the_memory_aside),
        fixture_test(a_lost_device_says_so_and_everything_can_still_be_released),
        fixture_test(held_work_that_the_driver_refuses_fails_the_queue_from_there_on),
        fixture_test(every_error_that_cuda_h_calls_fatal_is_a_lost_device),
        fixture_test(a_driver_that_does_not_start_is_unavailable),
        fixture_test(a_forked_child_is_told_that_it_cannot_use_cuda),
    };
    return fixture_run(tests);
}
