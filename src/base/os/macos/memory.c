/* What os.h says of memory. */
#include <mach/mach.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

uint64_t tn_os_page_bytes(void) {
    return vm_page_size;
}

/* ulimit -d does not count mappings here, and RLIM_INFINITY is not the largest number. */
uint64_t tn_os_address_limit_bytes(void) {
    struct rlimit space;
    return getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur >= RLIM_INFINITY ? UINT64_MAX
                                                                                : space.rlim_cur;
}

uint64_t tn_os_anonymous_bytes(void) {
    task_vm_info_data_t info;
    mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
    return task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&info, &count) == KERN_SUCCESS
               ? info.internal
               : 0;
}

/* There is no shared page of zeros, and sharing since a fork does not show. A compressed page has
 * been written and still takes memory, so it counts. */
tn_residency tn_os_count_resident(const void *start, uint64_t size_bytes) {
    char states[512];
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t count = tn_min(sizeof states, (size_bytes + page_bytes - 1) / page_bytes);
    const void *first = (const void *)tn_round_down((uintptr_t)start, page_bytes);
    bool is_known = mincore(first, count * page_bytes, states) == 0;
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < count; i++) {
        bool is_present = !is_known || (states[i] & (MINCORE_INCORE | MINCORE_PAGED_OUT)) != 0;
        bytes += is_present ? page_bytes : 0;
    }
    return (tn_residency){bytes, bytes};
}

static bool copy(uintptr_t address, void *out_bytes, size_t size_bytes) {
    vm_size_t copied_bytes = 0;
    return vm_read_overwrite(mach_task_self(), address, size_bytes, (vm_address_t)out_bytes,
                             &copied_bytes) == KERN_SUCCESS &&
           copied_bytes == size_bytes;
}

bool tn_os_read_samples(const void *start, size_t stride_bytes, size_t count, size_t sample_bytes,
                        void *out_samples) {
    for (size_t i = 0; i < count; i++) {
        if (!copy((uintptr_t)start + i * stride_bytes, (char *)out_samples + i * sample_bytes,
                  sample_bytes)) {
            return false;
        }
    }
    return true;
}

bool tn_os_peek(int process_id, uintptr_t address, void *out_bytes, size_t size_bytes) {
    (void)process_id;
    return copy(address, out_bytes, size_bytes);
}

bool tn_os_is_readable(const void *byte) {
    return copy((uintptr_t)byte, &(char){0}, 1);
}

/* The free pages include those that were read ahead. */
uint64_t tn_os_available_bytes(void) {
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    mach_port_t host = mach_host_self();
    kern_return_t result = host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count);
    mach_port_deallocate(mach_task_self(), host);
    return result == KERN_SUCCESS
               ? ((uint64_t)pages.free_count + pages.inactive_count) * vm_kernel_page_size
               : 0;
}

/* The kernel names no limit. Linux's default keeps the guards of checked mode in bounds. */
uint64_t tn_os_mapping_limit(void) {
    return 65530;
}
