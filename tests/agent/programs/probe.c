#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STAMP_STRIDE_BYTES = 4096,
    EXIT_SKIPPED = 77
};

void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: failed: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void check_below(const char *file, int line, const char *what, long value, long bound) {
    if (value >= bound) {
        fail_at(file, line, "%s is %ld, not below %ld", what, value, bound);
    }
    fprintf(stderr, "%s is %ld, below %ld\n", what, value, bound);
}

void skip_because(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    _exit(EXIT_SKIPPED);
}

long read_number(const char *path, const char *label) {
    char text[8192] = {0};
    int file = open(path, O_RDONLY);
    CHECK(file >= 0 && read(file, text, sizeof text - 1) > 0);
    close(file);
    const char *found = strstr(text, label);
    CHECK(found != NULL);
    return strtol(found + strlen(label), NULL, 10);
}

long resident_mib(void) {
    return read_number("/proc/self/status", "RssAnon:") / 1024;
}

long peak_resident_mib(void) {
    return read_number("/proc/self/status", "VmHWM:") / 1024;
}

long thread_count(void) {
    return read_number("/proc/self/status", "Threads:");
}

long mapping_count(void) {
    char text[4096];
    long count = 0;
    int file = open("/proc/self/maps", O_RDONLY);
    CHECK(file >= 0);
    for (ssize_t length; (length = read(file, text, sizeof text)) > 0;) {
        for (ssize_t at = 0; at < length; at++) {
            count += text[at] == '\n';
        }
    }
    close(file);
    return count;
}

void sleep_ms(long duration_ms) {
    struct timespec left = {duration_ms / 1000, duration_ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

size_t random_between(uint64_t *state, size_t low, size_t high) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return low + (size_t)(*state >> 24) % (high - low + 1);
}

/* Never zero, which is what a lost page reads as. */
static unsigned char mark_of(size_t offset, unsigned tag) {
    return (unsigned char)(1 + (offset / STAMP_STRIDE_BYTES + tag) % 251);
}

void stamp(void *block, size_t size_bytes, unsigned tag) {
    unsigned char *bytes = block;
    for (size_t at = 0; at < size_bytes; at += STAMP_STRIDE_BYTES) {
        bytes[at] = mark_of(at, tag);
    }
    bytes[size_bytes - 1] = mark_of(size_bytes - 1, tag);
}

bool has_stamp(const void *block, size_t size_bytes, unsigned tag) {
    const unsigned char *bytes = block;
    for (size_t at = 0; at < size_bytes; at += STAMP_STRIDE_BYTES) {
        if (bytes[at] != mark_of(at, tag)) {
            return false;
        }
    }
    return true;
}

bool is_zero(const void *block, size_t size_bytes) {
    const unsigned char *bytes = block;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size_bytes - 1) == 0;
}

void *reserve(size_t size_bytes) {
    void *block = malloc(size_bytes);
    if (block == NULL) {
        fail_at(__FILE__, __LINE__, "malloc refused %zu bytes", size_bytes);
    }
    return block;
}

void *take(size_t size_bytes) {
    void *block = reserve(size_bytes);
    stamp(block, size_bytes, 0);
    return block;
}

void run_in_child(void (*body)(void)) {
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(EXIT_SUCCESS);
    }
    await_success(child);
}

void await_success(pid_t child) {
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (status != 0) {
        fail_at(__FILE__, __LINE__, "the child ended with wait status %#x", (unsigned)status);
    }
}
