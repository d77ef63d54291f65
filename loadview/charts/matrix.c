/* Who sent how much to whom. */
#include "common/parallel.h"
#include "common/text.h"
#include "draw/columns.h"
#include "draw/scale.h"
#include "loadview/charts/charts.h"
#include "loadview/query/totals.h"

#include <math.h>

enum { MOST_PARTIES = 250, LEFT = 150, TOP = HEADING_HEIGHT + 46, LISTED_PAIRS = 12 };

typedef enum { WEIGHT_SIZE, WEIGHT_COUNT, WEIGHT_WAIT } Weight;

static const char *const weight_names[] = {"size", "count", "wait", NULL};
static const struct {
    const char *title, *whole;
    Unit unit;
} weights[] = {{"Bytes sent", "that were sent", UNIT_BYTES},
               {"Messages", "messages", UNIT_COUNT},
               {"Time waited", "of waiting for messages", UNIT_SECONDS}};

/* A party is a task or a host, or several neighbours where they are too many. */
typedef struct {
    const Selection *selection;
    Weight weight;
    GArray *members; /* int: the tasks or hosts */
    int *party_of;   /* for each task */
    int count, each; /* parties, and members in one */
    double *cells;   /* by sender and receiver */
    GMutex lock;
} Matrix;

static int weight_of(const Selection *selection, GError **error)
{
    return *selection->measures
               ? choose_among("--measure", *selection->measures, weight_names, error)
           : index_lacks(selection->index, "sizes") ? WEIGHT_COUNT
                                                    : WEIGHT_SIZE;
}

bool matrix_check(const Selection *selection, GError **error)
{
    return weight_of(selection, error) != NOBODY;
}

typedef struct {
    const Matrix *matrix;
    double *from; /* each party */
} Column;

static void add_flight(void *data, const Interval *interval)
{
    const Column *column = data;
    const Matrix *matrix = column->matrix;
    if (matrix->selection->has_task[interval->key])
        column->from[matrix->party_of[interval->key]] +=
            matrix->weight == WEIGHT_SIZE    ? (double)interval->bytes
            : matrix->weight == WEIGHT_COUNT ? (double)interval->count
                                             : seconds_of(interval->lost_ns);
}

static void add_receiver(void *data, int index)
{
    Matrix *matrix = data;
    int task = selection_task(matrix->selection, (guint)index);
    g_autofree double *from = g_new0(double, matrix->count);
    Query query = totals_query(matrix->selection, INTERVAL_GROUPED);
    index_read(matrix->selection->index, TRACK_MESSAGES, task, &query, add_flight,
               &(Column){matrix, from});
    g_mutex_lock(&matrix->lock);
    for (int sender = 0; sender < matrix->count; sender++)
        matrix->cells[sender * matrix->count + matrix->party_of[task]] += from[sender];
    g_mutex_unlock(&matrix->lock);
}

static void form_parties(Matrix *matrix)
{
    const Selection *selection = matrix->selection;
    bool by_host = selection->rows == ROWS_HOST;
    matrix->members = by_host ? selection_hosts(selection) : g_array_ref(selection->tasks);
    int members = (int)matrix->members->len;
    matrix->each = (members - 1) / MOST_PARTIES + 1;
    matrix->count = (members - 1) / matrix->each + 1;
    g_autofree int *place =
        g_new0(int, MAX(selection->index->tasks->len, selection->index->hosts->len));
    for (int i = 0; i < members; i++)
        place[*ARRAY_AT(int, matrix->members, i)] = i / matrix->each;
    ARRAY_EACH (const int, task, selection->tasks)
        matrix->party_of[*task] =
            place[by_host ? index_task(selection->index, *task)->host : *task];
}

