/* Finding a device by name. */
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "memory/device/device.h"
#include "tenure/remote.h"

typedef struct known_backend {
    const char *name;
    const tn_backend *backend; /* NULL if it was left out of the build. */
    int32_t dlpack_type;
    const char *needs;
} known_backend;

static const known_backend backends[] = {
    {"host", &tn_host_backend, TN_DLPACK_CPU, NULL},
#ifdef TN_HAVE_OPENCL
    {"opencl", &tn_opencl_backend, TN_DLPACK_OPENCL, NULL},
#else
    {"opencl", NULL, TN_DLPACK_OPENCL, "-DTENURE_OPENCL=ON"},
#endif
#ifdef TN_HAVE_CUDA
    {"cuda", &tn_cuda_backend, TN_DLPACK_CUDA, NULL},
#else
    {"cuda", NULL, TN_DLPACK_CUDA, "-DTENURE_CUDA=ON"},
#endif
#ifdef TN_HAVE_VULKAN
    {"vulkan", &tn_vulkan_backend, TN_DLPACK_VULKAN, NULL},
#else
    {"vulkan", NULL, TN_DLPACK_VULKAN, "-DTENURE_VULKAN=ON"},
#endif
    {"metal", &tn_metal_backend, TN_DLPACK_METAL, NULL},
};

const char *tn_device_get_backend_name(size_t position) {
    return position < TN_COUNT_OF(backends) ? backends[position].name : NULL;
}

const char *tn_device_find_backend_name(int32_t dlpack_type) {
    for (size_t i = 0; i < TN_COUNT_OF(backends); i++) {
        if (backends[i].dlpack_type == dlpack_type) {
            return backends[i].name;
        }
    }
    return NULL;
}

static tn_status find_backend(const char *name, size_t length, const tn_backend **out_backend) {
    for (size_t i = 0; i < TN_COUNT_OF(backends); i++) {
        const known_backend *known = &backends[i];
        if (strlen(known->name) != length || strncmp(known->name, name, length) != 0) {
            continue;
        }
        if (known->backend == NULL) {
            return tn_fail(TN_UNAVAILABLE, "this build has no %s backend: rebuild with %s",
                           known->name, known->needs);
        }
        /* The driver would bring a second glibc, and crash in it. */
        if (known->backend != &tn_host_backend && tn_os_program_is_static()) {
            return tn_fail(TN_UNAVAILABLE,
                           "a static program cannot load the %s driver: link it "
                           "without -static",
                           known->name);
        }
        *out_backend = known->backend;
        return TN_OK;
    }
    return tn_fail(
        TN_INVALID_ARGUMENT,
        "unknown backend '%.*s': use host, opencl, cuda, vulkan or metal, or open remote:HOST:PORT",
        (int)tn_min(length, 64), name);
}

tn_status tn_device_count(const char *backend, uint32_t *out_count) {
    TN_REQUIRE(out_count);
    *out_count = 0;
    TN_REQUIRE(backend);
    const tn_backend *found = NULL;
    TN_TRY(find_backend(backend, strlen(backend), &found));
    return found->count(out_count);
}

tn_status tn_device_open(const char *name, tn_device **out_device) {
    TN_REQUIRE(out_device);
    *out_device = NULL;
    TN_REQUIRE(name);
    size_t length = strcspn(name, ":");
    if (length == strlen("remote") && strncmp(name, "remote", length) == 0) {
        return tn_remote_device_open(name, NULL, out_device);
    }
    const tn_backend *backend = NULL;
    TN_TRY(find_backend(name, length, &backend));
    const char *digits = name[length] == ':' ? name + length + 1 : "0";
    if (digits[0] == '\0' || digits[strspn(digits, "0123456789")] != '\0') {
        return tn_fail(TN_INVALID_ARGUMENT, "bad device name '%.64s': write it like %s:0", name,
                       backend->name);
    }
    uint32_t count = 0;
    TN_TRY(backend->count(&count));
    unsigned long long index = strtoull(digits, NULL, 10);
    if (index >= count) {
        return tn_fail(TN_UNAVAILABLE, "there is no device %.64s: the last is %s:%u", name,
                       backend->name, count - 1);
    }
    return tn_device_create(backend, (uint32_t)index, NULL, out_device);
}
