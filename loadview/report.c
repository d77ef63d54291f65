#include "loadview/report.h"

#include "analysis/explain/summary.h"
#include "analysis/model/time_split.h"
#include "analysis/prose.h"
#include "analysis/template.h"
#include "common/units.h"
#include "loadview/charts/regions.h"
#include "loadview/figure.h"

#include <math.h>

enum {
    TEXT_X = 190,
    BAR_WIDTH = 140,
    ROW_PITCH = 21,
    TABLE_TOP = HEADING_HEIGHT + 24,
    TABLE_ROWS = 26,
    MOST_TABLE_PAGES = 3,
    MOST_NOTES = 30
};

static double write_text(Canvas *canvas, double y, Style style, const char *text,
                         bool only_measures)
{
    style.max_width = canvas->width - TEXT_X - 120;
    return text ? 4 + label_paragraph(canvas, (Spot){TEXT_X, y}, style, text, only_measures) : 0;
}

static void draw_cost(Canvas *canvas, double y, const IndexFinding *finding, int64_t wall_ns)
{
    double share = fmin((double)finding->lost_ns / (double)MAX(wall_ns, 1), 1);
    Colour colour = finding->is_own ? COLOUR_COMPUTE : COLOUR_TROUBLE;
    label_draw(canvas, (Spot){MARGIN, y + 12}, STYLE(24, colour, .is_bold = true), "%s",
               format_ns(finding->lost_ns).text);
    fill_box(canvas, (Box){MARGIN, y + 32, BAR_WIDTH, 7}, 3, COLOUR_WAIT);
    fill_box(canvas, (Box){MARGIN, y + 32, BAR_WIDTH * share, 7}, 3, colour);
    label_draw(canvas, (Spot){MARGIN, y + 52}, STYLE(12, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT),
               "%s of the run", format_percent(share).text);
}

static double write_row(Canvas *canvas, double y, const char *title, const char *text,
                        bool only_measures)
{
    if (text && !only_measures)
        label_draw(canvas, (Spot){MARGIN, y + 10}, STYLE(13, COLOUR_QUIET_INK, .is_bold = true),
                   "%s", title);
    return write_text(canvas, y, STYLE(14, COLOUR_INK, .alignment = ALIGN_LEFT), text,
                      only_measures);
}

static void draw_split(Canvas *canvas, const RunIndex *index, double y)
{
    static const Colour colours[SHARE_COUNT] = {COLOUR_COMPUTE,  COLOUR_COLLECTIVE, COLOUR_FILE,
                                                COLOUR_STARTING, COLOUR_ASLEEP,     COLOUR_TROUBLE,
                                                COLOUR_RULE,     COLOUR_HELD_UP,    COLOUR_MANAGE};
    const json_t *time = json_object_get(index_diagnosis(index), "time");
    double x = TEXT_X;
    for (TimeShare share = 0; share < SHARE_COUNT; share++) {
        double part = fmax(member_number(time, share_names[share].key), 0) /
                      seconds_of(MAX(index->wall_ns, 1));
        Box box = {x, y, part * (canvas->width - TEXT_X - 120), 30};
        Style style = {12, colour_on(colours[share]), ALIGN_CENTRE, .is_bold = true};
        fill_box(canvas, box, 0, colours[share]);
        if (label_width(canvas, style, share_names[share].words) < box.width - 6)
            label_draw(canvas, box_centre(box), style, "%s", share_names[share].words);
        x += box.width;
    }
}

/* What an administrator would ask first. Returns the y after it. */
static double write_summary(Canvas *canvas, const RunIndex *index, double y, bool only_measures)
{
    const json_t *job = json_object_get(index_diagnosis(index), "job");
    g_autofree char *where =
        template_fill("[{date}, on |On ]{hosts}.[ Slurm job {slurm_job_id}.][ {mpi}.]", job);
    y += write_row(canvas, y, "Command", member_text(job, "command"), only_measures);
    y += write_row(canvas, y, "Run", where, only_measures) + 12;
    bool has_split = json_object_get(index_diagnosis(index), "time");
    if (has_split && !only_measures)
        draw_split(canvas, index, y);
    y += has_split ? 38 : 0;
    POINTERS_EACH (const char, line, index->summary) {
        g_auto(GStrv) parts = g_strsplit(line, ": ", 2);
        if (parts[0])
            y += write_row(canvas, y, parts[0], parts[1], only_measures);
    }
    return y + 30;
}

