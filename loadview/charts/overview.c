/* What all tasks did over time, above their messages and their hosts' CPU. */
#include "common/parallel.h"
#include "draw/axis.h"
#include "loadview/charts/charts.h"
#include "loadview/panels/callouts.h"
#include "loadview/panels/states.h"
#include "loadview/panels/strips.h"

#include <math.h>

enum { LEFT = 96, SMALL_HEIGHT = 84, GAP = 44, FOOT = 78, RATE_STEP = 16 };

static const float faint_share = 0.003F; /* less does not show */

typedef struct {
    const Selection *selection;
    Window window, rate_window;
    float *layers, *messages;
    GMutex lock;
} Activities;

typedef struct {
    Window window;
    float *columns;
} Counting;

static void count_messages(void *data, const Interval *interval)
{
    const Counting *counting = data;
    Interval arrival = interval->kind == INTERVAL_EXACT
                           ? interval_of(interval->to_ns, interval->to_ns, 0)
                           : *interval;
    window_spread(counting->window, counting->columns, &arrival, 1e9 * (double)interval->count);
}

static void add_task(void *data, int index)
{
    Activities *all = data;
    int task = selection_task(all->selection, (guint)index);
    size_t size = LAYER_PATH * (size_t)all->window.columns;
    g_autofree float *layers = g_new0(float, size),
                     *messages = g_new0(float, all->rate_window.columns);
    int64_t shift_ns = all->selection->task_shift_ns[task];
    Window window = window_shifted(all->window, shift_ns);
    states_read_task(all->selection, task, window, layers);
    Query query = window_query(window, INTERVAL_GROUPED);
    index_read(all->selection->index, TRACK_MESSAGES, task, &query, count_messages,
               &(Counting){window_shifted(all->rate_window, shift_ns), messages});
    g_mutex_lock(&all->lock);
    for (size_t i = 0; i < size; i++)
        all->layers[i] += MAX(layers[i], 0) / (float)all->selection->tasks->len;
    for (int i = 0; i < all->rate_window.columns; i++)
        all->messages[i] += messages[i];
    g_mutex_unlock(&all->lock);
}

static void stack(Canvas *canvas, Box plot, int count, const Layer *layers, int layer_count)
{
    Columns *columns = columns_begin(canvas, plot, count, 1);
    columns_stack(columns, plot, layers, layer_count);
    columns_end(columns);
}

static bool has_states_or_calls(const Selection *selection, Visibility visibility)
{
    bool has_any = false;
    for (State state = 0; state < STATE_COUNT; state++)
        has_any |= selection->parts[state] == visibility;
    for (guint site = 0; site < selection->index->sites->len; site++)
        has_any |= selection->sites[site] == visibility;
    return has_any;
}

static void draw_title(Canvas *canvas, const Selection *selection, const double *sums, double whole)
{
    if (whole <= 0)
        chart_heading(canvas, selection, "No task ran in this window");
    else if (has_states_or_calls(selection, VISIBILITY_HIDDEN))
        chart_heading(canvas, selection, "The tasks' states, less those that are hidden");
    else if (has_states_or_calls(selection, VISIBILITY_HIGHLIGHTED))
        chart_heading(canvas, selection, "What is highlighted took %s of the tasks' time",
                      format_percent(sums[LAYER_HIGHLIGHT] / whole).text);
    else if (!chart_head_with_gaps(canvas, selection, sums[LAYER_UNKNOWN] / whole))
        chart_heading(
            canvas, selection, "The tasks computed for %s of their time, and waited for %s",
            format_percent(selection_computing_share(selection, sums[STATE_COMPUTING] / whole))
                .text,
            format_percent((sums[STATE_WAITING] + sums[STATE_HELD_UP] + sums[STATE_COLLECTIVE]) /
                           whole)
                .text);
}

/* Where some of the tasks' time is in gaps. */
static void hatch_gaps(Canvas *canvas, const Activities *all, Box plot)
{
    size_t count = (size_t)all->window.columns;
    g_autofree float *known = g_new(float, count);
    for (size_t column = 0; column < count; column++)
        known[column] = all->layers[LAYER_UNKNOWN * count + column] > faint_share ? NAN : 1;
    hatch_unknown_columns(canvas, plot, known, (int)count);
}

