/* The words that the text, the JSON and the page have in common. */
#ifndef TN_TOOLS_REPORT_WORDING_H
#define TN_TOOLS_REPORT_WORDING_H

#include "base/units.h"
#include "tools/report/analysis/report.h"

typedef struct tn_kind_words {
    const char *key;      /* In JSON. */
    const char *singular; /* Empty for the kinds that have no count. */
    const char *plural;
} tn_kind_words;

/* By tn_finding.kind. */
extern const tn_kind_words tn_words_of_kind[TN_KIND_OUTSIDE + 1];

typedef struct tn_row_words {
    const char *key; /* In JSON. */
    const char *name;
    const char *meaning;
} tn_row_words;

extern const tn_row_words tn_words_of_row[TN_ROW_COUNT];

/* In JSON. */
extern const char *const tn_key_of_outcome[TN_CANNOT_TELL + 1];
extern const char *const tn_key_of_doubt[TN_DOUBT_COUNT];

typedef struct tn_phrase {
    char text[240];
} tn_phrase;

__attribute__((format(printf, 1, 2))) tn_phrase tn_say_phrase(const char *format, ...);

/* "850 ms", "12.3 s", "4.5 min", "26.0 h". Valid to the end of the statement. */
tn_size_text tn_time_format(uint64_t time_us);
#define TN_TIME(time_us) (tn_time_format(time_us).text)

/* A variance as a standard error. */
uint64_t tn_round_error(double variance);

/* "12 MiB", or for an estimate "12 MiB +/- 4%": two standard errors. */
tn_phrase tn_say_size(uint64_t size_bytes, double variance);

/* "12 MiB in 40 blocks", "3.0 MiB of shared memory", "200 OpenCL events". */
tn_phrase tn_say_amount(const tn_finding *finding);

/* "3.0 MiB per minute", "1200 per minute", "512 KiB per request". */
tn_phrase tn_say_rate(const tn_finding *finding);

/* A rate as a whole number. */
uint64_t tn_round_rate(double per_minute);

/* The sentences that answer "is it a leak?". Of the program's text they hold only the name of a
 * mark, escaped. */
typedef struct tn_verdict {
    tn_phrase sentences[10];
    uint32_t count;
} tn_verdict;

tn_verdict tn_say_verdict(const tn_report *report);

typedef struct tn_notes {
    const char *texts[TN_MOST_NOTES + 4]; /* Borrowed from the report, or from `thinning`. */
    uint32_t count;
    tn_phrase thinning;
} tn_notes;

/* What qualifies the report. Some of it is known only once stacks have been resolved. */
void tn_say_notes(const tn_report *report, tn_notes *out_notes);

typedef struct tn_place_name {
    char text[4096];
} tn_place_name;

/* In place.c. "serve.py:12 in handle", safe on a terminal. A path under the working folder, or in
 * an installed package, is shown from there. */
tn_place_name tn_say_place(const tn_place *place);

/* In source.c. The place's line, trimmed, without its strings and comments. Empty unless its file
 * is on this machine, looks like source and has not been written since the recording began. */
tn_phrase tn_read_source(const tn_report *report, const tn_place *place);

#endif
