#include "tools/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static tn_status fail_to_write(const char *path) {
    return tn_fail(TN_IO_ERROR, "cannot write %.300s: %s", path, strerror(errno));
}

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool tn_output_is_same_file(const char *path, const char *other_path) {
    struct stat file;
    struct stat other;
    if (path == NULL || other_path == NULL) {
        return false;
    }
    if (stat(path, &file) != 0 || stat(other_path, &other) != 0) {
        return strcmp(path, other_path) == 0;
    }
    return S_ISREG(file.st_mode) && is_same_inode(&file, &other);
}

bool tn_output_is_standard(const char *path) {
    struct stat file;
    struct stat standard;
    return path != NULL && (strcmp(path, "-") == 0 ||
                            (stat(path, &file) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
                             is_same_inode(&file, &standard) && strcmp(path, "/dev/null") != 0));
}

static int measure_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash == NULL ? 0 : (int)(slash + 1 - path);
}

/* Sets `target` to where the path's links lead, whether or not a file is there yet. False for
 * /dev/fd/3 or a link of /proc, which stands for an open file and not for a name. */
static bool find_target(tn_output *output) {
    char *target = output->target;
    char next[PATH_MAX];
    struct stat link;
    struct stat proc;
    (void)snprintf(target, PATH_MAX, "%s", output->path);
    for (int hop = 0; hop < MAXSYMLINKS; hop++) {
        if (strncmp(target, "/dev/fd/", strlen("/dev/fd/")) == 0) {
            return false;
        }
        ssize_t length = readlink(target, next, sizeof next);
        if (length <= 0) {
            break;
        }
        if (lstat(target, &link) == 0 && lstat("/proc/self", &proc) == 0 &&
            link.st_dev == proc.st_dev) {
            return false;
        }
        int kept = next[0] == '/' ? 0 : measure_folder(target);
        (void)snprintf(target + kept, PATH_MAX - (size_t)kept, "%.*s", (int)length, next);
    }
    return true;
}

/* Beside the target, so that links stay links and renaming is atomic. `earlier` may be NULL. */
static tn_status open_draft(tn_output *output, const struct stat *earlier) {
    (void)snprintf(output->draft, sizeof output->draft, "%.*s.tenure-XXXXXX",
                   measure_folder(output->target), output->target);
    int descriptor = mkostemp(output->draft, O_CLOEXEC);
    if (descriptor < 0) {
        output->draft[0] = '\0';
        return fail_to_write(output->path);
    }
    /* Past a limit on file size, a write must fail so that the draft is removed. */
    (void)signal(SIGXFSZ, SIG_IGN);
    mode_t mask = umask(0);
    (void)umask(mask);
    mode_t mode = earlier != NULL ? earlier->st_mode & 0777 : 0666 & ~mask;
    if (earlier != NULL && fchown(descriptor, earlier->st_uid, earlier->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, earlier->st_gid) != 0) {
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3; /* Another group gains nothing. */
    }
    (void)fchmod(descriptor, mode);
    output->stream = fdopen(descriptor, "wb");
    if (output->stream == NULL) {
        (void)close(descriptor);
        return fail_to_write(output->path);
    }
    return TN_OK;
}

tn_status tn_output_open(const char *path, tn_output *output) {
    output->path = path;
    if (tn_output_is_standard(path)) {
        output->stream = stdout;
        return TN_OK;
    }
    bool is_named = find_target(output);
    struct stat file;
    if (stat(path, &file) != 0) {
        return errno == ENOENT && *path != '\0' ? open_draft(output, NULL) : fail_to_write(path);
    }
    if (is_named && S_ISREG(file.st_mode)) {
        return access(path, W_OK) == 0 ? open_draft(output, &file) : fail_to_write(path);
    }
    output->stream = fopen(path, "abe");
    return output->stream != NULL ? TN_OK : fail_to_write(path);
}

tn_status tn_output_probe(const char *path) {
    struct stat file;
    if (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)) {
        return TN_OK; /* Closing it would end its reader. */
    }
    tn_output output = {0};
    tn_status status = tn_output_open(path, &output);
    tn_output_discard(&output);
    return status;
}

tn_status tn_output_finish(tn_output *output) {
    FILE *stream = output->stream;
    output->stream = NULL;
    bool has_failed = fflush(stream) != 0 || ferror(stream);
    has_failed = has_failed || (output->draft[0] != '\0' && fsync(fileno(stream)) != 0);
    has_failed |= stream != stdout && fclose(stream) != 0;
    return has_failed ? fail_to_write(output->path) : TN_OK;
}

tn_status tn_output_publish(tn_output *output) {
    if (output->draft[0] != '\0' && rename(output->draft, output->target) != 0) {
        return fail_to_write(output->path);
    }
    output->draft[0] = '\0';
    return TN_OK;
}

void tn_output_discard(tn_output *output) {
    if (output->stream != NULL && output->stream != stdout) {
        (void)fclose(output->stream);
    }
    if (output->draft[0] != '\0') {
        (void)unlink(output->draft);
    }
    output->stream = NULL;
    output->draft[0] = '\0';
}

tn_status tn_output_save(const char *path, tn_output_writer write, void *context) {
    tn_output output = {0};
    tn_status status = tn_output_open(path, &output);
    status = status == TN_OK ? write(context, output.stream) : status;
    status = status == TN_OK ? tn_output_finish(&output) : status;
    status = status == TN_OK ? tn_output_publish(&output) : status;
    tn_output_discard(&output);
    return status;
}
