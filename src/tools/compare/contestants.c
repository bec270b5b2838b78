#include "tools/compare/contestants.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "tools/compare/serving.h"

#define NO_MEMORY "no memory for the list of allocators"
#define TUNABLES "GLIBC_TUNABLES"

typedef struct recipe {
    const char *name;
    const char *family;       /* Whose variables it gets. */
    const char *libraries[4]; /* The first that serves is used. */
    const char *tuning;
} recipe;

static const recipe known[] = {
    {"glibc", "glibc", {NULL}, NULL},
    {"tcmalloc", "tcmalloc", {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4"}, NULL},
    {"jemalloc", "jemalloc", {"libjemalloc.so.2"}, NULL},
    {"jemalloc-tuned",
     "",
     {"libjemalloc.so.2"},
     "MALLOC_CONF=oversize_threshold:1,background_thread:true,metadata_thp:auto,"
     "dirty_decay_ms:-1,muzzy_decay_ms:-1"},
    {"mimalloc", "mimalloc", {"libmimalloc.so.3", "libmimalloc.so.2"}, NULL},
    {"tenure", "tenure", {NULL}, NULL},
};

/* The first match decides. A NULL family is everyone's. */
static const struct {
    const char *prefix;
    const char *family;
} owners[] = {
    {"MALLOC_CONF=", "jemalloc"}, {"MALLOC_", "glibc"},          {"TCMALLOC_", "tcmalloc"},
    {"MIMALLOC_", "mimalloc"},    {"TENURE_PRIVATE_", "nobody"}, {"TENURE_RPC_KEY=", NULL},
    {"TENURE_", "tenure"},
};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

__attribute__((format(printf, 2, 3))) static tn_status add(tn_texts *texts, const char *format,
                                                           ...) {
    TN_TRY(tn_vector_extend(texts));
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    *tn_vector_last(texts) = length < 0 ? NULL : text;
    return length < 0 ? tn_fail(TN_OUT_OF_MEMORY, NO_MEMORY) : TN_OK;
}

static void destroy_texts(tn_texts *texts) {
    for (uint32_t i = 0; i < texts->count; i++) {
        free(texts->items[i]);
    }
    free(texts->items);
}

/* Copies the entries of a list variable that are wanted, with colons between them. */
static tn_status filter(const char *variable, const char *separators,
                        bool (*is_wanted)(const char *entry), char **out_list) {
    const char *rest = getenv(variable);
    rest = rest == NULL ? "" : rest;
    char *list = *out_list = calloc(strlen(rest) + 2, 1);
    TN_REQUIRE_MEMORY(list, NO_MEMORY);
    size_t kept = 0;
    while (*(rest += strspn(rest, separators)) != '\0') {
        size_t length = strcspn(rest, separators);
        memcpy(list + kept, rest, length);
        list[kept + length] = '\0';
        if (is_wanted(list + kept)) {
            kept += length;
            list[kept++] = ':';
        }
        rest += length;
    }
    list[tn_excess(kept, 1)] = '\0';
    return TN_OK;
}

static bool is_no_allocator(const char *library) {
    return tn_serving_find_obstacle(library) != NULL;
}

static bool leaves_malloc_alone(const char *tunable) {
    return !starts_with(tunable, "glibc.malloc.");
}

/* What is left of the user's lists without their allocators. */
typedef struct common {
    char *preloads;
    char *tunables;
} common;

static tn_status add_setting(tn_contestant *contestant, const char *setting) {
    TN_TRY(add(&contestant->settings, "%s", setting));
    return add(&contestant->environment, "%s", setting);
}

static tn_status pass_on(const char *variable, const char *family, const common *shared,
                         tn_contestant *contestant) {
    if (starts_with(variable, "LD_PRELOAD=")) {
        return TN_OK;
    }
    if (starts_with(variable, TUNABLES "=") && strstr(variable, "glibc.malloc.") != NULL) {
        return strcmp(family, "glibc") == 0
                   ? add_setting(contestant, variable)
                   : add(&contestant->environment, TUNABLES "=%s", shared->tunables);
    }
    size_t at = 0;
    while (at < TN_COUNT_OF(owners) && !starts_with(variable, owners[at].prefix)) {
        at++;
    }
    if (at == TN_COUNT_OF(owners) || owners[at].family == NULL) {
        return add(&contestant->environment, "%s", variable);
    }
    return strcmp(family, owners[at].family) == 0 ? add_setting(contestant, variable) : TN_OK;
}

static tn_status make_environment(const recipe *wanted, const common *shared,
                                  tn_contestant *contestant) {
    for (char **variable = environ; *variable != NULL; variable++) {
        TN_TRY(pass_on(*variable, wanted->family, shared, contestant));
    }
    if (wanted->tuning != NULL) {
        TN_TRY(add_setting(contestant, wanted->tuning));
    }
    const char *own = contestant->library == NULL ? "" : contestant->library;
    if (*own != '\0' || *shared->preloads != '\0') {
        TN_TRY(add(&contestant->environment, "LD_PRELOAD=%s%s%s", own,
                   *own != '\0' && *shared->preloads != '\0' ? ":" : "", shared->preloads));
    }
    return tn_vector_extend(&contestant->environment);
}

static tn_status enter(const recipe *wanted, const common *shared, tn_contestants *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, wanted->name) == 0) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "two allocators are called '%s' (name a peer by --peer NAME=PATH)",
                           wanted->name);
        }
    }
    TN_TRY(tn_vector_extend(list));
    tn_contestant *contestant = tn_vector_last(list);
    contestant->name = strdup(wanted->name);
    TN_REQUIRE_MEMORY(contestant->name, NO_MEMORY);
    contestant->is_tenure = strcmp(wanted->family, "tenure") == 0;
    const char *const *library = wanted->libraries;
    contestant->absence = contestant->is_tenure ? NULL : tn_serving_find_obstacle(*library);
    for (size_t i = 1; contestant->absence != NULL && wanted->libraries[i] != NULL; i++) {
        if (tn_serving_find_obstacle(wanted->libraries[i]) == NULL) {
            library = &wanted->libraries[i];
            contestant->absence = NULL;
        }
    }
    if (*library != NULL) {
        contestant->library = strdup(*library);
        TN_REQUIRE_MEMORY(contestant->library, NO_MEMORY);
    }
    return make_environment(wanted, shared, contestant);
}

