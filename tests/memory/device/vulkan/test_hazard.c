/* Shows that the validation is awake: with no barriers, two submissions that write the same bytes
 * end the program. CTest looks for the layer's message. */
#include <signal.h>
#include <unistd.h>

#include "native.h"

static void leave(int signal_number) {
    _exit(signal_number);
}

static void a_missing_barrier_between_submissions_is_reported(void **state) {
    fixture *f = *state;
    tn_queue *queue = NULL;
    (void)signal(SIGABRT, leave);
    tn_spy_drop_barriers();
    assert_ok(tn_queue_create(f->device, &queue));
    tn_buffer *buffer = make_buffer(f->pool, 64, NULL);
    fill_buffer(queue, buffer, 1);
    fill_buffer(queue, buffer, 2);
    fail_msg("nothing was reported");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_missing_barrier_between_submissions_is_reported),
    };
    return fixture_run(tests);
}
