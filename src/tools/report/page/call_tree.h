/* Stacks as one tree, with the user's own frames first. A stack's path has those frames from the
 * outermost, then the libraries' frames inside the last of them, then the kind of memory. What lies
 * between and outside the user's frames is left out, so a line is in one place whoever called it.
 */
#ifndef TN_TOOLS_REPORT_PAGE_CALL_TREE_H
#define TN_TOOLS_REPORT_PAGE_CALL_TREE_H

#include "tools/report/analysis/report.h"

/* flame.js has these numbers too. */
typedef enum tn_call_role {
    TN_CALL_ROOT,
    TN_CALL_USERS,
    TN_CALL_LIBRARY,
    TN_CALL_NO_USERS, /* Above the stacks that have no frame of the user's. */
    TN_CALL_INFERRED, /* Above what worker threads allocated for the line before it. */
    TN_CALL_KIND,     /* For any kind but blocks. */
} tn_call_role;

typedef struct tn_call_label {
    tn_call_role role;
    uint32_t kind;
    tn_place place;
} tn_call_label;

typedef struct tn_call_node {
    uint32_t parent; /* Comes before its children. The root is the first node. */
    uint32_t label;
    uint32_t owner_plus_one; /* Zero unless this is some stack's own line. */
} tn_call_node;

typedef struct tn_call_tree {
    TN_VECTOR(tn_call_node) nodes;
    TN_VECTOR(tn_call_label) labels;
    tn_map label_numbers;
    tn_map children; /* By parent and label. */
    tn_map leaves;   /* By stack and kind. */
} tn_call_tree;

/* The caller destroys the result, also after a failure. */
TN_MUST_CHECK tn_status tn_call_tree_create(tn_call_tree *out_tree);
void tn_call_tree_destroy(tn_call_tree *tree);

/* Gives the node at the end of a holding's path. Reads symbols only for a stack with no Python
 * frame. The labels borrow their texts from `sites`. */
TN_MUST_CHECK tn_status tn_call_tree_reach(tn_call_tree *tree, tn_sites *sites,
                                           const tn_holding *holding, uint32_t *out_node);

#endif