static void draw_states(Canvas *canvas, const Activities *all, Box plot)
{
    int count = all->window.columns;
    Layer layers[LAYER_PATH];
    bool is_used[LAYER_COUNT] = {0};
    double sums[LAYER_PATH] = {0}, whole = 0;
    for (int layer = 0; layer < LAYER_PATH; layer++) {
        layers[layer] = (Layer){all->layers + (size_t)layer * (size_t)count,
                                states_colour(all->selection, layer)};
        for (int column = 0; column < count; column++) {
            sums[layer] += layers[layer].shares[column];
            is_used[layer] |= layers[layer].shares[column] > faint_share;
        }
        whole += sums[layer];
    }
    draw_title(canvas, all->selection, sums, whole);
    scale_draw_left(canvas, plot, (Scale){0, 1, UNIT_SHARE, false}, NULL);
    label_draw(canvas, (Spot){MARGIN, plot.y - 19}, STYLE(12, COLOUR_INK, .is_bold = true),
               "Tasks");
    hatch_gaps(canvas, all, plot);
    layers[LAYER_UNKNOWN] = layers[LAYER_HIGHLIGHT]; /* the hatching shows in its place */
    stack(canvas, plot, count, layers, LAYER_HIGHLIGHT);
    callouts_draw(canvas, all->selection, plot);
    states_draw_legend(canvas, all->selection, is_used, (Spot){LEFT, canvas->height - 34});
}

static void draw_messages(Canvas *canvas, const Activities *all, Box plot)
{
    int count = all->rate_window.columns;
    double most = 1;
    for (int i = 0; i < count; i++)
        most = fmax(most, all->messages[i]);
    Scale scale = {0, axis_round_up(most), UNIT_COUNT, false};
    for (int i = 0; i < count; i++)
        all->messages[i] /= (float)scale.to;
    scale_draw_left(canvas, plot, scale, "Messages a second");
    hatch_gaps(canvas, all, plot);
    stack(canvas, plot, count, &(Layer){all->messages, COLOUR_SEND}, 1);
}

static void draw_cpu(Canvas *canvas, const Activities *all, Box plot)
{
    g_autoptr(Strips) strips = strips_new(all->selection, all->window);
    g_autoptr(GArray) hosts = selection_hosts(all->selection);
    size_t count = (size_t)strips->window.columns;
    enum { JOB, CULPRITS, OTHERS, ANYONE, USERS };
    g_autofree float *means = g_new0(float, USERS *count);
    for (size_t column = 0; column < count; column++) {
        float known = 0, sums[USERS] = {0};
        ARRAY_EACH (const int, host, hosts) {
            float busy = strips_values(strips, *host, GAUGE_CPU)[column];
            if (isnan(busy))
                continue;
            known++;
            sums[JOB] += strips_values(strips, *host, GAUGE_JOB_CPU)[column];
            sums[CULPRITS] += strips_values(strips, *host, GAUGE_CULPRIT_CPU)[column];
            sums[index_host(all->selection->index, *host)->knows_processes ? OTHERS : ANYONE] +=
                busy;
        }
        sums[OTHERS] -= sums[JOB] + sums[CULPRITS];
        for (size_t i = 0; i < USERS; i++)
            means[i * count + column] = known > 0 ? sums[i] / known : NAN;
    }
    scale_draw_left(canvas, plot, (Scale){0, 1, UNIT_SHARE, false}, "The hosts' CPU");
    hatch_unknown_columns(canvas, plot, means, (int)count);
    stack(canvas, plot, (int)count,
          (Layer[]){{means, COLOUR_JOB_LOAD},
                    {means + CULPRITS * count, strips_culprit_colour(strips)},
                    {means + OTHERS * count, COLOUR_OTHER_LOAD},
                    {means + ANYONE * count, COLOUR_ANYONES_LOAD}},
          USERS);
    strips_draw_legend(canvas, strips, 1, (Spot){LEFT, canvas->height - 16});
}

void overview_draw(Canvas *canvas, const Selection *selection)
{
    Box plot = {LEFT, HEADING_HEIGHT + 12 + CALLOUT_HEIGHT * MAX(callouts_count(selection), 1),
                floor(canvas->width - LEFT - 40), 0};
    plot.height = canvas->height - plot.y - FOOT - 2 * (SMALL_HEIGHT + GAP);
    Window window = {selection->from_ns, selection->to_ns, (int)plot.width};
    g_autofree float *layers = g_new0(float, LAYER_PATH *(size_t)window.columns),
                     *messages = g_new0(float, window.columns);
    Activities all = {selection,
                      window,
                      {window.from_ns, window.to_ns, window.columns / RATE_STEP},
                      layers,
                      .messages = messages};
    parallel_each((int)selection->tasks->len, add_task, &all);
    draw_states(canvas, &all, plot);
    plot = (Box){plot.x, plot.y + plot.height + GAP, plot.width, SMALL_HEIGHT};
    draw_messages(canvas, &all, plot);
    plot.y += SMALL_HEIGHT + GAP;
    draw_cpu(canvas, &all, plot);
    axis_draw_seconds(canvas, plot, seconds_of(selection->from_ns), seconds_of(selection->to_ns));
}
