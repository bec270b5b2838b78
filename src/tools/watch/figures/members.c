#include "tools/watch/figures/members.h"

#include <sys/shm.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

static tn_device_total *find_total(tn_members *members, const char name[TN_DEVICE_NAME_BYTES]) {
    for (size_t i = 0; i < TN_COUNT_OF(members->devices) && name[0] != '\0'; i++) {
        tn_device_total *total = &members->devices[i];
        if (total->name[0] == '\0') {
            memcpy(total->name, name, sizeof total->name);
        }
        if (strcmp(total->name, name) == 0) {
            return total;
        }
    }
    return NULL;
}

static void read_counters(tn_members *members, tn_member *member) {
    tn_counters now;
    tn_counters_copy(member->block, member->segment.size_bytes, &now);
    for (size_t i = 0; i < TN_COUNT_OF(now.devices); i++) {
        tn_device_total *total = find_total(members, now.devices[i].name);
        if (total != NULL) {
            total->refusal_count += tn_excess(now.devices[i].pool.refusal_count,
                                              member->counters.devices[i].pool.refusal_count);
        }
    }
    member->counters = now;
}

/* Takes a member's segment off the list, and says whether anyone but us has it. */
static bool strike_off(tn_segment_list *listed, const tn_member *member) {
    for (uint32_t i = 0; i < listed->count; i++) {
        if (listed->items[i].id == member->segment.id) {
            listed->items[i].pid = 0;
            return listed->items[i].attached_count > 1;
        }
    }
    return true;
}

static tn_status admit(tn_members *members, const tn_listed_segment *segment) {
    const tn_counters *block = NULL;
    if (segment->pid == 0 || segment->pid == (uint32_t)getpid() ||
        tn_segment_attach(segment, &block) != TN_OK) {
        return TN_OK;
    }
    bool is_ours = strncmp(block->watch_key, members->key, sizeof members->key) == 0;
    tn_status status = is_ours ? tn_vector_extend(members) : TN_OK;
    if (!is_ours || status != TN_OK) {
        shmdt(block);
        return status;
    }
    tn_member *member = tn_vector_last(members);
    *member = (tn_member){.segment = *segment,
                          .block = block,
                          .probe = tn_probe_make(segment->pid),
                          .found_ns = tn_os_now_ns()};
    read_counters(members, member);
    return TN_OK;
}

tn_status tn_members_update(tn_members *members) {
    TN_TRY(tn_segments_list(&members->listed));
    for (uint32_t i = members->count; i-- > 0;) {
        tn_member *member = &members->items[i];
        if (!strike_off(&members->listed, member)) {
            read_counters(members, member);
            shmdt(member->block);
            memmove(member, member + 1, (--members->count - i) * sizeof *member);
        }
    }
    for (uint32_t i = 0; i < members->listed.count; i++) {
        TN_TRY(admit(members, &members->listed.items[i]));
    }
    return TN_OK;
}

void tn_members_measure(tn_members *members) {
    for (uint32_t i = 0; i < members->count; i++) {
        tn_member *member = &members->items[i];
        read_counters(members, member);
        tn_counters_divide(&member->counters.devices[0].pool, &member->sample);
        if (!tn_probe_sample(&member->probe, &member->sample)) {
            member->sample = (tn_sample){0};
        }
    }
    (void)tn_cgroup_read(members->cgroup_folder, &members->room);
}
