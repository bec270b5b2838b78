/* Reading and classifying addresses. Every one is a number, and no socket is opened. */
#include "base/os/socket.h"
#include "memory/device/remote/device.h"
#include "support/test.h"

static tn_address resolve(const char *number) {
    tn_addresses found;
    assert_ok(tn_address_resolve(number, 80, &found));
    return found.entries[0];
}

static void only_addresses_of_this_machine_alone_are_loopback(void **state) {
    (void)state;
    static const char *const inside[] = {"127.0.0.1", "127.255.0.9", "::1", "::ffff:127.0.0.1"};
    static const char *const outside[] = {
        "0.0.0.0",   "0",   "::",      "192.0.2.1",      "1.0.0.127",
        "128.0.0.1", "::2", "7f00::1", "::ffff:0.0.0.0", "2001:db8::127.0.0.1"};
    for (size_t i = 0; i < TN_COUNT_OF(inside); i++) {
        tn_address address = resolve(inside[i]);
        assert_true(tn_address_is_loopback(&address));
    }
    for (size_t i = 0; i < TN_COUNT_OF(outside); i++) {
        tn_address address = resolve(outside[i]);
        assert_false(tn_address_is_loopback(&address));
    }
}

static void an_address_is_written_as_a_device_name_takes_it(void **state) {
    (void)state;
    tn_address address = resolve("127.0.0.1");
    assert_string_equal(tn_address_format(&address).text, "127.0.0.1:80");
    address = resolve("::1");
    assert_string_equal(tn_address_format(&address).text, "[::1]:80");
}

static void a_name_gives_its_host_port_and_device(void **state) {
    (void)state;
    tn_remote_name name;
    assert_ok(tn_remote_name_parse("remote:board:9090", &name));
    assert_string_equal(name.host, "board");
    assert_int_equal(name.port, 9090);
    assert_int_equal(name.kind->type, TN_DLPACK_CPU);
    assert_ok(tn_remote_name_parse("remote:[::1]:65535/opencl:2", &name));
    assert_string_equal(name.host, "::1");
    assert_int_equal(name.port, 65535);
    assert_int_equal(name.kind->type, TN_DLPACK_OPENCL);
    assert_int_equal(name.index, 2);
}

static void a_malformed_name_is_refused_with_an_example(void **state) {
    (void)state;
    char too_long[400];
    memset(too_long, 'a', sizeof too_long);
    memcpy(too_long, "remote:", strlen("remote:")); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(too_long + 300, ":1", sizeof ":1");
    const char *const names[] = {
        "remote",
        "remote:",
        "remote:a",
        "remote:a:",
        "remote::1",
        "remote:a:0",
        "remote:a:65536",
        "remote:a:99999999999999999999",
        "remote:a:-1",
        "remote:a:1/",
        "remote:a:1/tpu",
        "remote:a:1/cuda:",
        "remote:a:1/cuda:x",
        "remote:[::1:1",
        "remote:[]:1",
        "remote:[::1]",
        "remote:::1:9090",
        "host",
        too_long,
    };
    for (size_t i = 0; i < TN_COUNT_OF(names); i++) {
        tn_remote_name name;
        assert_status(tn_remote_name_parse(names[i], &name), TN_INVALID_ARGUMENT);
        assert_message_has("write it like");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_addresses_of_this_machine_alone_are_loopback),
        cmocka_unit_test(an_address_is_written_as_a_device_name_takes_it),
        cmocka_unit_test(a_name_gives_its_host_port_and_device),
        cmocka_unit_test(a_malformed_name_is_refused_with_an_example),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
