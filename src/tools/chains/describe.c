#include "tools/chains/describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/units.h"

/* Of two causes in one chain, the earlier here is the one to cure. */
static const struct {
    tn_cause cause;
    const char *key;
    const char *advice;
} causes[] = {
    {TN_CAUSE_COPIED, "copied",
     "Workers copy these objects by reading them, since that writes their reference counts: keep "
     "the data in one NumPy or Arrow array."},
    {TN_CAUSE_GARBAGE, "garbage",
     "It is garbage in a cycle, and waits for Python's collector: break the cycle, or call "
     "gc.collect()."},
    {TN_CAUSE_LOST, "lost",
     "Nothing points to it, so native code has lost it: look for a missing free, or for shared "
     "pointers in a cycle."},
    {TN_CAUSE_OUTPUT, "notebook_output",
     "The notebook keeps every cell's result: end such cells with a semicolon, or run %reset -f "
     "out."},
    {TN_CAUSE_MEMO, "cache",
     "The cache keeps every argument and result, and a method's self too: give it a maxsize."},
    {TN_CAUSE_EXCEPTION, "exception",
     "A saved exception keeps the variables of every function that it passed through: keep its "
     "text instead."},
    {TN_CAUSE_GRAPH, "autograd",
     "A tensor that requires grad keeps the graph that computed it: keep .detach() or .item() "
     "instead."},
    {TN_CAUSE_VIEW, "view",
     "A slice keeps all of the memory that it was cut from: copy the slice, with .copy(), .clone() "
     "or Arrow's .take()."},
    {TN_CAUSE_ONEDNN, "onednn",
     "oneDNN caches a primitive for each shape of input: pad inputs to a few shapes, or lower "
     "ONEDNN_PRIMITIVE_CACHE_CAPACITY and LRU_CACHE_CAPACITY."},
    {TN_CAUSE_THREAD_LOCAL, "thread_local",
     "A thread's own data lasts as long as the thread: clear it after each task."},
    {TN_CAUSE_CONTAINER, "container",
     "The container gains items and keeps them: remove those that are done with, or bound it."},
};

static const struct {
    tn_link link;
    const char *key;
} links[] = {
    {TN_LINK_GLOBAL, "global"},       {TN_LINK_LOCAL, "local"},     {TN_LINK_STATIC, "static"},
    {TN_LINK_UNNAMED, "unnamed"},     {TN_LINK_GARBAGE, "garbage"}, {TN_LINK_LOST, "lost"},
    {TN_LINK_ATTRIBUTE, "attribute"}, {TN_LINK_CLOSURE, "closure"}, {TN_LINK_DEFAULT, "default"},
    {TN_LINK_ITEM, "item"},           {TN_LINK_BASE, "base"},       {TN_LINK_NATIVE, "native"},
    {TN_LINK_MORE, "more"},           {TN_LINK_BLOCK, "block"},
};

__attribute__((format(printf, 2, 3))) static void add(tn_chain_line *line, const char *format,
                                                      ...) {
    size_t length = strlen(line->text);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line->text + length, sizeof line->text - length, format, values);
    va_end(values);
}

static void add_count(tn_chain_line *line, uint64_t count) {
    uint64_t unit = 1;
    while (count / unit >= 1000) {
        unit *= 1000;
    }
    add(line, "%" PRIu64, count / unit);
    while ((unit /= 1000) != 0) {
        add(line, ",%03" PRIu64, count / unit % 1000);
    }
}

static const char *shorten_type(const tn_step *step) {
    const char *dot = strrchr(step->type, '.');
    return step->cause == TN_CAUSE_MEMO           ? "lru_cache"
           : step->cause == TN_CAUSE_THREAD_LOCAL ? "threading.local"
           : dot != NULL                          ? dot + 1
                                                  : step->type;
}

static void add_object(tn_chain_line *line, const tn_step *step) {
    add(line, "%s", shorten_type(step));
    if (step->count != 0) {
        add(line, step->cause == TN_CAUSE_VIEW ? ", a slice of " : " of ");
        add_count(line, step->count);
        add(line, "%s", step->cause == TN_CAUSE_VIEW ? " rows" : "");
    } else if (step->size_bytes != 0) {
        add(line, step->cause == TN_CAUSE_VIEW ? ", a %s view" : ", %s", TN_SIZE(step->size_bytes));
    }
}

