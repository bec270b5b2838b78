#include "tools/report/against/highs.h"

#include <math.h>

#include "tools/report/analysis/passes.h"

enum {
    LEAST_CHANGE_BYTES = 256 << 10,
    STANDARD_ERRORS = 3 /* With two, one line in twenty would seem to have changed. */
};

typedef struct pass {
    tn_highs *highs;
    TN_VECTOR(uint32_t) positions;         /* By owner and side: in `lines`, plus one. */
    TN_VECTOR(uint64_t) unexplained_bytes; /* By process. */
    uint32_t process_count;
} pass;

static void raise_line(tn_line *line, const tn_record *record) {
    tn_holding_take(&line->now, record);
    if (line->now.size_bytes > line->high.size_bytes) {
        line->high = line->now;
    }
    if (record->object.size_bytes > line->request_bytes) {
        line->request_bytes = record->object.size_bytes;
        line->stack = record->object.stack;
    }
}

static tn_status take_object(pass *state, const tn_record *record) {
    tn_highs *highs = state->highs;
    uint32_t side = tn_kind_is_host(record->object.kind) ? TN_SIDE_HOST : TN_SIDE_DEVICE;
    TN_TRY(tn_sites_reach(&highs->sites, record->object.stack));
    uint64_t owner = highs->sites.of_stack.items[record->object.stack].owner;
    TN_TRY(tn_vector_reach(&state->positions, (owner + 1) * TN_SIDE_COUNT));
    uint32_t *position = &state->positions.items[owner * TN_SIDE_COUNT + side];
    if (*position == 0) {
        TN_TRY(tn_vector_push(&highs->lines, (tn_line){.side = side}));
        *position = highs->lines.count;
    }
    raise_line(&highs->lines.items[*position - 1], record);
    raise_line(&highs->totals[side], record);
    return TN_OK;
}

/* As a mapping with no stack, which replaces the process's last. */
static tn_status take_unexplained(pass *state, uint32_t process, uint64_t size_bytes) {
    TN_TRY(tn_vector_reach(&state->unexplained_bytes, process + UINT64_C(1)));
    uint64_t *last_bytes = &state->unexplained_bytes.items[process];
    tn_record change = {.kind = size_bytes < *last_bytes ? TN_RECORD_FREE : TN_RECORD_ALLOCATE};
    change.object.kind = TN_OBJECT_MAPPING;
    change.object.size_bytes = tn_max(size_bytes, *last_bytes) - tn_min(size_bytes, *last_bytes);
    *last_bytes = size_bytes;
    return change.object.size_bytes == 0 ? TN_OK : take_object(state, &change);
}

static tn_status take(pass *state, const tn_record *record) {
    state->process_count += record->kind == TN_RECORD_PROCESS;
    if (record->kind == TN_RECORD_CENSUS) {
        state->highs->has_gaps |= record->census.misses_small_objects;
        return take_unexplained(state, record->process, record->census.part_bytes[TN_PART_OTHER]);
    }
    if (record->kind == TN_RECORD_END) {
        return take_unexplained(state, record->process, 0);
    }
    return tn_record_is_object(record) && tn_kind_has_size(record->object.kind) &&
                   record->object.kind != TN_OBJECT_FILE
               ? take_object(state, record)
               : TN_OK;
}

static uint64_t hash_name(uint64_t hash, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash == NULL ? path : slash + 1;
    return tn_hash_bytes(hash, name, strlen(name) + 1);
}

/* A Python line needs no symbols, which are slow to read for a framework's libraries. */
static tn_status describe(tn_sites *sites, tn_line *line) {
    line->place = (tn_place){.file = "", .function = "", .module = ""};
    TN_TRY(tn_sites_reach(sites, line->stack));
    const tn_site site = sites->of_stack.items[line->stack];
    if (site.is_python) {
        const uint32_t *frames = tn_recording_get_stack(sites->recording, line->stack).frames;
        tn_frame own = tn_recording_get_frame(sites->recording, frames[site.frame]);
        line->place = (tn_place){own.file, own.function, "", 0, own.line, true};
        for (uint32_t i = site.frame; i-- > 0;) {
            tn_frame inner = tn_recording_get_frame(sites->recording, frames[i]);
            line->callee = hash_name(hash_name(0, inner.file), inner.function);
            if (inner.is_python) {
                break;
            }
        }
        return TN_OK;
    }
    tn_call_path path;
    TN_TRY(tn_sites_expand(sites, line->stack, &path));
    if (path.count > 0) {
        line->place = sites->places.items[path.places[path.own]];
    }
    if (path.own > 0) {
        line->callee = hash_name(0, sites->places.items[path.places[path.own - 1]].function);
    }
    return TN_OK;
}

tn_status tn_highs_find(tn_recording *recording, bool is_exact_only, tn_highs *out_highs) {
    const tn_recording_info *info = tn_recording_get_info(recording);
    *out_highs = (tn_highs){.has_gaps = info->has_gaps || info->is_truncated ||
                                        info->is_abandoned || info->state > TN_RECORDING_COMPLETE};
    TN_TRY(tn_sites_create(recording, &out_highs->sites));
    tn_matcher matcher = tn_matcher_start(recording);
    matcher.gives_all = !is_exact_only;
    pass state = {.highs = out_highs};
    tn_record record;
    tn_status status = TN_OK;
    do {
        status = tn_matcher_next(&matcher, &record);
        status = status == TN_OK ? take(&state, &record) : status;
    } while (status == TN_OK && record.kind != TN_RECORD_NONE);
    free(state.positions.items);
    free(state.unexplained_bytes.items);
    tn_matcher_destroy(&matcher);
    for (uint32_t i = 0; status == TN_OK && i < out_highs->lines.count; i++) {
        status = describe(&out_highs->sites, &out_highs->lines.items[i]);
    }
    return status == TN_OK && state.process_count == 0
               ? tn_fail(TN_INVALID_ARGUMENT, "no process is in the recording")
               : status;
}

void tn_highs_destroy(tn_highs *highs) {
    tn_sites_destroy(&highs->sites);
    free(highs->lines.items);
    *highs = (tn_highs){0};
}

bool tn_highs_differ(const tn_holding *a, const tn_holding *b) {
    double change_bytes = fabs((double)a->size_bytes - (double)b->size_bytes);
    return change_bytes >= LEAST_CHANGE_BYTES &&
           change_bytes > STANDARD_ERRORS * sqrt(a->variance + b->variance);
}
