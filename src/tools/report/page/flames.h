/* What the page's flame graph shows at each moment, within a bound on its size. */
#ifndef TN_TOOLS_REPORT_PAGE_FLAMES_H
#define TN_TOOLS_REPORT_PAGE_FLAMES_H

#include "formats/json/writer.h"
#include "tools/report/page/call_tree.h"

typedef struct tn_flames {
    tn_call_tree tree;
    TN_VECTOR(struct tn_flame) flames;       /* In the order of their moments. */
    TN_VECTOR(struct tn_flame_share) shares; /* Of all the flames. */
    TN_VECTOR(struct tn_flame_sum) sums;     /* By node. */
    TN_VECTOR(uint32_t) held_nodes;          /* Those whose sums are in use. */
} tn_flames;

/* The caller destroys the result, also after a failure. */
TN_MUST_CHECK tn_status tn_flames_create(tn_flames *out_flames);
void tn_flames_destroy(tn_flames *flames);

/* For `on_holdings` of tn_report_options, with the flames as its context. */
TN_MUST_CHECK tn_status tn_flames_take(void *flames, tn_report *report, uint64_t record_count,
                                       const tn_holding *holdings, uint32_t count);

/* The number of the flame for a moment's `record_count`. Past the last if it has none. */
uint32_t tn_flames_find(const tn_flames *flames, uint64_t record_count);

/* Writes the members "calls" and "flames", which data.js describes. */
TN_MUST_CHECK tn_status tn_flames_write(tn_flames *flames, const tn_report *report, tn_json *json);

/* A place as an array, for the stacks as well. */
void tn_page_write_place(const tn_report *report, const tn_place *place, tn_json *json);

#endif