/* For one that the user asked for. */
static tn_status require(const recipe *wanted, const common *shared, tn_contestants *list) {
    TN_TRY(enter(wanted, shared, list));
    const tn_contestant *last = tn_vector_last(list);
    if (last->absence != NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s %s",
                       last->library != NULL ? last->library : last->name, last->absence);
    }
    return TN_OK;
}

static tn_status enter_added(const char *text, const common *shared, tn_contestants *list) {
    size_t name_length = strcspn(text, "=/");
    bool is_named = text[name_length] == '=' && name_length > 0;
    const char *given = is_named ? text + name_length + 1 : text;
    /* The command may change its folder before it starts a child. */
    char *path = realpath(given, NULL);
    char *name = is_named ? strndup(text, name_length) : strdup(basename(given));
    tn_status status = TN_OK;
    if (path == NULL || name == NULL) {
        status =
            tn_fail(TN_INVALID_ARGUMENT, "cannot use the peer '%s': %s", given, strerror(errno));
    } else if (strpbrk(path, " :") != NULL) {
        status = tn_fail(TN_INVALID_ARGUMENT,
                         "LD_PRELOAD cannot hold the space or colon in '%s': move the file", path);
    } else {
        recipe wanted = {.name = name, .family = "", .libraries = {path}};
        for (size_t i = 0; i < TN_COUNT_OF(known); i++) {
            if (known[i].libraries[0] != NULL && strstr(basename(path), known[i].name) != NULL) {
                wanted.family = known[i].family;
            }
        }
        status = require(&wanted, shared, list);
    }
    free(path);
    free(name);
    return status;
}

/* Says whether `--peer text` adds the allocator whose name starts the list `names`. */
static bool adds_first(const char *text, const char *names) {
    size_t length = strcspn(names, ",");
    return length > 0 && strcspn(text, "=/") == length && text[length] == '=' &&
           strncmp(text, names, length) == 0;
}

static bool adds_any(const char *text, const char *names) {
    for (const char *at = names; at != NULL; at = strchr(at, ',')) {
        at += *at == ',';
        if (adds_first(text, at)) {
            return true;
        }
    }
    return false;
}

static tn_status enter_first(const char *names, const char *const *added, const common *shared,
                             tn_contestants *list) {
    uint32_t count_before = list->count;
    for (; *added != NULL; added++) {
        if (adds_first(*added, names)) {
            TN_TRY(enter_added(*added, shared, list));
        }
    }
    if (list->count > count_before) {
        return TN_OK;
    }
    size_t length = strcspn(names, ",");
    for (size_t i = 0; i < TN_COUNT_OF(known); i++) {
        if (strlen(known[i].name) == length && starts_with(names, known[i].name)) {
            return require(&known[i], shared, list);
        }
    }
    return tn_fail(TN_INVALID_ARGUMENT,
                   "unknown allocator '%.*s': use glibc, tcmalloc, jemalloc, jemalloc-tuned, "
                   "mimalloc, tenure or the NAME of a --peer",
                   (int)length, names);
}

static tn_status enter_named(const char *names, const char *const *added, const common *shared,
                             tn_contestants *list) {
    for (const char *name = names;; name++) {
        TN_TRY(enter_first(name, added, shared, list));
        name += strcspn(name, ",");
        if (*name == '\0') {
            return TN_OK;
        }
    }
}

static tn_status enter_all(const char *only, const char *const *added, common *shared,
                           tn_contestants *list) {
    TN_TRY(filter("LD_PRELOAD", " :", is_no_allocator, &shared->preloads));
    TN_TRY(filter(TUNABLES, ":", leaves_malloc_alone, &shared->tunables));
    if (only != NULL) {
        TN_TRY(enter_named(only, added, shared, list));
    }
    for (size_t i = 0; only == NULL && i < TN_COUNT_OF(known); i++) {
        TN_TRY(enter(&known[i], shared, list));
    }
    for (; *added != NULL; added++) {
        if (!adds_any(*added, only)) {
            TN_TRY(enter_added(*added, shared, list));
        }
    }
    return TN_OK;
}

tn_status tn_contestants_find(const char *only, const char *const *added,
                              tn_contestants *out_list) {
    *out_list = (tn_contestants){0};
    /* Were it inherited as ignored, no child's status could be read. */
    (void)signal(SIGCHLD, SIG_DFL);
    common shared = {0};
    tn_status status = enter_all(only, added, &shared, out_list);
    free(shared.preloads);
    free(shared.tunables);
    return status;
}

void tn_contestants_destroy(tn_contestants *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].library);
        destroy_texts(&list->items[i].environment);
        destroy_texts(&list->items[i].settings);
    }
    free(list->items);
}
