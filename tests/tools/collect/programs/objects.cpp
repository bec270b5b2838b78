// Keeps 4 MiB of small objects from each way of allocating, on threads that also churn. Each way
// has a function of its own, whose name starts with "by_".
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#define WAY extern "C" __attribute__((noinline))

extern "C" void libc_free(void *object) __asm__("__libc_free");

namespace {

constexpr size_t kept_bytes = 4 << 20;

void require(bool is_true) {
    if (!is_true) {
        abort();
    }
}

void *aligned(void *object, size_t alignment) {
    require(reinterpret_cast<uintptr_t>(object) % alignment == 0);
    return object;
}

struct way {
    void *(*allocate)(size_t size);
    void (*release)(void *object);
    size_t size;
};

void keep(way each) {
    for (size_t total = 0; total < kept_bytes; total += each.size) {
        void *passing = each.allocate(each.size);
        void *kept = each.allocate(each.size);
        require(malloc_usable_size(kept) >= each.size);
        memset(kept, 1, malloc_usable_size(kept));
        each.release(passing);
    }
}

void delete_plain(void *object) {
    operator delete(object);
}

void delete_aligned(void *object) {
    operator delete(object, std::align_val_t(64));
}

} // namespace

WAY void *by_malloc(size_t size) {
    return aligned(malloc(size), 16);
}

WAY void *by_calloc(size_t size) {
    auto *object = static_cast<char *>(calloc(size, 1));
    require(object[0] == 0 && object[size - 1] == 0);
    return object;
}

WAY void *by_realloc(size_t size) {
    void *first = memset(malloc(size / 4), 7, size / 4);
    auto *object = static_cast<char *>(realloc(first, size));
    require(object[0] == 7 && object[size / 4 - 1] == 7);
    return object;
}

WAY void *by_posix_memalign(size_t size) {
    void *object = nullptr;
    require(posix_memalign(&object, 256, size) == 0);
    return aligned(object, 256);
}

WAY void *by_aligned_alloc(size_t size) {
    return aligned(aligned_alloc(4096, size), 4096);
}

WAY void *by_malloc_of_nearly_a_block(size_t size) {
    return malloc(size);
}

WAY void *by_new(size_t size) {
    return operator new(size);
}

WAY void *by_aligned_new(size_t size) {
    return aligned(operator new(size, std::align_val_t(64)), 64);
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "leak") == 0) {
        for (int i = 0; i < 3; i++) {
            keep({by_malloc, free, 3000});
        }
        return 0;
    }
    if (count > 1) {
        void *always_chosen = malloc(20000);
        free(always_chosen);
        free(strcmp(arguments[1], "twice") == 0 ? always_chosen : nullptr); // NOLINT
        return 0;
    }
    const way ways[] = {{by_malloc, libc_free, 48},     {by_calloc, free, 200},
                        {by_realloc, free, 1000},       {by_posix_memalign, free, 768},
                        {by_aligned_alloc, free, 4096}, {by_malloc_of_nearly_a_block, free, 65530},
                        {by_new, delete_plain, 24},     {by_aligned_new, delete_aligned, 20480}};
    std::vector<std::thread> threads;
    for (way each : ways) {
        threads.emplace_back(keep, each);
    }
    void *inherited = malloc(20000);
    if (fork() == 0) {
        free(inherited);
        keep(ways[1]);
        _exit(0);
    }
    free(inherited);
    int status = 1;
    require(wait(&status) > 0 && status == 0);
    for (std::thread &thread : threads) {
        thread.join();
    }
}
