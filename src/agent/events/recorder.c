#include "agent/events/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/events/cells.h"
#include "agent/events/frames.h"
#include "agent/events/marks.h"
#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "base/stacks/stack.h"
#include "formats/live/program.h"

/* The kernel clears this in a child, however it was made, so a child never writes to its parent's
 * ring nor finds the lock held. It opens a channel of its own on first use. */
typedef struct process_recorder {
    tn_mutex lock; /* Never held together with a lock of the heap's. */
    int process_id;
    bool has_objects;
    bool is_tearing_down;
    tn_sender sender;
    tn_heap_counters *_Atomic counters; /* In the channel, once that is open. */
    tn_mark_table marks;
    tn_frame_table frames;
} process_recorder;

static process_recorder *recorder;
static char key[TN_NAME_LENGTH + TN_PASSWORD_LENGTH];
static int first_process_id;
static int top_process_id;
static atomic_bool has_found_python;
static const char *_Atomic why_unsampled;
/* Set while this thread records, so that a signal handler's allocations pass unrecorded. */
static _Thread_local volatile bool is_inside;

static void send_text(tn_message_kind kind, const char *text) {
    tn_message message = {.kind = kind, .payload_bytes = (uint16_t)strlen(text)};
    tn_sender_send(&recorder->sender, message, text);
}

static void send_command_line(void) {
    char *text = recorder->frames.payload;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    long count = syscall(SYS_read, file, text, TN_RECORDING_MOST_TEXT_BYTES - 1);
    syscall(SYS_close, file);
    tn_message message = {.kind = TN_MESSAGE_START,
                          .payload_bytes = count < 0 ? 0 : (uint16_t)count};
    tn_sender_send(&recorder->sender, message, text);
}

static void tell_if_unsampled(void) {
    if (why_unsampled != NULL && recorder->sender.is_open) {
        recorder->sender.channel->misses_small_objects = true;
        send_text(TN_MESSAGE_NOTE, why_unsampled);
    }
}

static void lock(void) {
    tn_mutex_lock(&recorder->lock);
    if (recorder->process_id == 0) {
        recorder->process_id = getpid();
        tn_sender_open(&recorder->sender, key, recorder->process_id != first_process_id);
        recorder->counters = recorder->sender.is_open ? &recorder->sender.channel->heap : NULL;
    } else if (!tn_sender_resume(&recorder->sender)) {
        return;
    }
    tn_frames_forget(&recorder->frames);
    recorder->marks = (tn_mark_table){0};
    send_command_line();
    tell_if_unsampled();
}

bool tn_recorder_is_on(void) {
    return recorder != NULL && (recorder->process_id == 0 || recorder->sender.is_open);
}

/* These two bracket everything that sends. */
static bool enter(int *out_errno) {
    if (!tn_recorder_is_on() || is_inside) {
        return false;
    }
    is_inside = true;
    *out_errno = errno;
    return true;
}

static void leave(int saved_errno) {
    errno = saved_errno;
    is_inside = false;
}

/* Lock held. The last sample has to be taken while the process is still whole. */
static void begin_teardown(void) {
    if (recorder->is_tearing_down) {
        return;
    }
    recorder->is_tearing_down = true;
    tn_marks_send(&recorder->marks, &recorder->sender);
    /* A child that the collector has yet to notice is too brief to wait for. */
    bool is_noticed = recorder->sender.is_open && recorder->sender.channel->heartbeat != 0;
    if ((recorder->has_objects && is_noticed) || recorder->process_id == top_process_id) {
        send_text(TN_MESSAGE_SAMPLE, "");
        tn_sender_wait_until_saved(&recorder->sender);
    }
    send_text(TN_MESSAGE_TEARDOWN, "");
}

static void find_python(const char *library) {
    tn_python_support support = tn_python_find(library);
    if (support == TN_PYTHON_UNSUPPORTED) {
        tn_say("%s", tn_status_message());
        lock();
        send_text(TN_MESSAGE_NOTE, tn_status_message());
        tn_mutex_unlock(&recorder->lock);
    }
    if (support != TN_PYTHON_ABSENT) {
        has_found_python = true;
    }
}

/* Lock held. */
static void send_event(tn_message message, const void *payload) {
    static _Thread_local int thread_process_id;
    static _Thread_local uint32_t thread_id;
    if (thread_process_id != recorder->process_id) {
        thread_process_id = recorder->process_id;
        thread_id = (uint32_t)syscall(SYS_gettid);
    }
    message.thread = thread_id;
    tn_marks_send(&recorder->marks, &recorder->sender);
    tn_sender_send(&recorder->sender, message, payload);
}

static void lock_for_event(void) {
    lock();
    if (tn_python_is_finalizing()) {
        begin_teardown();
    }
    recorder->has_objects = true;
}

