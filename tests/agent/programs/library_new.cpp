// A library that replaces new and delete, and puts a header before each block.
#include <cstdlib>
#include <new>
#include <string>

#pragma GCC visibility push(default)

void *operator new(std::size_t size) {
    char *header = static_cast<char *>(std::malloc(size + 16));
    return header + 16;
}

void operator delete(void *block) noexcept {
    std::free(block == nullptr ? nullptr : static_cast<char *>(block) - 16);
}

void operator delete(void *block, std::size_t /*size*/) noexcept {
    operator delete(block);
}

#pragma GCC visibility pop

// By then Tenure serves small requests.
__attribute__((destructor)) static void use_strings() {
    for (std::size_t size = 20; size < 200000; size *= 2) {
        if (std::string(size, 'x').back() != 'x') {
            std::abort();
        }
    }
}
