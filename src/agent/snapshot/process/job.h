/* What a snapshot is asked to do. A snapshot is a copy of the process with one thread, in which the
 * others stopped anywhere, with any lock held. So the code that runs there never calls malloc,
 * frees nothing, keeps its state in globals, and expects to fault now and then. */
#ifndef TN_AGENT_SNAPSHOT_PROCESS_JOB_H
#define TN_AGENT_SNAPSHOT_PROCESS_JOB_H

#include <sys/syscall.h>

#include "formats/chains/answer.h"

#ifndef SYS_close_range /* The wheel is built against headers older than Linux 5.9. */
#define SYS_close_range 436
#endif

#pragma GCC visibility push(hidden)

typedef struct tn_job {
    tn_answer *answer;
    int socket; /* The asker's. If it is negative, the answer is for the recording. */
    /* The sampled small objects, with each bit inverted so that none passes for a pointer. */
    const uintptr_t *sampled;
    size_t sampled_count;
    int parent_id;
    const char *cgroup_folder; /* NULL for the process's own. */
    uint64_t spared_bytes;     /* It gives up with no more left. Zero if the program is ending. */
    uint64_t most_processor_ns;
} tn_job;

/* What the cgroup and the machine have free, less a margin. */
uint64_t tn_job_measure_room(const char *cgroup_folder);

#pragma GCC visibility pop

#endif
