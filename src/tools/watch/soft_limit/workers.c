/* A worker is one of several like children of a process in the tree. But so may be two masters
 * under one supervisor, or the helpers of a worker. So one that looks like a master is none, and
 * neither is the child of a forked process that has a like sibling. In doubt nobody is a worker. */
#include "tools/watch/soft_limit/workers.h"

#include "base/containers/hash.h"

bool tn_workers_are_alike(const tn_kin *a, const tn_kin *b) {
    return a->pid != b->pid && a->parent_pid == b->parent_pid && a->is_forked == b->is_forked &&
           a->command == b->command;
}

static bool has_like_sibling(const tn_kin *kin, uint32_t count, const tn_kin *one) {
    for (uint32_t i = 0; i < count; i++) {
        if (tn_workers_are_alike(one, &kin[i])) {
            return true;
        }
    }
    return false;
}

static bool is_worker(const tn_kin *kin, uint32_t count, const tn_kin *one) {
    const tn_kin *parent = NULL;
    for (const tn_kin *other = kin; other < kin + count; other++) {
        parent = other->pid == one->parent_pid ? other : parent;
        if (other->parent_pid == one->pid &&
            (other->is_forked || has_like_sibling(kin, count, other))) {
            return false;
        }
    }
    return parent != NULL && has_like_sibling(kin, count, one) &&
           !(parent->is_forked && has_like_sibling(kin, count, parent));
}

void tn_workers_mark(tn_kin *kin, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        kin[i].is_worker = is_worker(kin, count, &kin[i]);
    }
}

void tn_workers_find(const tn_members *members, tn_kin *kin) {
    for (uint32_t i = 0; i < members->count; i++) {
        const tn_member *member = &members->items[i];
        char command[TN_RECORDING_MOST_TEXT_BYTES];
        tn_probe_command(&member->probe, command);
        kin[i] = (tn_kin){.pid = member->probe.pid,
                          .parent_pid = tn_probe_make(member->probe.pid).parent_pid,
                          .is_forked = member->counters.is_forked != 0,
                          .command = tn_hash_bytes(0, command, strlen(command))};
    }
    tn_workers_mark(kin, members->count);
}
