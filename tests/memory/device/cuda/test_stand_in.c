/* The stand-in driver is as strict as the other tests take it to be. */
#include <cuda.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in/controls.h"
#include "support/test.h"

#define PAGE ((size_t)2 << 20)

#define ok(call) assert_int_equal(call, CUDA_SUCCESS)
#define breaks(call, rule) assert_broke(call, rule, __LINE__)

static const tn_stand_in_settings lenient = {
    .lag = 2, .ignores_clock = true, .survives_broken_rules = true};
static const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
static const CUmemAccessDesc read_write = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                           .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

/* Each test starts with these: `range` has four pages, and `handle` is mapped on the first two. */
static CUcontext context;
static CUstream stream;
static CUevent event;
static CUdeviceptr memory;
static uint32_t *pinned;
static CUdeviceptr range;
static CUmemGenericAllocationHandle handle;

static void assert_broke(CUresult result, const char *rule, int line) {
    const char *broken = tn_stand_in.get_counts().broken_rule;
    if (result == CUDA_SUCCESS || broken == NULL || strstr(broken, rule) == NULL) {
        fail_msg("line %d broke \"%s\", not \"%s\"", line, broken == NULL ? "" : broken, rule);
    }
}

static int set_up(void **state) {
    (void)state;
    tn_stand_in.set_settings(lenient);
    ok(cuInit(0));
    ok(cuDevicePrimaryCtxRetain(&context, 0));
    ok(cuCtxPushCurrent(context));
    ok(cuStreamCreate(&stream, 0));
    ok(cuEventCreate(&event, 0));
    ok(cuMemAlloc(&memory, 64));
    ok(cuMemHostAlloc((void **)&pinned, 64, 0));
    ok(cuMemAddressReserve(&range, 4 * PAGE, 0, 0, 0));
    ok(cuMemCreate(&handle, 2 * PAGE, &on_device, 0));
    ok(cuMemMap(range, 2 * PAGE, 0, handle, 0));
    assert_int_equal(tn_spy_live_objects(), 8);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    (void)cuStreamSynchronize(stream);
    ok(cuMemUnmap(range, 2 * PAGE));
    ok(cuMemRelease(handle));
    ok(cuMemAddressFree(range, 4 * PAGE));
    ok(cuMemFreeHost(pinned));
    ok(cuMemFree(memory));
    ok(cuEventDestroy(event));
    ok(cuStreamDestroy(stream));
    ok(cuCtxPopCurrent(&context));
    ok(cuDevicePrimaryCtxRelease(0));
    assert_int_equal(tn_spy_live_objects(), 0);
    return 0;
}

static void init_comes_first(void **state) {
    (void)state;
    int count = 0;
    tn_stand_in.set_settings(lenient);
    breaks(cuDeviceGetCount(&count), "cuInit comes first");
    breaks(cuInit(1), "reserved arguments");
}

