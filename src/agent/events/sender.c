/* System calls are made directly, since libc's would let a thread be cancelled inside malloc. */
#include "agent/events/sender.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/process/say.h"
#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/os/proc_stat.h"

enum {
    NAP_NS = 1000000,
    /* Naps are counted rather than timed, as the whole tree may have been frozen for a while. */
    MOST_NAPS = 1000,
    MOST_NAPS_IF_REFUSED = 100,
    SCARCE_RING_BYTES = 1024 * 1024
};

/* Sends the greeting, with `file` unless that is negative, or only wakes the collector if it is
 * NULL. Never waits. Returns an errno or zero. */
static int call_collector(const char *key, tn_greeting *greeting, int file) {
    int caller = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (caller < 0) {
        return errno;
    }
    struct msghdr message = {.msg_iov = &(struct iovec){greeting, sizeof *greeting},
                             .msg_iovlen = 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
    if (file >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(sizeof file);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &file, sizeof file);
    }
    struct sockaddr_un address;
    socklen_t length = tn_collector_address(key, &address);
    bool has_failed =
        syscall(SYS_connect, caller, &address, length) != 0 ||
        (greeting != NULL && syscall(SYS_sendmsg, caller, &message, MSG_NOSIGNAL) < 0);
    int error = has_failed ? errno : 0;
    syscall(SYS_close, caller);
    return error;
}

/* Tries again while the collector's queue is full, or ulimit -n allows no more descriptors in it.
 */
static int greet(const char *key, int file, int own_error) {
    char stat[TN_STAT_BYTES];
    tn_greeting greeting = {.version = TN_CHANNEL_VERSION, .error = own_error};
    memcpy(greeting.password, key + TN_NAME_LENGTH, TN_PASSWORD_LENGTH);
    if (tn_os_read_text("/proc/self/stat", stat, sizeof stat)) {
        greeting.image = tn_stat_image(stat);
    }
    for (int naps = 0;; naps++) {
        int error = call_collector(key, &greeting, file);
        if (naps == MOST_NAPS ||
            (error != EAGAIN && error != ETOOMANYREFS && error != EPIPE && error != ECONNRESET)) {
            return error;
        }
        tn_os_sleep_ns(NAP_NS);
    }
}

/* Shared memory counts as a file, and one past ulimit -f would bring SIGXFSZ. It counts against
 * ulimit -v too. */
static uint64_t choose_ring_bytes(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t room_bytes =
        tn_min(tn_excess(limit.rlim_cur, sizeof(tn_channel)),
               tn_os_address_limit_bytes() == UINT64_MAX ? TN_MOST_RING_BYTES : SCARCE_RING_BYTES);
    return room_bytes < TN_LEAST_RING_BYTES ? 0 : UINT64_C(1) << tn_floor_log2(room_bytes);
}

static int share(tn_sender *sender, int file, bool is_forked) {
    size_t size_bytes = sizeof(tn_channel) + sender->ring_bytes;
    if (ftruncate(file, (off_t)size_bytes) != 0 || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
        return errno;
    }
    tn_channel *channel = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (channel == MAP_FAILED) {
        return errno;
    }
    madvise(channel, size_bytes, MADV_DONTFORK);
    channel->parent_pid = (uint32_t)getppid();
    channel->is_forked = is_forked;
    int error = greet(sender->key, file, 0);
    if (error != 0) {
        munmap(channel, size_bytes);
        return error;
    }
    sender->channel = channel;
    return 0;
}

