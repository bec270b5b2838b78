/* tenure top: the pools of running processes, again and again, and the lines of their recording. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/os/os.h"
#include "base/text.h"
#include "base/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/collect/inspect.h"
#include "tools/watch/figures/devices.h"
#include "tools/watch/figures/lines.h"

/* Long lines are cut while a frame is drawn, and not wrapped. */
#define BEGIN_FRAME "\033[?7l\033[H\033[J"
#define END_FRAME "\033[?7h"

enum {
    LEAST_INTERVAL_MS = 100,
    MOST_INTERVAL_MS = 3600 * 1000,
    LINES_SHARE_DIVISOR = 5,
    MOST_COMMAND_CHARACTERS = 60,
    MOST_INDENTS = 8,
    /* Of a screen: headings, the total and the verdict. */
    FIXED_ROWS = 12
};

typedef struct view {
    bool is_terminal;
    tn_map first_sizes; /* Resident bytes when each process was first shown. */
    tn_line_follower follower;
} view;

static void print_change(view *shown, const tn_inspected *process) {
    tn_key key = {process->counters.start_unix_ns, process->pid};
    uint64_t now_bytes = process->sample.resident_bytes;
    uint64_t *first_bytes = tn_map_reach(&shown->first_sizes, key);
    char text[32] = "-";
    if (first_bytes != NULL && *first_bytes == 0) {
        *first_bytes = now_bytes;
    } else if (first_bytes != NULL) {
        (void)snprintf(text, sizeof text, "%c%s", now_bytes < *first_bytes ? '-' : '+',
                       TN_SIZE(tn_max(now_bytes, *first_bytes) - tn_min(now_bytes, *first_bytes)));
    }
    printf(" %10s", text);
}

static void print_process(view *shown, const tn_inspected *process) {
    const tn_shown_pool *pool = &process->counters.devices[0].pool;
    printf("%7" PRIu32 " %9s", process->pid, TN_SIZE(process->sample.resident_bytes));
    print_change(shown, process);
    if (process->status == TN_OK) {
        char share[32] = "-";
        if (pool->limit_bytes != UINT64_MAX) {
            uint64_t counted_bytes = tn_excess(pool->live_bytes, pool->exempt_bytes);
            (void)snprintf(share, sizeof share, "%.0f%%",
                           100 * tn_share_of_limit(counted_bytes, pool->limit_bytes));
        }
        printf(" %9s %9s %8s %7" PRIu64, TN_SIZE(process->sample.live_bytes),
               TN_SIZE(process->sample.cached_bytes), share, (uint64_t)pool->refusal_count);
    } else {
        printf(" %9s %9s %8s %7s", "-", "-", "-", "-");
    }
    printf("  %*s", 2 * (int)tn_min(process->depth, MOST_INDENTS), "");
    tn_text_print(stdout, process->command, MOST_COMMAND_CHARACTERS);
    printf(process->status == TN_OK ? "\n" : " (%s)\n", process->problem);
}

/* Gives the number of rows that it took. */
static uint32_t print_processes(view *shown, const tn_inspected_list *processes,
                                uint32_t most_rows) {
    printf("%7s %9s %10s %9s %9s %8s %7s  %s\n", "pid", "resident", "change", "live", "cached",
           "of limit", "refused", "command");
    uint32_t count = (uint32_t)tn_min(processes->count, most_rows);
    for (uint32_t i = 0; i < count; i++) {
        print_process(shown, &processes->items[i]);
    }
    if (processes->count > 1) {
        tn_sample total = tn_inspect_add_up(processes);
        printf("%7s %9s %10s %9s %9s", "total", TN_SIZE(total.resident_bytes), "",
               TN_SIZE(total.live_bytes), TN_SIZE(total.cached_bytes));
        printf(count < processes->count ? "  (%" PRIu32 " more processes do not fit)\n" : "\n",
               processes->count - count);
    }
    return count;
}

static void print_list(const char *heading, const tn_line_list *list, uint32_t most_rows) {
    if (list->count > 0) {
        printf("\n%s\n", heading);
    }
    for (const tn_line *line = list->items; line < list->items + tn_min(list->count, most_rows);
         line++) {
        printf("%10s  ", TN_SIZE(line->size_bytes));
        if (line->bytes_per_minute > 0) {
            printf("%9s/min  ", TN_SIZE(line->bytes_per_minute));
        }
        printf("%s%s%s", line->place, line->function[0] == '\0' ? "" : " in ", line->function);
        printf(line->device == NULL ? "\n" : " (%s)\n", line->device);
    }
}

