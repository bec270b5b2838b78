/* Finds the processes of the tree that have no channel. One may be about to open its own, or may be
 * a static program that starts others later, so the recording stays open while any runs. */
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "formats/live/settings.h"
#include "tools/collect/collector.h"
#include "tools/collect/detach.h"

#define LEAST_INTERVAL_NS (1000 * TN_NS_PER_MS)

enum {
    /* Searches get at most one part in this many of a core. */
    SHARE_DIVISOR = 500
};

static const tn_source *find_source(const tn_collector *collector, uint32_t pid) {
    const tn_source *source = collector->sources;
    while (source != NULL && (source->probe.pid != pid || source->presence == TN_GONE)) {
        source = source->next;
    }
    return source;
}

static bool has_our_key(const tn_collector *collector, const tn_probe *probe) {
    FILE *stream = tn_probe_open_stream(probe, "environ");
    if (stream == NULL) {
        return false;
    }
    char *variable = NULL;
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getdelim(&variable, &capacity, '\0', stream) > 0;) {
        is_found = strstr(variable, collector->key) != NULL;
    }
    free(variable);
    (void)fclose(stream);
    return is_found;
}

/* The tree's orphans have the same parent as we do, being one ourselves. */
static bool is_in_tree(const tn_collector *collector, const tn_probe *probe) {
    const tn_source *parent = find_source(collector, probe->parent_pid);
    if (parent != NULL && parent->channel != NULL && parent->channel->has_snapshot != 0) {
        return false; /* It may be that snapshot. Any other child is found later. */
    }
    return parent != NULL ||
           (probe->parent_pid == (uint32_t)getppid() && has_our_key(collector, probe));
}

/* Under the first process of a container these are children of the program. */
static bool is_our_own(const tn_probe *probe) {
    char name[32] = "";
    FILE *stream = tn_probe_open_stream(probe, "comm");
    if (stream != NULL) {
        (void)!fgets(name, sizeof name, stream);
        (void)fclose(stream);
    }
    return strcmp(name, TN_WATCHER_NAME "\n") == 0 || strcmp(name, TN_KEEPER_NAME "\n") == 0;
}

void tn_collector_discover(tn_collector *collector) {
    uint64_t start_ns = tn_os_processor_ns();
    DIR *processes = opendir("/proc");
    for (tn_probe probe; processes != NULL && tn_probe_next(processes, &probe);) {
        if (probe.start_ticks >= collector->top.start_ticks &&
            find_source(collector, probe.pid) == NULL && is_in_tree(collector, &probe) &&
            !is_our_own(&probe) && tn_probe_presence(&probe) != TN_GONE) {
            tn_collector_admit(collector, tn_source_create(probe));
        }
    }
    if (processes != NULL) {
        closedir(processes);
    }
    uint64_t cost_ns = tn_os_processor_ns() - start_ns;
    collector->next_search_ns = tn_os_now_ns() + tn_max(cost_ns * SHARE_DIVISOR, LEAST_INTERVAL_NS);
}
