#include "weights.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tenure/share.h"

#define COPY_PATH "/memfd:tenure-share"

void fill(uint64_t *block, size_t size_bytes, unsigned model) {
    for (size_t i = 0; i < size_bytes / sizeof *block; i++) {
        block[i] = weight_at(model, i);
    }
}

uint64_t *load(size_t size_bytes, unsigned model) {
    uint64_t *block = reserve(size_bytes);
    fill(block, size_bytes, model);
    return block;
}

bool holds(const uint64_t *block, size_t size_bytes, unsigned model) {
    uint64_t difference = 0;
    for (size_t i = 0; i < size_bytes / sizeof *block; i++) {
        difference |= block[i] ^ weight_at(model, i);
    }
    return difference == 0;
}

size_t share_now(void) {
    uint64_t shared_bytes = 0;
    CHECK(tn_heap_share(&shared_bytes) == TN_OK);
    return shared_bytes;
}

uint64_t *load_shared(size_t size_bytes, unsigned model) {
    uint64_t *block = load(size_bytes, model);
    CHECK(share_now() >= size_bytes && inode_at(getpid(), block) != 0);
    return block;
}

static FILE *open_list(pid_t process, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *stream = fopen(path, "r");
    CHECK(stream != NULL);
    return stream;
}

long copies_kib(pid_t process, const char *field) {
    FILE *stream = open_list(process, "smaps");
    long sum_kib = 0;
    bool is_copy = false;
    for (char line[512]; fgets(line, sizeof line, stream) != NULL;) {
        if (line[strspn(line, "0123456789abcdef")] == '-') {
            is_copy = strstr(line, COPY_PATH) != NULL;
        } else if (is_copy && strncmp(line, field, strlen(field)) == 0) {
            sum_kib += strtol(line + strlen(field), NULL, 10);
        }
    }
    fclose(stream);
    return sum_kib;
}

long open_copy_count(pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    CHECK(folder != NULL);
    long count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        char target[64] = "";
        count += readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, COPY_PATH) != NULL;
    }
    closedir(folder);
    return count;
}

long inode_at(pid_t process, const void *address) {
    FILE *stream = open_list(process, "maps");
    long inode = 0;
    for (char line[4200]; fgets(line, sizeof line, stream) != NULL;) {
        char *at = line;
        uintptr_t start = strtoul(at, &at, 16);
        uintptr_t end = strtoul(at + 1, &at, 16);
        if (start <= (uintptr_t)address && (uintptr_t)address < end) {
            inode = strtol(at + strcspn(at, ":") + strlen(":00"), NULL, 10);
        }
    }
    fclose(stream);
    return inode;
}

peer start_peer(size_t size_bytes, unsigned model) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    peer other = {fork(), NULL};
    if (other.id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        other.block = load(size_bytes, model);
        CHECK(write(ends[1], &other.block, sizeof other.block) == sizeof other.block);
        for (;;) {
            pause();
        }
    }
    close(ends[1]);
    CHECK(read(ends[0], &other.block, sizeof other.block) == sizeof other.block);
    close(ends[0]);
    return other;
}

void kill_peer(peer other) {
    CHECK(kill(other.id, SIGKILL) == 0 && waitpid(other.id, NULL, 0) == other.id);
}
