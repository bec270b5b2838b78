#include "tools/compare/meter.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/os/proc_stat.h"

#define LEAST_INTERVAL_NS (20 * TN_NS_PER_MS)
#define LEAST_PAUSE_NS TN_NS_PER_SECOND

enum {
    /* Each is one part in so many of a core. */
    READING_DIVISOR = 100,
    BUSY_SURVEY_DIVISOR = 50,
    PAUSED_SURVEY_DIVISOR = 5,
    PAUSED_WORK_DIVISOR = 10,

    STAT_CHILDREN_USER_TICKS = 16,
    STAT_CHILDREN_SYSTEM_TICKS = 17,
};

_Static_assert(LEAST_PAUSE_NS / LEAST_INTERVAL_NS < TN_METER_HISTORY, "a pause must fit");

typedef struct totals {
    uint64_t sum_bytes;
    uint64_t largest_bytes;
} totals;

static void read_file(const tn_probe *probe, const char *name, char text[TN_STAT_BYTES]) {
    FILE *stream = tn_probe_open_stream(probe, name);
    text[stream == NULL ? 0 : fread(text, 1, TN_STAT_BYTES - 1, stream)] = '\0';
    if (stream != NULL) {
        (void)fclose(stream);
    }
}

static uint64_t read_resident_bytes(const tn_probe *probe) {
    tn_sample sample = {0};
    return tn_probe_sample(probe, &sample) ? sample.resident_bytes : 0;
}

static totals read_resident(tn_tree *tree) {
    totals resident = {0};
    for (uint32_t i = 0; i < tree->all.count; i++) {
        tn_process *process = &tree->all.items[i];
        if (process->role == TN_ROLE_MEASURED) {
            process->resident_bytes = read_resident_bytes(&process->probe);
            resident.sum_bytes += process->resident_bytes;
            resident.largest_bytes = tn_max(resident.largest_bytes, process->resident_bytes);
        }
    }
    return resident;
}

/* The work since the last reading, with that of children too brief to be seen. A process that waits
 * for a core or a disk is not resting, and counts as having worked throughout. */
static uint64_t read_work_ns(tn_process *process, uint64_t interval_ns) {
    char stat[TN_STAT_BYTES];
    read_file(&process->probe, "stat", stat);
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)process->probe.pid, &clock) != 0 ||
        clock_gettime(clock, &used) != 0) {
        return interval_ns;
    }
    uint64_t ticks = tn_stat_number(stat, STAT_CHILDREN_USER_TICKS) +
                     tn_stat_number(stat, STAT_CHILDREN_SYSTEM_TICKS);
    uint64_t before_ns = process->work_ns;
    process->work_ns = ((uint64_t)used.tv_sec * TN_NS_PER_SECOND) + (uint64_t)used.tv_nsec +
                       (ticks * (TN_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
    char state = *tn_stat_find(stat, TN_STAT_STATE);
    return state == 'R' || state == 'D' ? interval_ns : tn_excess(process->work_ns, before_ns);
}

static uint64_t read_proportional_bytes(const tn_process *process) {
    /* Between vfork and exec, a child shows its parent's memory as its own. */
    if (syscall(SYS_kcmp, process->probe.pid, process->probe.parent_pid, KCMP_VM, 0UL, 0UL) == 0) {
        return 0;
    }
    char text[TN_STAT_BYTES];
    read_file(&process->probe, "smaps_rollup", text);
    const char *line = strstr(text, "\nPss:");
    /* A process that has made itself undumpable shows only its resident size. */
    return line == NULL ? read_resident_bytes(&process->probe)
                        : strtoull(line + strlen("\nPss:"), NULL, 10) * TN_KIB;
}

static uint64_t survey(tn_meter *meter, const tn_tree *tree, totals resident) {
    uint64_t start_ns = tn_os_processor_ns();
    uint64_t sum_bytes = 0;
    for (uint32_t i = 0; i < tree->all.count; i++) {
        const tn_process *process = &tree->all.items[i];
        sum_bytes += process->resident_bytes == 0 ? 0 : read_proportional_bytes(process);
    }
    /* The share of one that has ended was counted again in those that were read after it. */
    bool is_whole = true;
    for (uint32_t i = 0; i < tree->all.count && is_whole; i++) {
        const tn_process *process = &tree->all.items[i];
        is_whole = process->resident_bytes == 0 || read_resident_bytes(&process->probe) != 0;
    }
    meter->survey_cost_ns = tn_os_processor_ns() - start_ns;
    meter->survey_ns = tn_os_now_ns();
    return is_whole ? tn_max(sum_bytes, resident.largest_bytes) : 0;
}

uint64_t tn_meter_survey(tn_meter *meter, tn_tree *tree) {
    uint64_t bytes = survey(meter, tree, read_resident(tree));
    meter->peak_bytes = tn_max(meter->peak_bytes, bytes);
    return bytes;
}

static tn_reading look_back(const tn_meter *meter, uint64_t steps) {
    return meter->history[(meter->count - 1 - steps) % TN_METER_HISTORY];
}

/* Whether the tree has rested since the latest earlier reading that is at least `span_ns` old. */
static bool has_rested(const tn_meter *meter, uint64_t span_ns) {
    tn_reading now = look_back(meter, 0);
    for (uint64_t steps = 1; steps < tn_min(meter->count, TN_METER_HISTORY); steps++) {
        tn_reading then = look_back(meter, steps);
        if (now.time_ns - then.time_ns >= span_ns) {
            return (now.work_ns - then.work_ns) * PAUSED_WORK_DIVISOR < now.time_ns - then.time_ns;
        }
    }
    return false;
}

static void note_work(tn_meter *meter, tn_tree *tree, uint64_t now_ns) {
    tn_reading reading = meter->count == 0 ? (tn_reading){now_ns, 0} : look_back(meter, 0);
    for (uint32_t i = 0; i < tree->all.count; i++) {
        if (tree->all.items[i].role == TN_ROLE_MEASURED) {
            reading.work_ns += read_work_ns(&tree->all.items[i], now_ns - reading.time_ns);
        }
    }
    reading.time_ns = now_ns;
    meter->history[meter->count++ % TN_METER_HISTORY] = reading;
}

void tn_meter_read(tn_meter *meter, tn_tree *tree, uint64_t since_processor_ns) {
    uint64_t now_ns = tn_os_now_ns();
    note_work(meter, tree, now_ns);
    totals resident = read_resident(tree);
    uint64_t cost_ns = tn_os_processor_ns() - since_processor_ns;
    meter->next_ns = now_ns + tn_max(cost_ns * READING_DIVISOR, LEAST_INTERVAL_NS);

    bool is_resting = resident.sum_bytes != 0 && has_rested(meter, 0);
    if (is_resting && meter->paused_bytes != 0) {
        meter->idle_bytes = meter->paused_bytes;
    }
    bool is_paused = is_resting && has_rested(meter, LEAST_PAUSE_NS);
    uint64_t divisor = is_resting ? PAUSED_SURVEY_DIVISOR : BUSY_SURVEY_DIVISOR;
    uint64_t bytes = 0;
    if (resident.sum_bytes == resident.largest_bytes) {
        bytes = resident.sum_bytes;
    } else if ((is_paused || resident.sum_bytes > meter->peak_bytes) &&
               now_ns >= meter->survey_ns + (meter->survey_cost_ns * divisor)) {
        bytes = survey(meter, tree, resident);
    }
    meter->paused_bytes = is_paused ? bytes : 0;
    meter->peak_bytes = tn_max(meter->peak_bytes, tn_max(bytes, resident.largest_bytes));
}
