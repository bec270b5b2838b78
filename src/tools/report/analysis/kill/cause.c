/* Who held the memory at a kill, and what to blame. The last allocation is seldom the culprit: a
 * leak and a sudden request are weighed against each other, and if both are small, the program is
 * too large as it is. */
#include "base/arithmetic.h"
#include "tools/report/analysis/kill/scene.h"

enum {
    /* The least that is blamed, as a part of the limit. */
    LEAK_DIVISOR = 20,
    REQUEST_DIVISOR = 10,
    RECENT_US = 60000000
};

/* What a line holds in one process, or with TN_NO_PROCESS in all. */
typedef struct share {
    tn_holding held; /* Its holder is the stack of the largest object. */
    uint64_t largest_bytes;
    uint64_t young_bytes;   /* From its process's latest climb. */
    uint64_t most_bytes[2]; /* In all: the two largest of the processes' shares. */
    uint64_t leaked_bytes;  /* In all. */
} share;

typedef struct blame {
    uint64_t size_bytes;
    uint64_t largest_bytes; /* Of one line, which `stack` names. */
    uint32_t stack;
    uint32_t process;
} blame;

static void rank(tn_kill_holders *list, tn_holding next) {
    uint32_t at = list->count < TN_KILL_MOST_HOLDERS ? list->count++ : TN_KILL_MOST_HOLDERS;
    for (; at > 0 && list->items[at - 1].size_bytes < next.size_bytes; at--) {
        if (at < TN_KILL_MOST_HOLDERS) {
            list->items[at] = list->items[at - 1];
        }
    }
    if (at < TN_KILL_MOST_HOLDERS) {
        list->items[at] = next;
    }
}

static tn_status add_object(tn_map *shares, tn_key key, const tn_live_object *object,
                            bool is_young) {
    share *to = tn_map_reach(shares, key);
    TN_TRY_MEMORY(to);
    to->held.size_bytes += object->size_bytes;
    to->held.variance += (double)object->error_bytes * (double)object->error_bytes;
    to->young_bytes += is_young ? object->size_bytes : 0;
    if (object->size_bytes > to->largest_bytes) {
        to->largest_bytes = object->size_bytes;
        to->held.holder = object->stack;
    }
    return TN_OK;
}

static tn_status add_process(const tn_scene *scene, uint32_t process, uint64_t now_us,
                             tn_map *shares) {
    const tn_suspect *suspect = &scene->suspects.items[process];
    const tn_map *objects = &scene->matcher.processes.items[process].objects;
    size_t cursor = 0;
    for (const tn_live_object *each; (each = tn_map_next(objects, &cursor)) != NULL;) {
        uint32_t kind = (uint32_t)tn_map_key_of(each).space;
        const tn_site *site = &scene->report->sites.of_stack.items[each->stack];
        bool is_young = suspect->climbed_us != 0 && suspect->climbed_us + RECENT_US >= now_us &&
                        each->serial >= suspect->climb_serials[kind] && !site->is_import;
        if (tn_kind_can_kill(kind)) {
            TN_TRY(add_object(shares, (tn_key){site->owner, process}, each, is_young));
            TN_TRY(add_object(shares, (tn_key){site->owner, TN_NO_PROCESS}, each, false));
        }
    }
    return TN_OK;
}

static share *find_total(const tn_map *shares, uint64_t owner) {
    return tn_map_find(shares, (tn_key){owner, TN_NO_PROCESS});
}

static void rank_lines(const tn_map *shares, tn_kill *kill) {
    size_t cursor = 0;
    for (const share *each; (each = tn_map_next(shares, &cursor)) != NULL;) {
        uint64_t *most = find_total(shares, tn_map_key_of(each).id)->most_bytes;
        if (tn_map_key_of(each).space == TN_NO_PROCESS) {
            rank(&kill->lines, each->held);
        } else {
            most[1] = tn_max(most[1], tn_min(most[0], each->held.size_bytes));
            most[0] = tn_max(most[0], each->held.size_bytes);
        }
    }
}

static void add_blame(blame *sum, uint64_t size_bytes, uint32_t stack) {
    sum->size_bytes += size_bytes;
    if (size_bytes > sum->largest_bytes) {
        sum->largest_bytes = size_bytes;
        sum->stack = stack;
    }
}

