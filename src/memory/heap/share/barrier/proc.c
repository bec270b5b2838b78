#include "memory/heap/share/barrier/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"

/* The kernel's PROCMAP_QUERY, which is newer than some headers that we build with. */
typedef struct query {
    uint64_t size_bytes, wanted, address;
    uint64_t start, end, flags, page_bytes, offset_bytes, inode;
    uint32_t major, minor, name_bytes, build_id_bytes;
    uint64_t name, build_id;
} query;

enum {
    QUERY_PROTECTION = PROT_READ | PROT_WRITE | PROT_EXEC,
    QUERY_SHARED = 8,
    QUERY_OR_NEXT = 16
};

/* START-END rwxp OFFSET MAJOR:MINOR INODE NAME */
static tn_mapping parse(char *line) {
    tn_mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    line++;
    mapping.protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                         (line[2] == 'x' ? PROT_EXEC : 0);
    mapping.is_private = line[3] == 'p';
    mapping.offset_bytes = strtoull(line + strlen("rwxp"), &line, 16);
    mapping.inode = strtoull(line + 1 + strcspn(line + 1, " "), &line, 10);
    mapping.name = line + strspn(line, " ");
    return mapping;
}

/* Through the thread, since the process's list is empty once its first thread has ended. */
bool tn_proc_visit_mappings(void (*visit)(const tn_mapping *mapping, void *context),
                            void *context) {
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    char text[2048];
    char line[512] = "";
    size_t length = 0;
    long count = 0;
    while ((count = syscall(SYS_read, file, text, sizeof text - 1)) > 0) {
        text[count] = '\0';
        for (const char *at = text; *at != '\0';) {
            size_t part = strcspn(at, "\n");
            size_t kept = tn_min(part, sizeof line - 1 - length);
            memcpy(line + length, at, kept);
            length += kept;
            at += part;
            if (*at == '\n') {
                line[length] = '\0';
                tn_mapping mapping = parse(line);
                visit(&mapping, context);
                length = 0;
                at++;
            }
        }
    }
    syscall(SYS_close, file);
    return count == 0;
}

static bool visit_by_query(long file, tn_address_range range, uint64_t wanted,
                           void (*visit)(const tn_mapping *mapping, void *context), void *context) {
    char name[PATH_MAX];
    for (query found = {.end = range.start}; found.end < range.end;) {
        name[0] = '\0';
        found = (query){sizeof found, wanted | QUERY_OR_NEXT, found.end, .name_bytes = sizeof name,
                        .name = (uintptr_t)name};
        if (syscall(SYS_ioctl, file, _IOWR('f', 17, query), &found) != 0) {
            return errno == ENOENT;
        }
        visit(&(tn_mapping){found.start, found.end, found.offset_bytes, found.inode,
                            (int)(found.flags & QUERY_PROTECTION),
                            (found.flags & QUERY_SHARED) == 0, name},
              context);
    }
    return true;
}

bool tn_proc_visit_some_mappings(const tn_address_range *ranges, uint32_t count,
                                 void (*visit)(const tn_mapping *mapping, void *context),
                                 void *context) {
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    bool has_answers =
        visit_by_query(file, (tn_address_range){0, UINT64_MAX}, QUERY_SHARED, visit, context);
    for (uint32_t i = 0; i < count && has_answers; i++) {
        has_answers = visit_by_query(file, ranges[i], 0, visit, context);
    }
    syscall(SYS_close, file);
    return has_answers || tn_proc_visit_mappings(visit, context);
}

bool tn_proc_visit_numbers(const char *path, void (*visit)(int number, void *context),
                           void *context) {
    long folder = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return false;
    }
    _Alignas(struct dirent64) char entries[4096];
    long size = 0;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        const struct dirent64 *entry = NULL;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(entries + at);
            if (entry->d_name[0] != '.') {
                visit((int)strtol(entry->d_name, NULL, 10), context);
            }
        }
    }
    syscall(SYS_close, folder);
    return size == 0;
}