/* Returns the y after it. */
static double write_diagnosis(Canvas *canvas, const RunIndex *index, bool only_measures)
{
    Style plain = {15, COLOUR_INK, .alignment = ALIGN_LEFT},
          quiet = {13, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    double y = write_summary(canvas, index, HEADING_HEIGHT + 12, only_measures);
    ARRAY_EACH (const IndexFinding, finding, index->findings) {
        g_autofree char *title = as_opening(g_strdup(finding->culprit)),
                        *advice = g_strconcat("Try: ", finding->advice, NULL);
        if (!only_measures) {
            draw_line(canvas, (Spot){MARGIN, y - 14}, (Spot){canvas->width - MARGIN, y - 14},
                      COLOUR_RULE, 1);
            draw_cost(canvas, y, finding, index->wall_ns);
        }
        y += write_text(canvas, y, STYLE(18, COLOUR_INK, .is_bold = true), title, only_measures);
        y += write_text(canvas, y, plain, finding->evidence, only_measures);
        y += write_text(canvas, y, plain, finding->waiters, only_measures);
        y += write_text(canvas, y, quiet, finding->range, only_measures);
        y += write_text(canvas, y, STYLE(15, COLOUR_COMPUTE, .alignment = ALIGN_LEFT), advice,
                        only_measures) +
             28;
    }
    const GPtrArray *const notes[] = {index->problems, index->remarks};
    for (size_t list = 0; list < G_N_ELEMENTS(notes); list++)
        for (guint i = 0; i < MIN(notes[list]->len, MOST_NOTES); i++)
            y += write_text(canvas, y, quiet, notes[list]->pdata[i], only_measures);
    return y;
}

static void add_diagnosis(Canvas *canvas, const Selection *selection)
{
    canvas_set_page_height(canvas, write_diagnosis(canvas, selection->index, true) + MARGIN);
    label_heading(canvas, selection->index->verdict, selection->index->duration);
    write_diagnosis(canvas, selection->index, false);
    canvas_end_page(canvas, "Diagnosis");
}

static void add_view(Canvas *canvas, const View *view, const Selection *selection)
{
    g_autoptr(Figure) figure =
        view->chart ? NULL : figure_new(view, selection, PAGE_WIDTH, PAGE_HEIGHT, TALLEST_PAGE);
    canvas_set_page_height(canvas, figure ? figure->height : PAGE_HEIGHT);
    bool is_empty = false;
    Selection own = *selection;
    own.is_empty = &is_empty;
    if (figure)
        figure_draw_still(canvas, figure, -1);
    else
        view->chart(canvas, &own);
    if (!is_empty)
        canvas_end_page(canvas, view->bookmark);
}

/* The first `names` columns are text, and the rest are figures. */
typedef struct {
    const char *title;
    int names, columns;
    GPtrArray *cells; /* row by row, the headings first */
} ReportTable;

static void add_cells(ReportTable *table, const char *const *texts)
{
    for (int i = 0; i < table->columns; i++)
        g_ptr_array_add(table->cells, g_strdup(texts[i]));
}

static void draw_cells(Canvas *canvas, const ReportTable *table, guint row, double y)
{
    enum { NAMES_WIDTH = 330 };
    double name_width = (double)NAMES_WIDTH / table->names,
           figure_width =
               (PAGE_WIDTH - 2.0 * MARGIN - NAMES_WIDTH - 16) / (table->columns - table->names);
    if (row % 2)
        fill_box(canvas, (Box){MARGIN, y - 10, PAGE_WIDTH - 2 * MARGIN, ROW_PITCH}, 3, COLOUR_WELL);
    for (int i = 0; i < table->columns; i++) {
        bool is_name = i < table->names;
        label_draw(canvas,
                   (Spot){MARGIN + 8 +
                              (is_name ? i * name_width
                                       : NAMES_WIDTH + (i - table->names + 1) * figure_width),
                          y},
                   STYLE(12, COLOUR_INK, is_name ? ALIGN_LEFT : ALIGN_RIGHT, !row,
                         (is_name ? name_width : figure_width) - 8),
                   "%s", (char *)table->cells->pdata[row * (guint)table->columns + (guint)i]);
    }
}

static void add_table(Canvas *canvas, const Selection *selection, const ReportTable *table)
{
    guint rows = table->cells->len / (guint)table->columns - 1,
          shown = MIN(rows, TABLE_ROWS * MOST_TABLE_PAGES);
    for (guint first = 0; first < shown; first += TABLE_ROWS) {
        guint end = MIN(first + TABLE_ROWS, shown);
        g_autofree char *title = g_strdup_printf(rows > TABLE_ROWS ? "%s, %u to %u of %u" : "%s",
                                                 table->title, first + 1, end, rows);
        canvas_set_page_height(canvas, PAGE_HEIGHT);
        chart_heading(canvas, selection, "%s", title);
        draw_cells(canvas, table, 0, TABLE_TOP);
        for (guint row = first; row < end; row++)
            draw_cells(canvas, table, row + 1, TABLE_TOP + (row - first + 1) * ROW_PITCH + 4);
        if (end == shown && shown < rows)
            label_draw(canvas, (Spot){MARGIN + 8, PAGE_HEIGHT - 26},
                       STYLE(12, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT),
                       "'pmon tally' lists the rest.");
        canvas_end_page(canvas, title);
    }
}

static ShortText time_of(double ns)
{
    return format_seconds(fmax(round(ns), 0) / 1e9);
}

static ShortText stalls_of(const RunIndex *index, double ns)
{
    return index_lacks(index, "stalls") ? format_seconds(NAN) : time_of(ns);
}

static void add_tasks(Canvas *canvas, const Totals *totals)
{
    const Selection *selection = totals->selection;
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    ReportTable table = {"Tasks", 3, 13, cells};
    add_cells(&table, (const char *[]){"task", "host", "program", "computing", "off its CPU",
                                       "sending", "waiting", "collective", "files", "asleep",
                                       "other", "messages in", "bytes in"});
    ARRAY_EACH (const int, task, selection->tasks) {
        const TaskTotal *total = &totals->tasks[*task];
        const IndexTask *about = index_task(selection->index, *task);
        const double *in = total->in_ns;
        g_autofree char *id =
            g_strdup_printf("%d%s", *task, about->has_ended ? "" : ", did not finish");
        add_cells(
            &table,
            (const char *[]){
                id, index_host(selection->index, about->host)->id, about->name,
                time_of(in[STATE_COMPUTING]).text,
                stalls_of(selection->index, in[STATE_RUNNABLE] + in[STATE_PREEMPTED]).text,
                time_of(in[STATE_SENDING]).text,
                time_of(in[STATE_WAITING] + in[STATE_HELD_UP]).text,
                time_of(in[STATE_COLLECTIVE]).text, time_of(in[STATE_FILE]).text,
                stalls_of(selection->index, in[STATE_ASLEEP]).text,
                time_of(in[STATE_MANAGING] + in[STATE_STARTING]).text,
                format_count(total->messages).text,
                format_bytes(index_lacks(selection->index, "sizes") ? NAN : total->bytes).text});
    }
    add_table(canvas, selection, &table);
}

static void add_regions(Canvas *canvas, const Totals *totals)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) regions = regions_rank(totals, NULL);
    ReportTable table = {"Calls and regions", 1, 7, cells};
    add_cells(&table, (const char *[]){"name", "count", "own time", "with calls inside", "mean",
                                       "off the CPU", "bytes"});
    ARRAY_EACH (const Region, region, regions) {
        const SiteTotal *total = &region->total;
        bool is_call = total->count > 0;
        add_cells(&table,
                  (const char *[]){region->name, is_call ? format_count(total->count).text : "",
                                   time_of(total->own_ns).text,
                                   is_call ? time_of(total->whole_ns).text : "",
                                   is_call ? time_of(total->whole_ns / total->count).text : "",
                                   stalls_of(totals->selection->index, total->off_cpu_ns).text,
                                   total->bytes > 0 ? format_bytes(total->bytes).text : ""});
    }
    add_table(canvas, totals->selection, &table);
}

bool report_write(const Selection *selection, const char *path, GError **error)
{
    g_autoptr(Canvas) canvas = canvas_open(path, PAGE_WIDTH, PAGE_HEIGHT, error);
    if (!canvas)
        return false;
    canvas_set_title(canvas, selection->index->verdict);
    add_diagnosis(canvas, selection);
    bool has_calls = !member_flag(index_diagnosis(selection->index), "is_untraced");
    for (const View *view = views; view->name; view++)
        if (view->bookmark && (has_calls || !view->chart || g_str_equal(view->name, "surface")))
            add_view(canvas, view, selection);
    if (has_calls) {
        g_autoptr(Totals) totals = totals_new(selection);
        add_tasks(canvas, totals);
        add_regions(canvas, totals);
    }
    return index_check(selection->index, error) && canvas_finish(canvas, error);
}
