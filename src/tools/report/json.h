/* The parts of the JSON report that the page's data has too. */
#ifndef TN_TOOLS_REPORT_JSON_H
#define TN_TOOLS_REPORT_JSON_H

#include "tools/report/analysis/report.h"

/* The members "duration_seconds", "memory" and "opencl", each with a comma after it. */
void tn_json_write_totals(const tn_report *report, FILE *stream);

/* The member "notes". Comes after every stack has been resolved. */
TN_MUST_CHECK tn_status tn_json_write_notes(tn_report *report, FILE *stream);

#endif
