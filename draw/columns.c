#include "draw/columns.h"

#include <math.h>
#include <string.h>

enum { MOST_VECTOR_COLUMNS = 48000, LINES_PER_UNIT = 2 };

typedef struct {
    float channel[4]; /* blue, green, red and alpha, to 255 */
} Paint;

struct Columns {
    Canvas *canvas;
    Box area;
    int count, lines;
    Paint *paint; /* NULL if they are drawn as shapes */
};

Columns *columns_begin(Canvas *canvas, Box area, int count, int boxes)
{
    Columns columns = {canvas, area, count, MAX((int)ceil(area.height * LINES_PER_UNIT), 1), NULL};
    if ((int64_t)boxes * count > MOST_VECTOR_COLUMNS)
        columns.paint = g_new0(Paint, (size_t)count * (size_t)columns.lines);
    return g_memdup2(&columns, sizeof columns);
}

static void paint_layer(Columns *columns, Box box, const float *low, const float *high,
                        Colour colour)
{
    const float channels[] = {(float)(colour & 0xff), (float)(colour >> 8 & 0xff),
                              (float)(colour >> 16), 255};
    float scale = (float)(columns->lines / columns->area.height),
          floor_line = (float)(box.y + box.height - columns->area.y) * scale,
          height = (float)box.height * scale;
    for (int column = 0; column < columns->count; column++) {
        float top = MAX(floor_line - high[column] * height, 0),
              bottom = MIN(floor_line - low[column] * height, (float)columns->lines);
        for (int line = (int)top; top < bottom; line++) {
            float next = MIN((float)line + 1, bottom);
            Paint *paint = &columns->paint[(size_t)line * (size_t)columns->count + (size_t)column];
            for (int i = 0; i < 4; i++)
                paint->channel[i] += channels[i] * (next - top);
            top = next;
        }
    }
}

void columns_stack(Columns *columns, Box box, const Layer *layers, int layer_count)
{
    g_autofree float *low = g_new0(float, columns->count), *high = g_new0(float, columns->count);
    for (const Layer *layer = layers; layer < layers + layer_count; layer++) {
        for (int column = 0; column < columns->count; column++) {
            low[column] = high[column];
            if (layer->shares[column] > 0)
                high[column] = MIN(low[column] + layer->shares[column], 1);
        }
        if (columns->paint)
            paint_layer(columns, box, low, high, layer->colour);
        else
            fill_columns(columns->canvas, box, low, high, columns->count, layer->colour);
    }
}

void columns_end(Columns *columns)
{
    if (columns->paint) {
        size_t count = (size_t)columns->count * (size_t)columns->lines;
        g_autofree uint32_t *pixels = g_new0(uint32_t, count);
        for (size_t i = 0; i < count; i++) {
            const float *channel = columns->paint[i].channel;
            float scale = channel[3] > 255 ? 255 / channel[3] : 1;
            for (int part = 0; part < 4; part++)
                pixels[i] |= (uint32_t)(channel[part] * scale + 0.25F) << 8 * part;
        }
        paint_pixels(columns->canvas, columns->area, pixels, columns->count, columns->lines);
    }
    g_free(columns->paint);
    g_free(columns);
}

void paint_pixels(Canvas *canvas, Box box, const uint32_t *pixels, int width, int height)
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, width, height);
    if (cairo_image_surface_get_data(image))
        memcpy(cairo_image_surface_get_data(image), pixels, (size_t)width * (size_t)height * 4);
    cairo_surface_mark_dirty(image);
    cairo_t *cr = canvas->cr;
    cairo_save(cr);
    cairo_translate(cr, box.x, box.y);
    cairo_scale(cr, box.width / width, box.height / height);
    cairo_set_source_surface(cr, image, 0, 0);
    double scale_x, scale_y;
    cairo_surface_get_device_scale(cairo_get_target(cr), &scale_x, &scale_y);
    bool shrinks = box.height * scale_y < 0.99 * height &&
                   cairo_surface_get_type(cairo_get_target(cr)) == CAIRO_SURFACE_TYPE_IMAGE;
    cairo_pattern_set_filter(cairo_get_source(cr),
                             shrinks ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
    cairo_rectangle(cr, 0, 0, width, height);
    cairo_fill(cr);
    cairo_restore(cr);
    cairo_surface_destroy(image);
}
