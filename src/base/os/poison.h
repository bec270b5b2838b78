/* Telling AddressSanitizer and Valgrind which pooled bytes a program may touch. Both are found at
 * run time, so a plain build of the library works under them. */
#ifndef TN_BASE_OS_POISON_H
#define TN_BASE_OS_POISON_H

#include <stdbool.h>
#include <stdint.h>

bool tn_poison_is_active(void);
void tn_poison(uint64_t address, uint64_t size_bytes);
void tn_unpoison(uint64_t address, uint64_t size_bytes);

#endif