/* The growing lines, as far as they held their memory at the kill. */
static blame find_leak(const tn_report *report, const tn_map *shares) {
    blame leak = {.process = TN_NO_PROCESS};
    for (uint32_t i = 0; i < report->growing.count; i++) {
        const tn_finding *finding = &report->growing.items[i];
        share *line = find_total(shares, finding->owner);
        if (line != NULL && tn_kind_can_kill(finding->kind)) {
            uint64_t size_bytes =
                tn_min(finding->level, line->held.size_bytes - line->leaked_bytes);
            line->leaked_bytes += size_bytes;
            add_blame(&leak, size_bytes, finding->stack);
        }
    }
    return leak;
}

/* What a process took in its latest climb, at lines where no other process holds half as much. */
static blame find_request(const tn_map *shares, uint32_t process) {
    blame request = {.process = process};
    size_t cursor = 0;
    for (const share *each; (each = tn_map_next(shares, &cursor)) != NULL;) {
        tn_key key = tn_map_key_of(each);
        const share *line = key.space == process ? find_total(shares, key.id) : NULL;
        if (line != NULL && each->held.size_bytes / 2 > line->most_bytes[1]) {
            add_blame(&request,
                      tn_min(each->young_bytes, line->held.size_bytes - line->leaked_bytes),
                      each->held.holder);
        }
    }
    return request;
}

static void accuse(tn_kill *kill, tn_kill_cause cause, blame guilty) {
    kill->cause = cause;
    kill->cause_bytes = guilty.size_bytes;
    kill->cause_stack = guilty.stack;
    kill->cause_process = guilty.process;
}

static void judge(const tn_scene *scene, const tn_map *shares, tn_kill *kill) {
    blame leak = find_leak(scene->report, shares);
    blame request = {0};
    blame all = {.process = TN_NO_PROCESS};
    blame largest = {0};
    uint64_t resident_bytes = 0;
    for (uint32_t i = 0; i < scene->suspects.count; i++) {
        const tn_suspect *suspect = &scene->suspects.items[i];
        uint64_t size_bytes = tn_max(tn_suspect_get_resident(suspect), suspect->owned_bytes);
        blame next = suspect->owned_bytes > request.size_bytes ? find_request(shares, i) : request;
        request = next.size_bytes > request.size_bytes ? next : request;
        largest = size_bytes > largest.size_bytes ? (blame){size_bytes, .process = i} : largest;
        all.size_bytes += size_bytes;
        resident_bytes += tn_suspect_get_resident(suspect);
    }
    uint64_t full_bytes = kill->limit_bytes != 0 ? kill->limit_bytes : all.size_bytes;
    if (all.size_bytes < kill->used_bytes / 2) {
        all.size_bytes = kill->used_bytes - resident_bytes;
        accuse(kill, TN_KILL_OUTSIDE, all);
    } else if (request.size_bytes > tn_max(leak.size_bytes, full_bytes / REQUEST_DIVISOR)) {
        accuse(kill, TN_KILL_REQUEST, request);
    } else if (leak.size_bytes > full_bytes / LEAK_DIVISOR) {
        accuse(kill, TN_KILL_LEAK, leak);
    } else if (largest.size_bytes < all.size_bytes / 4 * 3) {
        accuse(kill, TN_KILL_WORKERS, all);
    } else {
        accuse(kill, TN_KILL_SIZE, largest);
    }
}

tn_status tn_kill_find_cause(const tn_scene *scene, tn_kill *kill) {
    tn_map shares = TN_MAP_OF(share);
    tn_status status = TN_OK;
    for (uint32_t i = 0; status == TN_OK && i < scene->suspects.count; i++) {
        if (!scene->matcher.processes.items[i].has_ended || i == kill->process) {
            uint64_t resident_bytes = tn_suspect_get_resident(&scene->suspects.items[i]);
            kill->process_count++;
            rank(&kill->processes, (tn_holding){.holder = i, .size_bytes = resident_bytes});
            status = add_process(scene, i, kill->time_us, &shares);
        }
    }
    if (status == TN_OK) {
        rank_lines(&shares, kill);
        judge(scene, &shares, kill);
    }
    tn_map_clear(&shares);
    return status;
}
