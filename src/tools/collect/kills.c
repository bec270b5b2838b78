/* Tells the user of a kill for lack of memory as it happens. A child reads the recording for that,
 * so the collector keeps up with the program meanwhile, and stays small. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/os.h"
#include "formats/recording/kills.h"
#include "tools/collect/collector.h"

void tn_kills_note_vanished(tn_collector *collector, uint32_t signal) {
    tn_kill_teller *teller = &collector->kills;
    const tn_cgroup_follower *cgroup = &collector->cgroup;
    if (tn_signal_may_be_kill(signal) && teller->told_count < cgroup->written.kill_count &&
        tn_os_now_ns() - cgroup->killed_ns <= TN_DYING_US * UINT64_C(1000)) {
        teller->told_count = cgroup->written.kill_count;
        teller->is_due = true;
    }
}

static _Noreturn void explain(const tn_collector *collector) {
    close(collector->listener);
    close(collector->writer->file);
    prctl(PR_SET_NAME, "tenure-explain");
    /* If memory runs out again, the kernel is to take this process and not the program's. */
    (void)!write(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000", 4);
    collector->kills.explain(collector->kills.path);
    _exit(0);
}

void tn_kills_tell(tn_collector *collector, bool is_last_chance) {
    tn_kill_teller *teller = &collector->kills;
    if (teller->child > 0 && waitpid(teller->child, NULL, WNOHANG) != 0) {
        teller->child = 0;
    }
    if (teller->is_due && collector->writer->holds_command &&
        (teller->child <= 0 || is_last_chance)) {
        teller->is_due = false;
        teller->child = fork();
        if (teller->child == 0) {
            explain(collector);
        }
    }
}
