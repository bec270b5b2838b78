/* What a report says first after a kill for lack of memory. Each call may read the recording. */
#ifndef TN_TOOLS_REPORT_KILLED_H
#define TN_TOOLS_REPORT_KILLED_H

#include "base/status.h"
#include "formats/json/writer.h"

struct tn_report;

/* Safe on a terminal. There are none without a kill. */
typedef struct tn_kill_words {
    char sentences[4][2048];
    uint32_t count;
} tn_kill_words;

TN_MUST_CHECK tn_status tn_kill_say(struct tn_report *report, tn_kill_words *out_words);

/* Writes the member "kill", which is null without one. */
TN_MUST_CHECK tn_status tn_kill_write_json(struct tn_report *report, tn_json *json);

/* Prints the sentences for a recording on standard error, or why it cannot. */
void tn_kill_explain(const char *path);

#endif
