/* A map of strings replaces entries at random.
 *
 * Verdict: not growing
 */
#include <chrono>
#include <random>
#include <string>
#include <thread>
#include <unordered_map>

int main() {
    std::mt19937 random(7); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::unordered_map<unsigned, std::string> cache;
    for (int step = 0; step < 400; step++) {
        for (int i = 0; i < 500; i++) {
            cache[random() % 20000] = std::string(100 + random() % 2000, 'x');
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(4));
    }
}
