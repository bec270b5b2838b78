/* The few things that differ between systems and cannot be a call into linux/ or macos/. */
#ifndef TN_BASE_OS_PLATFORM_H
#define TN_BASE_OS_PLATFORM_H

#include <stdbool.h>

#ifdef __APPLE__

#include <libkern/OSByteOrder.h>
#include <pthread.h>

#define TN_LITTLE_16 OSSwapHostToLittleInt16
#define TN_LITTLE_32 OSSwapHostToLittleInt32
#define TN_LITTLE_64 OSSwapHostToLittleInt64
#define TN_OS_MOVES_PAGES false
#define TN_OS_GUARD_SIGNAL SIGBUS
#define TN_OS_TELLS_SENT_SIGNALS false
/* The compiler's thread pointer is a register in which this kernel keeps the core's number. */
#define TN_OS_SELF() ((void *)pthread_self())

extern char **environ;

#else

#include <endian.h>

/* To or from little-endian. */
#define TN_LITTLE_16 htole16
#define TN_LITTLE_32 htole32
#define TN_LITTLE_64 htole64
/* Whether tn_os_move_pages can ever succeed. */
#define TN_OS_MOVES_PAGES true
/* What a touch of a mapped but protected page raises, */
#define TN_OS_GUARD_SIGNAL SIGSEGV
/* and whether its si_code tells a fault from kill. */
#define TN_OS_TELLS_SENT_SIGNALS true
/* Not NULL, and different in each live thread. */
#define TN_OS_SELF() __builtin_thread_pointer()

#endif

#endif
