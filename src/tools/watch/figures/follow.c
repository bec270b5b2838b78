#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tools/watch/figures/lines.h"

static void read_for_ever(void *context) {
    tn_line_follower *follower = context;
    (void)setpriority(PRIO_PROCESS, 0, PRIO_MAX); /* Of this thread alone. */
    for (;;) {
        uint64_t start_ns = tn_os_processor_ns();
        char path[sizeof follower->path];
        pthread_mutex_lock(&follower->lock);
        memcpy(path, follower->path, sizeof path);
        pthread_mutex_unlock(&follower->lock);

        tn_lines lines;
        tn_lines_read(path, &lines);
        pthread_mutex_lock(&follower->lock);
        follower->lines = lines;
        pthread_mutex_unlock(&follower->lock);

        malloc_trim(0);
        tn_os_sleep_ns(tn_max((tn_os_processor_ns() - start_ns) * (follower->share_divisor - 1),
                              follower->least_interval_ns));
    }
}

void tn_lines_follow(tn_line_follower *follower, const char *path, tn_lines *out_lines) {
    pthread_mutex_lock(&follower->lock);
    (void)snprintf(follower->path, sizeof follower->path, "%s", path);
    *out_lines = follower->lines;
    pthread_mutex_unlock(&follower->lock);
    follower->has_started =
        follower->has_started ||
        tn_thread_start(&follower->thread, "tenure-lines", read_for_ever, follower) == TN_OK;
}
