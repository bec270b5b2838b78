/* What a stack means to its reader: which of its lines is the user's own. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_SITES_H
#define TN_TOOLS_REPORT_ANALYSIS_SITES_H

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "tools/report/analysis/names/symbols.h"

/* A notebook's cells are each run once, so they are also followed together, as this owner. */
#define TN_ALL_CELLS UINT32_MAX

typedef struct tn_site {
    uint32_t owner; /* Stacks with the same user's line share a number. Dense, from 0. */
    uint32_t frame; /* Where the user's line is: a position in the stack, and an inlined call. */
    uint32_t inlined;
    bool is_import;  /* Python was loading a module for that line. */
    bool is_loading; /* The request came through a function whose name says so, or a constructor. */
    bool is_inferred; /* A worker thread asked, and the line is that of a thread waiting for it. */
    bool is_cell;     /* The line is in a notebook. */
    bool is_python;
    bool is_in_driver; /* The request came through an OpenCL driver. */
} tn_site;

typedef struct tn_place_range {
    uint32_t first;
    uint32_t count; /* Zero until the frame is resolved. */
} tn_place_range;

typedef struct tn_sites {
    const tn_recording *recording;
    tn_symbols *symbols;
    TN_VECTOR(tn_site) of_stack;
    TN_VECTOR(tn_place_range) of_frame;
    TN_VECTOR(tn_place) places;
    tn_map owners;
} tn_sites;

/* A stack's places, innermost first, as indexes into `tn_sites.places`. */
typedef struct tn_call_path {
    uint32_t places[TN_RECORDING_MOST_FRAMES * TN_MOST_INLINED];
    uint32_t count;
    uint32_t own; /* The position of the user's line. Those before it are inside libraries. */
} tn_call_path;

/* Borrows `recording`. */
TN_MUST_CHECK tn_status tn_sites_create(const tn_recording *recording, tn_sites *out_sites);
void tn_sites_destroy(tn_sites *sites);

/* Makes `of_stack` reach `stack`. Reads symbols only for stacks with no Python frame. */
TN_MUST_CHECK tn_status tn_sites_reach(tn_sites *sites, uint32_t stack);

/* Resolves the frames of a stack that was reached, less Tenure's own and the mark of inference. */
TN_MUST_CHECK tn_status tn_sites_expand(tn_sites *sites, uint32_t stack, tn_call_path *out_path);

/* Whether the place is in code that the user wrote, to judge by where its file is. */
bool tn_place_is_users(const tn_place *place);

/* Whether its file is the name of a notebook's cell, as "In [12]". */
bool tn_place_is_numbered_cell(const tn_place *place);

#endif
