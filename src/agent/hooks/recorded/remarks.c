#include "formats/live/remarks.h"

#include "agent/events/recorder.h"
#include "agent/process/next.h"
#include "agent/snapshot/why.h"

TN_INTERPOSE tn_mark_call tenure_mark;
void tenure_mark(const char *name) {
    tn_recorder_mark(name);
}

TN_INTERPOSE tn_name_cell_call tenure_name_cell;
void tenure_name_cell(const char *file, uint32_t number) {
    tn_recorder_name_cell(file, number);
}

TN_INTERPOSE tn_end_work_call tenure_end_work;
void tenure_end_work(void) {
    if (tn_recorder_is_on()) {
        tn_why_end();
    }
}