__attribute__((noinline)) static void send_with_stack(tn_message message) {
    tn_captured captured;
    tn_frames_capture(&captured);
    lock_for_event();
    size_t count = tn_frames_send(&recorder->frames, &recorder->sender, &captured);
    message.payload_bytes = (uint16_t)(count * sizeof(uint16_t));
    send_event(message, recorder->frames.stack);
    const char *python_library = recorder->frames.python_library;
    tn_mutex_unlock(&recorder->lock);
    /* A program may load its interpreter late, and keep the symbols to itself. */
    if (python_library != NULL && !has_found_python && !atomic_exchange(&has_found_python, true)) {
        find_python(python_library);
    }
}

static void record(tn_message message, bool has_stack) {
    int saved_errno = 0;
    if (!enter(&saved_errno)) {
        return;
    }
    if (has_stack) {
        send_with_stack(message);
    } else {
        lock_for_event();
        send_event(message, NULL);
        tn_mutex_unlock(&recorder->lock);
    }
    leave(saved_errno);
}

void tn_recorder_object_made(tn_object_kind kind, uint64_t id, uint64_t size_bytes) {
    record((tn_message){TN_MESSAGE_ALLOCATE, kind, .id = id, .value = size_bytes}, true);
}

void tn_recorder_object_released(tn_object_kind kind, uint64_t id) {
    record((tn_message){TN_MESSAGE_FREE, kind, .id = id}, false);
}

void tn_recorder_sample_made(uint64_t id, uint64_t size_bytes, uint64_t estimate_bytes) {
    record((tn_message){TN_MESSAGE_ALLOCATE, TN_OBJECT_SMALL, .id = id, .value = size_bytes,
                        .detail = estimate_bytes},
           true);
}

void tn_recorder_mapping_made(tn_mapping_use use, const void *start, size_t size, uint64_t detail) {
    record(
        (tn_message){TN_MESSAGE_MAP, use, .id = (uintptr_t)start, .value = size, .detail = detail},
        use != TN_MAPPING_SMALL);
}

void tn_recorder_mapping_released(const void *start, size_t size) {
    record((tn_message){TN_MESSAGE_UNMAP, .id = (uintptr_t)start, .value = size}, false);
}

void tn_recorder_mark(const char *name) {
    int saved_errno = 0;
    if (enter(&saved_errno)) {
        lock();
        tn_marks_count(&recorder->marks, &recorder->sender, name);
        tn_mutex_unlock(&recorder->lock);
        leave(saved_errno);
    }
}

void tn_recorder_name_cell(const char *file, uint32_t number) {
    int saved_errno = 0;
    if (enter(&saved_errno)) {
        lock();
        tn_cells_add(file, number);
        tn_frames_forget(&recorder->frames);
        tn_mutex_unlock(&recorder->lock);
        leave(saved_errno);
    }
}

void tn_recorder_tell_of_gpu(const tn_gpu_figures *figures, const char *library) {
    int saved_errno = 0;
    if (!enter(&saved_errno)) {
        return;
    }
    tn_gpu_message tail = {.figures = *figures};
    memcpy(tail.library, library, strnlen(library, sizeof tail.library - 1));
    tn_captured captured;
    tn_frames_capture(&captured);
    lock_for_event();
    tn_frame_table *frames = &recorder->frames;
    size_t stack_bytes = tn_frames_send(frames, &recorder->sender, &captured) * sizeof(uint16_t);
    memcpy(mempcpy(frames->payload, frames->stack, stack_bytes), &tail, sizeof tail);
    send_event((tn_message){TN_MESSAGE_GPU, .payload_bytes = (uint16_t)(stack_bytes + sizeof tail)},
               frames->payload);
    tn_mutex_unlock(&recorder->lock);
    leave(saved_errno);
}

void tn_recorder_miss_small_objects(const char *why) {
    int saved_errno = 0;
    if (enter(&saved_errno)) {
        lock();
        why_unsampled = why;
        tell_if_unsampled();
        tn_mutex_unlock(&recorder->lock);
        leave(saved_errno);
    }
}

/* Other threads may record meanwhile. */
static void send_and_wait(tn_message_kind kind) {
    lock();
    send_text(kind, "");
    tn_sender sender = recorder->sender;
    tn_mutex_unlock(&recorder->lock);
    tn_sender_wait_until_saved(&sender);
}

/* There is no census while a snapshot exists, so the last chance for one comes first. */
void tn_recorder_note_snapshot(bool exists) {
    int saved_errno = 0;
    if (!enter(&saved_errno)) {
        return;
    }
    if (exists && !recorder->is_tearing_down) {
        send_and_wait(TN_MESSAGE_SAMPLE);
    }
    if (recorder->sender.is_open) {
        recorder->sender.channel->has_snapshot = exists;
    }
    if (exists) {
        send_and_wait(TN_MESSAGE_SNAPSHOT);
    }
    leave(saved_errno);
}

