// Every form of new and delete. Needs --limit 12M, by which it tells that the pool has a block.
// It is built as a program, and as a module that plugin_host.c loads.
#include <cstdint>
#include <initializer_list>
#include <new>

#include "probe.h"

namespace {

using std::nothrow;
constexpr std::align_val_t wide{8192};
constexpr size_t large_bytes = 8 * MIB;

struct Form {
    void *(*allocate)(size_t);
    void (*release)(void *, size_t);
    size_t alignment_bytes;
    bool throws;
};

#define FORM(allocation, release, alignment_bytes, throws)                                         \
    {                                                                                              \
        [](size_t size) { return allocation; },                                                    \
            [](void *block, [[maybe_unused]] size_t size) { release; }, alignment_bytes, throws    \
    }

constexpr Form forms[] = {
    FORM(operator new(size), operator delete(block), 16, true),
    FORM(operator new(size), operator delete(block, size), 16, true),
    FORM(operator new(size, nothrow), operator delete(block, nothrow), 16, false),
    FORM(operator new(size, wide), operator delete(block, wide), 8192, true),
    FORM(operator new(size, wide), operator delete(block, size, wide), 8192, true),
    FORM(operator new(size, wide, nothrow), operator delete(block, wide, nothrow), 8192, false),
    FORM(operator new[](size), operator delete[](block), 16, true),
    FORM(operator new[](size), operator delete[](block, size), 16, true),
    FORM(operator new[](size, nothrow), operator delete[](block, nothrow), 16, false),
    FORM(operator new[](size, wide), operator delete[](block, wide), 8192, true),
    FORM(operator new[](size, wide), operator delete[](block, size, wide), 8192, true),
    FORM(operator new[](size, wide, nothrow), operator delete[](block, wide, nothrow), 8192, false),
};

bool is_refused_in_its_own_way(const Form &form, size_t size_bytes) {
    try {
        return form.allocate(size_bytes) == nullptr && !form.throws;
    } catch (const std::bad_alloc &) {
        return form.throws;
    }
}

void check_blocks_are_aligned_and_usable(const Form &form) {
    for (size_t size_bytes : {size_t{0}, size_t{48}, 64 * KIB - 1, 64 * KIB, large_bytes}) {
        void *block = form.allocate(size_bytes);
        CHECK(block != nullptr);
        if (size_bytes > 0) {
            CHECK(reinterpret_cast<uintptr_t>(block) % form.alignment_bytes == 0);
            stamp(block, size_bytes, 0);
        }
        form.release(block, size_bytes);
    }
    form.release(nullptr, 0);
}

void check_the_limit_applies(const Form &form) {
    void *block = form.allocate(large_bytes);
    CHECK(is_refused_in_its_own_way(form, large_bytes));
    CHECK(is_refused_in_its_own_way(form, SIZE_MAX / 2));
    form.release(block, large_bytes);
}

void *ballast;
int handler_call_count;

void check_a_handler_can_make_room(const Form &form) {
    ballast = operator new(large_bytes);
    handler_call_count = 0;
    std::set_new_handler([] {
        if (++handler_call_count == 2) {
            operator delete(ballast);
        }
    });
    void *block = form.allocate(large_bytes);
    CHECK(block != nullptr && handler_call_count == 2);
    form.release(block, large_bytes);
}

void check_a_handler_can_give_up(const Form &form) {
    std::set_new_handler([] { throw std::bad_alloc(); });
    CHECK(is_refused_in_its_own_way(form, 2 * large_bytes));
    std::set_new_handler([] { std::set_new_handler(nullptr); });
    CHECK(is_refused_in_its_own_way(form, 2 * large_bytes));
    CHECK(std::get_new_handler() == nullptr);
}

} // namespace

extern "C" __attribute__((visibility("default"))) void check_module() {
    for (const Form &form : forms) {
        check_blocks_are_aligned_and_usable(form);
        check_the_limit_applies(form);
        check_a_handler_can_make_room(form);
        check_a_handler_can_give_up(form);
    }
}

#ifndef AS_MODULE
int main() {
    check_module();
}
#endif
