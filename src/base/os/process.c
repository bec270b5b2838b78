/* The small files and the forks of os.h. Every user of the library links this file. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/os.h"

uint32_t tn_os_fork_generation;

bool tn_os_read_text(const char *path, char *text, size_t capacity) {
    int file = tn_os_open(path);
    if (file < 0) {
        return false;
    }
    size_t length = 0;
    long count = 0;
    do {
        count = tn_os_read(file, text + length, capacity - 1 - length);
        length += count > 0 ? (size_t)count : 0;
    } while (count > 0 && length + 1 < capacity);
    tn_os_close(file);
    text[length] = '\0';
    return count >= 0;
}

bool tn_os_find_number(const char *text, const char *key, uint64_t *out_value) {
    size_t length = strlen(key);
    for (const char *at = strstr(text, key); at != NULL; at = strstr(at + 1, key)) {
        if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == '\t')) {
            *out_value = strtoull(at + length, NULL, 10);
            return true;
        }
    }
    return false;
}

static void count_fork(void) {
    tn_os_fork_generation++;
}

bool tn_os_watch_forks(void) {
    static atomic_bool watching;
    /* Two threads may both register, which only makes the generation rise faster. */
    if (!atomic_load(&watching) && pthread_atfork(NULL, NULL, count_fork) == 0) {
        atomic_store(&watching, true);
    }
    return atomic_load(&watching);
}

#ifndef TN_INTERPOSER
/* Our threads and handlers outlive every handle, so the module that holds them stays loaded. */
__attribute__((constructor)) static void stay_loaded(void) {
    tn_os_pin_module((const void *)stay_loaded);
}
#endif
