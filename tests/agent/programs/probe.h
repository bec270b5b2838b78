/* What the programs that run under Tenure check themselves with. Nothing here calls malloc unless
 * it says so, since that would change what is measured. */
#ifndef TN_TESTS_PROBE_H
#define TN_TESTS_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))

#define CHECK_BELOW(value, bound) check_below(__FILE__, __LINE__, #value, (value), (bound))

/* Polls, with a deadline that a loaded machine still meets. */
#define CHECK_FALLS_BELOW(value, bound)                                                            \
    do {                                                                                           \
        for (int polls_ = 0; polls_ < 1500 && (value) >= (bound); polls_++) {                      \
            sleep_ms(20);                                                                          \
        }                                                                                          \
        CHECK_BELOW(value, bound);                                                                 \
    } while (0)

__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char *file, int line,
                                                             const char *format, ...);
void check_below(const char *file, int line, const char *what, long value, long bound);

/* Ends the program with the status that the tests report as a skip. */
__attribute__((noreturn)) void skip_because(const char *reason);

/* The number after `label` in a small file; the first number in it if `label` is empty. */
long read_number(const char *path, const char *label);
long resident_mib(void);
long peak_resident_mib(void);
long thread_count(void);
long mapping_count(void);

void sleep_ms(long duration_ms);

/* The same sequence on every run. */
size_t random_between(uint64_t *state, size_t low, size_t high);

/* Marks every page of a block, differently for each page and tag, so that a page that is lost,
 * misplaced or given to two owners shows. */
void stamp(void *block, size_t size_bytes, unsigned tag);
bool has_stamp(const void *block, size_t size_bytes, unsigned tag);
bool is_zero(const void *block, size_t size_bytes);

/* malloc that must succeed; the second also stamps the block with tag 0. */
void *reserve(size_t size_bytes);
void *take(size_t size_bytes);

/* Forks a child that calls `body` and exits, and checks that it succeeded. */
void run_in_child(void (*body)(void));
void await_success(pid_t child);

#ifdef __cplusplus
}
#endif

#endif
