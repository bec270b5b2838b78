/* Transfers that are too long for one call. */
#include "support/test.h"

#include <sys/mman.h>

#include "base/arithmetic.h"
#include "base/os/socket.h"

static void a_list_of_gigabytes_is_sent_in_order_and_never_stalls(void **state) {
    (void)state;
    const size_t long_bytes = 3 * TN_GIB;
    void *zeros = mmap(NULL, long_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(zeros, MAP_FAILED);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct iovec parts[] = {{"abc", 3}, {zeros, long_bytes}};
    size_t count = 0;
    assert_ok(tn_socket_send(ends[0], parts, 2, &count));
    assert_int_equal(count, 3);
    parts[0].iov_len = 0;
    assert_ok(tn_socket_send(ends[0], parts, 2, &count));
    assert_true(count >= 2);
    char received[5];
    assert_ok(tn_socket_receive(ends[1], &(struct iovec){received, sizeof received}, 1, &count));
    assert_int_equal(count, sizeof received);
    assert_memory_equal(received, "abc\0", sizeof received);
    tn_socket_close(ends[0]);
    tn_socket_close(ends[1]);
    munmap(zeros, long_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_gigabytes_is_sent_in_order_and_never_stalls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
