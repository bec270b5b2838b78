/* The formats are in section 6.4 of DWARF 5, and in the Linux Standard Base's "Exception Frames".
 */
#include "base/stacks/call_frames.h"

#include <string.h>

#include "base/arithmetic.h"

enum {
#ifdef __aarch64__
    FP = 29,
    RETURN_ADDRESS = 30,
    SP = 31,
    /* The way back from a signal handler has no description here, and libgcc knows its code. */
    UNDESCRIBED_STEP = TN_FRAME_STEP_UNUSUAL,
#else
    FP = 6,
    SP = 7,
    RETURN_ADDRESS = 16,
    UNDESCRIBED_STEP = TN_FRAME_STEP_LAST,
#endif
    /* Not multiples of a word, so no saved register has these offsets. */
    UNDEFINED = 1,
    UNUSUAL = 2,
    AT_FP = 3,
    /* No register has this number. */
    BELOW_FP = 1000
};

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_NEGATE_RA_STATE = 0x2d, /* The return address is signed from here on, or no longer. */
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0
};

enum {
    OP_DEREF = 0x06,
    OP_FROM_FP = 0x70 + FP /* DW_OP_breg, followed by a signed offset. */
};

typedef struct row {
    uint64_t top_register;
    uint64_t top_bytes;
    uint64_t fp_bytes;
    uint64_t return_bytes;
} row;

typedef struct machine {
    const uint8_t *at;
    uintptr_t location;
    uint64_t code_unit_bytes;
    uint64_t data_unit_bytes;
    row now;
    row initial;
    row remembered[4];
    size_t remembered_count;
} machine;

/* libgcc's search. `bases[2]` gets the function's first address. */
const uint8_t *find_description(uintptr_t address, uintptr_t bases[3]) __asm__("_Unwind_Find_FDE");

static uint64_t take_fixed(const uint8_t **at, size_t size_bytes) {
    uint64_t value = 0;
    memcpy(&value, *at, size_bytes);
    *at += size_bytes;
    return value;
}

static uint64_t take_unsigned(const uint8_t **at) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift % 64);
        if (byte < 0x80) {
            return value;
        }
    }
}

static void set_saved(row *rules, uint64_t number, uint64_t fp_bytes, uint64_t return_bytes) {
    rules->fp_bytes = number == FP ? fp_bytes : rules->fp_bytes;
    rules->return_bytes = number == RETURN_ADDRESS ? return_bytes : rules->return_bytes;
}

static bool save(machine *state, uint64_t number) {
    uint64_t below_bytes = take_unsigned(&state->at) * state->data_unit_bytes;
    below_bytes = below_bytes == 0 ? UNUSUAL : below_bytes;
    set_saved(&state->now, number, below_bytes, below_bytes);
    return number != SP;
}

static void restore(machine *state, uint64_t number) {
    set_saved(&state->now, number, state->initial.fp_bytes, state->initial.return_bytes);
}

/* Of expressions, only gcc's for a function that aligns its stack are understood. */
static bool save_by_expression(machine *state) {
    uint64_t number = take_unsigned(&state->at);
    uint64_t size_bytes = take_unsigned(&state->at);
    bool is_at_fp = size_bytes == 2 && state->at[0] == OP_FROM_FP && state->at[1] == 0;
    set_saved(&state->now, number, is_at_fp ? AT_FP : UNUSUAL, UNUSUAL);
    state->at += size_bytes;
    return number != SP;
}

static bool define_by_expression(machine *state) {
    uint64_t size_bytes = take_unsigned(&state->at);
    const uint8_t *at = state->at;
    state->at += size_bytes;
    if (size_bytes != 3 || at[0] != OP_FROM_FP || at[1] >> 6 != 1 || at[2] != OP_DEREF) {
        return false;
    }
    state->now.top_register = BELOW_FP;
    state->now.top_bytes = 0x80 - at[1];
    return true;
}

