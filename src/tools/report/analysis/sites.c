/* Every place has a standing, and a stack's own line is the innermost of the highest standing. So a
 * program that is itself installed as a package still gets a line outside the frameworks. */
#include "tools/report/analysis/sites.h"

#include "base/arithmetic.h"
#include "formats/recording/inferred.h"

typedef enum standing {
    RUNTIME,  /* Passes requests on: a language's library, a framework's core, a launcher. */
    PACKAGE,  /* Any other installed code. */
    NAMELESS, /* The user's, but with no file to open: python -c, a binary without lines. */
    USERS,
} standing;

static bool has_any(const char *text, const char *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strstr(text, parts[i]) != NULL) {
            return true;
        }
    }
    return false;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_in_package(const char *path) {
    return strstr(path, "/site-packages/") != NULL || strstr(path, "/dist-packages/") != NULL;
}

static standing standing_of_python(const char *file) {
    static const char *const cores[] = {"-packages/torch/", "-packages/numpy/", "-packages/scipy/",
                                        "-packages/onnxruntime/", "-packages/pyopencl/"};
    static const char *const standard[] = {"/lib/python3", "/lib64/python3"};
    static const char *const generated[] = {"<frozen ", "<__array_function__", "<decorator-gen",
                                            "<eval_with_key>", "<attrs generated"};
    if (has_any(file, generated, TN_COUNT_OF(generated))) {
        return RUNTIME;
    }
    if (strcmp(file, "<string>") == 0 || starts_with(file, "<stdin")) {
        return NAMELESS;
    }
    if (is_in_package(file)) {
        return has_any(file, cores, TN_COUNT_OF(cores)) ? RUNTIME : PACKAGE;
    }
    const char *in_bin = strstr(file, "/bin/");
    bool is_launcher = in_bin != NULL && strpbrk(in_bin + strlen("/bin/"), "./") == NULL;
    return is_launcher || has_any(file, standard, TN_COUNT_OF(standard)) ? RUNTIME : USERS;
}

/* NAMELESS here means that only the module's lines can tell. */
static standing standing_of_module(const char *module) {
    static const char *const cores[] = {"/libc.so",   "/libstdc++", "/libc++", "/ld-linux",
                                        "/libOpenCL", "/libtenure", "/libc10", "/libpython"};
    if (module[0] == '\0' || has_any(module, cores, TN_COUNT_OF(cores))) {
        return RUNTIME;
    }
    bool is_system = starts_with(module, "/usr/lib") || starts_with(module, "/lib");
    return is_system || is_in_package(module) ? PACKAGE : NAMELESS;
}

static standing standing_of(const tn_place *place) {
    static const char *const headers[] = {"/usr/include/", "/include/c++/",  "/usr/lib/",
                                          "/rustc/",       "/include/ATen/", "/include/c10/"};
    static const char *const carriers[] = {"std::", "__gnu_cxx::", "operator new", "tn_", "_start"};
    if (place->is_python) {
        return standing_of_python(place->file);
    }
    standing result = standing_of_module(place->module);
    for (size_t i = 0; i < TN_COUNT_OF(carriers); i++) {
        result = starts_with(place->function, carriers[i]) ? RUNTIME : result;
    }
    if (result != NAMELESS) {
        return result;
    }
    if (place->line == 0) {
        return strstr(place->module, ".so") != NULL ? PACKAGE : NAMELESS;
    }
    return has_any(place->file, headers, TN_COUNT_OF(headers)) ? RUNTIME : USERS;
}

bool tn_place_is_users(const tn_place *place) {
    return standing_of(place) >= NAMELESS;
}

bool tn_place_is_numbered_cell(const tn_place *place) {
    return place->is_python && starts_with(place->file, TN_CELL_PREFIX);
}

static tn_place bare_place(const tn_frame *frame) {
    if (frame->is_python) {
        return (tn_place){.file = frame->file,
                          .function = frame->function,
                          .module = "",
                          .line = frame->line,
                          .is_python = true};
    }
    return (tn_place){.file = "", .function = "", .module = frame->file, .address = frame->address};
}

static tn_status resolve(tn_sites *sites, uint32_t number, tn_place_range *out_range) {
    TN_TRY(tn_vector_reach(&sites->of_frame, number + UINT64_C(1)));
    tn_place_range *range = &sites->of_frame.items[number];
    if (range->count == 0) {
        tn_frame frame = tn_recording_get_frame(sites->recording, number);
        tn_place places[TN_MOST_INLINED];
        places[0] = bare_place(&frame);
        uint32_t count = 1;
        if (!frame.is_python) {
            TN_TRY(tn_symbols_resolve(sites->symbols, frame.build_id, places, &count));
        }
        uint32_t first = sites->places.count;
        TN_TRY(tn_vector_reach(&sites->places, (uint64_t)first + count));
        memcpy(&sites->places.items[first], places, count * sizeof *places);
        *range = (tn_place_range){first, count};
    }
    *out_range = *range;
    return TN_OK;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return tn_hash_bytes(hash, text, strlen(text));
}

/* Calls on one line are one place, and so are unrolled or inlined copies of it. */
static uint64_t identity_of(const tn_place *place) {
    if (place->line == 0) {
        return hash_text(hash_text(place->address, place->module), place->file);
    }
    return hash_text(place->line, place->file);
}

/* The search for a stack's own line, from the innermost place outward. */
typedef struct search {
    tn_site site;
    uint64_t owner_identity;
    int best; /* A standing, or -1. */
    bool is_within_import;
    bool is_within_spawn;
} search;

