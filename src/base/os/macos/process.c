/* What os.h says of files and of the program. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/os.h"

/* The forms that are no cancellation points. */
int open_plainly(const char *path, int flags, ...) __asm__("_open$NOCANCEL");
ssize_t read_plainly(int file, void *out_bytes, size_t capacity) __asm__("_read$NOCANCEL");
int close_plainly(int file) __asm__("_close$NOCANCEL");

tn_poisoner tn_os_asan_poison;
tn_poisoner tn_os_asan_unpoison;

/* The linker wants even a weak import to be in some library. */
__attribute__((constructor)) static void find_sanitizer(void) {
    tn_os_asan_unpoison = (tn_poisoner)dlsym(RTLD_DEFAULT, "__asan_unpoison_memory_region");
    tn_os_asan_poison = (tn_poisoner)dlsym(RTLD_DEFAULT, "__asan_poison_memory_region");
    (void)dlerror();
}

int tn_os_open(const char *path) {
    return open_plainly(path, O_RDONLY | O_CLOEXEC);
}

long tn_os_read(int file, void *out_bytes, size_t capacity) {
    return read_plainly(file, out_bytes, capacity);
}

void tn_os_close(int file) {
    close_plainly(file);
}

void tn_os_get_random(uint64_t out_words[2]) {
    arc4random_buf(out_words, 2 * sizeof *out_words);
}

const char *tn_os_get_variable(const char *name) {
    return issetugid() != 0 ? NULL : getenv(name);
}

bool tn_os_program_is_static(void) {
    return false;
}

void tn_os_pin_module(const void *address) {
    Dl_info info;
    if (dladdr(address, &info) != 0) {
        (void)dlopen(info.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
        (void)dlerror();
    }
}
