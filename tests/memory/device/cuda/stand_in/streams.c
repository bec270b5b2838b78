/* Streams and events, and the choice of when their work runs. */
#include <stdlib.h>
#include <time.h>

#include "state.h"

enum {
    /* More polls than a caller makes in passing, and fewer than a wait makes before it sleeps. */
    POLLS_THAT_MEAN_WAITING = 16,
    OLD_WORK_MS = 20
};

struct CUstream_st {
    CUstream next;
    CUcontext context;
    work *first;
    work *last;
    uint32_t pending_markers;
    uint32_t polls;   /* Since work was last added or finished by polling. */
    bool is_blocking; /* The legacy default stream waits for it. */
    bool is_capturing;
    CUstreamCaptureMode capture_mode;
};

/* One recording of an event, shared with the work that makes it and the work that waits for it. */
typedef struct marker {
    uint64_t references;
    CUstream stream; /* NULL once it has been reached or dropped. */
    uint64_t recorded_ms;
} marker;

struct CUevent_st {
    CUcontext context;
    marker *latest;
};

static struct CUstream_st default_streams[DEVICE_COUNT] = {
    {.next = &default_streams[1], .context = &contexts[0]},
    {.context = &contexts[1]},
};
static CUstream streams = default_streams;
static _Thread_local CUstreamCaptureMode thread_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static uint64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void marker_release(marker *released) {
    if (released != NULL && --released->references == 0) {
        free(released);
    }
}

static bool run_record(const work *record) {
    (void)record;
    return true;
}

static void remove_first(CUstream stream) {
    work *first = stream->first;
    stream->first = first->next;
    if (first->run == run_record) {
        first->marker->stream = NULL;
        stream->pending_markers--;
    }
    marker_release(first->marker);
    free(first);
}

static bool step(CUstream stream) {
    if (stream->first == NULL || !stream->first->run(stream->first)) {
        return false;
    }
    remove_first(stream);
    return true;
}

static bool reach(const marker *wanted) {
    while (wanted->stream != NULL && step(wanted->stream)) {
    }
    return wanted->stream == NULL;
}

static bool run_wait(const work *wait) {
    return reach(wait->marker);
}

static bool drain(CUstream stream) {
    while (step(stream)) {
    }
    return stream->first == NULL;
}

static bool run_value_wait(const work *wait) {
    uint64_t available_bytes = 0;
    const uint32_t *word = (uint32_t *)resolve(wait->device, wait->from, &available_bytes);
    return (int32_t)(__atomic_load_n(word, __ATOMIC_ACQUIRE) - wait->value) >= 0;
}

static bool waits_on_a_value(void) {
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        for (const work *left = stream->first; left != NULL; left = left->next) {
            if (left->run == run_value_wait && !run_value_wait(left)) {
                return true;
            }
        }
    }
    return false;
}

bool streams_drain(void) {
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        drain(stream);
    }
    return !waits_on_a_value();
}

/* Whoever is to write the value may be the one who asks, and the driver cannot see that order. */
static CUresult check_no_hidden_order(void) {
    RULE(!waits_on_a_value(),
         "the host awaits no work while a stream waits on a value, which may deadlock");
    return CUDA_SUCCESS;
}

static bool has_capture(CUcontext context, bool only_blocking) {
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        if (stream->context == context && stream->is_capturing &&
            (stream->is_blocking || !only_blocking)) {
            return true;
        }
    }
    return false;
}

static bool is_implicitly_captured(CUstream stream) {
    return stream == &default_streams[stream->context->device] &&
           has_capture(stream->context, true);
}

void streams_drop_work(CUcontext context) {
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        while (stream->context == context && stream->first != NULL) {
            remove_first(stream);
        }
    }
}

bool is_in_use(uint64_t start, uint64_t size_bytes) {
    uint64_t end = start + size_bytes;
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        for (const work *user = stream->first; user != NULL; user = user->next) {
            if ((user->to != 0 && user->to < end && start < user->to + user->size_bytes) ||
                (user->from != 0 && user->from < end && start < user->from + user->size_bytes)) {
                return true;
            }
        }
    }
    return false;
}

static CUresult look_up(CUstream *stream) {
    if (*stream == NULL || *stream == CU_STREAM_LEGACY) {
        *stream = &default_streams[current_context()->device];
        return CUDA_SUCCESS;
    }
    RULE(object_containing(OBJECT_STREAM, (uintptr_t)*stream) != NULL, "a stream is live");
    return CUDA_SUCCESS;
}

static CUresult check_range(int device, uint64_t address, uint64_t size_bytes) {
    for (uint64_t done = 0; address != 0 && done < size_bytes;) {
        uint64_t available_bytes = 0;
        RULE(resolve(device, address + done, &available_bytes) != NULL,
             "work uses memory that is pinned, allocated, or mapped with access set");
        done += available_bytes;
    }
    return CUDA_SUCCESS;
}

