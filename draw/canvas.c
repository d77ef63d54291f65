#include "draw/canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <string.h>

static const double max_png_side = 30000, max_png_pixels = 60e6;

static Canvas *canvas_new(cairo_surface_t *surface, double width, double height)
{
    Canvas *canvas = g_new(Canvas, 1);
    *canvas = (Canvas){.cr = cairo_create(surface), .width = width, .height = height};
    cairo_surface_destroy(surface);
    /* Without hinted metrics, text takes the same room in every format and at every scale. */
    PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    pango_cairo_context_set_font_options(context, options);
    pango_context_set_round_glyph_positions(context, FALSE);
    canvas->layout = pango_layout_new(context);
    cairo_font_options_destroy(options);
    g_object_unref(context);
    return canvas;
}

Canvas *canvas_new_image(int width, int height)
{
    return canvas_new(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height), width, height);
}

static cairo_status_t write_to_file(void *stream, const unsigned char *bytes, unsigned size)
{
    fwrite(bytes, 1, size, stream); /* an error shows when the file is committed */
    return CAIRO_STATUS_SUCCESS;
}

static cairo_status_t write_to_string(void *string, const unsigned char *bytes, unsigned size)
{
    g_string_append_len(string, (const char *)bytes, size);
    return CAIRO_STATUS_SUCCESS;
}

bool canvas_can_write(const char *path)
{
    return file_has_extension(path, ".png") || file_has_extension(path, ".pdf") ||
           file_has_extension(path, ".svg");
}

Canvas *canvas_open(const char *path, double width, double height, GError **error)
{
    Output *output = output_open(path, error);
    if (!output)
        return NULL;
    GString *svg = file_has_extension(path, ".svg") ? g_string_new(NULL) : NULL;
    cairo_surface_t *surface;
    if (svg) {
        surface = cairo_svg_surface_create_for_stream(write_to_string, svg, width, height);
        cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    } else if (file_has_extension(path, ".pdf")) {
        surface = cairo_pdf_surface_create_for_stream(write_to_file, output->stream, width, height);
    } else {
        double scale = fmin(
            2, fmin(max_png_side / fmax(width, height), sqrt(max_png_pixels / width / height)));
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)ceil(width * scale),
                                             (int)ceil(height * scale));
        cairo_surface_set_device_scale(surface, scale, scale);
    }
    Canvas *canvas = canvas_new(surface, width, height);
    canvas->output = output;
    canvas->svg = svg;
    canvas->svg_text = svg ? g_string_new(NULL) : NULL;
    canvas_clear(canvas);
    return canvas;
}

Canvas *canvas_new_layer(const Canvas *canvas)
{
    return canvas_new(
        cairo_surface_create_similar(cairo_get_target(canvas->cr), CAIRO_CONTENT_COLOR_ALPHA,
                                     (int)ceil(canvas->width), (int)ceil(canvas->height)),
        canvas->width, canvas->height);
}

void canvas_paint_layer(Canvas *canvas, const Canvas *layer)
{
    cairo_set_source_surface(canvas->cr, cairo_get_target(layer->cr), 0, 0);
    cairo_paint(canvas->cr);
}

void canvas_clear(Canvas *canvas)
{
    cairo_set_source_rgb(canvas->cr, 1, 1, 1);
    cairo_paint(canvas->cr);
}

void canvas_end_page(Canvas *canvas, int number, const char *bookmark)
{
    g_autofree char *target = g_strdup_printf("page=%d", number);
    cairo_pdf_surface_add_outline(cairo_get_target(canvas->cr), CAIRO_PDF_OUTLINE_ROOT, bookmark,
                                  target, 0);
    cairo_show_page(canvas->cr);
}

static bool commit(const Canvas *canvas, Output *output, cairo_status_t status, GError **error)
{
    status = status ? status : cairo_status(canvas->cr);
    return status ? FAIL(error, "cannot draw %s: %s", output->path, cairo_status_to_string(status))
                  : output_commit(output, error);
}

bool canvas_finish(Canvas *canvas, GError **error)
{
    cairo_surface_t *surface = cairo_get_target(canvas->cr);
    FILE *stream = canvas->output->stream;
    if (cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE)
        return commit(canvas, canvas->output,
                      cairo_surface_write_to_png_stream(surface, write_to_file, stream), error);
    cairo_surface_finish(surface);
    const char *end = canvas->svg ? g_strrstr(canvas->svg->str, "</svg>") : NULL;
    if (end) {
        fwrite(canvas->svg->str, 1, (size_t)(end - canvas->svg->str), stream);
        fprintf(stream,
                "<g font-family=\"" CANVAS_FONT "\" xml:space=\"preserve\">\n%s</g>\n</svg>\n",
                canvas->svg_text->str);
    }
    return commit(canvas, canvas->output, cairo_surface_status(surface), error);
}

bool canvas_save_png(const Canvas *image, const char *path, GError **error)
{
    g_autoptr(Output) output = output_open(path, error);
    return output && commit(image, output,
                            cairo_surface_write_to_png_stream(cairo_get_target(image->cr),
                                                              write_to_file, output->stream),
                            error);
}

void canvas_free(Canvas *canvas)
{
    g_object_unref(canvas->layout);
    if (canvas->output && canvas->output->stream) /* while it still has a file to write to */
        cairo_surface_finish(cairo_get_target(canvas->cr));
    cairo_destroy(canvas->cr);
    g_clear_pointer(&canvas->output, output_free);
    if (canvas->svg) {
        g_string_free(canvas->svg, TRUE);
        g_string_free(canvas->svg_text, TRUE);
    }
    g_free(canvas);
}
