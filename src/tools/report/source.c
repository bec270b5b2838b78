/* Quoting a line of the program's source. A string may be a password, and a comment may quote one,
 * so both are left out. Either may have begun on any earlier line. */
#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/arithmetic.h"
#include "tools/report/wording.h"

enum {
    MOST_SOURCE_BYTES = 4 << 20,
    MOST_DOTS = 3
};

typedef enum language {
    NOT_SOURCE,
    PYTHON,
    RUST,
    C_FAMILY
} language;

/* A string's text lies between `first` and `last`, and its closing mark ends at `end`. */
typedef struct string {
    const char *first;
    const char *last;
    const char *end;
} string;

typedef struct quoter {
    uint32_t lines_ahead; /* Of the wanted one, plus one. */
    size_t length;
    tn_phrase line;
} quoter;

/* A recording may come from someone else, and must not get just any file quoted. */
static language find_language(const char *path) {
    static const struct {
        const char *ending;
        language language;
    } known[] = {{".py", PYTHON},    {".rs", RUST},      {".c", C_FAMILY},
                 {".h", C_FAMILY},   {".cc", C_FAMILY},  {".cpp", C_FAMILY},
                 {".cxx", C_FAMILY}, {".hpp", C_FAMILY}, {".cu", C_FAMILY}};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending != NULL && i < TN_COUNT_OF(known); i++) {
        if (strcmp(ending, known[i].ending) == 0) {
            return known[i].language;
        }
    }
    return NOT_SOURCE;
}

static bool is_current(const tn_report *report, const char *path) {
    struct stat about;
    if (path[0] != '/' || stat(path, &about) != 0) {
        return false;
    }
    uint64_t written_ns = (uint64_t)about.st_mtim.tv_sec * 1000000000 + about.st_mtim.tv_nsec;
    return S_ISREG(about.st_mode) && about.st_size <= MOST_SOURCE_BYTES &&
           written_ns <= tn_recording_get_info(report->recording)->start_unix_ns;
}

static bool starts_with(const char *at, const char *mark) {
    return strncmp(at, mark, strlen(mark)) == 0;
}

static string close_raw(const char *first, const char *mark) {
    const char *last = strstr(first, mark);
    const char *end = last == NULL ? strchr(first, '\0') : last + strlen(mark);
    return (string){first, last == NULL ? end : last, end};
}

/* Between the braces of a formatted string, strings may have the same quotes. */
static string close_escaped(const char *first, const char *mark, bool spans_lines,
                            bool is_formatted) {
    const char *at = first;
    for (size_t depth = 0; *at != '\0'; at++) {
        if (depth == 0 && starts_with(at, mark)) {
            return (string){first, at, at + strlen(mark)};
        }
        if (depth == 0 && *at == '\n' && !spans_lines) {
            break;
        }
        if (*at == '\\' && at[1] != '\0' && at[1] != '{') {
            at += starts_with(at + 1, "\r\n") ? 2 : 1;
        } else if (depth == 0 && starts_with(at, "{{")) {
            at++;
        } else if (depth > 0 && (*at == '"' || *at == '\'')) {
            at = close_raw(at + 1, (char[]){*at, '\0'}).end - 1;
        } else if (is_formatted) {
            depth += (*at == '{') - (*at == '}' && depth > 0);
        }
    }
    return (string){first, at, at};
}

static string read_python_string(const char *text, const char *at) {
    char mark[] = {*at, *at, *at, '\0'};
    bool is_triple = starts_with(at, mark);
    mark[is_triple ? 3 : 1] = '\0';
    const char *prefix = at;
    while (prefix > text && isalpha((unsigned char)prefix[-1])) {
        prefix--;
    }
    bool is_formatted =
        prefix + strspn(prefix, "fFtTrR") == at && prefix + strspn(prefix, "rR") < at;
    return close_escaped(at + strlen(mark), mark, is_triple, is_formatted);
}

/* Raw ones are R"tag(text)tag" in C++ and r#"text"# in Rust. */
static string read_native_string(const char *text, const char *at, language written_in) {
    char mark[32];
    const char *before = at;
    while (before > text && before[-1] == '#') {
        before--;
    }
    int tag_length = (int)strcspn(at + 1, "(\"\n");
    if (written_in == RUST && before > text && before[-1] == 'r') {
        (void)snprintf(mark, sizeof mark, "\"%.*s", (int)(at - before), before);
        return close_raw(at + 1, mark);
    }
    if (written_in == C_FAMILY && at > text && at[-1] == 'R' && at[1 + tag_length] == '(') {
        (void)snprintf(mark, sizeof mark, ")%.*s\"", tag_length, at + 1);
        return close_raw(at + 2 + tag_length, mark);
    }
    return close_escaped(at + 1, "\"", written_in == RUST, false);
}

/* For plain code, gives one character and no text. */
static string read_string(const char *text, const char *at, language written_in) {
    if (written_in == PYTHON && (*at == '"' || *at == '\'')) {
        return read_python_string(text, at);
    }
    if (*at == '"') {
        return read_native_string(text, at, written_in);
    }
    /* Other apostrophes group digits, or name Rust's lifetimes. */
    if (*at == '\'' && at[1] != '\0' && (at[1] == '\\' || at[2] == '\'')) {
        return close_escaped(at + 1, "'", false, false);
    }
    return (string){at + 1, at + 1, at + 1};
}

/* Gives `at` if no comment starts there. */
static const char *pass_comment(const char *at, language written_in) {
    if (starts_with(at, written_in == PYTHON ? "#" : "//")) {
        return at + strcspn(at, "\n");
    }
    return written_in != PYTHON && starts_with(at, "/*") ? close_raw(at + 2, "*/").end : at;
}

/* Keeps up to `most` characters of the wanted line, as dots if they are hidden. */
static void take(quoter *out, const char *at, const char *end, size_t most, bool is_hidden) {
    for (; at < end && out->lines_ahead > 0; at++) {
        if (*at == '\n') {
            out->lines_ahead--;
        } else if (out->lines_ahead == 1 && most > 0 && out->length + 1 < sizeof out->line.text &&
                   (out->length > 0 || !isspace((unsigned char)*at))) {
            out->line.text[out->length++] = (char)(is_hidden ? '.' : *at);
            most--;
        }
    }
}

static tn_phrase quote(const char *text, uint32_t line, language written_in) {
    quoter out = {.lines_ahead = line};
    for (const char *at = text, *end; *at != '\0' && out.lines_ahead > 0; at = end) {
        end = pass_comment(at, written_in);
        take(&out, at, end, 0, true);
        if (end == at) {
            string found = read_string(text, at, written_in);
            end = found.end;
            take(&out, at, found.first, SIZE_MAX, false);
            take(&out, found.first, found.last, MOST_DOTS, true);
            take(&out, found.last, end, SIZE_MAX, false);
        }
    }
    while (out.length > 0 && isspace((unsigned char)out.line.text[out.length - 1])) {
        out.line.text[--out.length] = '\0';
    }
    return out.line;
}

tn_phrase tn_read_source(const tn_report *report, const tn_place *place) {
    tn_phrase result = {{0}};
    language written_in = find_language(place->file);
    FILE *stream = written_in != NOT_SOURCE && is_current(report, place->file)
                       ? fopen(place->file, "re")
                       : NULL;
    if (stream == NULL) {
        return result;
    }
    char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', stream) > 0) {
        result = quote(text, place->line, written_in);
    }
    free(text);
    (void)fclose(stream);
    return result;
}
