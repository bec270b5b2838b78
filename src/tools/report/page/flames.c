/* Memory that is too small to show, or whose node does not fit in the page, is counted at the
 * nearest node above it that is shown. So every node that is shown has its whole size. */
#include "tools/report/page/flames.h"

#include "base/arithmetic.h"
#include "base/os/libc.h"
#include "tools/report/wording.h"

enum {
    SHARES_OF_A_MOMENT = 80,
    SHARES_OF_PEAK_OR_END = 2000,
    UNITS_IN_A_FLAME = 99999, /* Sizes are written in these, to keep them short. */
    NODE_BUDGET_BYTES = 800000
};

typedef struct tn_flame {
    uint64_t record_count;
    uint64_t size_bytes;
    uint32_t end_share;
} tn_flame;

/* What a node has, beside its children that are shown. */
typedef struct tn_flame_share {
    uint32_t node;
    uint64_t size_bytes;
    double variance;
} tn_flame_share;

typedef struct tn_flame_sum {
    uint64_t size_bytes; /* With all below it. These two are zero between moments. */
    double variance;
    tn_flame_share rest;
    double importance; /* The most that it was of any flame. */
    uint32_t number;   /* In the page, plus one. */
} tn_flame_sum;

tn_status tn_flames_create(tn_flames *out_flames) {
    *out_flames = (tn_flames){0};
    return tn_call_tree_create(&out_flames->tree);
}

void tn_flames_destroy(tn_flames *flames) {
    tn_call_tree_destroy(&flames->tree);
    free(flames->flames.items);
    free(flames->shares.items);
    free(flames->sums.items);
    free(flames->held_nodes.items);
}

static tn_status add_up(tn_flames *flames, tn_sites *sites, const tn_holding *holdings,
                        uint32_t count) {
    TN_TRY(tn_vector_reach(&flames->sums, flames->tree.nodes.count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = 0;
        TN_TRY(tn_call_tree_reach(&flames->tree, sites, &holdings[i], &node));
        TN_TRY(tn_vector_reach(&flames->sums, flames->tree.nodes.count));
        for (bool is_below_root = true; is_below_root;
             node = flames->tree.nodes.items[node].parent) {
            tn_flame_sum *sum = &flames->sums.items[node];
            TN_TRY(sum->size_bytes == 0 ? tn_vector_push(&flames->held_nodes, node) : TN_OK);
            sum->size_bytes += holdings[i].size_bytes;
            sum->variance += holdings[i].variance;
            is_below_root = node != 0;
        }
    }
    return TN_OK;
}

/* Finds the rests when nodes under `least_bytes` are not shown, and returns how many are not zero.
 */
static uint32_t find_rests(tn_flames *flames, uint64_t least_bytes) {
    tn_flame_sum *sums = flames->sums.items;
    const uint32_t *nodes = flames->held_nodes.items;
    for (uint32_t i = 0; i < flames->held_nodes.count; i++) {
        tn_flame_sum *sum = &sums[nodes[i]];
        bool is_shown = sum->size_bytes >= least_bytes;
        sum->rest = (tn_flame_share){nodes[i], is_shown ? sum->size_bytes : 0, sum->variance};
    }
    for (uint32_t i = 0; i < flames->held_nodes.count; i++) {
        if (nodes[i] != 0 && sums[nodes[i]].size_bytes >= least_bytes) {
            tn_flame_share *above = &sums[flames->tree.nodes.items[nodes[i]].parent].rest;
            above->size_bytes -= sums[nodes[i]].size_bytes;
            above->variance -= sums[nodes[i]].variance;
        }
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < flames->held_nodes.count; i++) {
        count += sums[nodes[i]].rest.size_bytes != 0;
    }
    return count;
}

tn_status tn_flames_take(void *context, tn_report *report, uint64_t record_count,
                         const tn_holding *holdings, uint32_t count) {
    tn_flames *flames = context;
    TN_TRY(add_up(flames, &report->sites, holdings, count));
    bool is_named =
        record_count == report->at_peak.record_count || record_count == report->at_end.record_count;
    uint32_t most_shares = is_named ? SHARES_OF_PEAK_OR_END : SHARES_OF_A_MOMENT;
    uint64_t total_bytes = flames->sums.items[0].size_bytes;
    uint64_t least_bytes = total_bytes / most_shares / 4 + 1;
    while (find_rests(flames, least_bytes) > most_shares && least_bytes < total_bytes / 2) {
        least_bytes += least_bytes / 2 + 1;
    }
    for (uint32_t i = 0; i < flames->held_nodes.count; i++) {
        tn_flame_sum *sum = &flames->sums.items[flames->held_nodes.items[i]];
        if (sum->size_bytes >= least_bytes) {
            double importance = (double)sum->size_bytes * most_shares / (double)total_bytes;
            sum->importance = importance > sum->importance ? importance : sum->importance;
        }
        TN_TRY(sum->rest.size_bytes != 0 ? tn_vector_push(&flames->shares, sum->rest) : TN_OK);
        sum->size_bytes = 0;
        sum->variance = 0;
    }
    flames->held_nodes.count = 0;
    return tn_vector_push(&flames->flames,
                          (tn_flame){record_count, total_bytes, flames->shares.count});
}

uint32_t tn_flames_find(const tn_flames *flames, uint64_t record_count) {
    uint32_t found = record_count == 0 ? flames->flames.count : 0;
    while (found < flames->flames.count &&
           flames->flames.items[found].record_count < record_count) {
        found++;
    }
    return found;
}

void tn_page_write_place(const tn_report *report, const tn_place *place, tn_json *json) {
    bool is_users = tn_place_is_users(place);
    tn_json_array(json, NULL);
    tn_json_text(json, NULL, place->file[0] != '\0' ? place->file : place->module);
    tn_json_whole(json, NULL, place->line);
    tn_json_text(json, NULL, place->function);
    tn_json_whole(json, NULL, place->address);
    tn_json_whole(json, NULL, place->is_python);
    tn_json_whole(json, NULL, is_users);
    tn_json_text(json, NULL, is_users ? tn_read_source(report, place).text : "");
    tn_json_end(json);
}

/* A parent is at least as important as its child, and older. */
static int compare_nodes(const void *left, const void *right, void *context) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const tn_flame_sum *sums = context;
    double more = sums[b].importance - sums[a].importance;
    return more != 0 ? (more > 0) - (more < 0) : tn_order(a, b);
}