static bool execute_extended(machine *state, uint8_t code) {
    const uint8_t **at = &state->at;
    switch (code) {
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        state->location +=
            take_fixed(at, (size_t)1 << (code - CFA_ADVANCE_LOC1)) * state->code_unit_bytes;
        return true;
    case CFA_OFFSET_EXTENDED:
        return save(state, take_unsigned(at));
    case CFA_RESTORE_EXTENDED:
        restore(state, take_unsigned(at));
        return true;
    case CFA_UNDEFINED:
        set_saved(&state->now, take_unsigned(at), UNDEFINED, UNDEFINED);
        return true;
    case CFA_REMEMBER_STATE:
        state->remembered[state->remembered_count++] = state->now;
        return state->remembered_count < TN_COUNT_OF(state->remembered);
    case CFA_RESTORE_STATE:
        if (state->remembered_count == 0) {
            return false;
        }
        state->now = state->remembered[--state->remembered_count];
        return true;
    case CFA_DEF_CFA:
        state->now.top_register = take_unsigned(at);
        state->now.top_bytes = take_unsigned(at);
        return true;
    case CFA_DEF_CFA_REGISTER:
        state->now.top_register = take_unsigned(at);
        return true;
    case CFA_DEF_CFA_OFFSET:
        state->now.top_bytes = take_unsigned(at);
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        return define_by_expression(state);
    case CFA_EXPRESSION:
        return save_by_expression(state);
    case CFA_GNU_ARGS_SIZE:
        take_unsigned(at);
        return true;
    default:
        return code == CFA_NOP || code == CFA_NEGATE_RA_STATE;
    }
}

/* Runs instructions until they pass `address`. False if one is not understood. */
static bool execute(machine *state, const uint8_t *end, uintptr_t address) {
    while (state->at < end && state->location <= address) {
        uint8_t code = *state->at++;
        uint8_t operand = code & 0x3f;
        if (code - operand == CFA_ADVANCE_LOC) {
            state->location += operand * state->code_unit_bytes;
        } else if (code - operand == CFA_OFFSET) {
            if (!save(state, operand)) {
                return false;
            }
        } else if (code - operand == CFA_RESTORE) {
            restore(state, operand);
        } else if (!execute_extended(state, code)) {
            return false;
        }
    }
    return true;
}

/* Runs the common entry that a function's description refers to. Nearly all of them differ only in
 * their units, and in their augmentation, which has to end by saying that addresses take four
 * bytes. */
static bool start(machine *state, const uint8_t *at) {
    const uint8_t signed_four_bytes = 0x0b;
    uint64_t size_bytes = take_fixed(&at, 4);
    const uint8_t *end = at + size_bytes;
    const char *augmentation = (const char *)at + 5;
    size_t length = strlen(augmentation);
    at += 5 + length + 1;
    if (size_bytes == UINT32_MAX || augmentation[0] != 'z' || augmentation[length - 1] != 'R' ||
        strchr(augmentation, 'S') != NULL || at[0] >= 0x80 || at[1] >> 6 != 1 ||
        at[2] != RETURN_ADDRESS) {
        return false;
    }
    state->code_unit_bytes = at[0];
    state->data_unit_bytes = 0x80 - at[1]; /* A negative number in seven bits. */
    at += 3;
    uint64_t data_bytes = take_unsigned(&at);
    state->at = at + data_bytes;
    return (state->at[-1] & 0x0f) == signed_four_bytes && execute(state, end, UINTPTR_MAX);
}

tn_frame_step tn_frame_step_find(uintptr_t return_address) {
    uintptr_t bases[3] = {0};
    const uint8_t *at = find_description(return_address - 1, bases);
    if (at == NULL) {
        return (tn_frame_step){.kind = (tn_frame_step_kind)UNDESCRIBED_STEP};
    }
    uint64_t size_bytes = take_fixed(&at, 4);
    const uint8_t *first = at;
    machine state = {.location = bases[2]};
    if (size_bytes == UINT32_MAX || !start(&state, first - take_fixed(&at, 4))) {
        return (tn_frame_step){.kind = TN_FRAME_STEP_UNUSUAL};
    }
    at += 2 * sizeof(uint32_t); /* The function's bounds. */
    uint64_t data_bytes = take_unsigned(&at);
    state.at = at + data_bytes;
    state.initial = state.now;
    const row *rules = &state.now;
    bool is_understood = execute(&state, first + size_bytes, return_address - 1);
    if (is_understood && rules->return_bytes == UNDEFINED) {
        return (tn_frame_step){.kind = TN_FRAME_STEP_LAST};
    }
    if (is_understood && rules->top_register == BELOW_FP && rules->fp_bytes == AT_FP &&
        rules->return_bytes == sizeof(uintptr_t)) {
        return (tn_frame_step){TN_FRAME_STEP_REALIGNED, rules->top_bytes, rules->return_bytes, 0};
    }
    if (!is_understood || rules->return_bytes == 0 ||
        (rules->return_bytes | rules->fp_bytes | rules->top_bytes) % sizeof(uintptr_t) != 0 ||
        (rules->top_register != SP && rules->top_register != FP)) {
        return (tn_frame_step){.kind = TN_FRAME_STEP_UNUSUAL};
    }
    return (tn_frame_step){rules->top_register == SP ? TN_FRAME_STEP_FROM_SP
                                                     : TN_FRAME_STEP_FROM_FP,
                           rules->top_bytes, rules->return_bytes, rules->fp_bytes};
}
