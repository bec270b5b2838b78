/* A contest's results, on standard output. */
#ifndef TN_TOOLS_COMPARE_RESULTS_H
#define TN_TOOLS_COMPARE_RESULTS_H

#include "tools/compare/contest.h"

void tn_results_print_table(const tn_contest *contest, const tn_contestants *contestants);
void tn_results_print_json(const tn_contest *contest, const tn_contestants *contestants);

#endif