void tn_recorder_send_chains(const tn_answer *answer) {
    int saved_errno = 0;
    if (!enter(&saved_errno)) {
        return;
    }
    tn_message message = {.kind = TN_MESSAGE_KEPT};
    uint64_t cursor = 0;
    for (const char *chain; answer->head.problem[0] == '\0' &&
                            (chain = tn_answer_next(answer, &cursor, &message.id)) != NULL;) {
        message.payload_bytes = (uint16_t)strlen(chain);
        lock();
        tn_sender_send(&recorder->sender, message, chain);
        tn_mutex_unlock(&recorder->lock);
    }
    lock();
    send_text(TN_MESSAGE_KEPT, answer->head.problem);
    tn_mutex_unlock(&recorder->lock);
    leave(saved_errno);
}

static void open_channel(void) {
    int saved_errno = 0;
    if (enter(&saved_errno)) {
        lock();
        tn_mutex_unlock(&recorder->lock);
        leave(saved_errno);
    }
}

bool tn_recorder_start(void) {
    const char *text = tn_state_variable(TN_COLLECTOR_VARIABLE);
    if (text == NULL || strlen(text) != sizeof key) {
        return false;
    }
    /* A program may write over its environment to set its title. */
    memcpy(key, text, sizeof key);
    const char *top = tn_state_variable(TN_TOP_PROCESS_VARIABLE);
    top_process_id = top == NULL ? 0 : (int)strtol(top, NULL, 10);
    first_process_id = getpid();
    recorder = tn_os_table_allocate(sizeof *recorder);
    if (recorder == NULL) {
        tn_say("process %d is not recorded: there is no memory for it", first_process_id);
        return false;
    }
    madvise(recorder, sizeof *recorder, MADV_WIPEONFORK);
    tn_heap_publish_at(&recorder->counters);
    tn_stack_use_cache(); /* frames.c stands in for dlclose. */
    open_channel();
    return recorder->sender.is_open;
}

static bool has_variable(char *const *variables, const char *start, const char *part) {
    for (; variables != NULL && *variables != NULL; variables++) {
        if (strncmp(*variables, start, strlen(start)) == 0 && strstr(*variables, part) != NULL) {
            return true;
        }
    }
    return false;
}

__attribute__((noinline)) static bool is_in_reach(const char *name, bool searches,
                                                  char *const *variables) {
    char path[PATH_MAX];
    char local_name[NAME_MAX + sizeof "./"];
    if (!searches && strchr(name, '/') == NULL) {
        (void)snprintf(local_name, sizeof local_name, "./%s", name);
        name = local_name;
    }
    return has_variable(variables, "LD_PRELOAD=", TN_PRELOAD_NAME) &&
           has_variable(variables, TN_COLLECTOR_VARIABLE "=", "") &&
           tn_program_find_obstacle(name, path) == NULL && !tn_sender_is_cut_off(&recorder->sender);
}

bool tn_recorder_count_gap(const char *name, bool searches, char *const *variables) {
    /* Python asks this static program where a library is, as in every import of PyTorch. */
    if (recorder == NULL || !recorder->sender.is_open || strcmp(name, "/sbin/ldconfig") == 0) {
        return false;
    }
    int saved_errno = errno;
    bool is_gap = !is_in_reach(name, searches, variables);
    tn_channel *channel = recorder->sender.channel;
    if (is_gap && channel->unreached_count++ == 0) {
        (void)snprintf(channel->unreached_name, sizeof channel->unreached_name, "%s",
                       basename(name));
    }
    errno = saved_errno;
    return is_gap;
}

void tn_recorder_cancel_gap(void) {
    recorder->sender.channel->unreached_count--;
}

static void after_fork_in_child(void) {
    /* Emulators may accept MADV_WIPEONFORK and ignore it. */
    if (recorder->process_id != 0 && recorder->process_id != getpid()) {
        memset(recorder, 0, sizeof *recorder);
    }
    open_channel();
    tn_heap_publish();
}

/* A child of vfork shares all this with its parent, and must leave it alone. */
static bool wind_down(bool is_last) {
    int saved_errno = 0;
    if (recorder == NULL || recorder->process_id != getpid() || !enter(&saved_errno)) {
        return false;
    }
    lock();
    begin_teardown();
    if (is_last) {
        send_text(TN_MESSAGE_EXIT, "");
        /* Whoever waits for the program may copy the file next, or end its container. */
        if (recorder->process_id == top_process_id) {
            tn_sender_wait_until_saved(&recorder->sender);
        }
        recorder->sender.is_open = false;
    }
    tn_mutex_unlock(&recorder->lock);
    leave(saved_errno);
    return true;
}

bool tn_recorder_begin_teardown(void) {
    return wind_down(false);
}

void tn_recorder_look_for_teardown(void) {
    if (recorder != NULL && tn_python_is_finalizing()) {
        wind_down(false);
    }
}

static void on_exit_start(void *unused) {
    (void)unused;
    wind_down(false);
}

__attribute__((destructor)) void tn_recorder_end(void) {
    wind_down(true);
}

void tn_recorder_finish_starting(void) {
    int saved_errno = 0;
    if (enter(&saved_errno)) {
        pthread_atfork(NULL, tn_heap_publish, after_fork_in_child);
        tn_at_thread_exit(on_exit_start, NULL, &recorder);
        find_python(NULL);
        leave(saved_errno);
    }
}
