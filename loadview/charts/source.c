/* The source lines that cost most, among their neighbours. */
#include "loadview/charts/charts.h"
#include "loadview/panels/states.h"
#include "loadview/query/totals.h"
#include "trace/run/unsampled.h"

#include <math.h>
#include <string.h>

enum { PITCH = 17, CONTEXT = 2, BAR_WIDTH = 150, CODE_X = 420, TOP = HEADING_HEIGHT + 26 };

typedef struct {
    const IndexSite *site; /* the costliest on it */
    double time_ns, count, most_ns;
} Line;

static const char *base_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

static int compare_places(const void *first, const void *second)
{
    const IndexSite *a = ((const Line *)first)->site, *b = ((const Line *)second)->site;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

static int compare_costliest_first(const void *a, const void *b)
{
    return COMPARE(((const Line *)b)->time_ns, ((const Line *)a)->time_ns);
}

static GArray *list_lines(const Totals *totals)
{
    g_autoptr(GArray) parts = ARRAY_OF(Line);
    bool is_sampled = false; /* then samples tell where computing went, in place of the regions */
    ARRAY_EACH (const SiteTotal, total, totals->all.sites.rows)
        is_sampled |= total->sampled_ns > 0;
    ARRAY_EACH (const SiteTotal, total, totals->all.sites.rows) {
        const IndexSite *site =
            total->key ? index_site(totals->selection->index, (int32_t)total->key - 1) : NULL;
        double time_ns = site && site->state == STATE_COMPUTING && is_sampled ? total->sampled_ns
                                                                              : total->own_ns;
        if (site && site->file && totals->selection->has_place[total->key] && time_ns >= 0.5)
            g_array_append_vals(parts, &(Line){site, time_ns, total->count, time_ns}, 1);
    }
    g_array_sort(parts, compare_places);
    GArray *lines = ARRAY_OF(Line);
    ARRAY_EACH (const Line, part, parts) {
        Line *last = lines->len ? ARRAY_AT(Line, lines, lines->len - 1) : NULL;
        if (!last || compare_places(last, part))
            g_array_append_vals(lines, part, 1);
        else
            *last = (Line){part->most_ns > last->most_ns ? part->site : last->site,
                           last->time_ns + part->time_ns, last->count + part->count,
                           fmax(last->most_ns, part->most_ns)};
    }
    g_array_sort(lines, compare_costliest_first);
    return lines;
}

typedef struct {
    Canvas *canvas; /* NULL to measure only */
    json_t *texts;
    double most_ns, whole_ns, y;
    const char *file;
    GStrv code;
    int last_line;
} Listing;

static void draw_code(Listing *listing, int number, bool has_cost)
{
    Canvas *canvas = listing->canvas;
    if (canvas) {
        g_autoptr(GString) text = g_string_new(
            number <= (int)g_strv_length(listing->code) && number > 0 ? listing->code[number - 1]
                                                                      : "");
        g_string_replace(text, "\t", "    ", 0);
        label_draw(canvas, (Spot){CODE_X - 14, listing->y},
                   STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT), "%d", number);
        label_draw_code(canvas, (Spot){CODE_X, listing->y},
                        STYLE(12, has_cost ? COLOUR_INK : COLOUR_QUIET_INK, ALIGN_LEFT, false,
                              canvas->width - CODE_X - MARGIN),
                        text->str);
    }
    listing->last_line = number;
    listing->y += PITCH;
}

static void draw_cost(const Listing *listing, const Line *line)
{
    Canvas *canvas = listing->canvas;
    double y = listing->y;
    Style style = {11, COLOUR_INK, .alignment = ALIGN_RIGHT};
    fill_box(canvas, (Box){MARGIN, y - 8, canvas->width - 2 * MARGIN, PITCH - 1}, 2, COLOUR_WELL);
    fill_box(
        canvas,
        (Box){MARGIN, y - 8, fmax(BAR_WIDTH * line->time_ns / listing->most_ns, 1.5), PITCH - 1}, 2,
        state_solid_colour(line->site->state));
    label_draw(canvas, (Spot){MARGIN + BAR_WIDTH + 62, y}, style, "%s",
               format_seconds(line->time_ns / 1e9).text);
    style.colour = COLOUR_QUIET_INK;
    label_draw(canvas, (Spot){MARGIN + BAR_WIDTH + 104, y}, style, "%s",
               format_percent(line->time_ns / listing->whole_ns).text);
    if (line->count > 0)
        label_draw(canvas, (Spot){MARGIN + BAR_WIDTH + 168, y}, style, "%s ×",
                   format_count(line->count).text);
    if (!*listing->code)
        label_draw(canvas, (Spot){CODE_X, y},
                   STYLE(12, COLOUR_INK, .max_width = canvas->width - CODE_X - MARGIN), "%s%s%s",
                   line->site->name, line->site->function ? " in " : "",
                   line->site->function ? line->site->function : "");
}

