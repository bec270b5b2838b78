#include "formats/recording/encoding.h"

#include <inttypes.h>
#include <string.h>

#include "base/os/platform.h"

typedef struct stored_header {
    char magic[TN_RECORDING_MAGIC_BYTES];
    uint32_t version;
    uint16_t state;
    uint8_t has_gaps;
    uint8_t has_merged;
    uint64_t size_bytes;
    uint64_t start_unix_ns;
    uint64_t until_ns;
    uint64_t step_ns;
    uint64_t dropped_count;
} stored_header;

_Static_assert(sizeof(stored_header) == TN_HEADER_BYTES, "the header has no padding");

bool tn_recording_has_magic(const void *start, size_t size_bytes) {
    return size_bytes >= TN_RECORDING_MAGIC_BYTES &&
           memcmp(start, TN_RECORDING_MAGIC, TN_RECORDING_MAGIC_BYTES) == 0;
}

void tn_header_encode(const tn_recording_info *info, uint8_t header[TN_HEADER_BYTES]) {
    stored_header stored = {
        .version = TN_LITTLE_32(TN_RECORDING_VERSION),
        .state = TN_LITTLE_16((uint16_t)info->state),
        .has_gaps = info->has_gaps,
        .has_merged = info->thinning.has_merged,
        .size_bytes = TN_LITTLE_64(info->size_bytes),
        .start_unix_ns = TN_LITTLE_64(info->start_unix_ns),
        .until_ns = TN_LITTLE_64(info->thinning.until_ns),
        .step_ns = TN_LITTLE_64(info->thinning.step_ns),
        .dropped_count = TN_LITTLE_64(info->thinning.dropped_count),
    };
    memcpy(stored.magic, TN_RECORDING_MAGIC, sizeof stored.magic);
    memcpy(header, &stored, sizeof stored);
}

tn_status tn_header_decode(const uint8_t *header, size_t size_bytes, tn_recording_info *out_info) {
    stored_header stored = {0};
    memcpy(&stored, header, size_bytes);
    if (size_bytes == 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "the file is empty: nothing was recorded in it");
    }
    size_t magic_bytes = size_bytes < sizeof stored.magic ? size_bytes : sizeof stored.magic;
    if (memcmp(stored.magic, TN_RECORDING_MAGIC, magic_bytes) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "not a Tenure recording (make one with tenure run --record FILE)");
    }
    if (TN_LITTLE_32(stored.version) > TN_RECORDING_VERSION) {
        return tn_fail(TN_UNSUPPORTED,
                       "the recording has format version %" PRIu32
                       ", and this Tenure reads up to %d: use a newer Tenure",
                       TN_LITTLE_32(stored.version), TN_RECORDING_VERSION);
    }
    if (size_bytes < sizeof stored) {
        return tn_fail(TN_INVALID_ARGUMENT, "the recording is truncated within its header");
    }
    tn_thinning thinning = {TN_LITTLE_64(stored.until_ns), TN_LITTLE_64(stored.step_ns),
                            TN_LITTLE_64(stored.dropped_count), stored.has_merged != 0};
    if (stored.version == 0 || TN_LITTLE_16(stored.state) > TN_RECORDING_OUTGROWN ||
        TN_LITTLE_64(stored.size_bytes) < sizeof stored ||
        (thinning.step_ns & (thinning.step_ns - 1)) != 0 ||
        (thinning.until_ns != 0 && thinning.step_ns == 0)) {
        return tn_fail(TN_INVALID_ARGUMENT, "the recording's header is damaged");
    }
    *out_info = (tn_recording_info){
        .version = TN_LITTLE_32(stored.version),
        .state = (tn_recording_state)TN_LITTLE_16(stored.state),
        .has_gaps = stored.has_gaps != 0,
        .start_unix_ns = TN_LITTLE_64(stored.start_unix_ns),
        .size_bytes = TN_LITTLE_64(stored.size_bytes),
        .thinning = thinning,
    };
    return TN_OK;
}
