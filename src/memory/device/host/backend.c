/* The host as a device. Nothing here calls malloc. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/pages.h"
#include "base/units.h"
#include "memory/device/device.h"
#include "memory/device/host/pages.h"

enum {
    CACHE_LINE_BYTES = 64
};

static tn_status count(uint32_t *out_count) {
    *out_count = 1;
    return TN_OK;
}

static tn_status open_host(tn_device *device, uint32_t index, void *adopted) {
    (void)index;
    (void)adopted;
    (void)snprintf(device->description, sizeof device->description, "system memory");
    device->is_host = true;
    device->dlpack_type = TN_DLPACK_CPU;
    device->total_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * tn_os_page_bytes();
    device->max_allocation_bytes = TN_HOST_MOST_BYTES;
    device->alignment_bytes = CACHE_LINE_BYTES;
    device->page_bytes = TN_HOST_PAGE_BYTES;
    return TN_OK;
}

static void close_host(tn_device *device) {
    (void)device;
}

static tn_status query_free(tn_device *device, uint64_t *out_free_bytes) {
    (void)device;
    *out_free_bytes = tn_os_available_bytes();
    return TN_OK;
}

static tn_status allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                          uint64_t alignment_bytes, tn_block *out_block) {
    (void)device;
    uint8_t *start = tn_host_map(tn_round_up(size_bytes, tn_os_page_bytes()), alignment_bytes,
                                 PROT_READ | PROT_WRITE);
    TN_REQUIRE_MEMORY(start, "the system refused %s of memory", TN_SIZE(size_bytes));
    *out_block = (tn_block){
        .size_bytes = size_bytes,
        .kind = kind,
        .host_address = start,
        .device_address = (uintptr_t)start,
    };
    return TN_OK;
}

static void free_block(tn_device *device, tn_block *block) {
    (void)device;
    if (munmap(block->host_address, block->size_bytes) != 0) {
        tn_os_discard_pages(block->host_address, block->size_bytes);
    }
}

const tn_backend tn_host_backend = {
    .name = "host",
    .count = count,
    .open = open_host,
    .close = close_host,
    .query_free = query_free,
    .allocate = allocate,
    .free = free_block,
    .pages = &tn_host_page_calls,
    .queues = &tn_host_queue_calls,
};
