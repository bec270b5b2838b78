/* The owners at the peak and at the end as a heap profile: pprof's profile.proto, in gzip.
 *
 * A message's fields may come in any order, so each string, function and location is written where
 * it is first needed. Frames are resolved here, and the viewer needs no binaries. */
#include <inttypes.h>
#include <zlib.h>

#include "base/arithmetic.h"
#include "tools/report/wording.h"
#include "tools/report/write.h"

/* The fields of a Profile. Those of the messages within it are numbered where they are written. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    TIME_NANOS = 9,
    COMMENT = 13,
};

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    GZIP_WINDOW = 15 + 16,
    NAME_BYTES = 1024
};

typedef TN_VECTOR(uint8_t) message;

typedef struct profile {
    tn_report *report;
    tn_status status; /* The first failure, after which nothing is written. */
    message whole;
    tn_map strings;   /* By hash: the index, plus one. */
    tn_map functions; /* By name and file. */
    tn_map locations; /* By function and line. */
} profile;

static void put_bytes(profile *out, message *to, const void *bytes, size_t count) {
    uint32_t at = to->count;
    out->status = out->status == TN_OK ? tn_vector_reach(to, (uint64_t)at + count) : out->status;
    if (out->status == TN_OK && count > 0) {
        memcpy(to->items + at, bytes, count);
    }
}

static void put_varint(profile *out, message *to, uint64_t value) {
    do {
        put_bytes(out, to, &(uint8_t){(uint8_t)(value > 127 ? value | 128 : value)}, 1);
        value >>= 7;
    } while (value != 0);
}

static void put_number(profile *out, message *to, unsigned field, uint64_t value) {
    put_varint(out, to, field << 3 | WIRE_NUMBER);
    put_varint(out, to, value);
}

static void put_field(profile *out, message *to, unsigned field, const void *bytes, size_t count) {
    put_varint(out, to, field << 3 | WIRE_BYTES);
    put_varint(out, to, count);
    put_bytes(out, to, bytes, count);
}

/* Frees `inner`. */
static void put_message(profile *out, message *to, unsigned field, message *inner) {
    put_field(out, to, field, inner->items, inner->count);
    free(inner->items);
}

/* A message of numbers alone, which are its fields from the first on. Zero is the default. */
static message of_numbers(profile *out, const uint64_t *values, unsigned count) {
    message result = {0};
    for (unsigned i = 0; i < count; i++) {
        if (values[i] != 0) {
            put_number(out, &result, i + 1, values[i]);
        }
    }
    return result;
}

#define NUMBERS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8

static void put_numbers(profile *out, message *to, unsigned field, const uint64_t *values,
                        unsigned count) {
    message inner = of_numbers(out, values, count);
    put_message(out, to, field, &inner);
}

/* Numbers keys from 1, and says whether this one is new. */
static bool reach(profile *out, tn_map *map, tn_key key, uint64_t *out_number) {
    uint64_t *number = tn_map_reach(map, key);
    if (number == NULL) {
        out->status = TN_OUT_OF_MEMORY;
        *out_number = 1;
        return false;
    }
    bool is_new = *number == 0;
    *number = is_new ? map->count : *number;
    *out_number = *number;
    return is_new;
}

/* The format demands UTF-8, and viewers print it as it is. */
static uint64_t index_of(profile *out, const char *text) {
    size_t length = strlen(text);
    uint64_t number = 0;
    if (reach(out, &out->strings, (tn_key){tn_hash_bytes(0, text, length), length}, &number)) {
        char escaped[TN_RECORDING_MOST_TEXT_BYTES];
        tn_text_escape(text, escaped, sizeof escaped);
        put_field(out, &out->whole, STRING_TABLE, escaped, strlen(escaped));
    }
    return number - 1;
}

/* Viewers tell functions apart by name alone, so Python's get their module's before it. */
static void name_function(const tn_place *place, char out_name[NAME_BYTES]) {
    const char *path = place->is_python ? place->file : place->module;
    const char *end = strchr(path, '\0');
    const char *package = strstr(path, "/__init__.py");
    end = package != NULL ? package : end - path > 3 && strcmp(end - 3, ".py") == 0 ? end - 3 : end;
    const char *name = end;
    while (name > path && name[-1] != '/') {
        name--;
    }
    int length = (int)(end - name);
    if (place->is_python) {
        (void)snprintf(out_name, NAME_BYTES, "%.*s.%s", length, name, place->function);
    } else if (place->function[0] != '\0') {
        (void)snprintf(out_name, NAME_BYTES, "%s", place->function);
    } else {
        (void)snprintf(out_name, NAME_BYTES, "%.*s+0x%" PRIx64, length, name, place->address);
    }
}

