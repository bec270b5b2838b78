#include "formats/recording/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_BYTE (INT64_C(1) << 60)

enum {
    FIRST_ROUND = 4,
    PATIENCE_SECONDS = 20
};

/* A count of zero means all from `first` on. */
static struct flock range(short type, uint64_t first, uint64_t count) {
    return (struct flock){.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = FIRST_BYTE + (off_t)first,
                          .l_len = (off_t)count};
}

static bool set(int file, struct flock lock) {
    return fcntl(file, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

static void interrupt(int number) {
    (void)number;
}

/* False if it gave up. */
static bool wait_for(int file, struct flock lock) {
    struct sigaction saved;
    unsigned saved_seconds = alarm(0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, &saved);
    alarm(PATIENCE_SECONDS);
    bool has_given_up = fcntl(file, F_OFD_SETLKW, &lock) != 0 && errno == EINTR;
    alarm(saved_seconds);
    sigaction(SIGALRM, &saved, NULL);
    return !has_given_up;
}

bool tn_lock_try(int file, tn_lock lock) {
    return set(file, range(F_WRLCK, lock, 1));
}

void tn_lock_take(int file, tn_lock lock) {
    wait_for(file, range(F_WRLCK, lock, 1));
}

void tn_lock_release(int file, tn_lock lock) {
    set(file, range(F_UNLCK, lock, 1));
}

void tn_lock_hold_rounds(int file, uint64_t round) {
    set(file, range(F_WRLCK, FIRST_ROUND + round, 0));
    set(file, range(F_UNLCK, FIRST_ROUND - 1, round + 1));
}

static bool find_rounds(int file, struct flock *out_rounds) {
    *out_rounds = range(F_RDLCK, FIRST_ROUND, 0);
    return fcntl(file, F_OFD_GETLK, out_rounds) == 0 && out_rounds->l_type != F_UNLCK &&
           out_rounds->l_start >= FIRST_BYTE + FIRST_ROUND;
}

bool tn_lock_has_writer(int file) {
    return find_rounds(file, &(struct flock){0});
}

bool tn_file_has_path(int file, const char *path) {
    struct stat ours;
    struct stat named;
    return fstat(file, &ours) == 0 && stat(path, &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

bool tn_lock_await_writer(int file) {
    struct flock rounds;
    /* The present round may have begun before the call. */
    return !find_rounds(file, &rounds) ||
           wait_for(file, range(F_RDLCK, (uint64_t)(rounds.l_start - FIRST_BYTE) + 1, 1));
}
