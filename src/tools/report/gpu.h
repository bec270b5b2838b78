/* The parts of a report that tell of GPUs. */
#ifndef TN_TOOLS_REPORT_GPU_H
#define TN_TOOLS_REPORT_GPU_H

#include "formats/json/writer.h"
#include "tools/report/wording.h"

/* In gpu_wording.c. */

/* In JSON. */
extern const char *const tn_key_of_shortage[TN_SHORT_CAUSE_COUNT];
extern const char *const tn_key_of_unseen[TN_GPU_EVENT_COUNT];

/* "cuda:1" or "pinned". */
tn_size_text tn_say_device(uint32_t device);

/* "cuda:1 of rank 3", with the process where that is needed to tell it from others. */
tn_phrase tn_say_gpu(const tn_report *report, const tn_gpu *gpu);

tn_phrase tn_say_unseen(const tn_report *report, const tn_unseen_gpu *unseen);

/* These add what comes before the other sentences, and what comes after. */
void tn_say_gpu_refusal(const tn_report *report, tn_verdict *verdict);
void tn_say_gpu_remarks(const tn_report *report, tn_verdict *verdict);

/* In gpu_text.c. They print nothing where there is nothing to tell. */
TN_MUST_CHECK tn_status tn_gpu_print_refusal(tn_report *report, FILE *stream);
TN_MUST_CHECK tn_status tn_gpu_print_devices(tn_report *report, FILE *stream);

/* In gpu_json.c. Writes the members "gpus" and "unseen_gpus". */
TN_MUST_CHECK tn_status tn_gpu_write_json(tn_report *report, tn_json *json);

#endif
