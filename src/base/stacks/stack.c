#include "base/stacks/stack.h"

#include <unwind.h>

#include "base/stacks/unwind.h"

typedef struct walk {
    uintptr_t *addresses;
    size_t capacity;
    size_t count;
    uintptr_t limit;
    bool has_left_capture;
} walk;

static _Atomic bool uses_cache;

void tn_stack_use_cache(void) {
    uses_cache = true;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument) {
    walk *state = argument;
    if (!state->has_left_capture) {
        state->has_left_capture = true;
        return _URC_NO_REASON;
    }
    /* This is the lowest address of the frame, so the previous frame was the one with the limit. */
    if (_Unwind_GetCFA(context) > state->limit) {
        state->count -= state->count > 0;
        return _URC_END_OF_STACK;
    }
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (address == 0 || state->count == state->capacity) {
        return _URC_END_OF_STACK;
    }
    state->addresses[state->count++] = address + (was_interrupted != 0);
    return _URC_NO_REASON;
}

__attribute__((noinline)) size_t tn_stack_capture(uintptr_t *addresses, size_t capacity,
                                                  const void *limit) {
    walk state = {.addresses = addresses, .capacity = capacity, .limit = (uintptr_t)limit};
    if (uses_cache && tn_unwind_quickly(addresses, capacity, limit, &state.count)) {
        return state.count;
    }
    /* A limit below us is on another stack, as when a coroutine or a signal handler runs. */
    if (state.limit < (uintptr_t)__builtin_frame_address(0)) {
        state.limit = UINTPTR_MAX;
    }
    _Unwind_Backtrace(visit_frame, &state);
    return state.count;
}
