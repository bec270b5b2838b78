/* A C++ library registers its destructors as it loads, which shows it to us before any of its
 * functions has run. Standing in for dlopen instead would change where libraries are looked for.
 *
 * Whatever the framework, a driver maps its device's files when it starts to work. */
#include "agent/hooks/gpu/presence.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/events/gpu.h"
#include "agent/hooks/gpu/torch.h"
#include "agent/process/next.h"
#include "base/arithmetic.h"
#include "base/stacks/stack.h"

static _Atomic tn_gpu_event why_unseen = TN_GPU_WITHOUT_TORCH;
static atomic_bool has_device;

/* These have allocators of their own, so PyTorch's reports do not cover them. */
static int look_for_other_library(struct dl_phdr_info *info, size_t size, void *out_name) {
    static const char *const libraries[][2] = {
        {"/cupy/cuda/memory.", "CuPy"},      {"/xla_cuda_plugin", "JAX"},
        {"/libtensorflow_cc", "TensorFlow"}, {"/libonnxruntime_providers_cuda", "ONNX Runtime"},
        {"/libnvinfer.", "TensorRT"},        {"/libggml-cuda", "ggml"},
        {"/libctranslate2", "CTranslate2"},  {"/librmm.", "RMM"},
    };
    (void)size;
    for (size_t i = 0; i < TN_COUNT_OF(libraries); i++) {
        if (strstr(info->dlpi_name, libraries[i][0]) != NULL) {
            *(const char **)out_name = libraries[i][1];
            return 1;
        }
    }
    return 0;
}

static void tell_of_other_library(void) {
    const char *name = NULL;
    if (dl_iterate_phdr(look_for_other_library, &name) != 0) {
        tn_gpu_note_unseen(TN_GPU_OTHER_LIBRARY, name);
    }
}

/* NVIDIA's numbered files are left out: asking whether there is a GPU may map those. */
static bool is_gpu(int file) {
    static const char *const starts[] = {"nvidiactl", "nvidia-uvm", "kfd", "dxg", "renderD"};
    char link[40];
    char path[256] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0) {
        return false;
    }
    const char *name = basename(path);
    for (size_t i = 0; i < TN_COUNT_OF(starts); i++) {
        size_t length = strlen(starts[i]);
        if (strncmp(name, starts[i], length) == 0 &&
            name[length + strspn(name + length, "0123456789")] == '\0') {
            return true;
        }
    }
    return false;
}

void tn_presence_note_mapping(int file) {
    int saved_errno = errno;
    if (is_gpu(file)) {
        has_device = true;
        tn_gpu_note_unseen(why_unseen, "");
        tell_of_other_library();
    }
    errno = saved_errno;
}

static void note_library(const void *address) {
    static atomic_bool has_torch;
    int saved_errno = errno;
    tn_module module;
    if (tn_stack_find_module((uintptr_t)address, &module) &&
        strcmp(basename(module.path), "libc10_cuda.so") == 0 &&
        !atomic_exchange(&has_torch, true)) {
        why_unseen = tn_torch_watch(module.path) ? TN_GPU_SILENT : TN_GPU_WITHOUT_SYMBOLS;
    }
    if (has_device) {
        tell_of_other_library();
    }
    errno = saved_errno;
}

TN_INTERPOSE int tn_at_exit(void (*run)(void *), void *context,
                            void *library) __asm__("__cxa_atexit");
int tn_at_exit(void (*run)(void *), void *context, void *library) {
    static void *_Atomic cache;
    static void *_Atomic latest;
    if (library != NULL && library != latest) {
        latest = library;
        note_library(library);
    }
    __typeof__(&tn_at_exit) next = tn_next_function(&cache, "__cxa_atexit");
    return next(run, context, library);
}
