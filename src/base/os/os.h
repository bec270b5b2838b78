/* The operating system, apart from the memory that the host backend manages. Nothing here calls
 * malloc or is a cancellation point, so all of it can run inside an allocator. What differs between
 * systems is defined in linux/ and macos/. */
#ifndef TN_BASE_OS_OS_H
#define TN_BASE_OS_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_NS_PER_MS UINT64_C(1000000)
#define TN_NS_PER_SECOND UINT64_C(1000000000)

uint64_t tn_os_now_ns(void);

/* The time `timeout_ms` from now; UINT64_MAX if that is too far to count. */
uint64_t tn_os_deadline_ns(uint64_t timeout_ms);

/* Processor time that all threads of the process have used. */
uint64_t tn_os_processor_ns(void);

uint64_t tn_os_page_bytes(void);

/* The process's limit on mapped addresses (ulimit -v or -d), or UINT64_MAX. */
uint64_t tn_os_address_limit_bytes(void);

/* The process's resident memory that no file backs; zero if the system does not say. */
uint64_t tn_os_anonymous_bytes(void);

typedef struct tn_residency {
    uint64_t bytes;
    uint64_t own_bytes; /* Without the shared page of zeros, and pages shared since a fork. */
} tn_residency;

/* How much of the small pages under a range of at most 2 MiB is in memory. All of it, if the system
 * does not say. */
tn_residency tn_os_count_resident(const void *start, uint64_t size_bytes);

/* Copies up to 16 samples, `stride_bytes` apart, of memory that the program may have made
 * unreadable. */
bool tn_os_read_samples(const void *start, size_t stride_bytes, size_t count, size_t sample_bytes,
                        void *out_samples);

/* Copies memory of this process, whose id the caller has at hand. False unless all could be read.
 */
bool tn_os_peek(int process_id, uintptr_t address, void *out_bytes, size_t size_bytes);

bool tn_os_is_readable(const void *byte);

/* What the machine could give a program now without swapping. */
uint64_t tn_os_available_bytes(void);

/* How many mappings the kernel allows a process. */
uint64_t tn_os_mapping_limit(void);

/* Sleeps while `*word` is `expected`, for at most `timeout_ns`. May return early. */
void tn_os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);

/* Wakes every thread that waits on `word`. */
void tn_os_wake(_Atomic uint32_t *word);

void tn_os_sleep_ns(uint64_t duration_ns);

/* Runs a full memory fence on every thread of the process, once preparing has succeeded. */
bool tn_os_prepare_fences(void);
void tn_os_fence_all_threads(void);

/* Zeroed pages for an allocator's own tables. NULL on failure, which leaves `table` as it was. */
void *tn_os_table_allocate(size_t size_bytes);
void *tn_os_table_grow(void *table, size_t old_bytes, size_t new_bytes);
void tn_os_table_free(void *table, size_t size_bytes);

/* As open for reading, read and close. */
int tn_os_open(const char *path);
long tn_os_read(int file, void *out_bytes, size_t capacity);
void tn_os_close(int file);

/* Reads the start of a small file as a string. */
bool tn_os_read_text(const char *path, char *text, size_t capacity);

/* Finds the line that starts with the word `key` and gives the number after it. */
bool tn_os_find_number(const char *text, const char *key, uint64_t *out_value);

/* Not fresh at each call, and not to be revealed as they are: they may be the stack guard's too. */
void tn_os_get_random(uint64_t out_words[2]);

/* As getenv, but NULL in a program that has more privileges than its caller. */
const char *tn_os_get_variable(const char *name);

bool tn_os_program_is_static(void);

/* Keeps the library that holds `address` loaded for good. May call malloc. */
void tn_os_pin_module(const void *address);

/* AddressSanitizer's calls. NULL in a program without it. */
typedef void (*tn_poisoner)(uintptr_t address, size_t size_bytes);
extern tn_poisoner tn_os_asan_poison;
extern tn_poisoner tn_os_asan_unpoison;

/* Differs between a process and its forked child, once tn_os_watch_forks has succeeded. */
extern uint32_t tn_os_fork_generation;
bool tn_os_watch_forks(void);

#endif
