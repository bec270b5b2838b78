// Replaces only the basic new and delete. The standard says that the other forms then call these;
// the header on each block makes any other route crash.
#include <cstdlib>
#include <initializer_list>
#include <new>

#include "probe.h"

namespace {

constexpr size_t header_bytes = 64;
int new_count;
int delete_count;

void *allocate(size_t size_bytes) {
    new_count++;
    void *start = aligned_alloc(header_bytes, size_bytes + header_bytes);
    CHECK(start != nullptr);
    return static_cast<char *>(start) + header_bytes;
}

void release(void *block) {
    delete_count++;
    free(static_cast<char *>(block) - header_bytes);
}

} // namespace

void *operator new(size_t size_bytes) {
    return allocate(size_bytes);
}

void *operator new(size_t size_bytes, std::align_val_t) {
    return allocate(size_bytes);
}

void operator delete(void *block) noexcept {
    release(block);
}

void operator delete(void *block, std::align_val_t) noexcept {
    release(block);
}

int main() {
    using std::nothrow;
    constexpr std::align_val_t wide{header_bytes};
    for (size_t size : {size_t{64}, MIB}) {
        new_count = delete_count = 0;
        operator delete(operator new(size), size);
        operator delete(operator new(size, nothrow), nothrow);
        operator delete[](operator new[](size));
        operator delete[](operator new[](size), size);
        operator delete[](operator new[](size, nothrow), nothrow);
        operator delete(operator new(size, wide), size, wide);
        operator delete(operator new(size, wide, nothrow), wide, nothrow);
        operator delete[](operator new[](size, wide), wide);
        operator delete[](operator new[](size, wide), size, wide);
        operator delete[](operator new[](size, wide, nothrow), wide, nothrow);
        CHECK(new_count == 10 && delete_count == 10);
    }
}
