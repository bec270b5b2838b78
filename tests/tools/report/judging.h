/* One imagined run at a time, and its report. */
#ifndef TESTS_REPORT_JUDGING_H
#define TESTS_REPORT_JUDGING_H

#include "base/arithmetic.h"
#include "support/test.h"
#include "synthetic.h"
#include "tools/report/analysis/report.h"
#include "tools/report/wording.h"

extern char path[];
extern synthetic run;
extern tn_report report;

/* A group's set-up and tear-down. */
int make_file(void **state);
int remove_file(void **state);

/* Starts a run, and gives a stack with that line. */
uint32_t begin(uint32_t line);

/* Blocks of 1 MiB, with a busy pause after each. */
void keep_blocks(uint32_t stack, uint32_t count, uint64_t pause_us);

/* One step of a model: temporaries of changing size. */
void work(uint32_t stack, uint64_t duration_us);

void finish_and_report(void);
uint32_t line_of(const tn_finding *finding);

/* In its last sentence. */
bool verdict_says(const char *words);

#endif
