#include "tools/compare/tree.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static int by_id(const void *a, const void *b) {
    return tn_order(((const tn_process *)a)->probe.pid, ((const tn_process *)b)->probe.pid);
}

tn_process *tn_tree_find(const tn_tree *tree, uint32_t pid) {
    const tn_process key = {.probe.pid = pid};
    return tree->all.count == 0
               ? NULL
               : bsearch(&key, tree->all.items, tree->all.count, sizeof key, by_id);
}

/* False if the process or an ancestor ended meanwhile, which leaves it to the next update. */
static bool find_role(const tn_tree *tree, tn_process *process) {
    for (tn_probe at = process->probe; at.start_ticks != 0; at = tn_probe_make(at.parent_pid)) {
        const tn_process *parent = tn_tree_find(tree, at.parent_pid);
        if (at.parent_pid == (uint32_t)getpid()) {
            bool is_client =
                at.pid == tree->client_pid || getpgid((pid_t)at.pid) == (pid_t)tree->client_pid;
            process->role = tree->client_pid != 0 && is_client ? TN_ROLE_CLIENT : TN_ROLE_MEASURED;
            return true;
        }
        if (parent != NULL || at.parent_pid <= 1) {
            process->role = parent != NULL ? parent->role : TN_ROLE_STRANGER;
            return true;
        }
    }
    return false;
}

tn_status tn_tree_update(tn_tree *tree) {
    DIR *folder = opendir("/proc");
    if (folder == NULL) {
        return tn_fail(TN_IO_ERROR, "cannot list /proc: %s", strerror(errno));
    }
    tn_processes found = {0};
    tn_status status = TN_OK;
    for (struct dirent *entry; status == TN_OK && (entry = readdir(folder)) != NULL;) {
        uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (pid == 0) {
            continue;
        }
        const tn_process *old = tn_tree_find(tree, pid);
        tn_process process = old != NULL ? *old : (tn_process){.probe = tn_probe_make(pid)};
        if (pid != (uint32_t)getpid() && (old != NULL || find_role(tree, &process))) {
            status = tn_vector_push(&found, process);
        }
    }
    closedir(folder);
    tn_vector_sort(&found, by_id);
    free(tree->all.items);
    tree->all = found;
    return status;
}

void tn_tree_signal(const tn_tree *tree, int signal_number) {
    for (uint32_t i = 0; i < tree->all.count; i++) {
        const tn_process *process = &tree->all.items[i];
        if (process->role != TN_ROLE_STRANGER && tn_probe_presence(&process->probe) != TN_GONE) {
            (void)kill((pid_t)process->probe.pid, signal_number);
        }
    }
}
