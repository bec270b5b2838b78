#include "agent/events/marks.h"

#include "base/os/os.h"

#define MOST_DELAY_NS (10 * TN_NS_PER_MS)

_Static_assert(TN_MARK_SLOTS == 17, "the note gives the number");

/* Gives TN_MARK_SLOTS if all are taken. */
static uint32_t find_slot(const tn_mark_table *table, const char *name) {
    if (strcmp(name, TN_WARM_MARK) == 0) {
        return TN_WARM_SLOT;
    }
    uint32_t slot = TN_WARM_SLOT + 1;
    while (slot < TN_MARK_SLOTS && table->counts[slot] != 0 &&
           strncmp(table->names[slot], name, TN_MOST_MARK_BYTES) != 0) {
        slot++;
    }
    return slot;
}

static void tell_of_overflow(tn_mark_table *table, tn_sender *sender) {
    static const char note[] = "a process gave its marks more than 16 names, and the later ones "
                               "were not counted: name the kind of work, and not each piece";
    if (!table->has_overflowed) {
        table->has_overflowed = true;
        tn_sender_send(sender, (tn_message){TN_MESSAGE_NOTE, .payload_bytes = sizeof note - 1},
                       note);
    }
}

void tn_marks_count(tn_mark_table *table, tn_sender *sender, const char *name) {
    uint32_t slot = find_slot(table, name);
    if (slot == TN_MARK_SLOTS) {
        tell_of_overflow(table, sender);
        return;
    }
    bool is_first = table->counts[slot]++ == 0;
    if (is_first) {
        memcpy(table->names[slot], name, strnlen(name, TN_MOST_MARK_BYTES));
    } else if (slot == TN_WARM_SLOT) {
        return;
    }
    table->unsent_slots |= 1U << slot;
    uint64_t now_ns = tn_os_now_ns();
    if (is_first || now_ns - table->sent_ns >= MOST_DELAY_NS) {
        table->sent_ns = now_ns;
        tn_marks_send(table, sender);
    }
}

void tn_marks_send(tn_mark_table *table, tn_sender *sender) {
    for (; table->unsent_slots != 0; table->unsent_slots &= table->unsent_slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(table->unsent_slots);
        tn_message message = {.kind = TN_MESSAGE_MARK,
                              .payload_bytes = (uint16_t)strlen(table->names[slot]),
                              .id = slot,
                              .value = table->counts[slot]};
        tn_sender_send(sender, message, table->names[slot]);
    }
}
