#include "tools/collect/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

enum {
    MOST_BACKLOG_BYTES = 64 * 1024 * 1024,
    USUAL_BACKLOG_BYTES = 1024 * 1024,
    GREETING_MS = 20,
    MOST_READ_TRIES = 100
};

tn_source *tn_source_create(tn_probe probe) {
    tn_source *source = malloc(sizeof *source);
    if (source != NULL) {
        *source = (tn_source){.probe = probe,
                              .found_ns = tn_os_now_ns(),
                              .end_watch = -1,
                              .number = TN_NO_PROCESS,
                              .objects.by_address = TN_MAP_OF(tn_known_object),
                              .gpu_blocks = TN_MAP_OF(tn_known_object)};
    }
    return source;
}

/* Returns an errno or zero. */
static int attach(tn_source *source, const tn_greeting *greeting, int file) {
    if (greeting->version != TN_CHANNEL_VERSION) {
        return EPROTO;
    }
    if (file < 0) {
        return greeting->error != 0 ? greeting->error : EMFILE;
    }
    struct stat status;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file, &status) != 0) {
        return EPROTO;
    }
    size_t size_bytes = (size_t)status.st_size;
    uint64_t ring_bytes = tn_excess(size_bytes, sizeof(tn_channel));
    if (!tn_is_power_of_two(ring_bytes) || ring_bytes < TN_LEAST_RING_BYTES ||
        ring_bytes > TN_MOST_RING_BYTES) {
        return EPROTO;
    }
    tn_channel *channel = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (channel == MAP_FAILED) {
        return errno;
    }
    source->channel = channel;
    source->ring_bytes = ring_bytes;
    source->probe.image = greeting->image;
    source->end_watch = tn_probe_watch_end(&source->probe);
    return 0;
}

/* A caller that is too slow with its greeting gets EPIPE, and calls again. Gives the descriptor
 * that came with it, or -1. */
static int read_greeting(int caller, tn_greeting *out_greeting) {
    poll(&(struct pollfd){caller, POLLIN, 0}, 1, GREETING_MS);
    shutdown(caller, SHUT_RD);
    int file = -1;
    /* This has room for exactly one descriptor. */
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof file)];
    struct msghdr message = {.msg_iov = &(struct iovec){out_greeting, sizeof *out_greeting},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    *out_greeting = (tn_greeting){0};
    if (recvmsg(caller, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) >= 0 &&
        message.msg_controllen == sizeof control &&
        ((struct cmsghdr *)control)->cmsg_type == SCM_RIGHTS) {
        memcpy(&file, control + CMSG_LEN(0), sizeof file);
    }
    return file;
}

bool tn_source_receive(int listener, const char *password, tn_source **out_source) {
    *out_source = NULL;
    int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (caller < 0) {
        return false;
    }
    tn_greeting greeting;
    int file = read_greeting(caller, &greeting);
    struct ucred sender = {0};
    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &sender, &(socklen_t){sizeof sender});
    close(caller);
    if (memcmp(greeting.password, password, TN_PASSWORD_LENGTH) == 0) {
        *out_source = tn_source_create(tn_probe_make((uint32_t)sender.pid));
    }
    if (*out_source != NULL) {
        (*out_source)->error = attach(*out_source, &greeting, file);
    }
    if (file >= 0) {
        close(file);
    }
    return true;
}

void tn_source_destroy(tn_source *source) {
    if (source->channel != NULL) {
        source->channel->is_closed = true;
        munmap(source->channel, sizeof(tn_channel) + source->ring_bytes);
    }
    if (source->end_watch >= 0) {
        close(source->end_watch);
    }
    tn_known_clear(&source->objects);
    tn_slices_clear(&source->parts.slices);
    tn_map_clear(&source->in_snapshot);
    tn_map_clear(&source->kept);
    tn_map_clear(&source->gpu_blocks);
    free(source->chain);
    free(source->ranges.items);
    free(source->backlog.items);
    free(source->frames.items);
    free(source);
}

