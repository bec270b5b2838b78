#include "formats/live/program.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MOST_INTERPRETERS = 4,
    HEAD_BYTES = 256
};

static bool is_runnable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool find(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/') != NULL) {
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_runnable(path);
    }
    const char *folders = getenv("PATH");
    for (const char *at = folders != NULL ? folders : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, at, length > 0 ? "/" : "", name) <
                PATH_MAX &&
            is_runnable(path)) {
            return true;
        }
        at += length;
        if (*at == '\0') {
            return false;
        }
    }
}

bool tn_program_exists(const char *name) {
    char path[PATH_MAX];
    return find(name, path);
}

static bool gains_privileges(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 &&
           (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
            ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

static bool is_go_note(const char *note) {
    return memcmp(note + sizeof(Elf64_Nhdr), "Go\0", sizeof "Go\0") == 0;
}

/* Returns why an ELF program is out of reach, or NULL. */
static const char *examine_elf(int file, const Elf64_Ehdr *header, const char *path) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64) {
        return "is a 32-bit program";
    }
    /* The loader itself has no loader, and preloads all the same. */
    const char *reason = strstr(path, "/ld-linux") != NULL ? NULL : "is statically linked";
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr part;
        char contents[HEAD_BYTES] = {0};
        if (pread(file, &part, sizeof part, (off_t)(header->e_phoff + i * sizeof part)) !=
                sizeof part ||
            pread(file, contents, sizeof contents - 1, (off_t)part.p_offset) < 0) {
            return NULL;
        }
        if (part.p_type == PT_INTERP) {
            reason = strstr(contents, "ld-musl") != NULL ? "uses musl, not glibc" : NULL;
        } else if (part.p_type == PT_NOTE && is_go_note(contents)) {
            return "is a Go program, whose heap does not come from malloc";
        }
    }
    return reason;
}

/* Returns why the file is out of reach, or NULL. For a script, puts its interpreter in `path` and
 * sets `*out_is_script`. */
static const char *examine(char path[PATH_MAX], bool *out_is_script) {
    union {
        Elf64_Ehdr elf;
        char text[HEAD_BYTES];
    } head = {.text = {0}};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && read(file, head.text, sizeof head.text - 1) > 0;
    const char *reason = NULL;
    *out_is_script = is_read && strncmp(head.text, "#!", 2) == 0;
    if (*out_is_script) {
        const char *start = head.text + 2 + strspn(head.text + 2, " \t");
        (void)snprintf(path, PATH_MAX, "%.*s", (int)strcspn(start, " \t\n"), start);
    } else if (gains_privileges(path)) {
        reason = "is setuid, setgid or has capabilities, so the loader ignores LD_PRELOAD";
    } else if (is_read && memcmp(head.text, ELFMAG, SELFMAG) == 0) {
        reason = examine_elf(file, &head.elf, path);
    }
    if (file >= 0) {
        close(file);
    }
    return reason;
}

const char *tn_program_find_obstacle(const char *name, char out_path[PATH_MAX]) {
    const char *reason = NULL;
    bool is_script = find(name, out_path);
    for (int depth = 0; is_script && depth <= MOST_INTERPRETERS && is_runnable(out_path); depth++) {
        reason = examine(out_path, &is_script);
    }
    return reason;
}
