/* Which line of one recording is which of another, with neither's source.
 *
 * An edit moves lines, but seldom changes their file's name, their function or their order. So the
 * lines of each function are aligned as a diff aligns text, where lines are alike if they call the
 * same thing and hold as much. What is left over is matched if it has only moved. */
#include <math.h>

#include "base/arithmetic.h"
#include "tools/report/against/highs.h"

enum {
    MOST_CELLS = 1 << 24 /* A function of more than about 4,000 lines that allocate. */
};

/* Sorted lines that have something in common. */
typedef struct span {
    tn_line *first;
    tn_line *end;
} span;

typedef int (*line_order)(const tn_line *a, const tn_line *b);

static const char *path_of(const tn_line *line) {
    return line->place.file[0] != '\0' ? line->place.file : line->place.module;
}

static const char *name_of(const tn_line *line) {
    const char *slash = strrchr(path_of(line), '/');
    return slash == NULL ? path_of(line) : slash + 1;
}

static uint64_t position_of(const tn_line *line) {
    return line->place.line != 0 ? line->place.line : line->place.address;
}

/* Takes no account of folders, since a checkout may be anywhere. */
static int order_functions(const tn_line *a, const tn_line *b) {
    int order = a->side != b->side ? tn_order(a->side, b->side) : strcmp(name_of(a), name_of(b));
    return order != 0 ? order : strcmp(a->place.function, b->place.function);
}

static int order_files(const tn_line *a, const tn_line *b) {
    return strcmp(path_of(a), path_of(b));
}

static int compare_lines(const void *a, const void *b) {
    int order = order_functions(a, b);
    order = order != 0 ? order : order_files(a, b);
    return order != 0 ? order : tn_order(position_of(a), position_of(b));
}

/* Takes the lines that equal the first off `rest`. */
static span take_equals(span *rest, line_order order) {
    span taken = {rest->first, rest->first};
    while (taken.end < rest->end && order(taken.first, taken.end) == 0) {
        taken.end++;
    }
    rest->first = taken.end;
    return taken;
}

static double ratio_of(uint64_t a, uint64_t b) {
    return a == b ? 1 : (double)tn_min(a, b) / (double)tn_max(a, b);
}

/* Above zero, so that a line that was rewritten in place still finds its match. */
static float likeness_of(const tn_line *a, const tn_line *b) {
    double distance = fabs((double)position_of(a) - (double)position_of(b));
    return (float)(0.25 + (a->callee == b->callee) +
                   2 * ratio_of(a->high.size_bytes, b->high.size_bytes) +
                   ratio_of(a->request_bytes, b->request_bytes) + 0.25 / (1 + distance));
}

static void pair(tn_line *a, tn_line *b) {
    a->match = b;
    b->match = a;
}

/* Chooses the pairs that keep their order and are the most alike in sum. */
static tn_status align(span before, span after) {
    size_t rows = (size_t)(before.end - before.first) + 1;
    size_t columns = (size_t)(after.end - after.first) + 1;
    if (rows * columns > MOST_CELLS) {
        return TN_OK;
    }
    float *best = calloc(rows * columns, sizeof *best);
    TN_REQUIRE_MEMORY(best, "no host memory to match the lines of a function");
    for (size_t i = 1; i < rows; i++) {
        for (size_t j = 1; j < columns; j++) {
            float *cell = &best[i * columns + j];
            float paired =
                *(cell - columns - 1) + likeness_of(&before.first[i - 1], &after.first[j - 1]);
            *cell = fmaxf(paired, fmaxf(*(cell - columns), cell[-1]));
        }
    }
    for (size_t i = rows - 1, j = columns - 1; i > 0 && j > 0;) {
        const float *cell = &best[i * columns + j];
        if (*(cell - columns) >= *cell) {
            i--;
        } else if (cell[-1] >= *cell) {
            j--;
        } else {
            pair(&before.first[--i], &after.first[--j]);
        }
    }
    free(best);
    return TN_OK;
}

static size_t count_common_ending(const char *a, const char *b) {
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    size_t count = 0;
    while (count < tn_min(a_length, b_length) &&
           a[a_length - 1 - count] == b[b_length - 1 - count]) {
        count++;
    }
    return count + (count == a_length && count == b_length);
}

/* The lines of the file whose path ends most like that of `line`. */
static span find_nearest_file(span files, const tn_line *line) {
    span nearest = take_equals(&files, order_files);
    while (files.first < files.end) {
        span next = take_equals(&files, order_files);
        if (count_common_ending(path_of(next.first), path_of(line)) >
            count_common_ending(path_of(nearest.first), path_of(line))) {
            nearest = next;
        }
    }
    return nearest;
}

/* Several files may have the same name and function. Two are one if each is the other's nearest. */
static tn_status match_function(span before, span after) {
    for (span rest = after; rest.first < rest.end;) {
        span file = take_equals(&rest, order_files);
        span earlier = find_nearest_file(before, file.first);
        if (find_nearest_file(after, earlier.first).first == file.first) {
            TN_TRY(align(earlier, file));
        }
    }
    return TN_OK;
}

static bool has_only_moved(const tn_line *a, const tn_line *b) {
    return a->match == NULL && a->side == b->side && a->callee == b->callee &&
           !tn_highs_differ(&a->high, &b->high) &&
           (strcmp(name_of(a), name_of(b)) == 0 ||
            strcmp(a->place.function, b->place.function) == 0);
}

/* Lines that changed places, and those of a function or a file that was renamed. */
static void match_moved(tn_highs *before, tn_highs *after) {
    for (uint32_t i = 0; i < after->lines.count; i++) {
        tn_line *line = &after->lines.items[i];
        bool matters = tn_highs_differ(&line->high, &(tn_holding){0});
        for (uint32_t j = 0; matters && line->match == NULL && j < before->lines.count; j++) {
            if (has_only_moved(&before->lines.items[j], line)) {
                pair(&before->lines.items[j], line);
            }
        }
    }
}

tn_status tn_highs_match(tn_highs *before, tn_highs *after) {
    if (before->lines.count == 0 || after->lines.count == 0) {
        return TN_OK;
    }
    tn_vector_sort(&before->lines, compare_lines);
    tn_vector_sort(&after->lines, compare_lines);
    span earlier = {before->lines.items, before->lines.items + before->lines.count};
    span later = {after->lines.items, after->lines.items + after->lines.count};
    while (earlier.first < earlier.end && later.first < later.end) {
        int order = order_functions(earlier.first, later.first);
        span old_lines = order <= 0 ? take_equals(&earlier, order_functions) : (span){0};
        span new_lines = order >= 0 ? take_equals(&later, order_functions) : (span){0};
        TN_TRY(order == 0 ? match_function(old_lines, new_lines) : TN_OK);
    }
    match_moved(before, after);
    return TN_OK;
}