/* Lets the process use the ring up to `position` again, and frees the pages meanwhile. */
static void give_back(tn_source *source, uint64_t position) {
    uint64_t part_bytes = source->ring_bytes / TN_RING_PARTS;
    uint64_t end = tn_round_down(position, part_bytes);
    uint64_t at = tn_round_down(source->taken_bytes, part_bytes);
    for (; at < end && !source->is_damaged; at += part_bytes) {
        uintptr_t part = (uintptr_t)source->channel->ring + (at & (source->ring_bytes - 1));
        uintptr_t first = tn_round_up(part, tn_os_page_bytes());
        uintptr_t last = tn_round_down(part + part_bytes, tn_os_page_bytes());
        madvise((void *)first, tn_excess(last, first), MADV_REMOVE);
    }
    source->taken_bytes = position;
    source->channel->taken_bytes = end;
}

void tn_source_pull(tn_source *source) {
    tn_channel *channel = source->channel;
    if (channel == NULL) {
        return;
    }
    channel->heartbeat++;
    uint64_t written_bytes = channel->written_bytes;
    uint64_t new_bytes = written_bytes - source->taken_bytes;
    source->is_damaged |= new_bytes > source->ring_bytes;
    if (source->handled_bytes == source->backlog.count) {
        source->handled_bytes = 0;
        source->backlog.count = 0;
        if (source->backlog.capacity > USUAL_BACKLOG_BYTES && new_bytes < USUAL_BACKLOG_BYTES / 2) {
            free(source->backlog.items);
            source->backlog.items = NULL;
            source->backlog.capacity = 0;
        }
    }
    uint32_t old_count = source->backlog.count;
    if (!source->is_damaged && !source->has_ended && new_bytes != 0) {
        if ((old_count > MOST_BACKLOG_BYTES && source->presence == TN_PRESENT) ||
            tn_vector_reach(&source->backlog, old_count + new_bytes) != TN_OK) {
            return;
        }
        size_t offset = source->taken_bytes & (source->ring_bytes - 1);
        size_t first_bytes = tn_min(new_bytes, source->ring_bytes - offset);
        uint8_t *to = source->backlog.items + old_count;
        memcpy(to, channel->ring + offset, first_bytes);
        memcpy(to + first_bytes, channel->ring, new_bytes - first_bytes);
    }
    give_back(source, written_bytes);
}

bool tn_source_next(tn_source *source, tn_message *out_message,
                    char out_payload[TN_MOST_PAYLOAD_BYTES + 2]) {
    size_t left_bytes = source->backlog.count - source->handled_bytes;
    if (left_bytes == 0 || source->is_damaged || source->has_ended) {
        source->handled_bytes = source->backlog.count;
        return false;
    }
    const uint8_t *at = source->backlog.items + source->handled_bytes;
    *out_message = (tn_message){0};
    memcpy(out_message, at, tn_min(left_bytes, sizeof *out_message));
    size_t payload_bytes = out_message->payload_bytes;
    if (payload_bytes > TN_MOST_PAYLOAD_BYTES || sizeof *out_message + payload_bytes > left_bytes) {
        source->is_damaged = true;
        return false;
    }
    memcpy(out_payload, at + sizeof *out_message, payload_bytes);
    memset(out_payload + payload_bytes, 0, 2);
    source->handled_bytes += (uint32_t)(sizeof *out_message + payload_bytes);
    return true;
}

void tn_source_confirm(tn_source *source) {
    if (source->channel != NULL) {
        source->channel->saved_bytes =
            source->taken_bytes - (source->backlog.count - source->handled_bytes);
    }
}

void tn_source_read_pool(const tn_source *source, tn_sample *sample) {
    const tn_channel *channel = source->channel;
    uint64_t cached_bytes = 0;
    for (int tries = 0; tries < MOST_READ_TRIES; tries++) {
        uint32_t edition = channel->heap.edition;
        sample->held_bytes = channel->heap.held_bytes;
        sample->live_bytes = channel->heap.live_bytes;
        cached_bytes = channel->heap.cached_bytes;
        if (edition % 2 == 0 && edition == channel->heap.edition) {
            break;
        }
        sched_yield();
    }
    tn_sample_divide(sample, cached_bytes);
}
