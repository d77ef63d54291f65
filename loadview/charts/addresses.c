/* Address against time: a band for each of the busiest data, above the working set. Unlike the
 * other views, it reads the run's events. */
#include "analysis/memory/memory.h"
#include "draw/axis.h"
#include "draw/columns.h"
#include "draw/scale.h"
#include "loadview/charts/charts.h"
#include "trace/run/load.h"

#include <math.h>

enum { LEFT = 210, MOST_BANDS = 7, BAND_GAP = 8, SET_HEIGHT = 90, FOOT = 70 };

static const Colour colours[TOUCH_COUNT] = {COLOUR_JOB_LOAD, COLOUR_SEND, COLOUR_COLLECTIVE,
                                            COLOUR_TROUBLE};

static double weight_of(const DataObject *object)
{
    const uint64_t *touches = object->touches;
    return 1e15 * (double)object->lines[SHARING_FALSE] + 1e6 * (double)touches[TOUCH_MAJOR_FAULT] +
           (double)(touches[0] + touches[1] + touches[2]);
}

static int compare_busiest_first(const void *a, const void *b)
{
    return COMPARE(weight_of(*(DataObject *const *)b), weight_of(*(DataObject *const *)a));
}

/* Addresses rise upward. A cell has the colour of the gravest thing that happened in it. */
static void draw_band(Canvas *canvas, const DataObject *object, Box band)
{
    g_autofree uint32_t *pixels = g_new(uint32_t, (size_t)MEMORY_ROWS * MEMORY_STEPS);
    for (int i = 0; i < MEMORY_ROWS * MEMORY_STEPS; i++) {
        uint8_t touches =
            object
                ->touch_map[(MEMORY_ROWS - 1 - i / MEMORY_STEPS) * MEMORY_STEPS + i % MEMORY_STEPS];
        pixels[i] = pixel_of(touches ? colours[g_bit_storage(touches) - 1] : COLOUR_WELL);
    }
    paint_pixels(canvas, band, pixels, MEMORY_STEPS, MEMORY_ROWS);
    bool is_false = object->lines[SHARING_FALSE] > 0;
    Style quiet = {11, COLOUR_QUIET_INK, .max_width = LEFT - MARGIN - 62};
    label_draw(canvas, (Spot){MARGIN, band.y + 8},
               STYLE(13, COLOUR_INK, ALIGN_LEFT, true, quiet.max_width), "%s", object->name);
    label_draw(canvas, (Spot){MARGIN, band.y + 25}, quiet, "%s",
               object->source                ? object->source
               : object->kind == DATA_GLOBAL ? "global"
                                             : "mapped file");
    if (is_false)
        label_draw(canvas, (Spot){MARGIN, band.y + 41}, STYLE(11, COLOUR_TROUBLE, .is_bold = true),
                   "false sharing");
    Style tick = {10, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT};
    label_draw(canvas, (Spot){band.x - 6, band.y + 5}, tick, "%s",
               format_bytes((double)object->bytes).text);
    label_draw(canvas, (Spot){band.x - 6, band.y + band.height - 5}, tick, "0");
}

static void draw_working_set(Canvas *canvas, const MemoryUse *use, Box plot)
{
    double referenced = 0, resident = 0;
    for (int step = 0; step < MEMORY_STEPS; step++) {
        referenced = fmax(referenced, use->working_bytes[step]);
        resident = fmax(resident, use->resident_bytes[step]);
    }
    Scale scale = {0, axis_round_up_bytes(fmax(referenced > 0 ? referenced : resident, 1024)),
                   UNIT_BYTES, false};
    float heights[MEMORY_STEPS];
    for (int step = 0; step < MEMORY_STEPS; step++)
        heights[step] = (float)scale_share(
            scale, (referenced > 0 ? use->working_bytes : use->resident_bytes)[step]);
    g_autofree char *title =
        referenced > 0 ? g_strdup_printf("Referred to in each %s",
                                         format_ns((use->to_ns - use->from_ns) / MEMORY_STEPS).text)
                       : g_strdup("Resident");
    scale_draw_left(canvas, plot, scale, title);
    fill_columns(canvas, plot, NULL, heights, MEMORY_STEPS, COLOUR_MEMORY);
    axis_draw_seconds(canvas, plot, seconds_of(use->from_ns), seconds_of(use->to_ns));
}

static void draw_use(Canvas *canvas, const Selection *selection, const MemoryUse *use,
                     GPtrArray *objects)
{
    static const char *const meanings[] = {"read", "written", "minor faults", "major faults"};
    g_ptr_array_sort(objects, compare_busiest_first);
    const DataObject *first = objects->pdata[0];
    g_autofree char *words = data_object_words(first);
    if (first->lines[SHARING_FALSE])
        chart_heading(canvas, selection, "Threads share a cache line of %s falsely", words);
    else if (first->touches[TOUCH_MAJOR_FAULT])
        chart_heading(canvas, selection, "%s major faults were in %s",
                      format_count((double)first->touches[TOUCH_MAJOR_FAULT]).text, words);
    else
        chart_heading(canvas, selection, "The most used data was %s", words);
    guint bands = MIN(objects->len, MOST_BANDS);
    Box plot = {LEFT, canvas->height - FOOT - SET_HEIGHT, canvas->width - LEFT - 40, SET_HEIGHT};
    double top = HEADING_HEIGHT + 10, pitch = (plot.y - 36 - top) / bands;
    for (guint i = 0; i < bands; i++)
        draw_band(canvas, objects->pdata[i],
                  (Box){plot.x, top + i * pitch, plot.width, pitch - BAND_GAP});
    draw_working_set(canvas, use, plot);
    Spot at = {LEFT, canvas->height - 22};
    for (Touch touch = 0; touch < TOUCH_COUNT; touch++)
        at.x += label_key(canvas, at, colours[touch], meanings[touch]);
}

void addresses_draw(Canvas *canvas, const Selection *selection)
{
    g_autoptr(Trace) trace = trace_load(selection->index->path, NULL);
    g_autoptr(MemoryUse) use =
        trace && trace->tasks->len == selection->index->task_count
            ? memory_use_new(trace, &(Filter){selection->from_ns, selection->to_ns,
                                              .has_task = selection->has_task})
            : NULL;
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    for (guint i = 0; use && i < use->objects->len; i++)
        if (memory_object(use, (int)i)->touch_map &&
            memory_object(use, (int)i)->kind != DATA_LIBRARY)
            g_ptr_array_add(objects, memory_object(use, (int)i));
    if (use && objects->len)
        draw_use(canvas, selection, use, objects);
    else
        chart_draw_empty(canvas, selection, "No use of memory to show",
                         "No named data was seen in this window. 'pmon run --memory' records it.");
}
