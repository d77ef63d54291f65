#include "draw/canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <string.h>

static const double max_png_side = 30000, max_png_pixels = 60e6;

static Canvas *canvas_new(cairo_surface_t *surface, double width, double height)
{
    Canvas *canvas = g_new(Canvas, 1);
    *canvas = (Canvas){.cr = cairo_create(surface), .width = width, .height = height, .scale = 1};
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

Canvas *canvas_new_scaled_image(int pixels_wide, int pixels_high, double scale)
{
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, pixels_wide, pixels_high);
    cairo_surface_set_device_scale(surface, scale, scale);
    return canvas_new(surface, pixels_wide / scale, pixels_high / scale);
}

Canvas *canvas_new_image(int width, int height)
{
    return canvas_new_scaled_image(width, height, 1);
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

Canvas *canvas_open_scaled(const char *path, double width, double height, double scale,
                           GError **error)
{
    Output *output = output_open(path, error);
    if (!output)
        return NULL;
    GString *svg = file_has_extension(path, ".svg") ? g_string_new(NULL) : NULL;
    Canvas *canvas;
    if (file_has_extension(path, ".png")) {
        canvas =
            canvas_new_scaled_image((int)lround(width * scale), (int)lround(height * scale), scale);
    } else {
        cairo_surface_t *surface =
            svg ? cairo_svg_surface_create_for_stream(write_to_string, svg, width * scale,
                                                      height * scale)
                : cairo_pdf_surface_create_for_stream(write_to_file, output->stream, width * scale,
                                                      height * scale);
        if (svg)
            cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
        canvas = canvas_new(surface, width, height);
        canvas->scale = scale;
        cairo_scale(canvas->cr, scale, scale);
    }
    canvas->output = output;
    canvas->svg = svg;
    canvas->svg_text = svg ? g_string_new(NULL) : NULL;
    canvas_clear(canvas);
    return canvas;
}

Canvas *canvas_open(const char *path, double width, double height, GError **error)
{
    double most = fmin(max_png_side / fmax(width, height), sqrt(max_png_pixels / width / height));
    return canvas_open_scaled(path, width, height,
                              file_has_extension(path, ".png") ? fmin(2, most) : 1, error);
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

void canvas_copy_image(Canvas *image, const Canvas *from)
{
    cairo_surface_t *surface = cairo_get_target(image->cr);
    cairo_surface_flush(surface);
    memcpy(cairo_image_surface_get_data(surface),
           cairo_image_surface_get_data(cairo_get_target(from->cr)),
           (size_t)cairo_image_surface_get_stride(surface) *
               (size_t)cairo_image_surface_get_height(surface));
    cairo_surface_mark_dirty(surface);
}

void canvas_clear(Canvas *canvas)
{
    cairo_set_source_rgb(canvas->cr, 1, 1, 1);
    cairo_paint(canvas->cr);
}

void canvas_end_page(Canvas *canvas, const char *bookmark)
{
    g_autofree char *target = g_strdup_printf("page=%d", ++canvas->pages);
    cairo_pdf_surface_add_outline(cairo_get_target(canvas->cr), CAIRO_PDF_OUTLINE_ROOT, bookmark,
                                  target, 0);
    cairo_show_page(canvas->cr);
}

void canvas_set_page_height(Canvas *canvas, double height)
{
    canvas->height = height;
    cairo_pdf_surface_set_size(cairo_get_target(canvas->cr), canvas->width * canvas->scale,
                               height * canvas->scale);
}

void canvas_set_title(Canvas *canvas, const char *title)
{
    cairo_pdf_surface_set_metadata(cairo_get_target(canvas->cr), CAIRO_PDF_METADATA_TITLE, title);
}

static bool commit(const Canvas *canvas, Output *output, cairo_status_t status, GError **error)
{
    status = status ? status : cairo_status(canvas->cr);
    return status ? FAIL(error, "cannot draw %s: %s", output->path, cairo_status_to_string(status))
                  : output_commit_unless_interrupted(output, error);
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