void tn_sender_open(tn_sender *sender, const char *key, bool is_forked) {
    sender->key = key;
    sender->ring_bytes = choose_ring_bytes();
    int error = EFBIG;
    if (sender->ring_bytes != 0) {
        int file = memfd_create(TN_CHANNEL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
        error = file < 0 ? errno : share(sender, file, is_forked);
        syscall(SYS_close, file);
    }
    sender->is_open = error == 0;
    if (error != 0 && error != ECONNREFUSED && greet(key, -1, error) != ECONNREFUSED) {
        tn_say("process %d is not recorded: cannot share memory with the recorder: %s", getpid(),
               strerror(error));
    }
}

/* The end of process 1 kills the collector, so that one waits for as long as it is at work. */
static bool wait_for(tn_sender *sender, const _Atomic uint64_t *position, uint64_t wanted_bytes) {
    tn_channel *channel = sender->channel;
    if (*position >= wanted_bytes) {
        return true;
    }
    if (sender->is_out_of_patience && sender->last_heartbeat == channel->heartbeat) {
        return false;
    }
    bool is_refused = call_collector(sender->key, NULL, -1) == ECONNREFUSED;
    bool is_first = position == &channel->saved_bytes && getpid() == 1;
    for (int naps = is_refused ? MOST_NAPS_IF_REFUSED : MOST_NAPS;
         naps > 0 && *position < wanted_bytes && !channel->is_closed; naps--) {
        uint32_t heartbeat = channel->heartbeat;
        naps = is_first && heartbeat != sender->last_heartbeat ? MOST_NAPS : naps;
        sender->last_heartbeat = heartbeat;
        tn_os_sleep_ns(NAP_NS);
    }
    sender->is_out_of_patience = *position < wanted_bytes;
    return !sender->is_out_of_patience;
}

static uint64_t put(tn_sender *sender, uint64_t position, const void *bytes, size_t size_bytes) {
    uint8_t *ring = sender->channel->ring;
    size_t offset = position & (sender->ring_bytes - 1);
    size_t first_bytes = tn_min(size_bytes, sender->ring_bytes - offset);
    memcpy(ring + offset, bytes, first_bytes);
    memcpy(ring, (const uint8_t *)bytes + first_bytes, size_bytes - first_bytes);
    return position + size_bytes;
}

void tn_sender_send(tn_sender *sender, tn_message message, const void *payload) {
    tn_channel *channel = sender->channel;
    if (sender->is_open && channel->is_closed) {
        sender->is_open = false;
    }
    if (!sender->is_open || channel->is_dropping) {
        return;
    }
    uint64_t start = channel->written_bytes;
    uint64_t end = start + sizeof message + message.payload_bytes;
    if (!wait_for(sender, &channel->taken_bytes, tn_excess(end, sender->ring_bytes))) {
        channel->is_dropping = true;
        return;
    }
    message.time_ns = tn_os_now_ns();
    uint64_t position = put(sender, start, &message, sizeof message);
    if (payload != NULL) {
        put(sender, position, payload, message.payload_bytes);
    }
    atomic_store_explicit(&channel->written_bytes, end, memory_order_release);
    /* Two positions are in different halves, or parts, if they differ in a bit above it. */
    uint64_t wake_bytes = tn_min(sender->ring_bytes / 2, TN_MOST_RING_BYTES / TN_RING_PARTS);
    if ((start ^ end) >= wake_bytes && call_collector(sender->key, NULL, -1) == ECONNREFUSED) {
        /* It is dead, and not worth a wait, unless its heart beats in another network namespace. */
        sender->is_out_of_patience |= sender->last_heartbeat == channel->heartbeat;
        sender->last_heartbeat = channel->heartbeat;
    }
}

bool tn_sender_resume(tn_sender *sender) {
    tn_channel *channel = sender->channel;
    if (!sender->is_open || !channel->is_dropping ||
        channel->written_bytes - channel->taken_bytes > sender->ring_bytes / 2) {
        return false;
    }
    channel->is_dropping = false;
    return true;
}

bool tn_sender_is_cut_off(const tn_sender *sender) {
    return call_collector(sender->key, NULL, -1) == ECONNREFUSED;
}

void tn_sender_wait_until_saved(tn_sender *sender) {
    if (sender->is_open) {
        wait_for(sender, &sender->channel->saved_bytes, sender->channel->written_bytes);
    }
}
