/* Process ids would make new series without end as workers are recycled. So a process is labelled
 * with the lowest number that no running one has, and a new worker takes over an old one's series.
 */
#include "tools/watch/metrics/exposition.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/text.h"
#include "tenure/version.h"

/* A helper that lasts only moments gets no label. */
#define LEAST_AGE_NS (2 * TN_NS_PER_SECOND)
#define ABSENT UINT64_MAX

enum {
    MOST_LABELS = 128
};

static void give_labels(tn_members *members) {
    bool is_taken[MOST_LABELS + 1] = {false};
    for (uint32_t i = 0; i < members->count; i++) {
        is_taken[members->items[i].label] = true;
    }
    uint32_t next = 1;
    for (uint32_t i = 0; i < members->count; i++) {
        tn_member *member = &members->items[i];
        while (next <= MOST_LABELS && is_taken[next]) {
            next++;
        }
        if (member->label == 0 && next <= MOST_LABELS &&
            tn_os_now_ns() - member->found_ns >= LEAST_AGE_NS) {
            member->label = next++;
        }
    }
}

static void describe(FILE *stream, const char *name, const char *help) {
    fprintf(stream, "# HELP tenure_%s %s\n# TYPE tenure_%s %s\n", name, help, name,
            strstr(name, "_total") != NULL ? "counter" : "gauge");
}

static void write_single(FILE *stream, const char *name, const char *help, uint64_t value) {
    describe(stream, name, help);
    fprintf(stream, "tenure_%s %" PRIu64 "\n", name, value);
}