static char *name_of(const Matrix *matrix, int party, bool is_brief)
{
    int first = *ARRAY_AT(int, matrix->members, (size_t)party *(size_t)matrix->each);
    int end = MIN((party + 1) * matrix->each, (int)matrix->members->len),
        last = *ARRAY_AT(int, matrix->members, end - 1), others = end - 1 - party * matrix->each;
    if (!is_brief && matrix->selection->rows != ROWS_HOST && last > first && last - first == others)
        return g_strdup_printf("tasks %d–%d", first, last);
    g_autofree char *more = others && !is_brief ? g_strdup_printf(" +%d", others) : g_strdup("");
    const RunIndex *index = matrix->selection->index;
    return matrix->selection->rows == ROWS_HOST
               ? g_strconcat(index_host(index, first)->id, more, NULL)
           : tasks_have_names(index)
               ? g_strconcat(index_task(index, first)->name, more, NULL)
               : g_strdup_printf("%s%d%s", is_brief ? "" : "task ", first, more);
}

static void name_parties(Canvas *canvas, const Matrix *matrix, Box plot)
{
    double pitch = plot.width / matrix->count, widest = 0;
    for (int party = 0; party < matrix->count; party += chart_label_stride(pitch)) {
        g_autofree char *name = name_of(matrix, party, true);
        label_draw(canvas, (Spot){plot.x - 8, plot.y + (party + 0.5) * pitch},
                   STYLE(11, COLOUR_INK, ALIGN_RIGHT, false, LEFT - MARGIN - 8), "%s", name);
        widest = fmax(widest, label_width(canvas, STYLE(11, .max_width = 90), name));
    }
    for (int party = 0; party < matrix->count;
         party += chart_label_stride(pitch * 13 / (widest + 10))) {
        g_autofree char *name = name_of(matrix, party, true);
        label_draw(canvas, (Spot){plot.x + (party + 0.5) * pitch, plot.y - 11},
                   STYLE(11, COLOUR_INK, ALIGN_CENTRE, false, 90), "%s", name);
    }
    const char *noun = matrix->selection->rows == ROWS_HOST ? "host" : "task";
    Style style = {12, COLOUR_INK, .is_bold = true};
    label_draw(canvas, (Spot){MARGIN, plot.y - 11}, style, "From %s", noun);
    label_draw(canvas, (Spot){plot.x, plot.y - 32}, style, "To %s", noun);
}

static void draw_cells(Canvas *canvas, const Matrix *matrix, Box plot, Scale scale)
{
    int count = matrix->count;
    double pitch = plot.width / count;
    g_autofree uint32_t *pixels = g_new(uint32_t, (size_t)count * (size_t)count);
    for (int i = 0; i < count * count; i++) {
        double value = matrix->cells[i];
        Colour colour =
            value > 0 ? colour_for_load(0.12 + 0.88 * scale_share(scale, value)) : COLOUR_PAPER;
        int row = i / count;
        Box cell = {plot.x + i % count * pitch + 0.5, plot.y + row * pitch + 0.5, pitch - 1,
                    pitch - 1};
        pixels[i] = pixel_of(colour);
        if (pitch >= 8)
            fill_box(canvas, cell, pitch > 20 ? 3 : 0, value > 0 ? colour : COLOUR_WELL);
        if (pitch >= 46 && value > 0)
            label_draw(canvas, box_centre(cell),
                       STYLE(pitch > 80 ? 14 : 10, colour_on(colour), ALIGN_CENTRE, false, pitch),
                       "%s", unit_format(scale.unit, value).text);
    }
    if (pitch >= 8)
        return;
    paint_pixels(canvas, plot, pixels, count, count);
    outline_box(canvas, plot, 0, COLOUR_RULE, 1);
}

static int compare_heaviest_first(const void *a, const void *b, void *cells)
{
    return COMPARE(((double *)cells)[*(const int *)b], ((double *)cells)[*(const int *)a]);
}

static char *name_pair(const Matrix *matrix, int cell, const char *between)
{
    g_autofree char *from = name_of(matrix, cell / matrix->count, false),
                    *to = name_of(matrix, cell % matrix->count, false);
    return g_strconcat(from, between, to, NULL);
}

