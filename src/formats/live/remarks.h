/* What a program may tell its recording. The interposer exports these, and the Python module, which
 * may be of another release, looks them up. They are thread-safe, and do nothing unless the process
 * is recorded. */
#ifndef TN_FORMATS_LIVE_REMARKS_H
#define TN_FORMATS_LIVE_REMARKS_H

#include <stdint.h>

/* Counts one more of `name`, which has 1 to TN_MOST_MARK_BYTES bytes. */
typedef void tn_mark_call(const char *name);
#define TN_MARK_SYMBOL "tenure_mark"

/* From now on, Python code with that file name is a notebook's cell `number`. */
typedef void tn_name_cell_call(const char *file, uint32_t number);
#define TN_NAME_CELL_SYMBOL "tenure_name_cell"

/* The program is about to let go of its variables and exit, so this is the end of its work. */
typedef void tn_end_work_call(void);
#define TN_END_WORK_SYMBOL "tenure_end_work"

#endif
