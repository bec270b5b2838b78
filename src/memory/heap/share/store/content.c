#include "memory/heap/share/store/content.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/containers/hash.h"
#include "base/os/os.h"
#include "memory/heap/share/store/copies.h"

enum {
    WINDOW_BYTES = 128 * 1024,
    SAMPLE_COUNT = 32,
    SAMPLE_BYTES = 64,
    LANE_COUNT = 4
};

bool tn_viewer_open(tn_viewer *out_viewer) {
    int file = tn_copy_create_file("tenure-view");
    void *window = file < 0 ? MAP_FAILED : mmap(NULL, WINDOW_BYTES, PROT_READ, MAP_SHARED, file, 0);
    if (window == MAP_FAILED && file >= 0) {
        syscall(SYS_close, file);
    }
    *out_viewer = (tn_viewer){file, window};
    return window != MAP_FAILED;
}

void tn_viewer_close(const tn_viewer *viewer) {
    munmap((void *)viewer->window, WINDOW_BYTES);
    syscall(SYS_close, viewer->file);
}

uint64_t tn_content_sample(const tn_viewer *viewer, uint64_t address, uint64_t size_bytes) {
    static const uint8_t zeros[SAMPLE_COUNT * SAMPLE_BYTES];
    struct iovec samples[SAMPLE_COUNT];
    for (uint64_t i = 0; i < SAMPLE_COUNT; i++) {
        uint64_t at = (size_bytes - SAMPLE_BYTES) * i / (SAMPLE_COUNT - 1);
        samples[i] = (struct iovec){(void *)(address + at), SAMPLE_BYTES};
    }
    bool has_content =
        syscall(SYS_pwritev, viewer->file, samples, SAMPLE_COUNT, 0L, 0L) == sizeof zeros &&
        memcmp(viewer->window, zeros, sizeof zeros) != 0;
    return has_content ? tn_hash_bytes(0, viewer->window, sizeof zeros) | 1 : 0;
}

uint64_t tn_content_hash(const tn_viewer *viewer, uint64_t address, uint64_t size_bytes) {
    uint64_t lanes[LANE_COUNT] = {0};
    for (uint64_t done_bytes = tn_os_page_bytes(); done_bytes < size_bytes;
         done_bytes += WINDOW_BYTES) {
        uint64_t part_bytes = tn_min(size_bytes - done_bytes, WINDOW_BYTES);
        if (!tn_copy_write(viewer->file, 0, address + done_bytes, part_bytes)) {
            return 0;
        }
        const uint64_t *words = (const void *)viewer->window;
        for (uint64_t i = 0; i < part_bytes / sizeof *words; i += LANE_COUNT) {
            lanes[0] = tn_hash_add(lanes[0], words[i]);
            lanes[1] = tn_hash_add(lanes[1], words[i + 1]);
            lanes[2] = tn_hash_add(lanes[2], words[i + 2]);
            lanes[3] = tn_hash_add(lanes[3], words[i + 3]);
        }
    }
    return tn_max(tn_hash_bytes(size_bytes, lanes, sizeof lanes), 1);
}

uint64_t tn_content_count_private(uint64_t address, uint64_t size_bytes) {
    const uint64_t present_and_exclusive = UINT64_C(1) << 63 | UINT64_C(1) << 56;
    const uint64_t of_a_file = UINT64_C(1) << 61;
    uint64_t entries[512];
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t end = (address + size_bytes) / page_bytes;
    uint64_t private_count = 0;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    for (uint64_t page = address / page_bytes; page < end; page += TN_COUNT_OF(entries)) {
        long size = syscall(SYS_pread64, file, entries,
                            tn_min(end - page, TN_COUNT_OF(entries)) * sizeof *entries,
                            page * sizeof *entries);
        for (long i = 0; i < size / (long)sizeof *entries; i++) {
            private_count +=
                (entries[i] & (present_and_exclusive | of_a_file)) == present_and_exclusive;
        }
    }
    syscall(SYS_close, file);
    return private_count * page_bytes;
}
