/* A library with large globals. */
#include <stdint.h>

__attribute__((visibility("default"), aligned(1 << 16))) uint64_t table[(8 << 20) / 8];
