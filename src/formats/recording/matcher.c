#include "formats/recording/matcher.h"

#include <inttypes.h>

/* Far beyond any machine, and small enough that sums of a few such figures cannot overflow. */
#define MOST_LIVE_BYTES (UINT64_C(1) << 56)

tn_matcher tn_matcher_start(tn_recording *recording) {
    tn_recording_rewind(recording);
    return (tn_matcher){.recording = recording};
}

void tn_matcher_destroy(tn_matcher *matcher) {
    for (uint32_t i = 0; i < matcher->processes.count; i++) {
        tn_map_clear(&matcher->processes.items[i].objects);
    }
    free(matcher->processes.items);
    *matcher = (tn_matcher){0};
}

static void turn_into_free(tn_matcher *matcher, const tn_live_object *object, tn_record *record) {
    tn_key key = tn_map_key_of(object);
    record->kind = TN_RECORD_FREE;
    record->object.kind = (tn_object_kind)key.space;
    record->object.id = key.id;
    record->object.size_bytes = object->size_bytes;
    record->object.error_bytes = object->error_bytes;
    record->object.stack = object->stack;
    record->object.merged_count = object->merged_count;
    matcher->serial = object->serial;
    matcher->live_bytes -= object->size_bytes;
}

static tn_status add_object(tn_matcher *matcher, tn_map *objects, tn_key key,
                            const tn_record *record) {
    if (record->object.size_bytes > MOST_LIVE_BYTES - matcher->live_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the recording is damaged before byte %" PRIu64
                       ": more is live than any machine has",
                       tn_recording_get_position(matcher->recording));
    }
    tn_live_object *object = tn_map_reach(objects, key);
    TN_TRY_MEMORY(object);
    matcher->serial = matcher->allocation_counts[record->object.kind]++;
    matcher->live_bytes += record->object.size_bytes;
    *object = (tn_live_object){.size_bytes = record->object.size_bytes,
                               .error_bytes = record->object.error_bytes,
                               .serial = matcher->serial,
                               .stack = record->object.stack,
                               .merged_count = record->object.merged_count};
    return TN_OK;
}

static tn_status match_object(tn_matcher *matcher, tn_map *objects, tn_record *record,
                              bool *out_is_given) {
    tn_key key = {.id = record->object.id, .space = record->object.kind};
    tn_live_object *known = tn_map_find(objects, key);
    if (known == NULL) {
        *out_is_given = record->kind == TN_RECORD_ALLOCATE;
        return *out_is_given ? add_object(matcher, objects, key, record) : TN_OK;
    }
    if (record->kind == TN_RECORD_ALLOCATE) {
        /* The id is in use again, so its free was not recorded. */
        matcher->held_back = *record;
    }
    turn_into_free(matcher, known, record);
    tn_map_remove(objects, known);
    return TN_OK;
}

/* Gives the tear-down if it is missing, then one free a call, then the end itself. */
static void match_end(tn_matcher *matcher, tn_matcher_process *process, tn_record *record) {
    matcher->held_back = *record;
    if (!process->is_tearing_down) {
        process->is_tearing_down = true;
        record->kind = TN_RECORD_TEARDOWN;
        return;
    }
    const tn_live_object *object = tn_map_next(&process->objects, &matcher->cursor);
    if (object != NULL) {
        turn_into_free(matcher, object, record);
        return;
    }
    tn_map_clear(&process->objects);
    process->has_ended = true;
    matcher->cursor = 0;
    matcher->held_back.kind = TN_RECORD_NONE;
}

static tn_status match(tn_matcher *matcher, tn_record *record, bool *out_is_given) {
    if (record->kind == TN_RECORD_PROCESS) {
        TN_TRY(tn_vector_extend(&matcher->processes));
        tn_vector_last(&matcher->processes)->objects = TN_MAP_OF(tn_live_object);
        return TN_OK;
    }
    if (record->kind == TN_RECORD_NONE || record->kind == TN_RECORD_NOTE) {
        return TN_OK;
    }
    if (record->kind == TN_RECORD_CGROUP) {
        *out_is_given = matcher->gives_cgroup;
        return TN_OK;
    }
    tn_matcher_process *process = &matcher->processes.items[record->process];
    bool is_object = record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE;
    bool is_optional = is_object
                           ? !tn_object_is_exact(record->object.kind)
                           : record->kind == TN_RECORD_CENSUS || record->kind == TN_RECORD_MARK ||
                                 record->kind == TN_RECORD_KEPT || record->kind == TN_RECORD_GPU;
    if (process->has_ended || (is_optional && !matcher->gives_all)) {
        *out_is_given = false;
    } else if (is_object) {
        return match_object(matcher, &process->objects, record, out_is_given);
    } else if (record->kind == TN_RECORD_TEARDOWN) {
        *out_is_given = !process->is_tearing_down;
        process->is_tearing_down = true;
    } else if (record->kind == TN_RECORD_END) {
        match_end(matcher, process, record);
    }
    return TN_OK;
}

tn_status tn_matcher_next(tn_matcher *matcher, tn_record *out_record) {
    for (bool is_given = false; !is_given;) {
        if (matcher->held_back.kind == TN_RECORD_NONE) {
            TN_TRY(tn_recording_next(matcher->recording, out_record));
        } else {
            *out_record = matcher->held_back;
            matcher->held_back.kind = TN_RECORD_NONE;
        }
        is_given = true;
        TN_TRY(match(matcher, out_record, &is_given));
    }
    matcher->record_count++;
    return TN_OK;
}