/* Says whether the step has a name, or a phrase in its place. */
static bool add_name(tn_chain_line *line, const tn_step *step) {
    static const struct {
        tn_link link;
        const char *before;
    } phrases[] = {
        {TN_LINK_GLOBAL, ""},
        {TN_LINK_LOCAL, "local "},
        {TN_LINK_STATIC, "a static variable, "},
        {TN_LINK_UNNAMED, "native code, from a place that has no name"},
        {TN_LINK_GARBAGE, "only garbage that waits for the collector"},
        {TN_LINK_LOST, "nothing"},
        {TN_LINK_ATTRIBUTE, "."},
        {TN_LINK_CLOSURE, "its closure's "},
        {TN_LINK_DEFAULT, "the default of "},
        {TN_LINK_MORE, "..."},
    };
    for (size_t i = 0; i < TN_COUNT_OF(phrases); i++) {
        if (step->link == (char)phrases[i].link) {
            bool is_hidden = step->link == TN_LINK_ATTRIBUTE && step->name[0] == '\0';
            add(line, "%s%s", phrases[i].before, is_hidden ? "?" : step->name);
            return true;
        }
    }
    return false;
}

const char *tn_chain_describe(const tn_chain *chain, tn_chain_line *out_line) {
    out_line->text[0] = '\0';
    bool is_path = false; /* The text ends in a name, to which an attribute's can be joined. */
    for (const tn_step *step = chain->steps, *end = step + chain->count; step < end; step++) {
        add(out_line, "%s", step == chain->steps || is_path ? "" : " -> ");
        is_path = (step->link == TN_LINK_GLOBAL || step->link == TN_LINK_ATTRIBUTE) &&
                  step + 1 < end && step[1].link == TN_LINK_ATTRIBUTE && step->count == 0 &&
                  step->cause == TN_CAUSE_NONE;
        if (add_name(out_line, step)) {
            if (!is_path && step->type[0] != '\0') {
                add(out_line, " (");
                add_object(out_line, step);
                add(out_line, ")");
            }
        } else if (step->link == TN_LINK_BASE && step->size_bytes != 0) {
            add(out_line, "its base, %s", TN_SIZE(step->size_bytes));
        } else if (step->link == TN_LINK_BLOCK) {
            add(out_line, "memory, %s", TN_SIZE(step->size_bytes));
        } else {
            add_object(out_line, step);
        }
    }
    return out_line->text;
}

tn_cause tn_chain_find_cause(const tn_chain *chain, bool is_growing) {
    bool has_items = false;
    for (size_t i = 0; i < TN_COUNT_OF(causes); i++) {
        for (const tn_step *step = chain->steps; step < chain->steps + chain->count; step++) {
            if (step->cause == (char)causes[i].cause) {
                return causes[i].cause;
            }
            has_items |= step->count > 1;
        }
    }
    return is_growing && has_items ? TN_CAUSE_CONTAINER : TN_CAUSE_NONE;
}

static size_t find_cause(tn_cause cause) {
    size_t i = 0;
    while (i < TN_COUNT_OF(causes) && causes[i].cause != cause) {
        i++;
    }
    return i;
}

const char *tn_cause_get_advice(tn_cause cause) {
    return find_cause(cause) < TN_COUNT_OF(causes) ? causes[find_cause(cause)].advice : NULL;
}

static void write_step(tn_json *json, const tn_step *step) {
    const char *link = "reference";
    for (size_t i = 0; i < TN_COUNT_OF(links); i++) {
        link = step->link == (char)links[i].link ? links[i].key : link;
    }
    tn_json_object(json, NULL);
    tn_json_text(json, "link", link);
    tn_json_text(json, "name", step->name);
    tn_json_text(json, "type", step->type);
    tn_json_whole(json, "count", step->count);
    tn_json_whole(json, "bytes", step->size_bytes);
    tn_json_end(json);
}

void tn_chain_write_json(tn_json *json, const tn_chain *chain, tn_cause cause,
                         uint64_t size_bytes) {
    tn_chain_line line;
    tn_json_object(json, NULL);
    tn_json_whole(json, "bytes", size_bytes);
    tn_json_text(json, "text", tn_chain_describe(chain, &line));
    if (tn_cause_get_advice(cause) != NULL) {
        tn_json_text(json, "cause", causes[find_cause(cause)].key);
        tn_json_text(json, "advice", tn_cause_get_advice(cause));
    } else {
        tn_json_null(json, "cause");
        tn_json_null(json, "advice");
    }
    tn_json_array(json, "steps");
    for (uint32_t i = 0; i < chain->count; i++) {
        write_step(json, &chain->steps[i]);
    }
    tn_json_end(json);
    tn_json_end(json);
}
