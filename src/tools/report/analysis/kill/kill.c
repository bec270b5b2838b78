/* Finds the kill. A process was killed for lack of memory if it vanished just after its cgroup's
 * count of such kills rose. If the recorder died with it, all there is to go by is that the
 * recording stops where the cgroup was about to be full. */
#include "formats/recording/kills.h"
#include "tools/report/analysis/kill/scene.h"
#include "tools/report/analysis/passes.h"

enum {
    CLIMB_PAUSE_US = 1000000,
    STEP_DIVISOR = 100, /* A new high passes the last by this part of the limit. */
    FULL_DIVISOR = 32,
    UNSEEN_US = 200000 /* Two readings of a cgroup that is nearly full. */
};

typedef struct search {
    tn_scene scene;
    uint64_t now_us;
    tn_cgroup_figures readings[2]; /* The latest first. */
    uint64_t read_us[2];
    tn_kill rise; /* The latest, with no victim. */
    bool has_victim;
    uint64_t victim_bytes;
} search;

static bool may_be_victim(const tn_process *process) {
    return process->has_vanished && tn_signal_may_be_kill(process->end_signal);
}

static void take_reading(search *state, const tn_cgroup_figures *now) {
    if (now->kill_count > state->readings[0].kill_count) {
        state->rise = (tn_kill){.is_certain = true,
                                .process = TN_NO_PROCESS,
                                .count = now->kill_count,
                                .time_us = state->now_us,
                                .limit_bytes = now->limit_bytes,
                                .used_bytes = tn_max(now->used_bytes, state->readings->used_bytes)};
        state->has_victim = false;
    }
    state->readings[1] = state->readings[0];
    state->read_us[1] = state->read_us[0];
    state->readings[0] = *now;
    state->read_us[0] = state->now_us;
}

static void follow_climb(const search *state, tn_suspect *suspect, const tn_record *record) {
    const tn_cgroup_figures *cgroup = state->readings;
    uint64_t step_bytes =
        tn_max((cgroup->limit_bytes != 0 ? cgroup->limit_bytes : cgroup->used_bytes) / STEP_DIVISOR,
               TN_MIB);
    bool owns_more = suspect->owned_bytes > suspect->high_owned_bytes + step_bytes;
    bool is_larger = suspect->resident_bytes[0] > suspect->high_resident_bytes + step_bytes;
    if (!owns_more && !is_larger) {
        return;
    }
    if (suspect->climbed_us == 0 || state->now_us > suspect->climbed_us + CLIMB_PAUSE_US) {
        memcpy(suspect->climb_serials, state->scene.matcher.allocation_counts,
               sizeof suspect->climb_serials);
        if (record->kind == TN_RECORD_ALLOCATE) {
            suspect->climb_serials[record->object.kind]--;
        }
    }
    suspect->climbed_us = tn_max(state->now_us, 1);
    suspect->high_owned_bytes = tn_max(suspect->high_owned_bytes, suspect->owned_bytes);
    suspect->high_resident_bytes = tn_max(suspect->high_resident_bytes, suspect->resident_bytes[0]);
}

static void take_sample(tn_suspect *suspect, const tn_sample *sample) {
    suspect->resident_bytes[1] = suspect->resident_bytes[0];
    suspect->resident_bytes[0] =
        sample->proportional_bytes != 0 ? sample->proportional_bytes : sample->resident_bytes;
    /* A process that has gone to sleep is not about to touch what it asked for. */
    suspect->sampled_bytes[1] =
        sample->is_asleep != 0 ? suspect->owned_bytes : suspect->sampled_bytes[0];
    suspect->sampled_bytes[0] = suspect->owned_bytes;
}

/* The victim is the first to vanish after the rise: its master may end the others next. But the
 * kernel chooses a large one, so a much smaller one that came between is passed over. */
static tn_status consider_victim(search *state, uint32_t process, tn_kill *out_kill) {
    const tn_suspect *suspect = &state->scene.suspects.items[process];
    uint64_t size_bytes = tn_max(tn_suspect_get_resident(suspect), suspect->owned_bytes);
    const tn_process *about = &state->scene.report->processes.items[process];
    if (!state->rise.is_certain || !may_be_victim(about) || about->start_us > state->rise.time_us ||
        about->end_us > state->rise.time_us + TN_DYING_US ||
        (state->has_victim && size_bytes / 2 <= state->victim_bytes)) {
        return TN_OK;
    }
    state->has_victim = true;
    state->victim_bytes = size_bytes;
    *out_kill = state->rise;
    out_kill->process = process;
    return tn_kill_find_cause(&state->scene, out_kill);
}

