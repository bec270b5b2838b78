/* Samples and censuses: what the kernel says of the running processes.
 *
 * A census divides each shared page among its users, so the tree is counted all at once. That is
 * dear, and is done only when the cheap samples show a change, within a share of one core. */
#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tools/collect/census/named.h"
#include "tools/collect/collector.h"

#define LEAST_INTERVAL_NS (100 * TN_NS_PER_MS)
#define SMALL_CHANGE_BYTES (256 * TN_KIB)
#define SMALL_CHANGE_WAITS_NS (5 * TN_NS_PER_SECOND)

enum {
    /* Rounds get one part in so many of a core, which rises with the recording's age. */
    LEAST_SHARE_DIVISOR = 20,
    MOST_SHARE_DIVISOR = 200
};

static bool is_running(const tn_source *source) {
    return source->number != TN_NO_PROCESS && !source->has_ended && source->presence == TN_PRESENT;
}

static uint64_t sum_of(const tn_process_census *census) {
    uint64_t total_bytes = 0;
    for (size_t part = 0; part < TN_PART_COUNT; part++) {
        total_bytes += census->part_bytes[part];
    }
    return total_bytes;
}

typedef struct destination {
    tn_collector *collector;
    tn_source *source;
} destination;

static void take_record(void *context, tn_record record) {
    const destination *to = context;
    record.time_ns = to->source->seen_ns;
    tn_output_put(to->collector, to->source, record);
}

void tn_round_flush(tn_collector *collector, tn_source *source) {
    tn_output_check(collector, tn_known_flush(&source->objects, collector->writer, take_record,
                                              &(destination){collector, source}));
}

void tn_round_sample(tn_collector *collector, tn_source *source, bool must_write) {
    tn_sample figures = {.outside_bytes = source->parts.outside_bytes};
    tn_source_read_pool(source, &figures);
    if (!tn_probe_sample(&source->probe, &figures)) {
        return;
    }
    if (source->parts.census.round != 0) {
        figures.proportional_bytes =
            tn_excess(sum_of(&source->parts.census) + figures.anonymous_bytes,
                      source->counted.anonymous_bytes);
    }
    must_write |= memcmp(&figures, &source->sample, sizeof figures) != 0 ||
                  source->objects.waiting.count != 0 ||
                  source->seen_ns - source->sampled_ns >= TN_NS_PER_SECOND;
    source->sample = figures;
    if (must_write) {
        source->sampled_ns = source->seen_ns;
        tn_round_flush(collector, source);
        take_record(&(destination){collector, source},
                    (tn_record){.kind = TN_RECORD_SAMPLE, .sample = figures});
    }
}

static tn_status add_pool(const tn_pool_spans *spans, tn_mapped_ranges *ranges) {
    for (uint64_t i = tn_min(spans->count, TN_MOST_POOL_SPANS); i-- > 0;) {
        tn_mapping_use use = spans->items[i].holds_small ? TN_MAPPING_SMALL : TN_MAPPING_POOL;
        TN_TRY(tn_mapped_add(ranges, (tn_mapped_range){.start = spans->items[i].start,
                                                       .end = spans->items[i].end,
                                                       .use = use}));
    }
    return TN_OK;
}

static tn_status count_copies(const tn_collector *collector, tn_source *source) {
    const tn_source *child = source;
    for (const tn_source *parent; (parent = tn_collector_find_forker(collector, child)) != NULL;
         child = parent) {
        TN_TRY(tn_known_count_copies(&parent->objects, parent->probe.pid, child->start_ns,
                                     &source->objects, source->probe.pid, &source->parts.slices));
    }
    return TN_OK;
}

/* Leaves the process out of the round if it has gone meanwhile. All of one whose memory we may not
 * look at is unexplained. */
static tn_status count_process(const tn_collector *collector, tn_source *source,
                               tn_map *shared_files) {
    tn_parts *parts = &source->parts;
    tn_process_census old = parts->census;
    parts->census =
        (tn_process_census){.round = collector->round,
                            .misses_small_objects = source->channel->misses_small_objects != 0};
    parts->outside_bytes = 0;
    tn_mapped_ranges ranges = {0};
    FILE *smaps = tn_probe_open_stream(&source->probe, "smaps");
    tn_status status = tn_mapped_copy(&ranges, &source->ranges);
    status = status == TN_OK ? add_pool(&source->channel->heap.spans, &ranges) : status;
    status = status == TN_OK ? tn_known_add_stray_blocks(&source->objects, &ranges) : status;
    if (smaps != NULL) {
        status = status == TN_OK
                     ? tn_parts_count(parts, source->probe.pid, smaps, &ranges, shared_files)
                     : status;
        (void)fclose(smaps);
    }
    free(ranges.items);
    if (!tn_probe_sample(&source->probe, &source->counted)) {
        parts->census = old;
    } else if (smaps == NULL) {
        parts->census.part_bytes[TN_PART_OTHER] = source->counted.resident_bytes;
    }
    return status == TN_OK ? count_copies(collector, source) : status;
}