static void begin_file(Listing *listing, const char *file)
{
    const char *text = member_text(listing->texts, file);
    g_strfreev(listing->code);
    g_autofree char *chomped = g_strchomp(g_strdup(text ? text : ""));
    listing->code = g_strsplit(chomped, "\n", -1);
    listing->y += listing->file ? 10 : 0;
    listing->file = file;
    listing->last_line = 0;
    if (listing->canvas)
        label_draw(listing->canvas, (Spot){MARGIN, listing->y},
                   STYLE(13, COLOUR_INK, ALIGN_LEFT, true, listing->canvas->width - 2 * MARGIN),
                   "%s%s", base_name(file), text ? "" : " (its text is not at hand)");
    listing->y += PITCH + 6;
}

/* Returns the y after the last. */
static double draw_listing(Listing listing, const GArray *ranked, guint count)
{
    g_autoptr(GArray) lines = g_array_append_vals(ARRAY_OF(Line), ranked->data, count);
    g_array_sort(lines, compare_places);
    for (guint i = 0; i < count; i++) {
        const Line *line = ARRAY_AT(Line, lines, i);
        if (!listing.file || !listing.code || strcmp(listing.file, line->site->file) != 0)
            begin_file(&listing, line->site->file);
        int number = line->site->line, length = (int)g_strv_length(listing.code),
            context = number <= length ? CONTEXT : 0;
        int first = MAX(number - context, listing.last_line + 1),
            last = MIN(number, length) + context;
        if (i + 1 < count && g_str_equal(line[1].site->file, listing.file))
            last = MIN(last, line[1].site->line - 1);
        listing.y += listing.last_line && first > listing.last_line + 1 && context ? 10 : 0;
        while (first < number)
            draw_code(&listing, first++, false);
        if (listing.canvas)
            draw_cost(&listing, line);
        draw_code(&listing, number, true);
        while (context && listing.last_line < MIN(last, length))
            draw_code(&listing, listing.last_line + 1, false);
    }
    g_strfreev(listing.code);
    return listing.y;
}

static void draw_heading(Canvas *canvas, const Selection *selection, const Line *first,
                         double whole_ns)
{
    double unsampled = selection->index->unsampled_share;
    if (unsampled > 0 && selection_is_whole(selection)) {
        chart_heading(canvas, selection, "The lines of %s of the computing are unknown",
                      format_percent(unsampled).text);
        return;
    }
    g_autofree char *source =
        g_strdup_printf("%s:%d", base_name(first->site->file), first->site->line);
    bool is_placed = g_str_has_suffix(first->site->name, source);
    chart_heading(canvas, selection, "%s%s%s took %s%s of the tasks' time", first->site->name,
                  is_placed ? "" : " at ", is_placed ? "" : source,
                  unsampled > 0 ? "at least " : "", format_percent(first->time_ns / whole_ns).text);
}

/* The index knows what the samples missed only for the run as a whole. */
static void draw_unsampled(Canvas *canvas, double share)
{
    if (share > 0)
        label_draw(canvas, (Spot){MARGIN, canvas->height - 36},
                   STYLE(11, COLOUR_QUIET_INK, .max_width = canvas->width - 2 * MARGIN),
                   "These are lower bounds: %s of the whole run's computing has no "
                   "line. " UNSAMPLED_REASON,
                   format_percent(share).text);
}

void source_draw(Canvas *canvas, const Selection *selection)
{
    g_autoptr(Totals) totals = totals_new(selection);
    g_autoptr(GArray) lines = list_lines(totals);
    if (!lines->len) {
        chart_draw_empty(
            canvas, selection, "No source lines to show",
            "Nothing in this window has a known line. A program built with -g has them.");
        return;
    }
    const Line *first = ARRAY_AT(Line, lines, 0);
    g_autoptr(json_t) texts =
        selection->omits_source ? json_object() : run_read_sources(selection->index->path);
    Listing listing = {NULL, texts, first->time_ns, task_total_ns(&totals->all), .y = TOP};
    draw_heading(canvas, selection, first, listing.whole_ns);
    guint count = 1;
    while (count < lines->len && draw_listing(listing, lines, count + 1) < canvas->height - 46)
        count++;
    listing.canvas = canvas;
    draw_listing(listing, lines, count);
    draw_unsampled(canvas, selection->index->unsampled_share);
    label_draw(canvas, (Spot){MARGIN, canvas->height - 20},
               STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT),
               "The costliest %u of %u lines, as shares of all tasks' time, without the traced "
               "calls inside them. No other source is included.",
               count, lines->len);
}
