/* tenure why: what keeps the memory of a running process tree. */
#include "base/arithmetic.h"
#include "base/units.h"
#include "tools/chains/ask.h"
#include "tools/chains/describe.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/collect/inspect.h"

enum {
    MOST_COMMAND_CHARACTERS = 80,
    MOST_LINE_CHARACTERS = 400,
    MOST_PRINTED_CHAINS = 10,
    MOST_CHAINS = 256
};

typedef struct holder {
    uint64_t size_bytes;
    const char *chain;
} holder;

typedef struct reply {
    const tn_inspected *process;
    const char *problem; /* NULL if the rest is filled in. */
    tn_answer answer;
    holder holders[MOST_CHAINS]; /* The largest first. */
    size_t holder_count;
} reply;

static int compare_holders(const void *left, const void *right) {
    return tn_order(((const holder *)right)->size_bytes, ((const holder *)left)->size_bytes);
}

static void ask(const tn_inspected *process, uint64_t pause_ms, reply *out) {
    out->process = process;
    out->problem =
        tn_ask(process->pid, pause_ms, &out->answer) == TN_OK ? NULL : tn_status_message();
    out->holder_count = 0;
    holder next;
    for (uint64_t cursor = 0;
         out->problem == NULL && out->holder_count < MOST_CHAINS &&
         (next.chain = tn_answer_next(&out->answer, &cursor, &next.size_bytes)) != NULL;) {
        out->holders[out->holder_count++] = next;
    }
    qsort(out->holders, out->holder_count, sizeof next, compare_holders);
}

static void print_text(const reply *self) {
    const tn_answer_head *head = &self->answer.head;
    printf("Process %" PRIu32 ": ", self->process->pid);
    tn_text_print(stdout, self->process->command, MOST_COMMAND_CHARACTERS);
    if (self->problem != NULL) {
        printf("\nCannot tell: ");
        tn_text_print(stdout, self->problem, MOST_LINE_CHARACTERS);
        printf(".\n");
        return;
    }
    printf("\n%s in %" PRIu64 " blocks; paused for %.1f ms. Kept by:\n", TN_SIZE(head->total_bytes),
           head->block_count, (double)head->pause_ns / 1e6);
    uint64_t left_bytes = head->total_bytes;
    for (size_t i = 0; i < tn_min(self->holder_count, MOST_PRINTED_CHAINS); i++) {
        tn_chain chain;
        tn_chain_line line;
        tn_chain_read(self->holders[i].chain, &chain);
        printf("%10s  ", TN_SIZE(self->holders[i].size_bytes));
        tn_text_print(stdout, tn_chain_describe(&chain, &line), MOST_LINE_CHARACTERS);
        const char *advice = tn_cause_get_advice(tn_chain_find_cause(&chain, false));
        printf(advice == NULL ? "\n" : "\n            %s\n", advice);
        left_bytes = tn_excess(left_bytes, self->holders[i].size_bytes);
    }
    printf("%10s  smaller holders\n", TN_SIZE(left_bytes));
}

static void print_json(tn_json *json, const reply *self) {
    const tn_answer_head *head = &self->answer.head;
    tn_json_object(json, NULL);
    tn_json_whole(json, "pid", self->process->pid);
    tn_json_text(json, "command", self->process->command);
    if (self->problem != NULL) {
        tn_json_text(json, "problem", self->problem);
    } else {
        tn_json_seconds(json, "pause_seconds", head->pause_ns / 1000);
        tn_json_whole(json, "block_count", head->block_count);
        tn_json_whole(json, "total_bytes", head->total_bytes);
    }
    tn_json_array(json, "kept_by");
    for (size_t i = 0; i < self->holder_count; i++) {
        tn_chain chain;
        tn_chain_read(self->holders[i].chain, &chain);
        tn_chain_write_json(json, &chain, tn_chain_find_cause(&chain, false),
                            self->holders[i].size_bytes);
    }
    tn_json_end(json);
    tn_json_end(json);
}

/* Moves to the front those that listen, or else the first under Tenure, which will say why not. */
static uint32_t choose(tn_inspected_list *tree) {
    uint32_t count = 0;
    for (int must_listen = 1; must_listen >= 0 && count == 0; must_listen--) {
        for (uint32_t i = 0; i < tree->count && (must_listen || count == 0); i++) {
            if (tree->items[i].status == TN_OK &&
                (!must_listen || tn_ask_is_possible(tree->items[i].pid))) {
                tree->items[count++] = tree->items[i];
            }
        }
    }
    return count;
}

static int ask_all(const tn_inspected *processes, uint32_t count, uint64_t pause_ms, bool is_json) {
    static reply latest;
    tn_json json = {.stream = stdout, .line_depth = 4};
    if (is_json) {
        tn_json_object(&json, NULL);
        tn_json_array(&json, "processes");
    }
    int status = 0;
    for (uint32_t i = 0; i < count; i++) {
        ask(&processes[i], pause_ms, &latest);
        status = latest.problem == NULL ? status : TN_EXIT_FAILURE;
        if (is_json) {
            print_json(&json, &latest);
        } else {
            printf("%s", i == 0 ? "" : "\n");
            print_text(&latest);
            (void)fflush(stdout);
        }
    }
    if (is_json) {
        tn_json_end(&json);
        tn_json_end(&json);
    }
    return status;
}

int tn_command_why(int count, char **arguments) {
    const char *json = NULL;
    const char *pause = NULL;
    const tn_flag flags[] = {
        {"--json", NULL, "print JSON", &json},
        {"--pause", "DURATION", "the longest that a process may be paused (default 100ms)", &pause},
        {0}};
    const tn_syntax syntax = {"PID",
                              "Says which variables keep the memory of a process that tenure run "
                              "started, and of its descendants.",
                              flags, false};
    if (tn_flags_parse(&syntax, count, arguments) != 1) {
        tn_refuse("give one process id (example: tenure why 4242)");
    }
    uint32_t pid = tn_flags_read_pid(arguments[0]);
    uint64_t pause_ms = TN_MOST_PAUSE_MS;
    if (pause != NULL && tn_duration_parse(pause, &pause_ms) != TN_OK) {
        tn_refuse("--pause: %s", tn_status_message());
    }
    tn_inspected_list tree;
    int status = TN_EXIT_FAILURE;
    if (tn_inspect_tree(pid, &tree) != TN_OK) {
        tn_complain("%s", tn_status_message());
    } else {
        status = ask_all(tree.items, choose(&tree), pause_ms, json != NULL);
    }
    free(tree.items);
    return status;
}