static void write_label(FILE *stream, const char *name, const char *text) {
    char shown[sizeof(tn_line)];
    fprintf(stream, "%s=\"", name);
    for (const char *at = tn_text_escape(text, shown, sizeof shown); *at != '\0'; at++) {
        fprintf(stream, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    fputc('"', stream);
}

static bool is_shown(const tn_member *member) {
    return member->label != 0 && member->sample.resident_bytes != 0;
}

static void write_processes(FILE *stream, const tn_members *members) {
    static const char *const figures[][2] = {
        {"process_id", "The id of the process that now has this number."},
        {"process_start_time_seconds", "When the process started, since the Unix epoch."},
        {"process_resident_bytes", "Resident memory, with shared pages counted in full."},
    };
    for (size_t figure = 0; figure < TN_COUNT_OF(figures); figure++) {
        describe(stream, figures[figure][0], figures[figure][1]);
        for (uint32_t i = 0; i < members->count; i++) {
            const tn_member *member = &members->items[i];
            const uint64_t values[] = {member->probe.pid,
                                       member->counters.start_unix_ns / TN_NS_PER_SECOND,
                                       member->sample.resident_bytes};
            if (is_shown(member)) {
                fprintf(stream, "tenure_%s{process=\"%" PRIu32 "\"} %" PRIu64 "\n",
                        figures[figure][0], member->label, values[figure]);
            }
        }
    }
}

static const char *const pool_figures[][2] = {
    {"live_bytes", "Requested from the pool and not freed."},
    {"cached_bytes", "Free pages of the pool, which go back when idle."},
    {"held_bytes", "Taken by the pool from the system or the device."},
    {"limit_bytes", "The live bytes at which the pool refuses. Absent with no limit."},
};

static void write_pool(FILE *stream, size_t figure, uint32_t label,
                       const tn_device_counters *device) {
    const tn_shown_pool *pool = &device->pool;
    tn_sample sample = {0};
    tn_counters_divide(pool, &sample);
    const uint64_t values[] = {sample.live_bytes, sample.cached_bytes, sample.held_bytes,
                               pool->limit_bytes +
                                   tn_min(pool->exempt_bytes, ABSENT - pool->limit_bytes)};
    if (device->name[0] != '\0' && values[figure] != ABSENT) {
        fprintf(stream, "tenure_%s{process=\"%" PRIu32 "\",", pool_figures[figure][0], label);
        write_label(stream, "device", device->name);
        fprintf(stream, "} %" PRIu64 "\n", values[figure]);
    }
}

static void write_pools(FILE *stream, const tn_members *members) {
    for (size_t figure = 0; figure < TN_COUNT_OF(pool_figures); figure++) {
        describe(stream, pool_figures[figure][0], pool_figures[figure][1]);
        for (uint32_t i = 0; i < members->count; i++) {
            const tn_member *member = &members->items[i];
            for (size_t device = 0; device < TN_MOST_COUNTED_DEVICES && is_shown(member);
                 device++) {
                write_pool(stream, figure, member->label, &member->counters.devices[device]);
            }
        }
    }
    describe(stream, "refusals_total", "Requests that a limit refused, in past processes too.");
    for (size_t i = 0; i < TN_MOST_COUNTED_DEVICES && members->devices[i].name[0] != '\0'; i++) {
        fputs("tenure_refusals_total{", stream);
        write_label(stream, "device", members->devices[i].name);
        fprintf(stream, "} %" PRIu64 "\n", members->devices[i].refusal_count);
    }
}

/* Only with --share, since the kernel walks a process's page tables for the saving. */
static void write_sharing(FILE *stream, const tn_members *members) {
    uint64_t shared_bytes = 0;
    uint64_t saved_bytes = 0;
    for (uint32_t i = 0; i < members->count; i++) {
        if (members->items[i].counters.devices[0].pool.shared_bytes != 0) {
            tn_copy_use use = tn_probe_count_copies(&members->items[i].probe);
            shared_bytes += use.used_bytes;
            saved_bytes += use.saved_bytes;
        }
    }
    write_single(stream, "shared_bytes", "Memory that --share has folded, counted once.",
                 shared_bytes);
    write_single(stream, "share_saved_bytes", "What they would take beyond that, unshared.",
                 saved_bytes);
}

static void write_line(FILE *stream, const char *name, const tn_line *line, double value) {
    fprintf(stream, "tenure_%s{", name);
    write_label(stream, "line", line->place);
    write_label(stream, ",function", line->function);
    if (line->device != NULL) {
        write_label(stream, ",device", line->device);
    }
    fprintf(stream, "} %.15g\n", value);
}

static void write_lines(FILE *stream, const tn_lines *lines) {
    static const char *const outcomes[] = {"growing", "not_growing", "cannot_tell"};
    write_single(stream, "report_timestamp_seconds", "When the recording was last read.",
                 lines->unix_seconds);
    describe(stream, "report_verdict", "1 for what the recording says of growth, else 0.");
    for (size_t i = 0; i < TN_COUNT_OF(outcomes); i++) {
        fprintf(stream, "tenure_report_verdict{verdict=\"%s\"} %d\n", outcomes[i],
                strcmp(outcomes[i], lines->outcome) == 0);
    }
    describe(stream, "owner_bytes", "Memory of the lines that hold the most.");
    for (uint32_t i = 0; i < lines->largest.count; i++) {
        const tn_line *line = &lines->largest.items[i];
        write_line(stream, "owner_bytes", line, (double)line->size_bytes);
    }
    describe(stream, "owner_growth_bytes_per_second", "The rate of the lines that keep growing.");
    for (uint32_t i = 0; i < lines->growing.count; i++) {
        const tn_line *line = &lines->growing.items[i];
        write_line(stream, "owner_growth_bytes_per_second", line,
                   (double)line->bytes_per_minute / 60);
    }
}

void tn_exposition_write(FILE *stream, tn_members *members, const tn_lines *lines,
                         uint64_t signal_count) {
    give_labels(members);
    describe(stream, "build_info", "The release that serves these metrics.");
    fputs("tenure_build_info{version=\"" TN_VERSION "\"} 1\n", stream);
    write_single(stream, "processes", "Running processes, with series of their own or not.",
                 members->count);
    write_processes(stream, members);
    write_pools(stream, members);
    write_sharing(stream, members);
    const tn_cgroup_room *room = &members->room;
    if (room->limit_bytes != UINT64_MAX) {
        write_single(stream, "cgroup_limit_bytes", "The limit of the cgroup with the least room.",
                     room->limit_bytes);
        write_single(stream, "cgroup_used_bytes", "Its use, less what the kernel can reclaim.",
                     room->limit_bytes - room->free_bytes);
    }
    write_single(stream, "soft_limit_signals_total", "Workers that the soft limit has signalled.",
                 signal_count);
    if (lines->unix_seconds != 0) {
        write_lines(stream, lines);
    }
}