/* A label is spelled out at its first node, and is the number of that node from then on. */
static void write_node(tn_flames *flames, const tn_report *report, uint32_t index,
                       uint32_t *first_nodes, tn_json *json) {
    const tn_call_node *node = &flames->tree.nodes.items[index];
    const tn_call_label *label = &flames->tree.labels.items[node->label];
    tn_json_array(json, NULL);
    tn_json_whole(json, NULL, flames->sums.items[node->parent].number - 1);
    tn_json_whole(json, NULL, node->owner_plus_one);
    tn_json_whole(json, NULL, label->role);
    if (first_nodes[node->label] != 0) {
        tn_json_whole(json, NULL, first_nodes[node->label]);
    } else if (label->role == TN_CALL_KIND) {
        tn_json_text(json, NULL, tn_words_of_kind[label->kind].plural);
    } else if (label->place.file != NULL) {
        tn_page_write_place(report, &label->place, json);
        first_nodes[node->label] = flames->sums.items[index].number - 1;
    }
    tn_json_end(json);
}

static tn_status write_nodes(tn_flames *flames, const tn_report *report, tn_json *json) {
    TN_TRY(tn_vector_reach(&flames->sums, flames->tree.nodes.count));
    tn_flame_sum *sums = flames->sums.items;
    for (uint32_t node = 0; node < flames->sums.count; node++) {
        TN_TRY(node == 0 || sums[node].importance > 0 ? tn_vector_push(&flames->held_nodes, node)
                                                      : TN_OK);
    }
    uint32_t *order = flames->held_nodes.items;
    tn_sort_with(order, flames->held_nodes.count, sizeof *order, compare_nodes, sums);
    uint32_t *first_nodes = calloc(flames->tree.labels.count, sizeof *first_nodes);
    TN_REQUIRE_MEMORY(first_nodes, "no host memory for the flame graph");
    tn_json_array(json, "calls");
    uint64_t end_bytes = json->written_bytes + NODE_BUDGET_BYTES;
    for (uint32_t i = 0; i < flames->held_nodes.count && json->written_bytes < end_bytes; i++) {
        sums[order[i]].number = i + 1;
        write_node(flames, report, order[i], first_nodes, json);
    }
    tn_json_end(json);
    flames->held_nodes.count = 0;
    free(first_nodes);
    return TN_OK;
}

tn_status tn_flames_write(tn_flames *flames, const tn_report *report, tn_json *json) {
    TN_TRY(write_nodes(flames, report, json));
    tn_json_array(json, "flames");
    for (uint32_t i = 0, at = 0; i < flames->flames.count; i++) {
        const tn_flame *flame = &flames->flames.items[i];
        uint64_t unit_bytes = flame->size_bytes / UNITS_IN_A_FLAME + 1;
        tn_json_array(json, NULL);
        tn_json_whole(json, NULL, flame->size_bytes);
        tn_json_whole(json, NULL, unit_bytes);
        for (; at < flame->end_share; at++) {
            const tn_flame_share *share = &flames->shares.items[at];
            uint32_t node = share->node;
            while (flames->sums.items[node].number == 0) {
                node = flames->tree.nodes.items[node].parent;
            }
            tn_json_whole(json, NULL, flames->sums.items[node].number - 1);
            tn_json_whole(json, NULL, (share->size_bytes + unit_bytes / 2) / unit_bytes);
            tn_json_whole(json, NULL,
                          (tn_round_error(share->variance) + unit_bytes / 2) / unit_bytes);
        }
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}