static void put_census(tn_collector *collector, tn_source *source) {
    destination to = {collector, source};
    if (source->parts.census.round != collector->round) {
        tn_slices_abandon(&source->parts.slices);
    } else if (tn_output_check(collector,
                               tn_slices_settle(&source->parts.slices, take_record, &to))) {
        take_record(&to, (tn_record){.kind = TN_RECORD_CENSUS, .census = source->parts.census});
    }
}

/* What a process leaves behind falls to the oldest. */
static tn_parts *find_heir(void *context, uint32_t process) {
    const tn_collector *collector = context;
    tn_parts *oldest = NULL;
    for (tn_source *source = collector->sources; source != NULL; source = source->next) {
        if (source->parts.census.round == collector->round && source->number == process) {
            return &source->parts;
        }
        if (source->parts.census.round == collector->round && oldest == NULL) {
            oldest = &source->parts;
        }
    }
    return oldest;
}

static void take_round(tn_collector *collector) {
    collector->round++;
    collector->counted_count = 0;
    tn_map shared_files = tn_shared_files_start();
    for (tn_source *source = collector->sources; source != NULL; source = source->next) {
        if (is_running(source)) {
            collector->counted_count++;
            tn_round_flush(collector, source);
            tn_output_check(collector, count_process(collector, source, &shared_files));
        }
    }
    tn_output_check(collector,
                    tn_named_count(&collector->named_files, &shared_files, find_heir, collector));
    tn_output_check(collector, tn_shared_files_settle(&shared_files));
    tn_map_clear(&shared_files);
    for (tn_source *source = collector->sources; source != NULL; source = source->next) {
        put_census(collector, source);
    }
    /* Parents come first, so their shares fall before those of new children are added. */
    for (tn_source *source = collector->sources; source != NULL; source = source->next) {
        if (is_running(source)) {
            tn_round_sample(collector, source, true);
        }
    }
}

static uint64_t distance(uint64_t one, uint64_t other) {
    return tn_max(one, other) - tn_min(one, other);
}

/* A page that is copied after a fork shows only as a fault, one that --share folds only as no
 * longer anonymous, and shared memory that is mapped and not touched only in the ranges. */
static uint64_t measure_change(const tn_collector *collector) {
    uint64_t change_bytes = 0;
    uint32_t count = 0;
    for (const tn_source *source = collector->sources; source != NULL; source = source->next) {
        if (!is_running(source) || source->sampled_ns == 0) {
            continue;
        }
        count++;
        const tn_sample *now = &source->sample;
        change_bytes += tn_max(distance(now->resident_bytes, source->counted.resident_bytes),
                               distance(now->anonymous_bytes, source->counted.anonymous_bytes));
        if (collector->counted_count > 1) {
            change_bytes += tn_excess(source->sample.fault_count, source->counted.fault_count) *
                            tn_os_page_bytes();
        }
    }
    return count != collector->counted_count ? UINT64_MAX
                                             : change_bytes + collector->shared_change_bytes;
}

/* A snapshot would take half of every page from its process's share. */
static bool has_snapshot(const tn_collector *collector) {
    const tn_source *source = collector->sources;
    while (source != NULL && !(is_running(source) && source->channel->has_snapshot != 0)) {
        source = source->next;
    }
    return source != NULL;
}

void tn_round_consider(tn_collector *collector, bool must_count) {
    if (has_snapshot(collector)) {
        return;
    }
    uint64_t now_ns = tn_os_now_ns();
    bool has_waited = now_ns - collector->round_ns >= SMALL_CHANGE_WAITS_NS;
    if (!must_count && (now_ns < collector->next_round_ns ||
                        measure_change(collector) <= (has_waited ? 0 : SMALL_CHANGE_BYTES))) {
        return;
    }
    uint64_t start_ns = tn_os_processor_ns();
    take_round(collector);
    /* A file may be unlinked unseen. */
    collector->shared_change_bytes = collector->named_files.count != 0;
    uint64_t divisor =
        tn_min(LEAST_SHARE_DIVISOR + (now_ns - collector->start_ns) / TN_NS_PER_SECOND,
               MOST_SHARE_DIVISOR);
    collector->round_ns = now_ns;
    collector->next_round_ns =
        now_ns + tn_max((tn_os_processor_ns() - start_ns) * divisor, LEAST_INTERVAL_NS);
}
