#include "tools/collect/collector.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/os/os.h"
#include "base/text.h"
#include "formats/recording/locks.h"

enum {
    SWEEP_MS = 25,
    BOUND_MS = 1000,
    /* A search misses an orphan whose environment cannot be read, as in the middle of exec. */
    LINGER_MS = 2000,
    MOST_CALLS_PER_SWEEP = 1024
};

void tn_collector_admit(tn_collector *collector, tn_source *source) {
    if (source == NULL) {
        collector->writer->info.has_gaps = true;
        return;
    }
    tn_source **link = &collector->sources;
    for (; *link != NULL; link = &(*link)->next) {
        tn_source *older = *link;
        if (older->probe.pid == source->probe.pid && older->presence != TN_GONE) {
            /* A process that had gone when it was probed has no start. */
            bool is_same = older->probe.start_ticks == source->probe.start_ticks ||
                           source->probe.start_ticks == 0;
            older->presence = is_same ? TN_REPLACED : TN_GONE;
            older->has_successor = is_same;
            source->follows_exec |= is_same && (older->channel != NULL || older->follows_exec);
        }
    }
    *link = source;
    collector->source_count++;
    collector->admitted_count++;
}

const tn_source *tn_collector_find_forker(const tn_collector *collector, const tn_source *source) {
    for (const tn_source *older = collector->sources;
         older != source && source->channel->is_forked != 0; older = older->next) {
        if (older->probe.pid == source->channel->parent_pid && older->channel != NULL &&
            !older->has_ended) {
            return older;
        }
    }
    return NULL;
}

static void receive(tn_collector *collector) {
    const char *password = collector->key + TN_NAME_LENGTH;
    tn_source *source = NULL;
    for (int i = 0;
         i < MOST_CALLS_PER_SWEEP && tn_source_receive(collector->listener, password, &source);
         i++) {
        if (source != NULL) {
            tn_collector_admit(collector, source);
        }
    }
}

/* Keeps the program running while the file is thinned. */
static void keep_up(void *context) {
    tn_collector *collector = context;
    receive(collector);
    for (tn_source *source = collector->sources; source != NULL; source = source->next) {
        tn_source_pull(source);
    }
}

/* After exec a process is unconnected, until its new program opens a channel. */
static void follow_exec(tn_collector *collector, const tn_source *source) {
    if (source->presence == TN_REPLACED && !source->has_successor) {
        tn_probe probe = source->probe;
        probe.image = 0;
        tn_collector_admit(collector, tn_source_create(probe));
    }
}

/* Says whether any process is left. */
static bool transcribe_all(tn_collector *collector) {
    bool is_any_left = false;
    for (tn_source *source = collector->sources; source != NULL; source = source->next) {
        tn_transcribe(collector, source, !is_any_left);
        follow_exec(collector, source);
        is_any_left |= !source->has_ended;
    }
    return is_any_left;
}

/* One that has only said that it exits stays, so that it is not discovered again. */
static void remove_finished(tn_collector *collector) {
    for (tn_source **link = &collector->sources; *link != NULL;) {
        tn_source *source = *link;
        tn_source_confirm(source);
        if (source->has_ended && (source->presence == TN_GONE || source->has_successor)) {
            *link = source->next;
            collector->source_count--;
            tn_source_destroy(source);
        } else {
            link = &source->next;
        }
    }
}

/* Saves all that has happened, and says whether any process is left. None is only if a search after
 * the last one's end finds no other, and no greeting waits after the search. */
static bool sweep(tn_collector *collector, bool must_search) {
    uint64_t seen_count = collector->admitted_count;
    bool is_any_left = false;
    receive(collector);
    do {
        is_any_left = transcribe_all(collector);
        must_search |= seen_count != collector->admitted_count;
        seen_count = collector->admitted_count;
        if (is_any_left ? tn_os_now_ns() >= collector->next_search_ns : must_search) {
            tn_collector_discover(collector);
            receive(collector);
        }
    } while (!is_any_left && seen_count != collector->admitted_count &&
             collector->stop == TN_RECORDING_OPEN);
    if (is_any_left) {
        tn_cgroup_follow(collector, false);
    }
    tn_round_consider(collector, false);
    tn_output_flush(collector, is_any_left ? TN_RECORDING_OPEN : TN_RECORDING_COMPLETE);
    if (collector->stop == TN_RECORDING_OPEN) {
        remove_finished(collector);
        tn_collector_forget(collector);
    }
    return is_any_left;
}

static void say_why_it_stopped(const tn_collector *collector) {
    char line[2 * TN_MESSAGE_BYTES];
    char escaped[4 * sizeof line];
    (void)snprintf(
        line, sizeof line, "the recording in %.256s has stopped, and the program goes on: %s",
        collector->path,
        collector->stop == TN_RECORDING_DISK_FULL ? "the disk is full" : tn_status_message());
    (void)fprintf(stderr, "tenure: %s\n", tn_text_escape(line, escaped, sizeof escaped));
}

/* The name is free for a restart from now on, though others of the tree may still run. */
static void end_command(tn_writer *writer) {
    writer->holds_command = false;
    tn_lock_release(writer->file, TN_LOCK_COMMAND);
    /* Whoever reads the program's errors from a pipe must not wait for us. */
    dup2(STDIN_FILENO, STDERR_FILENO);
}

void tn_collector_run(tn_collector *collector) {
    tn_writer *writer = collector->writer;
    writer->keep_up = keep_up;
    writer->keep_up_context = collector;
    collector->next_search_ns = tn_os_deadline_ns(BOUND_MS);
    tn_collector_admit(collector, tn_source_create(collector->top));
    uint64_t bound_ns = 0;
    uint64_t exit_ns = 0;
    for (bool is_any_left = true, is_last = false; is_any_left || !is_last;) {
        poll(&(struct pollfd){collector->listener, POLLIN, 0}, 1, SWEEP_MS);
        if (tn_os_now_ns() >= bound_ns) {
            writer->most_bytes = tn_storage_find_bound(writer->file, collector->most_bytes);
            bound_ns = tn_os_deadline_ns(BOUND_MS);
        }
        bool command_ends = writer->holds_command && tn_probe_presence(&collector->top) == TN_GONE;
        exit_ns = is_any_left || writer->holds_command ? tn_os_deadline_ns(LINGER_MS) : exit_ns;
        is_last = tn_os_now_ns() >= exit_ns;
        is_any_left = sweep(collector, is_any_left || is_last);
        if (collector->stop != TN_RECORDING_OPEN) {
            say_why_it_stopped(collector);
            break;
        }
        tn_kills_tell(collector, command_ends);
        if (command_ends) {
            end_command(writer);
        }
        tn_lock_hold_rounds(writer->file, ++writer->round);
    }
    close(collector->listener);
    tn_map_clear(&collector->named_files);
    while (collector->sources != NULL) {
        tn_source *source = collector->sources;
        collector->sources = source->next;
        tn_source_destroy(source);
    }
}
