/* Two objects own each other.
 *
 * Verdict: growing
 * Kept by: nothing
 */
#include <chrono>
#include <memory>
#include <thread>

struct Node {
    std::shared_ptr<Node> peer;
    float features[200] = {};
};

int main() {
    for (int step = 0; step < 300; step++) {
        for (int i = 0; i < 30; i++) {
            auto parent = std::make_shared<Node>();  // ALLOCATES
            parent->peer = std::make_shared<Node>(); // ALLOCATES
            parent->peer->peer = parent;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}