static void a_broken_rule_ends_the_program(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        tn_stand_in.set_settings((tn_stand_in_settings){0});
        _exit(cuMemUnmap(range, PAGE));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

static void the_host_cannot_read_device_memory(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    /* The kernel reads it on our behalf, and reports the fault. */
    assert_int_equal(syscall(SYS_write, ends[1], memory, 1), -1);
    assert_int_equal(errno, EFAULT);
    close(ends[0]);
    close(ends[1]);
}

static void mappings_follow_the_granularity_and_are_never_split(void **state) {
    (void)state;
    CUmemGenericAllocationHandle other = 0;
    CUdeviceptr address = 0;
    breaks(cuMemCreate(&other, PAGE / 2, &on_device, 0), "granularity");
    breaks(cuMemCreate(&other, PAGE, &(CUmemAllocationProp){0}, 0), "pinned on a device");
    CUmemAllocationProp shared = on_device;
    shared.requestedHandleTypes = CU_MEM_HANDLE_TYPE_WIN32;
    breaks(cuMemCreate(&other, PAGE, &shared, 0), "as the device supports");
    breaks(cuMemAddressReserve(&address, PAGE, 3, 0, 0), "power of two");
    breaks(cuMemMap(range + 2 * PAGE + 4096, 2 * PAGE, 0, handle, 0), "granularity");
    breaks(cuMemMap(range + 2 * PAGE, PAGE, 0, handle, 0), "mapped whole");
    breaks(cuMemMap(range + 2 * PAGE, 2 * PAGE, 0, handle + 1, 0), "handle is live");
    breaks(cuMemMap(range + 3 * PAGE, 2 * PAGE, 0, handle, 0), "inside a reservation");
    breaks(cuMemMap(range + PAGE, 2 * PAGE, 0, handle, 0), "do not overlap");
    breaks(cuMemUnmap(range, PAGE), "whole mappings");
    breaks(cuMemUnmap(range + PAGE, PAGE), "whole mappings");
    breaks(cuMemSetAccess(range, 3 * PAGE, &read_write, 1), "whole mappings");
    breaks(cuMemSetAccess(range, 2 * PAGE, &(CUmemAccessDesc){0}, 1), "one device");
    breaks(cuMemAddressFree(range, PAGE), "freed whole");
    breaks(cuMemAddressFree(range, 4 * PAGE), "unmapped before");
}

static void virtual_memory_can_be_turned_off(void **state) {
    (void)state;
    tn_stand_in_settings slabs = lenient;
    slabs.has_slabs_only = true;
    tn_stand_in.set_settings(slabs);
    int is_supported = 1;
    CUdeviceptr address = 0;
    ok(cuDeviceGetAttribute(&is_supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
                            0));
    breaks(cuMemAddressReserve(&address, PAGE, 0, 0, 0), "supports virtual memory");
    tn_stand_in.set_settings(lenient);
    assert_false(is_supported);
}

static void work_needs_memory_that_it_may_use(void **state) {
    (void)state;
    uint32_t pageable = 0;
    breaks(cuMemsetD8Async(range, 0, 1, stream), "access set");
    ok(cuMemSetAccess(range, 2 * PAGE, &read_write, 1));
    ok(cuMemsetD8Async(range, 0, 1, stream));
    breaks(cuMemsetD8Async(range + 2 * PAGE - 1, 0, 2, stream), "access set");
    breaks(cuMemsetD8Async(memory, 0, 65, stream), "allocated");
    breaks(cuMemsetD8Async(0, 0, 1, stream), "not null");
    breaks(cuMemsetD32Async(memory + 2, 0, 1, stream), "aligned");
    breaks(cuMemcpyHtoDAsync(memory, &pageable, 4, stream), "is pinned");
    breaks(cuMemcpyDtoDAsync(memory, (uintptr_t)pinned, 4, stream), "is device memory");
    breaks(cuMemcpyDtoDAsync(memory, memory + 1, 4, stream), "do not overlap");
}

static void nothing_goes_while_a_stream_needs_it(void **state) {
    (void)state;
    ok(cuMemSetAccess(range, 2 * PAGE, &read_write, 1));
    ok(cuMemcpyDtoDAsync(memory, range + PAGE, 4, stream));
    ok(cuMemcpyDtoHAsync(pinned, memory, 4, stream));
    breaks(cuMemUnmap(range, 2 * PAGE), "under pending work");
    breaks(cuMemFree(memory), "under pending work");
    breaks(cuMemFreeHost(pinned), "under pending work");
    breaks(cuStreamDestroy(stream), "idle");
    ok(cuStreamSynchronize(stream));
    *pinned = 0;
    ok(cuStreamWaitValue32(stream, (uintptr_t)pinned, 1, CU_STREAM_WAIT_VALUE_GEQ));
    breaks(cuMemFree(memory), "may deadlock");
    breaks(cuEventQuery(event), "may deadlock");
    breaks(cuStreamSynchronize(stream), "may deadlock");
    breaks(cuCtxSynchronize(), "may deadlock");
    *pinned = 1;
}

static void handles_and_sizes_are_checked(void **state) {
    (void)state;
    CUevent gone = NULL;
    CUdeviceptr address = 0;
    CUmodule module = NULL;
    CUfunction function = NULL;
    breaks(cuMemAlloc(&address, 0), "not zero");
    breaks(cuMemFree(memory + 1), "live allocation");
    breaks(cuStreamWaitEvent(stream, event, 0), "recorded before");
    breaks(cuStreamSynchronize((CUstream)event), "stream is live");
    ok(cuEventCreate(&gone, 0));
    ok(cuEventDestroy(gone));
    breaks(cuEventQuery(gone), "event is live");
    ok(cuModuleLoadData(&module, ".maxntid 512"));
    ok(cuModuleGetFunction(&function, module, "any"));
    breaks(cuLaunchKernel(function, 1, 1, 1, 32, 32, 1, 0, stream, NULL, NULL), "kernel's limit");
    ok(cuModuleUnload(module));
    breaks(cuModuleUnload(module), "module is live");
    CUgraph graph = NULL;
    ok(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    breaks(cuEventQuery(event), "during a capture");
    breaks(cuEventRecord(event, stream), "captured");
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    assert_int_equal(cuStreamIsCapturing(NULL, &capture), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    breaks(cuEventRecord(event, NULL), "captured");
    breaks(cuStreamSynchronize(NULL), "captured");
    breaks(cuCtxSynchronize(), "captured");
    ok(cuStreamEndCapture(stream, &graph));
}

static void *allocate_elsewhere(void *result) {
    CUdeviceptr address = 0;
    *(CUresult *)result = cuMemAlloc(&address, 1);
    return NULL;
}

static void call_the_driver(void *result) {
    allocate_elsewhere(result);
}

static void calls_need_the_right_context_on_their_own_thread(void **state) {
    (void)state;
    CUresult result = CUDA_SUCCESS;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, allocate_elsewhere, &result), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    breaks(result, "has a current context");
    ok(cuLaunchHostFunc(stream, call_the_driver, &result));
    ok(cuStreamSynchronize(stream));
    breaks(result, "host function");

    CUcontext other = NULL;
    ok(cuDevicePrimaryCtxRetain(&other, 1));
    ok(cuCtxPushCurrent(other));
    breaks(cuMemsetD8Async(memory, 0, 1, stream), "stream is used in its own context");
    breaks(cuEventRecord(event, NULL), "event is recorded in its own context");
    ok(cuDevicePrimaryCtxRelease(1));
    breaks(cuEventQuery(event), "current context is retained");
    breaks(cuDevicePrimaryCtxRelease(1), "released context");
    ok(cuCtxPopCurrent(&other));
    breaks(cuCtxPushCurrent(other), "pushed context");
    ok(cuCtxPopCurrent(&other));
    breaks(cuCtxPopCurrent(&other), "each pop");
    int pushes = 0;
    for (; (result = cuCtxPushCurrent(context)) == CUDA_SUCCESS; pushes++) {
    }
    breaks(result, "each push");
    for (; pushes > 1; pushes--) {
        ok(cuCtxPopCurrent(&other));
    }
}

static void a_stream_lags_until_it_is_pushed_or_polled(void **state) {
    (void)state;
    *pinned = 0;
    for (uint32_t value = 1; value <= 5; value++) {
        ok(cuMemsetD32Async(memory, value, 1, stream));
        ok(cuMemcpyDtoHAsync(pinned, memory, 4, stream));
        ok(cuEventRecord(event, stream));
        assert_int_equal(*pinned, value > lenient.lag ? value - lenient.lag : 0);
        assert_int_equal(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    }
    while (cuEventQuery(event) == CUDA_ERROR_NOT_READY) {
    }
    assert_int_equal(*pinned, 5);
}

static void a_lost_device_drops_its_work_and_stays_lost(void **state) {
    (void)state;
    CUdeviceptr address = 0;
    *pinned = 1;
    ok(cuMemcpyDtoHAsync(pinned, memory, 4, stream));
    ok(cuEventRecord(event, stream));
    tn_stand_in.lose_device(0, CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuEventQuery(event), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuMemAlloc(&address, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(*pinned, 1);
}

static void the_spy_fails_the_nth_call_once_or_for_good(void **state) {
    (void)state;
    for (int persistent = 0; persistent < 2; persistent++) {
        tn_spy_fail(2, persistent);
        ok(cuEventQuery(event));
        assert_false(tn_spy_fired());
        assert_int_equal(cuEventQuery(event), CUDA_ERROR_OUT_OF_MEMORY);
        assert_true(tn_spy_fired());
        assert_int_equal(cuEventQuery(event) != CUDA_SUCCESS, persistent);
        tn_spy_fail(0, false);
        ok(cuEventQuery(event));
    }
}

static void mapping_calls_are_counted(void **state) {
    (void)state;
    uint64_t calls = tn_stand_in.get_counts().mapping_calls;
    CUmemGenericAllocationHandle other = 0;
    ok(cuMemCreate(&other, PAGE, &on_device, 0));
    ok(cuMemMap(range + 2 * PAGE, PAGE, 0, other, 0));
    ok(cuMemSetAccess(range + 2 * PAGE, PAGE, &read_write, 1));
    ok(cuMemUnmap(range + 2 * PAGE, PAGE));
    ok(cuMemRelease(other));
    assert_int_equal(tn_stand_in.get_counts().mapping_calls, calls + 5);
}

#define rule_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(init_comes_first),
        rule_test(a_broken_rule_ends_the_program),
        rule_test(the_host_cannot_read_device_memory),
        rule_test(mappings_follow_the_granularity_and_are_never_split),
        rule_test(virtual_memory_can_be_turned_off),
        rule_test(work_needs_memory_that_it_may_use),
        rule_test(nothing_goes_while_a_stream_needs_it),
        rule_test(handles_and_sizes_are_checked),
        rule_test(calls_need_the_right_context_on_their_own_thread),
        rule_test(a_stream_lags_until_it_is_pushed_or_polled),
        rule_test(a_lost_device_drops_its_work_and_stays_lost),
        rule_test(the_spy_fails_the_nth_call_once_or_for_good),
        rule_test(mapping_calls_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
