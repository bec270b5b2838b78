/* The registry: an array in the order of the names, which holds a reference to each function. */
#include "runtime/op/function/function.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/sized.h"
#include "runtime/tensor/buffer/buffer.h"

enum {
    FIRST_CAPACITY = 32
};

static tn_function *first_entries[FIRST_CAPACITY];

static struct {
    tn_mutex lock;
    tn_function **entries;
    size_t count;
    size_t capacity;
} registry = {.entries = first_entries, .capacity = FIRST_CAPACITY};

static void lock_registry(void) {
    tn_mutex_lock(&registry.lock);
}

static void unlock_registry(void) {
    tn_mutex_unlock(&registry.lock);
}

static void add_builtins(void) {
    for (size_t index = 0; index < tn_builtin_function_count; index++) {
        registry.entries[registry.count++] = tn_function_retain(&tn_builtin_functions[index]);
    }
    (void)pthread_atfork(lock_registry, unlock_registry, unlock_registry);
}

static void set_up_and_lock_registry(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_builtins);
    lock_registry();
}

/* Gives the name's place, or where it would go. */
static bool search(const char *name, size_t *out_index) {
    size_t low = 0;
    size_t high = registry.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(registry.entries[middle]->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *out_index = low;
    return low < registry.count && strcmp(registry.entries[low]->name, name) == 0;
}

static tn_status refuse_name(tn_status status, const char *problem, const char *name) {
    return tn_fail(status, "%s \"%.*s\"", problem, TN_MAX_FUNCTION_NAME_BYTES, name);
}

static tn_status insert(size_t index, tn_function *function) {
    if (registry.count == registry.capacity) {
        tn_function **entries = malloc(2 * registry.capacity * sizeof(tn_function *));
        TN_REQUIRE_MEMORY(entries, "no host memory to grow the function registry");
        memcpy(entries, registry.entries, registry.count * sizeof(tn_function *));
        if (registry.entries != first_entries) {
            free(registry.entries);
        }
        registry.entries = entries;
        registry.capacity *= 2;
    }
    memmove(registry.entries + index + 1, registry.entries + index,
            (registry.count++ - index) * sizeof(tn_function *));
    registry.entries[index] = function;
    return TN_OK;
}

static tn_status publish(tn_function *function, bool replaces) {
    tn_function *replaced = NULL;
    tn_status status = TN_OK;
    size_t index = 0;
    set_up_and_lock_registry();
    if (!search(function->name, &index)) {
        status = insert(index, function);
    } else if (replaces) {
        replaced = registry.entries[index];
        registry.entries[index] = function;
    } else {
        status =
            refuse_name(TN_INVALID_ARGUMENT,
                        "pass TN_FUNCTION_REPLACE to replace the function called", function->name);
    }
    unlock_registry();
    tn_function_release(replaced);
    return status;
}

static tn_status add(const char *name, tn_function_callback callback, void *context,
                     tn_release_callback release, uint32_t flags) {
    if (name == NULL || callback == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "tn_function_register: %s is NULL",
                       name == NULL ? "name" : "callback");
    }
    size_t name_bytes = strnlen(name, TN_MAX_FUNCTION_NAME_BYTES + 1);
    if (name_bytes == 0 || name_bytes > TN_MAX_FUNCTION_NAME_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT, "a function's name has 1 to %d bytes",
                       TN_MAX_FUNCTION_NAME_BYTES);
    }
    if ((flags & ~TN_FUNCTION_REPLACE) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown function flags 0x%" PRIx32,
                       flags & ~TN_FUNCTION_REPLACE);
    }
    tn_function *function = malloc(sizeof *function + name_bytes + 1);
    TN_REQUIRE_MEMORY(function, "no host memory for a function");
    *function = (tn_function){.references = 1,
                              .name = memcpy(function + 1, name, name_bytes + 1),
                              .callback = callback,
                              .context = context,
                              .release = release};
    tn_status status = publish(function, (flags & TN_FUNCTION_REPLACE) != 0);
    if (status != TN_OK) {
        free(function);
    }
    return status;
}

tn_status tn_function_register(const char *name, tn_function_callback callback, void *context,
                               tn_release_callback release, uint32_t flags) {
    tn_status status = add(name, callback, context, release, flags);
    if (status != TN_OK) {
        tn_release_after_failure(release, context);
    }
    return status;
}

tn_status tn_function_find(const char *name, tn_function **out_function) {
    TN_REQUIRE(out_function);
    *out_function = NULL;
    TN_REQUIRE(name);
    size_t index = 0;
    set_up_and_lock_registry();
    if (search(name, &index)) {
        *out_function = tn_function_retain(registry.entries[index]);
    }
    unlock_registry();
    return *out_function != NULL ? TN_OK
                                 : refuse_name(TN_UNAVAILABLE, "no function is called", name);
}

tn_status tn_function_remove(const char *name) {
    TN_REQUIRE(name);
    tn_function *removed = NULL;
    size_t index = 0;
    set_up_and_lock_registry();
    if (search(name, &index)) {
        removed = registry.entries[index];
        memmove(registry.entries + index, registry.entries + index + 1,
                (--registry.count - index) * sizeof(tn_function *));
    }
    unlock_registry();
    if (removed == NULL) {
        return refuse_name(TN_UNAVAILABLE, "no function is called", name);
    }
    tn_function_release(removed);
    return TN_OK;
}

tn_status tn_function_list(bool (*visit)(void *context, const char *name), void *context) {
    TN_REQUIRE(visit);
    set_up_and_lock_registry();
    size_t count = registry.count;
    tn_function **listed = calloc(count + 1, sizeof(tn_function *));
    for (size_t index = 0; listed != NULL && index < count; index++) {
        listed[index] = tn_function_retain(registry.entries[index]);
    }
    unlock_registry();
    TN_REQUIRE_MEMORY(listed, "no host memory to list %zu functions", count);
    bool goes_on = true;
    for (size_t index = 0; index < count; index++) {
        goes_on = goes_on && visit(context, listed[index]->name);
        tn_function_release(listed[index]);
    }
    free(listed);
    return TN_OK;
}

tn_function *tn_function_retain(tn_function *function) {
    if (function != NULL) {
        tn_references_add(&function->references);
    }
    return function;
}

void tn_function_release(tn_function *function) {
    if (function != NULL && tn_references_drop(&function->references)) {
        if (function->release != NULL) {
            function->release(function->context);
        }
        free(function);
    }
}

static tn_status check_arguments(const tn_function *function, const tn_call *call) {
    if (call->arguments == NULL && call->argument_count != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "tn_call.arguments is NULL");
    }
    for (uint64_t index = 0; index < call->argument_count; index++) {
        tn_status status = tn_value_check(&call->arguments[index]);
        if (status != TN_OK) {
            return tn_fail(status, "%s: argument %" PRIu64 ": %s", function->name, index,
                           tn_status_message());
        }
    }
    return TN_OK;
}

tn_status tn_function_call(tn_function *function, const tn_call *call, tn_value *out_result) {
    if (out_result != NULL) {
        *out_result = (tn_value){0};
    }
    TN_REQUIRE(function);
    tn_call chosen;
    TN_TRY(tn_sized_read("tn_call", call, &chosen, sizeof chosen));
    chosen.struct_size = sizeof chosen;
    TN_TRY(check_arguments(function, &chosen));
    tn_value result = {0};
    tn_status status = function->callback(function->context, &chosen, &result);
    if (status == TN_OK && out_result != NULL) {
        *out_result = result;
    } else {
        TN_KEEP_MESSAGE();
        tn_value_release(&result);
    }
    return status;
}
