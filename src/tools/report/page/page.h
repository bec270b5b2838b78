/* A report as one page that works offline. */
#ifndef TN_TOOLS_REPORT_PAGE_PAGE_H
#define TN_TOOLS_REPORT_PAGE_PAGE_H

#include "tools/report/page/flames.h"

/* `report` was made for the page, and gave its holdings to `flames`. Resolves symbols as it goes.
 * The caller checks the stream for errors. */
TN_MUST_CHECK tn_status tn_report_write_page(tn_report *report, tn_flames *flames, FILE *stream);

#endif