static void list_pairs(Canvas *canvas, const Matrix *matrix, const GArray *pairs, Box room)
{
    label_draw(canvas, (Spot){room.x, room.y - 11}, STYLE(12, COLOUR_INK, .is_bold = true),
               "The busiest of %u pair%s", pairs->len, plural(pairs->len));
    for (guint i = 0; i < MIN(pairs->len, LISTED_PAIRS); i++) {
        int cell = *ARRAY_AT(int, pairs, i);
        double y = room.y + 12 + i * 38;
        g_autofree char *name = name_pair(matrix, cell, " → ");
        label_draw(canvas, (Spot){room.x, y}, STYLE(12, COLOUR_INK, .max_width = room.width - 90),
                   "%s", name);
        label_draw(canvas, (Spot){room.x + room.width, y},
                   STYLE(12, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT), "%s",
                   unit_format(weights[matrix->weight].unit, matrix->cells[cell]).text);
        fill_box(canvas,
                 (Box){room.x, y + 10,
                       room.width * matrix->cells[cell] / matrix->cells[*ARRAY_AT(int, pairs, 0)],
                       7},
                 2, COLOUR_JOB_LOAD);
    }
}

static void draw_matrix(Canvas *canvas, const Matrix *matrix, const GArray *pairs, double sum)
{
    double most = matrix->cells[*ARRAY_AT(int, pairs, 0)],
           least = matrix->cells[*ARRAY_AT(int, pairs, pairs->len - 1)],
           side = fmin(canvas->height - TOP - 56, canvas->width - LEFT - 400);
    Unit unit = weights[matrix->weight].unit;
    g_autofree char *busiest = name_pair(matrix, *ARRAY_AT(int, pairs, 0), " to ");
    if (pairs->len > 1 && most < 1.1 * least)
        chart_heading(canvas, matrix->selection, "%u pairs had even shares of the %s %s",
                      pairs->len, unit_format(unit, sum).text, weights[matrix->weight].whole);
    else
        chart_heading(canvas, matrix->selection, "From %s was the most: %s of the %s %s", busiest,
                      unit_format(unit, most).text, unit_format(unit, sum).text,
                      weights[matrix->weight].whole);
    Scale scale =
        most > 50 * least ? scale_logarithmic(least, most, unit) : scale_linear(0, most, unit);
    Box plot = {LEFT, TOP, side, side};
    draw_cells(canvas, matrix, plot, scale);
    name_parties(canvas, matrix, plot);
    g_autofree char *title =
        g_strdup_printf(matrix->each > 1 ? "%s, in squares of %d by %d" : "%s",
                        weights[matrix->weight].title, matrix->each, matrix->each);
    scale_draw_ramp(canvas, (Spot){LEFT, TOP + side + 28}, scale, title);
    list_pairs(canvas, matrix, pairs,
               (Box){LEFT + side + 80, TOP, canvas->width - LEFT - side - 120, side});
}

void matrix_draw(Canvas *canvas, const Selection *selection)
{
    g_autofree int *party_of = g_new0(int, selection->index->tasks->len);
    Matrix matrix = {selection, MAX(weight_of(selection, NULL), 0), .party_of = party_of};
    form_parties(&matrix);
    g_autofree double *cells = g_new0(double, (size_t)matrix.count *(size_t)matrix.count);
    matrix.cells = cells;
    parallel_each((int)selection->tasks->len, add_receiver, &matrix);
    g_autoptr(GArray) pairs = ARRAY_OF(int);
    double sum = 0;
    for (int cell = 0; cell < matrix.count * matrix.count; cell++) {
        sum += cells[cell];
        if (cells[cell] > 0)
            g_array_append_val(pairs, cell);
    }
    g_array_sort_with_data(pairs, compare_heaviest_first, cells);
    if (pairs->len)
        draw_matrix(canvas, &matrix, pairs, sum);
    else if (matrix.weight == WEIGHT_SIZE && index_lacks(selection->index, "sizes"))
        chart_draw_no_sizes(canvas, selection);
    else if (matrix.weight == WEIGHT_WAIT)
        chart_draw_empty(
            canvas, selection, "No waits to show",
            "None of these tasks was seen to wait for another's message in this window.");
    else
        chart_draw_empty(
            canvas, selection, "No messages to show",
            "The run has none between these tasks in this window. Collectives are not counted.");
    g_array_unref(matrix.members);
}
