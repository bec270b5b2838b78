#include "tools/collect/probe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/os/proc_stat.h"
#include "formats/recording/command.h"
#include "memory/heap/share/barrier/barrier.h"
#include "tools/collect/census/regions.h"

/* The wheel is built against headers older than these. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#define PIDFD_GET_FACTS _IOWR(0xff, 11, pidfd_facts)

/* struct pidfd_info, of Linux 6.15. */
typedef struct pidfd_facts {
    uint64_t mask;
    uint32_t others[13];
    int32_t exit_status;
} pidfd_facts;

enum {
    PIDFD_EXIT_FACTS = 1 << 3,
    SPARE_DESCRIPTORS = 64
};

FILE *tn_probe_open_stream(const tn_probe *probe, const char *name) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%" PRIu32 "/%s", probe->pid, name);
    return fopen(path, "re");
}

/* Reads the start of one of the process's files, and ends it with a zero. Returns its length. */
static size_t read_file(const tn_probe *probe, const char *name, char *text, size_t capacity) {
    FILE *stream = tn_probe_open_stream(probe, name);
    ssize_t count = stream == NULL ? 0 : read(fileno(stream), text, capacity - 1);
    if (stream != NULL) {
        (void)fclose(stream);
    }
    size_t length = count < 0 ? 0 : (size_t)count;
    text[length] = '\0';
    return length;
}

static tn_probe make_probe(uint32_t pid, char stat[TN_STAT_BYTES]) {
    tn_probe probe = {.pid = pid};
    read_file(&probe, "stat", stat, TN_STAT_BYTES);
    probe.parent_pid = (uint32_t)tn_stat_number(stat, TN_STAT_PARENT);
    probe.start_ticks = tn_stat_number(stat, TN_STAT_START_TICKS);
    return probe;
}

tn_probe tn_probe_make(uint32_t pid) {
    char stat[TN_STAT_BYTES];
    return make_probe(pid, stat);
}

/* Its memory is its parent's. */
static bool is_pause_helper(const char *stat) {
    return strstr(stat, "(" TN_BARRIER_HELPER_NAME ")") != NULL &&
           tn_stat_number(stat, TN_STAT_EXIT_SIGNAL) == 0;
}

bool tn_probe_next(DIR *processes, tn_probe *out_probe) {
    for (struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (pid != 0 && pid != (uint32_t)getpid()) {
            char stat[TN_STAT_BYTES];
            *out_probe = make_probe(pid, stat);
            if (!is_pause_helper(stat)) {
                return true;
            }
        }
    }
    return false;
}

void tn_probe_command(const tn_probe *probe, char out_command[TN_RECORDING_MOST_TEXT_BYTES]) {
    char line[TN_RECORDING_MOST_TEXT_BYTES];
    tn_command_redact(line, read_file(probe, "cmdline", line, sizeof line), '\0', out_command);
}

static tn_presence read_presence(const tn_probe *probe, char stat[TN_STAT_BYTES]) {
    if (read_file(probe, "stat", stat, TN_STAT_BYTES) == 0 ||
        tn_stat_number(stat, TN_STAT_START_TICKS) != probe->start_ticks) {
        return TN_GONE;
    }
    /* The first thread may have ended while others go on. */
    char state = *tn_stat_find(stat, TN_STAT_STATE);
    if ((state == 'Z' || state == 'X') && tn_stat_number(stat, TN_STAT_THREADS) <= 1) {
        return TN_GONE;
    }
    uint64_t image = tn_stat_image(stat);
    return image != 0 && probe->image != 0 && image != probe->image ? TN_REPLACED : TN_PRESENT;
}

tn_presence tn_probe_presence(const tn_probe *probe) {
    char stat[TN_STAT_BYTES];
    return read_presence(probe, stat);
}

int tn_probe_watch_end(const tn_probe *probe) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int watch = (int)syscall(SYS_pidfd_open, probe->pid, 0);
    if (watch >= 0 && (rlim_t)watch + SPARE_DESCRIPTORS > limit.rlim_cur) {
        close(watch);
        return -1;
    }
    return watch;
}

uint32_t tn_probe_find_signal(const tn_probe *probe, int watch) {
    char stat[TN_STAT_BYTES];
    int status = 0;
    pidfd_facts facts = {.mask = PIDFD_EXIT_FACTS};
    if (read_file(probe, "stat", stat, sizeof stat) != 0 &&
        tn_stat_number(stat, TN_STAT_START_TICKS) == probe->start_ticks) {
        status = (int)tn_stat_number(stat, TN_STAT_EXIT_STATUS);
    } else if (ioctl(watch, PIDFD_GET_FACTS, &facts) == 0 && (facts.mask & PIDFD_EXIT_FACTS) != 0) {
        status = facts.exit_status;
    }
    return WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
}

