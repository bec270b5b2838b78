/* What every call goes through, the context stack, and the controls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "state.h"

enum {
    STACK_CAPACITY = 8
};

struct CUctx_st contexts[DEVICE_COUNT] = {{.device = 0}, {.device = 1}};
tn_stand_in_settings settings = {.lag = 8};
tn_stand_in_counts counts;
_Thread_local bool is_in_host_function;

/* Recursive, so that a call from a host function is reported and does not hang. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local const char *call_name;
static _Thread_local CUcontext stack[STACK_CAPACITY];
static _Thread_local int stack_depth;
static bool is_initialised;

static struct {
    uint64_t calls_left;
    bool is_persistent;
    bool has_fired;
} spy;

__attribute__((constructor)) static void read_environment(void) {
    const char *slabs = getenv("TN_STAND_IN_SLABS");
    settings.has_slabs_only = slabs != NULL && strcmp(slabs, "1") == 0;
}

void report_broken(const char *rule) {
    if (!settings.survives_broken_rules) {
        (void)fprintf(stderr, "CUDA stand-in: %s broke a rule: %s\n", call_name, rule);
        abort();
    }
    counts.broken_rule = rule;
}

CUcontext current_context(void) {
    return stack_depth == 0 ? NULL : stack[stack_depth - 1];
}

static bool spy_strikes(void) {
    if (spy.calls_left == 0 || --spy.calls_left > 0) {
        return false;
    }
    spy.calls_left = spy.is_persistent ? 1 : 0;
    spy.has_fired = true;
    return true;
}

CUresult enter(const char *name, call_kind kind) {
    pthread_mutex_lock(&lock);
    call_name = name;
    RULE(!is_in_host_function, "a host function makes no driver call");
    RULE(is_initialised || strcmp(name, "cuInit") == 0, "cuInit comes first");
    if (kind == CALL_IN_CONTEXT || kind == CALL_LETS_GO) {
        RULE(stack_depth > 0, "the thread has a current context");
        RULE(current_context()->references > 0, "the current context is retained");
    }
    if (kind == CALL_IN_CONTEXT && current_context()->loss != CUDA_SUCCESS) {
        return current_context()->loss;
    }
    if (settings.failing_call != NULL && strcmp(settings.failing_call, name) == 0) {
        return CUDA_ERROR_UNKNOWN;
    }
    bool can_fail = kind == CALL_PLAIN || kind == CALL_IN_CONTEXT;
    return can_fail && spy_strikes() ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

void leave(const CUresult *entered) {
    (void)entered;
    pthread_mutex_unlock(&lock);
}

CUresult cuInit(unsigned int Flags) {
    ENTER(CALL_PLAIN);
    RULE(Flags == 0, "reserved arguments are zero");
    is_initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    ENTER(CALL_CANNOT_FAIL);
    RULE(ctx != NULL && ctx->references > 0, "a pushed context is retained");
    RULE(stack_depth < STACK_CAPACITY, "each push has its pop");
    stack[stack_depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    ENTER(CALL_CANNOT_FAIL);
    RULE(stack_depth > 0, "each pop has its push");
    *pctx = stack[--stack_depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    ENTER(CALL_CANNOT_FAIL);
    *pctx = current_context();
    return CUDA_SUCCESS;
}

uint64_t tn_spy_live_objects(void) {
    pthread_mutex_lock(&lock);
    uint64_t count = object_count();
    for (int device = 0; device < DEVICE_COUNT; device++) {
        count += contexts[device].references;
    }
    pthread_mutex_unlock(&lock);
    return count;
}

void tn_spy_fail(uint64_t nth_call, bool persistent) {
    pthread_mutex_lock(&lock);
    spy.calls_left = nth_call;
    spy.is_persistent = persistent;
    spy.has_fired = spy.has_fired && nth_call == 0;
    pthread_mutex_unlock(&lock);
}

bool tn_spy_fired(void) {
    pthread_mutex_lock(&lock);
    bool has_fired = spy.has_fired;
    pthread_mutex_unlock(&lock);
    return has_fired;
}

static tn_stand_in_settings get_settings(void) {
    pthread_mutex_lock(&lock);
    tn_stand_in_settings copy = settings;
    pthread_mutex_unlock(&lock);
    return copy;
}

static void set_settings(tn_stand_in_settings changed) {
    pthread_mutex_lock(&lock);
    settings = changed;
    pthread_mutex_unlock(&lock);
}

static tn_stand_in_counts get_counts(void) {
    pthread_mutex_lock(&lock);
    tn_stand_in_counts copy = counts;
    for (int device = 0; device < DEVICE_COUNT; device++) {
        copy.device_bytes += contexts[device].used_bytes;
    }
    counts.broken_rule = NULL;
    pthread_mutex_unlock(&lock);
    return copy;
}

static void lose_device(int device, int error) {
    pthread_mutex_lock(&lock);
    contexts[device].loss = (CUresult)error;
    streams_drop_work(&contexts[device]);
    pthread_mutex_unlock(&lock);
}

const tn_stand_in_controls tn_stand_in = {get_settings, set_settings, get_counts, lose_device};
