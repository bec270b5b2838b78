/* A report as text, as JSON and as a heap profile. These resolve symbols as they go. The caller
 * checks the stream for errors. */
#ifndef TN_TOOLS_REPORT_WRITE_H
#define TN_TOOLS_REPORT_WRITE_H

#include "formats/json/writer.h"
#include "tools/report/analysis/report.h"

TN_MUST_CHECK tn_status tn_report_write_text(tn_report *report, FILE *stream);
TN_MUST_CHECK tn_status tn_report_write_json(tn_report *report, FILE *stream);
TN_MUST_CHECK tn_status tn_report_write_pprof(tn_report *report, FILE *stream);

void tn_report_write_place(tn_json *json, const char *key, const tn_place *place);

/* The members "inferred", "frames" and "inner_frames". */
TN_MUST_CHECK tn_status tn_report_write_stack(tn_json *json, tn_sites *sites, uint32_t stack);

/* Ends the current line of text with the user's own in a stack. */
TN_MUST_CHECK tn_status tn_report_print_line(tn_report *report, uint32_t stack, FILE *stream);

/* Members that the JSON and the page's data share. The notes come after every stack. */
void tn_report_write_totals(const tn_report *report, tn_json *json);
void tn_report_write_notes(const tn_report *report, tn_json *json);

#endif
