#include "draw/label.h"

#include "common/text.h"

#include <math.h>
#include <string.h>

enum { MAX_LETTERS = 400 };

static double set_text(Canvas *canvas, Style style, const char *text)
{
    PangoFontDescription *font = pango_font_description_new();
    pango_font_description_set_family_static(font,
                                             canvas->writes_code ? CANVAS_CODE_FONT : CANVAS_FONT);
    pango_font_description_set_absolute_size(font, style.size * PANGO_SCALE);
    pango_font_description_set_weight(font,
                                      style.is_bold ? PANGO_WEIGHT_SEMIBOLD : PANGO_WEIGHT_NORMAL);
    pango_layout_set_font_description(canvas->layout, font);
    pango_font_description_free(font);
    pango_layout_set_text(canvas->layout, text, -1);
    int width;
    pango_layout_get_size(canvas->layout, &width, NULL);
    return (double)width / PANGO_SCALE;
}

/* Both ends are kept, since names often differ only in their last digits. */
static char *shortened(const char *text, long letters, long kept)
{
    const char *head_end = g_utf8_offset_to_pointer(text, (kept + 1) / 2);
    return g_strdup_printf("%.*s…%s", (int)(head_end - text), text,
                           g_utf8_offset_to_pointer(text, letters - kept / 2));
}

/* Leaves the text that fits in the layout, and returns its width. */
static double fit_text(Canvas *canvas, Style style, const char *text)
{
    g_autofree char *printable = text_printable(text);
    double width = set_text(canvas, style, printable);
    if (style.max_width <= 0 || width <= style.max_width)
        return width;
    long letters = g_utf8_strlen(printable, -1);
    for (long kept = MIN((long)((double)letters * style.max_width / width) + 1,
                         MIN(letters - 1, MAX_LETTERS));
         kept >= 0 && width > style.max_width; kept--) {
        g_autofree char *shorter = shortened(printable, letters, kept);
        width = set_text(canvas, style, shorter);
    }
    return width;
}

double label_width(Canvas *canvas, Style style, const char *text)
{
    return fit_text(canvas, style, text);
}

static void add_svg_text(Canvas *canvas, Spot baseline, Style style)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    double size = style.size, unused = 0;
    cairo_user_to_device(canvas->cr, &baseline.x, &baseline.y);
    cairo_user_to_device_distance(canvas->cr, &size, &unused);
    g_autofree char *escaped = g_markup_escape_text(pango_layout_get_text(canvas->layout), -1);
    g_string_append_printf(
        canvas->svg_text,
        "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\" font-weight=\"%d\" "
        "text-anchor=\"%s\" fill=\"#%06x\"%s>%s</text>\n",
        baseline.x, baseline.y, size, style.is_bold ? 600 : 400, anchors[style.alignment],
        style.colour, canvas->writes_code ? " font-family=\"" CANVAS_CODE_FONT "\"" : "", escaped);
}

double label_draw(Canvas *canvas, Spot at, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    double width = fit_text(canvas, style, text);
    Spot baseline = {at.x, round(at.y + 0.36 * style.size)};
    if (canvas->svg) {
        add_svg_text(canvas, baseline, style);
        return width;
    }
    use_colour(canvas, style.colour, 1);
    cairo_move_to(canvas->cr, at.x - width * style.alignment / 2, baseline.y);
    pango_cairo_show_layout_line(canvas->cr, pango_layout_get_line_readonly(canvas->layout, 0));
    cairo_new_path(canvas->cr);
    return width;
}

void label_draw_code(Canvas *canvas, Spot at, Style style, const char *text)
{
    canvas->writes_code = true;
    label_draw(canvas, at, style, "%s", text);
    canvas->writes_code = false;
}

double label_paragraph(Canvas *canvas, Spot top, Style style, const char *text, bool only_measures)
{
    g_autofree char *printable = text_printable(text);
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    double height = 0, pitch = round(style.size * 1.4);
    for (char **word = words; *word; word++) {
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
        /* A unit stays with its number. */
        bool has_unit = word[1] && word[2] && g_ascii_isdigit(word[1][0]) && strlen(word[2]) <= 2;
        g_autofree char *longer =
            word[1] ? g_strjoin(" ", line->str, word[1], has_unit ? word[2] : NULL, NULL) : NULL;
        if (longer && set_text(canvas, style, longer) <= style.max_width)
            continue;
        if (!only_measures)
            label_draw(canvas, (Spot){top.x, top.y + height + pitch / 2}, style, "%s", line->str);
        height += pitch;
        g_string_truncate(line, 0);
    }
    return height;
}

char *label_subtitle_within(Canvas *canvas, const char *text, double *room)
{
    char *kept = g_strdup(text), *stop;
    double width;
    while ((width = label_width(canvas, STYLE(.size = 13), kept)) > *room &&
           (stop = g_strrstr(kept, ". ")))
        stop[1] = '\0';
    *room -= width;
    return kept;
}

void label_heading(Canvas *canvas, const char *title, const char *subtitle)
{
    double room = canvas->width - 2 * MARGIN;
    label_draw(canvas, (Spot){MARGIN, 30},
               STYLE(21, COLOUR_INK, .is_bold = true, .max_width = room), "%s", title);
    g_autofree char *kept = label_subtitle_within(canvas, subtitle, &(double){room});
    label_draw(canvas, (Spot){MARGIN, 55}, STYLE(13, COLOUR_QUIET_INK, .max_width = room), "%s",
               kept);
}

double label_key(Canvas *canvas, Spot at, Colour colour, const char *meaning)
{
    fill_box(canvas, (Box){at.x, at.y - 5, 14, 10}, 2, colour);
    return 33 + label_draw(canvas, (Spot){at.x + 19, at.y},
                           STYLE(11, COLOUR_QUIET_INK, .max_width = 260), "%s", meaning);
}

void label_unknown_key(Canvas *canvas, Spot at)
{
    label_key(canvas, at, COLOUR_WELL, "unknown");
    hatch_box(canvas, (Box){at.x, at.y - 5, 14, 10});
}

double label_load_ramp(Canvas *canvas, Spot at, int width)
{
    enum { STEP = 6 };
    for (int x = 0; x < width; x += STEP)
        fill_box(canvas, (Box){round(at.x) + x, at.y - 5, STEP, 10}, 0,
                 colour_for_load((double)x / (width - STEP)));
    return width;
}