static uint64_t location_of(profile *out, const tn_place *place) {
    char text[NAME_BYTES];
    name_function(place, text);
    uint64_t name = index_of(out, text);
    uint64_t file = index_of(out, place->file[0] != '\0' ? place->file : place->module);
    uint64_t function = 0;
    if (reach(out, &out->functions, (tn_key){name, file}, &function)) {
        /* With a system name, pprof would take "<module>" for a template's arguments. */
        put_numbers(out, &out->whole, FUNCTION, NUMBERS(function, name, 0, file));
    }
    uint64_t location = 0;
    if (reach(out, &out->locations, (tn_key){function, place->line}, &location)) {
        message inner = of_numbers(out, NUMBERS(location, 1));
        put_numbers(out, &inner, 4, NUMBERS(function, place->line));
        put_message(out, &out->whole, LOCATION, &inner);
    }
    return location;
}

static void put_label(profile *out, message *sample, const char *key, const char *text) {
    uint64_t key_index = index_of(out, key);
    uint64_t text_index = index_of(out, text);
    put_numbers(out, sample, 3, NUMBERS(key_index, text_index));
}

static void put_sample(profile *out, const tn_holding *holding, bool is_peak) {
    static const tn_place nowhere = {.file = "", .function = "(no stack)", .module = ""};
    tn_sites *sites = &out->report->sites;
    tn_call_path path;
    out->status =
        out->status == TN_OK ? tn_sites_expand(sites, holding->holder, &path) : out->status;
    if (out->status != TN_OK) {
        return;
    }
    message sample = {0};
    for (uint32_t i = 0; i < tn_max(path.count, 1); i++) {
        const tn_place *place = path.count == 0 ? &nowhere : &sites->places.items[path.places[i]];
        put_number(out, &sample, 1, location_of(out, place));
        if (i == path.own) {
            put_label(out, &sample, "owner",
                      path.count == 0 ? place->function : tn_say_place(place).text);
        }
    }
    const uint64_t values[] = {holding->count, holding->size_bytes};
    for (size_t i = 0; i < 4; i++) {
        put_number(out, &sample, 2, (i < 2) == is_peak ? values[i % 2] : 0);
    }
    put_label(out, &sample, "kind", tn_words_of_kind[holding->kind].key);
    put_message(out, &out->whole, SAMPLE, &sample);
}

static void put_profile(profile *out) {
    /* The last is the viewer's default. */
    static const char *const types[] = {"peak_objects", "peak_space", "inuse_objects",
                                        "inuse_space"};
    const tn_report *report = out->report;
    (void)index_of(out, "");
    for (size_t i = 0; i < TN_COUNT_OF(types); i++) {
        uint64_t type = index_of(out, types[i]);
        uint64_t unit = index_of(out, i % 2 == 0 ? "count" : "bytes");
        put_numbers(out, &out->whole, SAMPLE_TYPE, NUMBERS(type, unit));
    }
    /* One mapping, which says that it has its functions, files, lines and inlined calls. */
    char program[NAME_BYTES];
    const char *command = report->processes.items[0].command;
    (void)snprintf(program, sizeof program, "%.*s", (int)strcspn(command, " "), command);
    uint64_t name = index_of(out, program);
    put_numbers(out, &out->whole, MAPPING, NUMBERS(1, 0, 0, 0, name, 0, 1, 1, 1, 1));
    put_number(out, &out->whole, TIME_NANOS,
               tn_recording_get_info(report->recording)->start_unix_ns);
    for (uint32_t i = 0; i < report->peak_holdings.count; i++) {
        put_sample(out, &report->peak_holdings.items[i], true);
    }
    for (uint32_t i = 0; i < report->end_holdings.count; i++) {
        put_sample(out, &report->end_holdings.items[i], false);
    }
    tn_notes notes;
    tn_say_notes(report, &notes);
    for (uint32_t i = 0; i < notes.count; i++) {
        put_number(out, &out->whole, COMMENT, index_of(out, notes.texts[i]));
    }
}

static tn_status write_gzip(const message *whole, FILE *stream) {
    z_stream zip = {.next_in = whole->items, .avail_in = whole->count};
    if (deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to compress the profile");
    }
    for (int state = Z_OK; state == Z_OK;) {
        uint8_t piece[1 << 14];
        zip.next_out = piece;
        zip.avail_out = sizeof piece;
        state = deflate(&zip, Z_FINISH);
        (void)fwrite(piece, 1, sizeof piece - zip.avail_out, stream);
    }
    deflateEnd(&zip);
    return TN_OK;
}

tn_status tn_report_write_pprof(tn_report *report, FILE *stream) {
    profile out = {.report = report,
                   .strings = TN_MAP_OF(uint64_t),
                   .functions = TN_MAP_OF(uint64_t),
                   .locations = TN_MAP_OF(uint64_t)};
    put_profile(&out);
    tn_status status = out.status == TN_OK ? write_gzip(&out.whole, stream) : out.status;
    free(out.whole.items);
    tn_map_clear(&out.strings);
    tn_map_clear(&out.functions);
    tn_map_clear(&out.locations);
    return status;
}
