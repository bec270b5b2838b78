// Keeps a vector each step, from a function that is inlined into its caller.
#include <dlfcn.h>
#include <unistd.h>
#include <vector>

namespace model {

static std::vector<std::vector<float>> history;

__attribute__((always_inline)) static inline void remember(float value) {
    history.emplace_back(1 << 16, value); // leak
}

__attribute__((noinline)) void step(int number) {
    std::vector<float> scratch(1 << 20, static_cast<float>(number));
    remember(scratch[number]); // caller
    history.back()[0] = scratch[1];
}

} // namespace model

int main() {
    auto mark = reinterpret_cast<void (*)(const char *)>(dlsym(RTLD_DEFAULT, "tenure_mark"));
    for (int number = 0; number < 50; number++) {
        model::step(number);
        mark("step");
        usleep(10000);
    }
}