static void consider(search *state, const tn_place *place, uint32_t frame, uint32_t inlined) {
    /* multiprocessing starts its workers with python -c. */
    int rank = state->is_within_spawn ? RUNTIME : (int)standing_of(place);
    if (rank > state->best) {
        state->best = rank;
        state->owner_identity = identity_of(place);
        state->site = (tn_site){.frame = frame, .inlined = inlined};
        state->site.is_import = state->is_within_import;
        state->site.is_cell = tn_place_is_numbered_cell(place) ||
                              strstr(place->file, "/ipykernel_") != NULL ||
                              starts_with(place->file, "<ipython-input-");
    }
    state->is_within_import |= starts_with(place->file, "<frozen importlib");
    state->is_within_spawn |= strcmp(place->function, "spawn_main") == 0;
}

/* Tenure's own frames own nothing. */
static bool is_hidden(const tn_frame *frame) {
    return tn_frame_is_tenures(frame) || tn_frame_is_inference_mark(frame);
}

static bool is_loader(const char *function) {
    static const char *const starts[] = {"load",     "_load",    "read_", "from_pretrained",
                                         "__init__", "deepcopy", "_apply"};
    const char *dot = strrchr(function, '.');
    for (size_t i = 0; i < TN_COUNT_OF(starts); i++) {
        if (starts_with(dot == NULL ? function : dot + 1, starts[i])) {
            return true;
        }
    }
    return false;
}

static tn_status search_stack(tn_sites *sites, tn_frame_list stack, search *state) {
    static const char *const drivers[] = {"/libOpenCL", "/libpocl"};
    bool has_python = false;
    bool has_driver = false;
    bool has_loader = false;
    bool has_mark = false;
    for (uint32_t i = 0; i < stack.count; i++) {
        tn_frame frame = tn_recording_get_frame(sites->recording, stack.frames[i]);
        has_python |= frame.is_python && !is_hidden(&frame);
        has_loader |= frame.is_python && is_loader(frame.function);
        has_mark |= tn_frame_is_inference_mark(&frame);
        has_driver |= !frame.is_python && has_any(frame.file, drivers, TN_COUNT_OF(drivers));
    }
    for (uint32_t i = 0; i < stack.count; i++) {
        tn_frame frame = tn_recording_get_frame(sites->recording, stack.frames[i]);
        if (has_python != frame.is_python || is_hidden(&frame)) {
            continue;
        }
        if (frame.is_python || standing_of_module(frame.file) != NAMELESS) {
            tn_place place = bare_place(&frame);
            consider(state, &place, i, 0);
            continue;
        }
        tn_place_range range;
        TN_TRY(resolve(sites, stack.frames[i], &range));
        for (uint32_t inlined = 0; inlined < range.count; inlined++) {
            consider(state, &sites->places.items[range.first + inlined], i, inlined);
        }
    }
    state->site.is_in_driver = has_driver;
    state->site.is_loading = has_loader;
    state->site.is_inferred = has_mark;
    state->site.is_python = has_python;
    /* With no line of the user's, an import anywhere in the stack is the cause. */
    state->site.is_import |= state->is_within_import && state->best < NAMELESS;
    return TN_OK;
}

tn_status tn_sites_reach(tn_sites *sites, uint32_t stack) {
    while (sites->of_stack.count <= stack) {
        search state = {.best = -1};
        tn_frame_list frames = tn_recording_get_stack(sites->recording, sites->of_stack.count);
        TN_TRY(search_stack(sites, frames, &state));
        uint32_t *owner_plus_one = tn_map_reach(&sites->owners, (tn_key){state.owner_identity, 0});
        TN_TRY_MEMORY(owner_plus_one);
        if (*owner_plus_one == 0) {
            *owner_plus_one = (uint32_t)sites->owners.count;
        }
        state.site.owner = *owner_plus_one - 1;
        TN_TRY(tn_vector_push(&sites->of_stack, state.site));
    }
    return TN_OK;
}

tn_status tn_sites_expand(tn_sites *sites, uint32_t stack, tn_call_path *out_path) {
    const tn_site site = sites->of_stack.items[stack];
    tn_frame_list frames = tn_recording_get_stack(sites->recording, stack);
    out_path->count = 0;
    out_path->own = 0;
    for (uint32_t i = 0; i < frames.count; i++) {
        tn_frame frame = tn_recording_get_frame(sites->recording, frames.frames[i]);
        if (is_hidden(&frame)) {
            continue;
        }
        tn_place_range range;
        TN_TRY(resolve(sites, frames.frames[i], &range));
        if (i == site.frame) {
            out_path->own = out_path->count + site.inlined;
        }
        for (uint32_t inlined = 0; inlined < range.count; inlined++) {
            out_path->places[out_path->count++] = range.first + inlined;
        }
    }
    return TN_OK;
}

tn_status tn_sites_create(const tn_recording *recording, tn_sites *out_sites) {
    *out_sites = (tn_sites){.recording = recording, .owners = TN_MAP_OF(uint32_t)};
    return tn_symbols_create(&out_sites->symbols);
}

void tn_sites_destroy(tn_sites *sites) {
    tn_symbols_destroy(sites->symbols);
    free(sites->of_stack.items);
    free(sites->of_frame.items);
    free(sites->places.items);
    tn_map_clear(&sites->owners);
    *sites = (tn_sites){0};
}