static tn_status take(search *state, const tn_record *record, tn_kill *out_kill) {
    state->now_us = tn_max(state->now_us, record->time_ns / 1000);
    if (record->kind == TN_RECORD_CGROUP) {
        take_reading(state, &record->cgroup);
    }
    if (record->process == TN_NO_PROCESS) {
        return TN_OK;
    }
    TN_TRY(tn_vector_reach(&state->scene.suspects, record->process + UINT64_C(1)));
    tn_suspect *suspect = &state->scene.suspects.items[record->process];
    if (tn_record_is_object(record) && tn_kind_can_kill(record->object.kind)) {
        uint64_t size_bytes = record->object.size_bytes;
        suspect->owned_bytes += record->kind == TN_RECORD_FREE ? -size_bytes : size_bytes;
    } else if (record->kind == TN_RECORD_SAMPLE) {
        take_sample(suspect, &record->sample);
    } else if (record->kind == TN_RECORD_TEARDOWN || record->kind == TN_RECORD_END) {
        TN_TRY(consider_victim(state, record->process, out_kill));
    }
    follow_climb(state, suspect, record);
    if (record->kind == TN_RECORD_END) {
        *suspect = (tn_suspect){0};
    }
    return TN_OK;
}

/* Whether the room at the last reading was next to none, or would not last at the pace of the last
 * two, or was less than had just been asked for. */
static bool was_filling(const search *state) {
    const tn_cgroup_figures *last = state->readings;
    uint64_t asked_bytes = 0;
    for (uint32_t i = 0; i < state->scene.suspects.count; i++) {
        const tn_suspect *suspect = &state->scene.suspects.items[i];
        asked_bytes += tn_excess(suspect->owned_bytes, suspect->sampled_bytes[1]);
    }
    bool has_pace = last[1].limit_bytes != 0 && state->now_us < state->read_us[0] + UNSEEN_US;
    double paced_bytes = (double)tn_excess(last[0].used_bytes, last[1].used_bytes) * UNSEEN_US /
                         (double)tn_max(state->read_us[0] - state->read_us[1], UNSEEN_US / 2);
    uint64_t room_bytes = tn_excess(last->limit_bytes, last->used_bytes);
    return last->limit_bytes != 0 &&
           (room_bytes <= tn_max(last->limit_bytes / FULL_DIVISOR, asked_bytes) ||
            (has_pace && (double)room_bytes <= paced_bytes));
}

static tn_status consider_all(search *state, tn_kill *out_kill) {
    bool is_fresh = state->rise.is_certain && state->now_us <= state->rise.time_us + TN_DYING_US;
    if (is_fresh && !state->has_victim) {
        *out_kill = state->rise;
    } else if (was_filling(state)) {
        *out_kill = (tn_kill){.process = TN_NO_PROCESS,
                              .count = state->readings->kill_count + 1,
                              .time_us = state->now_us,
                              .limit_bytes = state->readings->limit_bytes,
                              .used_bytes = state->readings->used_bytes};
    } else {
        return TN_OK;
    }
    return tn_kill_find_cause(&state->scene, out_kill);
}

tn_status tn_kill_find(tn_report *report, tn_kill *out_kill) {
    *out_kill = (tn_kill){0};
    bool is_abandoned = tn_recording_get_info(report->recording)->is_abandoned;
    bool is_possible = is_abandoned;
    for (uint32_t i = 0; i < report->processes.count; i++) {
        is_possible |= may_be_victim(&report->processes.items[i]);
    }
    if (!is_possible) {
        return TN_OK;
    }
    search state = {.scene = {.report = report, .matcher = tn_matcher_start(report->recording)}};
    state.scene.matcher.gives_all = true;
    state.scene.matcher.gives_cgroup = true;
    tn_record record;
    tn_status status = tn_matcher_next(&state.scene.matcher, &record);
    while (status == TN_OK && record.kind != TN_RECORD_NONE) {
        status = take(&state, &record, out_kill);
        status = status == TN_OK ? tn_matcher_next(&state.scene.matcher, &record) : status;
    }
    status = status == TN_OK && is_abandoned ? consider_all(&state, out_kill) : status;
    tn_matcher_destroy(&state.scene.matcher);
    free(state.scene.suspects.items);
    return status;
}
