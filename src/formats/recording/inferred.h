/* Frames that are not the program's: the mark of an inference, and Tenure's own. */
#ifndef TN_FORMATS_RECORDING_INFERRED_H
#define TN_FORMATS_RECORDING_INFERRED_H

#include <string.h>

#include "formats/recording/recording.h"

/* A native frame in this module parts the frames of a worker thread from the Python frames of
 * another thread, which is taken to have been waiting for it. */
#define TN_INFERENCE_MODULE "[inferred]"

static inline bool tn_frame_is_inference_mark(const tn_frame *frame) {
    return !frame->is_python && strcmp(frame->file, TN_INFERENCE_MODULE) == 0;
}

/* In one of Tenure's libraries or in its Python package. A user's folder may be called tenure too,
 * so this goes by the names of files. */
static inline bool tn_frame_is_tenures(const tn_frame *frame) {
    static const char *const natives[] = {"/libtenure.so", "/libtenure-preload.so",
                                          "/libtenure-opencl-layer.so", "/tenure/_native."};
    static const char *const pythons[] = {"/tenure/_", "/tenure/_leaks/",
                                          "/tenure/pytest_plugin.py"};
    const char *const *parts = frame->is_python ? pythons : natives;
    size_t count = (frame->is_python ? sizeof pythons : sizeof natives) / sizeof *parts;
    for (size_t i = 0; i < count; i++) {
        const char *found = strstr(frame->file, parts[i]);
        if (found != NULL && strchr(found + strlen(parts[i]), '/') == NULL) {
            return true;
        }
    }
    return false;
}

#endif