CUresult stream_add(CUstream handle, work added) {
    CUstream stream = handle;
    TRY(look_up(&stream));
    RULE(stream->context == current_context(), "a stream is used in its own context");
    RULE(!stream->is_capturing && !is_implicitly_captured(stream),
         "no work is captured into a graph");
    added.device = stream->context->device;
    TRY(check_range(added.device, added.to, added.size_bytes));
    TRY(check_range(added.device, added.from, added.size_bytes));
    work *queued = must_allocate(sizeof *queued);
    *queued = added;
    *(stream->first == NULL ? &stream->first : &stream->last->next) = queued;
    stream->last = queued;
    stream->polls = 0;
    if (added.marker != NULL) {
        added.marker->references++;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags) {
    ENTER(CALL_IN_CONTEXT);
    CUstream created = must_allocate(sizeof *created);
    *created = (struct CUstream_st){.next = streams,
                                    .context = current_context(),
                                    .is_blocking = Flags != CU_STREAM_NON_BLOCKING};
    streams = created;
    object_add(OBJECT_STREAM, (uintptr_t)created, 1, NULL);
    *phStream = created;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER(CALL_LETS_GO);
    TRY(look_up(&hStream));
    RULE(!hStream->is_capturing && !is_implicitly_captured(hStream),
         "nothing that is captured is synchronised");
    TRY(check_no_hidden_order());
    drain(hStream);
    return hStream->context->loss;
}

CUresult cuCtxSynchronize(void) {
    ENTER(CALL_IN_CONTEXT);
    RULE(!has_capture(current_context(), false), "nothing that is captured is synchronised");
    TRY(check_no_hidden_order());
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        if (stream->context == current_context()) {
            drain(stream);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    ENTER(CALL_LETS_GO);
    object *destroyed = object_containing(OBJECT_STREAM, (uintptr_t)hStream);
    RULE(destroyed != NULL, "a stream is live");
    /* The driver would let the work run on, with nothing left to say when it ends. */
    RULE(hStream->first == NULL, "a stream is idle when it is destroyed");
    object_remove(OBJECT_STREAM, destroyed);
    CUstream *link = &streams;
    while (*link != hStream) {
        link = &(*link)->next;
    }
    *link = hStream->next;
    free(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    ENTER(CALL_IN_CONTEXT);
    TRY(look_up(&hStream));
    *pctx = hStream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER(CALL_IN_CONTEXT);
    TRY(look_up(&hStream));
    hStream->is_capturing = true;
    hStream->capture_mode = mode;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    ENTER(CALL_IN_CONTEXT);
    TRY(look_up(&hStream));
    hStream->is_capturing = false;
    *phGraph = NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    ENTER(CALL_IN_CONTEXT);
    TRY(look_up(&hStream));
    if (is_implicitly_captured(hStream)) {
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    *captureStatus =
        hStream->is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    ENTER(CALL_CANNOT_FAIL);
    CUstreamCaptureMode earlier = thread_capture_mode;
    thread_capture_mode = *mode;
    *mode = earlier;
    return CUDA_SUCCESS;
}

CUresult check_no_capture(void) {
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        RULE(!stream->is_capturing || stream->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                 thread_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED,
             "only a relaxed thread allocates or polls during a capture");
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value,
                             unsigned int flags) {
    ENTER(CALL_IN_CONTEXT);
    if (flags != CU_STREAM_WAIT_VALUE_GEQ) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    RULE(addr != 0 && addr % sizeof value == 0, "a word is aligned");
    return stream_add(
        stream,
        (work){.run = run_value_wait, .from = addr, .size_bytes = sizeof value, .value = value});
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags) {
    ENTER(CALL_IN_CONTEXT);
    (void)Flags;
    *phEvent = must_allocate(sizeof **phEvent);
    (*phEvent)->context = current_context();
    object_add(OBJECT_EVENT, (uintptr_t)*phEvent, 1, NULL);
    return CUDA_SUCCESS;
}

#define ENTER_EVENT(kind, event)                                                                   \
    ENTER(kind);                                                                                   \
    RULE(object_containing(OBJECT_EVENT, (uintptr_t)(event)) != NULL, "an event is live")

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER_EVENT(CALL_LETS_GO, hEvent);
    object_remove(OBJECT_EVENT, object_containing(OBJECT_EVENT, (uintptr_t)hEvent));
    marker_release(hEvent->latest);
    free(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER_EVENT(CALL_IN_CONTEXT, hEvent);
    CUstream stream = hStream;
    TRY(look_up(&stream));
    RULE(hEvent->context == stream->context, "an event is recorded in its own context");
    marker *recorded = must_allocate(sizeof *recorded);
    *recorded = (marker){.references = 1, .stream = stream, .recorded_ms = now_ms()};
    CUresult result = stream_add(hStream, (work){.run = run_record, .marker = recorded});
    if (result != CUDA_SUCCESS) {
        free(recorded);
        return result;
    }
    marker_release(hEvent->latest);
    hEvent->latest = recorded;
    stream->pending_markers++;
    while (stream->pending_markers > settings.lag && step(stream)) {
    }
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
    ENTER_EVENT(CALL_IN_CONTEXT, hEvent);
    TRY(check_no_capture());
    TRY(check_no_hidden_order());
    TRY(hEvent->context->loss);
    const marker *latest = hEvent->latest;
    if (latest == NULL || latest->stream == NULL) {
        return CUDA_SUCCESS;
    }
    CUstream stream = latest->stream;
    bool is_old = !settings.ignores_clock && now_ms() - latest->recorded_ms >= OLD_WORK_MS;
    if ((++stream->polls < POLLS_THAT_MEAN_WAITING && !is_old) || !reach(latest)) {
        return CUDA_ERROR_NOT_READY;
    }
    stream->polls = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags) {
    ENTER_EVENT(CALL_IN_CONTEXT, hEvent);
    RULE(Flags == CU_EVENT_WAIT_DEFAULT, "reserved arguments are zero");
    RULE(hEvent->latest != NULL, "an event is recorded before a stream waits for it");
    return stream_add(hStream, (work){.run = run_wait, .marker = hEvent->latest});
}