/* Says that what was read of the process before this call was whole, and its own. */
static bool has_memory(const tn_probe *probe, char stat[TN_STAT_BYTES]) {
    return read_presence(probe, stat) == TN_PRESENT &&
           tn_stat_number(stat, TN_STAT_MAPPED_BYTES) != 0;
}

static uint64_t read_peak_bytes(const tn_probe *probe) {
    static const char key[] = "\nVmHWM:";
    char status[4096];
    read_file(probe, "status", status, sizeof status);
    const char *line = strstr(status, key);
    return line == NULL ? 0 : strtoull(line + strlen(key), NULL, 10) * TN_KIB;
}

/* Far finer than the ticks in /proc, which a light load does not move for a second at a time. */
static uint64_t read_processor_ns(const tn_probe *probe) {
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid((pid_t)probe->pid, &clock) == 0) {
        clock_gettime(clock, &used);
    }
    return (uint64_t)used.tv_sec * TN_NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

bool tn_probe_sample(const tn_probe *probe, tn_sample *sample) {
    char text[TN_STAT_BYTES];
    read_file(probe, "statm", text, sizeof text);
    char *at = text + strcspn(text, " ");
    uint64_t resident_count = strtoull(at, &at, 10);
    uint64_t shared_count = strtoull(at, &at, 10);
    sample->resident_bytes = resident_count * tn_os_page_bytes();
    sample->anonymous_bytes = tn_excess(resident_count, shared_count) * tn_os_page_bytes();
    sample->peak_resident_bytes = tn_max(read_peak_bytes(probe), sample->resident_bytes);
    uint64_t fine_ns = read_processor_ns(probe);
    bool is_whole = has_memory(probe, text);
    sample->fault_count = tn_stat_number(text, TN_STAT_MINOR_FAULTS);
    sample->is_asleep = *tn_stat_find(text, TN_STAT_STATE) == 'S';
    uint64_t ticks =
        tn_stat_number(text, TN_STAT_USER_TICKS) + tn_stat_number(text, TN_STAT_SYSTEM_TICKS);
    sample->processor_ns =
        tn_max(fine_ns, ticks * (TN_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
    return is_whole;
}

/* The kernel may merge a mapping of the pool's with a neighbour, and then it counts as the pool's.
 */
static bool touches_pool(const tn_pool_spans *pool, uint64_t start, uint64_t end) {
    for (uint64_t i = tn_min(pool->count, TN_MOST_POOL_SPANS); i-- > 0;) {
        if (start < pool->items[i].end && end > pool->items[i].start) {
            return true;
        }
    }
    return false;
}

uint64_t tn_probe_survey(const tn_probe *probe, const tn_pool_spans *pool, tn_sample *sample) {
    tn_region_reader reader = {.stream = tn_probe_open_stream(probe, "smaps")};
    if (reader.stream == NULL) {
        return 0;
    }
    uint64_t outside_bytes = 0;
    uint64_t proportional_bytes = 0;
    uint64_t shared_bytes = 0;
    for (tn_region region; tn_region_next(&reader, &region);) {
        if (touches_pool(pool, region.start, region.end)) {
            shared_bytes += region.resident_bytes - region.proportional_bytes;
        } else {
            outside_bytes += region.anonymous_bytes;
        }
        proportional_bytes += region.proportional_bytes;
    }
    free(reader.line);
    (void)fclose(reader.stream);
    char stat[TN_STAT_BYTES];
    if (!has_memory(probe, stat)) {
        return 0;
    }
    sample->outside_bytes = outside_bytes;
    sample->proportional_bytes = proportional_bytes;
    return shared_bytes;
}

tn_copy_use tn_probe_count_copies(const tn_probe *probe) {
    tn_copy_use use = {0};
    tn_region_reader reader = {.stream = tn_probe_open_stream(probe, "smaps")};
    if (reader.stream == NULL) {
        return use;
    }
    for (tn_region region; tn_region_next(&reader, &region);) {
        use.used_bytes += tn_region_is_shared_copy(&region) ? region.proportional_bytes : 0;
        use.saved_bytes += tn_region_count_saved(&region);
    }
    free(reader.line);
    (void)fclose(reader.stream);
    return use;
}

void tn_sample_divide(tn_sample *sample, uint64_t cached_bytes) {
    sample->held_bytes = tn_max(sample->held_bytes, sample->live_bytes);
    sample->cached_bytes = tn_min(cached_bytes, sample->held_bytes - sample->live_bytes);
    sample->stranded_bytes = sample->held_bytes - sample->live_bytes - sample->cached_bytes;
}
