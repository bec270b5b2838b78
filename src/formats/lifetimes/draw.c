/* A plan as an SVG picture: time to the right, addresses upward. */
#include "formats/lifetimes/table.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/units.h"
#include "memory/plan/plan.h"

enum {
    LEFT = 80,
    TOP = 40,
    WIDTH = 1100,
    HEIGHT = 600,
    RIGHT = 40,
    BOTTOM = 50,
    TICK_COUNT = 4,
    COLOUR_COUNT = 12,
    MOST_DRAWN = 100000, /* More would stall a browser. */
    MOST_ID_CHARACTERS = 100
};

typedef struct canvas {
    FILE *stream;
    uint64_t first_step;
    uint64_t step_count;
    uint64_t arena_bytes;
} canvas;

static double to_width(const canvas *page, uint64_t steps) {
    return WIDTH * (double)steps / (double)page->step_count;
}

static double to_height(const canvas *page, uint64_t size_bytes) {
    return HEIGHT * (double)size_bytes / (double)page->arena_bytes;
}

static void trace_box(const canvas *page, uint64_t lower, uint64_t upper, uint64_t from,
                      uint64_t to) {
    if (lower < upper && from < to) {
        double width = to_width(page, upper - lower);
        (void)fprintf(page->stream, "M%.3f %.3fh%.3fv%.3fh-%.3fz",
                      LEFT + to_width(page, lower - page->first_step),
                      TOP + HEIGHT - to_height(page, to), width, to_height(page, to - from), width);
    }
}

static void draw_buffer(const canvas *page, const tn_plan_table *table, uint32_t index,
                        uint64_t offset) {
    const tn_plan_buffer *buffer = &table->buffers.items[index];
    bool is_roomy = to_width(page, buffer->upper - buffer->lower) > 3 &&
                    to_height(page, buffer->size_bytes) > 3;
    (void)fprintf(page->stream, "<path class=\"c%" PRIu32 "%s\" d=\"", index % COLOUR_COUNT,
                  is_roomy ? " edged" : "");
    uint64_t step = buffer->lower;
    for (uint64_t i = 0; i < buffer->gap_count; i++) {
        const tn_plan_gap *gap = &buffer->gaps[i];
        trace_box(page, step, gap->lower, offset, offset + buffer->size_bytes);
        trace_box(page, gap->lower, gap->upper, offset + gap->kept_from_bytes,
                  offset + gap->kept_to_bytes);
        step = gap->upper;
    }
    trace_box(page, step, buffer->upper, offset, offset + buffer->size_bytes);
    (void)fputs("\"><title>", page->stream);
    (void)tn_text_print_as(page->stream, TN_TEXT_SHOWN_IN_XML, tn_plan_table_get_id(table, index),
                           MOST_ID_CHARACTERS);
    (void)fprintf(page->stream,
                  ": %s at %" PRIu64 ", steps [%" PRId64 ", %" PRId64 ")</title></path>\n",
                  TN_SIZE(buffer->size_bytes), offset, tn_plan_table_get_step(table, buffer->lower),
                  tn_plan_table_get_step(table, buffer->upper));
}

static void draw_axes(const canvas *page, const tn_plan_table *table, const tn_plan_info *info) {
    for (uint64_t tick = 0; tick <= TICK_COUNT; tick++) {
        uint64_t steps = page->step_count / TICK_COUNT * tick +
                         page->step_count % TICK_COUNT * tick / TICK_COUNT;
        uint64_t size_bytes = info->arena_bytes / TICK_COUNT * tick +
                              info->arena_bytes % TICK_COUNT * tick / TICK_COUNT;
        (void)fprintf(page->stream,
                      "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%" PRId64 "</text>\n"
                      "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                      LEFT + to_width(page, steps), TOP + HEIGHT + 18,
                      tn_plan_table_get_step(table, page->first_step + steps), LEFT - 8,
                      TOP + HEIGHT + 4 - to_height(page, size_bytes), TN_SIZE(size_bytes));
    }
    (void)fprintf(page->stream,
                  "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">step</text>\n"
                  "<path d=\"M%d %.3fh%d\" stroke=\"#b00\" stroke-dasharray=\"6 4\"/>\n",
                  LEFT + WIDTH / 2, TOP + HEIGHT + 38, LEFT,
                  TOP + HEIGHT - to_height(page, info->lower_bound_bytes), WIDTH);
}

static void draw_frame(const canvas *page, const tn_plan_info *info, uint32_t hidden_count) {
    (void)fprintf(page->stream,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\">\n"
                  "<style>text{font:13px sans-serif;fill:#222}.edged{stroke:#333;stroke-width:.4}",
                  LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM);
    static const char *const colours[COLOUR_COUNT] = {"8ab", "e9a", "9c8", "ec7", "a9d", "7cc",
                                                      "e97", "8ae", "cc7", "d9c", "7b9", "ca8"};
    for (int i = 0; i < COLOUR_COUNT; i++) {
        (void)fprintf(page->stream, ".c%d{fill:#%s}", i, colours[i]);
    }
    (void)fprintf(page->stream,
                  "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
                  "stroke=\"#888\"/>\n<text x=\"%d\" y=\"%d\">Arena %" PRIu64
                  " bytes, lower bound %" PRIu64 " (dashed), %" PRIu64 " buffers",
                  LEFT, TOP, WIDTH, HEIGHT, LEFT, TOP - 14, info->arena_bytes,
                  info->lower_bound_bytes, info->buffer_count);
    if (hidden_count != 0) {
        (void)fprintf(page->stream, " (the %" PRIu32 " smallest are not drawn)", hidden_count);
    }
    (void)fputs("</text>\n", page->stream);
}

static double find_area(const tn_plan_buffer *buffer) {
    return (double)buffer->size_bytes * (double)(buffer->upper - buffer->lower);
}

static uint32_t count_from_area(const tn_plan_table *table, double least_area) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        count += find_area(&table->buffers.items[i]) >= least_area;
    }
    return count;
}

void tn_plan_table_draw(FILE *stream, const tn_plan_table *table, const tn_plan *plan) {
    uint64_t first_step = table->buffers.count == 0 ? 0 : UINT64_MAX;
    uint64_t end_step = 0;
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        first_step = tn_min(first_step, table->buffers.items[i].lower);
        end_step = tn_max(end_step, table->buffers.items[i].upper);
    }
    double least_area = 1;
    while (count_from_area(table, least_area) > MOST_DRAWN &&
           count_from_area(table, 2 * least_area) != 0) {
        least_area *= 2;
    }
    const canvas page = {stream, first_step, tn_max(end_step - first_step, 1),
                         tn_max(plan->info.arena_bytes, 1)};
    draw_frame(&page, &plan->info, count_from_area(table, 1) - count_from_area(table, least_area));
    for (uint32_t i = 0; i < table->buffers.count; i++) {
        if (find_area(&table->buffers.items[i]) >= least_area) {
            draw_buffer(&page, table, i, plan->offsets[i]);
        }
    }
    draw_axes(&page, table, &plan->info);
    (void)fputs("</svg>\n", stream);
}
