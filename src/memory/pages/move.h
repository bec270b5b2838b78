/* Moving free pages to where a range needs them, and deciding when that is worth it. Callers hold
 * `device_lock`. */
#ifndef TN_MEMORY_PAGES_MOVE_H
#define TN_MEMORY_PAGES_MOVE_H

#include "memory/pages/pages.h"

/* Says whether cached pages should pay for the range at `offset`, or the pool should just grow. */
bool tn_move_is_worthwhile(tn_space *space, const tn_request *request, uint64_t offset);

/* Backs the span's missing pages with cached ones, while there are any and moves work. Returns
 * false, and the page, if the addresses of one were lost. */
bool tn_move_pages(tn_space *space, tn_page_span span, uint64_t *out_lost_page);

/* Gives back up to `page_count` cached pages, in place of moving them. */
void tn_move_by_dropping(tn_space *space, uint64_t page_count);

#endif
