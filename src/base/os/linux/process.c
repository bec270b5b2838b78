/* What os.h says of files and of the program. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/os.h"

#define WEAK_IMPORT(name) __asm__(name) __attribute__((weak, visibility("default")))

void asan_poison(uintptr_t address, size_t size) WEAK_IMPORT("__asan_poison_memory_region");
void asan_unpoison(uintptr_t address, size_t size) WEAK_IMPORT("__asan_unpoison_memory_region");

tn_poisoner tn_os_asan_poison = asan_poison;
tn_poisoner tn_os_asan_unpoison = asan_unpoison;

int tn_os_open(const char *path) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

long tn_os_read(int file, void *out_bytes, size_t capacity) {
    return syscall(SYS_read, file, out_bytes, capacity);
}

void tn_os_close(int file) {
    syscall(SYS_close, file);
}

void tn_os_get_random(uint64_t out_words[2]) {
    memcpy(out_words, (const void *)getauxval(AT_RANDOM), 2 * sizeof *out_words);
}

const char *tn_os_get_variable(const char *name) {
    return secure_getenv(name);
}

bool tn_os_program_is_static(void) {
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
        if (headers[i].p_type == PT_INTERP) {
            return false;
        }
    }
    return true;
}

void tn_os_pin_module(const void *address) {
    Dl_info info;
    struct link_map *module = NULL;
    if (dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) != 0 &&
        module->l_name[0] != '\0') {
        (void)dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
}
