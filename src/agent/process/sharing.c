#include "agent/process/sharing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "memory/check/mode.h"

static void complain(const char *problem) {
    tn_say("not sharing memory: %s (%d) %s", program_invocation_short_name, getpid(), problem);
}

void tn_sharing_start(void) {
    static void *_Atomic next_setenv;
    if (tn_state.settings.sharing == TN_SHARING_OFF) {
        return;
    }
    const char *text = tn_state_variable(TN_SHARE_RUN_VARIABLE);
    char key[TN_BOARD_KEY_BYTES];
    (void)snprintf(key, sizeof key, "%s", text == NULL ? "" : text);
    tn_share_options options = {.is_manual = tn_state.settings.sharing == TN_SHARING_MANUAL,
                                .cgroup_folder = tn_state_variable(TN_CGROUP_VARIABLE),
                                .complain = complain};
    if (tn_check_is_on()) {
        options.obstacle = "runs with --check, whose guarded blocks cannot be shared";
    }
    tn_heap_start_sharing(&options, key);
    TN_CALL_NEXT(next_setenv, setenv, TN_SHARE_RUN_VARIABLE, key, 1);
}