static void print_lines(view *shown, const char *path, uint32_t most_rows) {
    tn_lines lines;
    if (shown->is_terminal) {
        tn_lines_follow(&shown->follower, path, &lines);
    } else {
        tn_lines_read(path, &lines);
    }
    if (lines.unix_seconds == 0 || lines.problem[0] != '\0') {
        fputs(lines.unix_seconds == 0 ? "\nReading " : "\nNo lines from ", stdout);
        tn_text_print(stdout, path, MOST_COMMAND_CHARACTERS);
        fputs(lines.unix_seconds == 0 ? "" : ": ", stdout);
        tn_text_print(stdout, lines.problem, sizeof lines.problem);
        putchar('\n');
        return;
    }
    uint32_t growing_rows = (uint32_t)tn_min(lines.growing.count, (most_rows + 1) / 2);
    printf("\n%s\n", lines.verdict);
    print_list("Fastest-growing lines", &lines.growing, growing_rows);
    print_list("Largest lines", &lines.largest, most_rows - growing_rows);
    printf("\nThe recording was read %" PRIu64 " s ago.\n",
           tn_excess((uint64_t)time(NULL), lines.unix_seconds));
}

static void print_frame(view *shown, const tn_inspected_list *processes) {
    const char *path = "";
    for (uint32_t i = 0; i < processes->count && path[0] == '\0'; i++) {
        path = processes->items[i].counters.recording;
    }
    struct winsize screen = {0};
    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
    uint32_t most_rows =
        screen.ws_row == 0 ? INT32_MAX : (uint32_t)tn_max(tn_excess(screen.ws_row, FIXED_ROWS), 4);
    fputs(shown->is_terminal ? BEGIN_FRAME : "", stdout);
    most_rows -= print_processes(shown, processes, path[0] == '\0' ? most_rows : most_rows * 2 / 3);
    most_rows -= tn_devices_table_print(processes, most_rows / 2);
    if (path[0] == '\0') {
        puts("\nTo see which lines hold this memory, start the program with tenure run --record.");
    } else {
        print_lines(shown, path, most_rows);
    }
    fputs(shown->is_terminal ? END_FRAME : "", stdout);
}

static int show(uint32_t pid, uint64_t interval_ms, uint64_t frame_count) {
    static view shown;
    static char buffer[64 * 1024];
    (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    shown = (view){.is_terminal = isatty(STDOUT_FILENO) != 0,
                   .first_sizes = TN_MAP_OF(uint64_t),
                   .follower = {.least_interval_ns = interval_ms * TN_NS_PER_MS,
                                .share_divisor = LINES_SHARE_DIVISOR}};
    for (uint64_t frame = 0; frame < frame_count && fflush(stdout) == 0; frame++) {
        tn_os_sleep_ns(frame == 0 ? 0 : interval_ms * TN_NS_PER_MS);
        tn_inspected_list processes;
        tn_status status = tn_inspect_tree(pid, &processes);
        if (status == TN_OK) {
            fputs(frame == 0 || shown.is_terminal ? "" : "\n", stdout);
            print_frame(&shown, &processes);
        }
        free(processes.items);
        if (status != TN_OK) {
            tn_complain("%s", tn_status_message());
            return frame == 0 ? TN_EXIT_FAILURE : 0;
        }
    }
    return 0;
}

int tn_command_top(int count, char **arguments) {
    const char *interval = "2s";
    const char *frames = NULL;
    const tn_flag flags[] = {
        {"--interval", "DURATION", "wait this long between frames (default: 2s)", &interval},
        {"--count", "N", "stop after N frames (default: never on a terminal, else 1)", &frames},
        {0},
    };
    const tn_syntax syntax = {
        "[PID]",
        "Shows the pools of a process tree, or of all your processes, as they "
        "change, and the lines that hold and gain the most.",
        flags, false};
    int operand_count = tn_flags_parse(&syntax, count, arguments);
    if (operand_count > 1) {
        tn_refuse("give at most one process id");
    }
    uint64_t interval_ms = 0;
    if (tn_duration_parse(interval, &interval_ms) != TN_OK || interval_ms < LEAST_INTERVAL_MS ||
        interval_ms > MOST_INTERVAL_MS) {
        tn_refuse("--interval '%s': not a duration from 100ms to 1h", interval);
    }
    uint64_t frame_count = frames != NULL ? tn_flags_read_positive(frames, "a count of frames")
                           : isatty(STDOUT_FILENO) ? UINT64_MAX
                                                   : 1;
    return show(operand_count == 0 ? TN_ALL_PROCESSES : tn_flags_read_pid(arguments[0]),
                interval_ms, frame_count);
}
