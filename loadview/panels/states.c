#include "loadview/panels/states.h"

#include "common/parallel.h"

#include <math.h>
#include <string.h>

enum { FAINT_SHARE = 12, LONGEST_CULPRIT = 28 }; /* of 255; and in letters, for the key */

const Colour state_colours[STATE_COUNT] = {
    COLOUR_COMPUTE, COLOUR_RUNNABLE,   COLOUR_TROUBLE, COLOUR_SEND, COLOUR_FILE,  COLOUR_STARTING,
    COLOUR_MANAGE,  COLOUR_COLLECTIVE, COLOUR_HELD_UP, COLOUR_WAIT, COLOUR_ASLEEP};

typedef struct {
    const Selection *selection;
    Window window;
    float *layers;
} Mixing;

static void mix_interval(void *data, int32_t site, State state, const Interval *interval, int sign)
{
    const Mixing *mixing = data;
    const Selection *selection = mixing->selection;
    /* Without the findings, a wait that they caused is a wait like any other. */
    if (!selection_shows(selection, PART_FINDINGS) &&
        (state == STATE_PREEMPTED || state == STATE_HELD_UP))
        state = state == STATE_PREEMPTED ? STATE_RUNNABLE : index_state(selection->index, site);
    Visibility visibility =
        site != NOBODY && selection->sites[site] ? selection->sites[site] : selection->parts[state];
    size_t layer =
        visibility == VISIBILITY_HIGHLIGHTED && selection->has_highlight ? LAYER_HIGHLIGHT : state;
    if (state == STATE_MANAGING && site_is_gap(selection->index, site))
        layer = LAYER_UNKNOWN;
    if (visibility != VISIBILITY_HIDDEN)
        window_spread(mixing->window, mixing->layers + layer * (size_t)mixing->window.columns,
                      interval, sign * (double)interval->amount);
}

void states_read_task(const Selection *selection, int task, Window window, float *layers)
{
    Query query = window_query(window, INTERVAL_BINNED);
    states_each(selection->index, task, &query, mix_interval, &(Mixing){selection, window, layers});
}

static void note_mostly(const float *layers, size_t count, uint8_t *mostly)
{
    for (size_t column = 0; column < count; column++) {
        size_t most = 0;
        for (size_t layer = 1; layer <= LAYER_UNKNOWN; layer++)
            most = layers[layer * count + column] > layers[most * count + column] ? layer : most;
        mostly[column] = layers[STATE_PREEMPTED * count + column] > 0.25F ? STATE_PREEMPTED
                         : layers[most * count + column] > 0.05F          ? (uint8_t)most
                                                                          : STATE_COUNT;
    }
}

/* Leaves only the part of each column that the task spent on the row's CPU. */
static void confine_to_cpu(States *states, guint index, int task, float *layers)
{
    const RowLayout *layout = states->layout;
    size_t count = (size_t)layout->window.columns;
    g_autofree float *there = g_new0(float, count);
    window_read(layout->index, TRACK_CPUS, task, row_layout_row(layout, index)->cpu,
                row_layout_window_of(layout, task), there);
    for (size_t column = 0; column < count; column++) {
        for (size_t layer = 0; layer < LAYER_COUNT; layer++)
            layers[layer * count + column] *= there[column];
        if (there[column] >= 0.5F)
            states->moved[(size_t)task * count + column] =
                (uint16_t)((int)index - states->home_row[task]);
    }
}

static void mix_row(States *states, guint index, float *sums, float *layers)
{
    const RowLayout *layout = states->layout;
    const Row *row = row_layout_row(layout, index);
    size_t count = (size_t)layout->window.columns, size = LAYER_COUNT * count;
    memset(sums, 0, size * sizeof *sums);
    Selection plain = *layout->selection;
    plain.has_highlight = false;
    ARRAY_EACH (const int, task, row->tasks) {
        memset(layers, 0, size * sizeof *layers);
        states_read_task(&plain, *task, row_layout_window_of(layout, *task), layers);
        note_mostly(layers, count, states->mostly + (size_t)*task * count);
        if (layout->selection->has_highlight)
            states_read_task(layout->selection, *task, row_layout_window_of(layout, *task),
                             memset(layers, 0, size * sizeof *layers));
        if (selection_shows(layout->selection, PART_PATH))
            window_read(layout->index, TRACK_PATH, *task, 0, row_layout_window_of(layout, *task),
                        layers + LAYER_PATH * count);
        if (row->cpu != NOBODY)
            confine_to_cpu(states, index, *task, layers);
        for (size_t i = 0; i < size; i++)
            sums[i] += MAX(layers[i], 0);
    }
    for (size_t column = 0; column < count; column++) {
        float whole = 0;
        for (size_t layer = 0; layer < LAYER_PATH; layer++)
            whole += sums[layer * count + column];
        whole = MAX(whole, row->cpu == NOBODY ? (float)row->tasks->len : 1);
        for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
            float share = sums[layer * count + column] / (layer == LAYER_PATH ? 1 : whole);
            states->shares[index * size + layer * count + column] =
                (uint8_t)(255 * MIN(share, 1) + 0.9F);
        }
    }
}

/* A task may be in several rows, but only of one band. */
static void mix_band(void *data, int index)
{
    States *states = data;
    const Band *band = ARRAY_AT(Band, states->layout->bands, index);
    size_t size = LAYER_COUNT * (size_t)states->layout->window.columns;
    g_autofree float *sums = g_new(float, size), *layers = g_new(float, size);
    for (guint row = band->first_row; row < band->end_row; row++)
        mix_row(states, row, sums, layers);
}

States *states_new(const RowLayout *layout)
{
    size_t count = (size_t)layout->window.columns, tasks = layout->index->tasks->len;
    States *states = g_new(States, 1);
    *states = (States){
        layout, g_malloc0(count * LAYER_COUNT * layout->rows->len + 1),
        memset(g_malloc(tasks * count), STATE_COUNT, tasks * count), g_new0(int, tasks),
        .moved = layout->selection->rows == ROWS_CPU ? g_new0(uint16_t, tasks * count) : NULL};
    for (guint row = layout->rows->len; row--;)
        ARRAY_EACH (const int, task, row_layout_row(layout, row)->tasks)
            states->home_row[*task] = (int)row;
    parallel_each((int)layout->bands->len, mix_band, states);
    for (size_t line = 0; line < (size_t)layout->rows->len * LAYER_COUNT; line++)
        for (size_t column = 0; column < count && !states->is_used[line % LAYER_COUNT]; column++)
            states->is_used[line % LAYER_COUNT] =
                states->shares[line * count + column] > FAINT_SHARE;
    return states;
}

void states_free(States *states)
{
    g_free(states->shares);
    g_free(states->mostly);
    g_free(states->home_row);
    g_free(states->moved);
    g_free(states);
}

static size_t cell_of(const States *states, int task, int64_t time_ns)
{
    Window window = states->layout->window;
    return (size_t)task * (size_t)window.columns + (size_t)window_column(window, time_ns);
}

State states_at(const States *states, int task, int64_t time_ns)
{
    return states->mostly[cell_of(states, task, time_ns)];
}

const Row *states_row_of(const States *states, int task, int64_t time_ns)
{
    return row_layout_row(states->layout,
                          (guint)states->home_row[task] +
                              (states->moved ? states->moved[cell_of(states, task, time_ns)] : 0));
}

Colour state_solid_colour(State state)
{
    return state == STATE_WAITING ? COLOUR_MEMORY : state_colours[state];
}

Colour states_colour(const Selection *selection, int layer)
{
    return layer == LAYER_PATH
               ? (selection->parts[PART_PATH] == VISIBILITY_HIGHLIGHTED ? COLOUR_HIGHLIGHT
                                                                        : COLOUR_INK)
           : layer == LAYER_HIGHLIGHT ? COLOUR_HIGHLIGHT
           : layer == LAYER_UNKNOWN   ? COLOUR_WELL
           : selection->has_highlight ? colour_mix(state_colours[layer], COLOUR_PAPER, 0.7)
                                      : state_colours[layer];
}

static bool has_room_for_hatching(const RowLayout *layout)
{
    return layout->row_height >= 4;
}

void states_draw_row(Columns *columns, const States *states, guint row)
{
    const RowLayout *layout = states->layout;
    size_t count = (size_t)layout->window.columns;
    g_autofree float *shares = g_new(float, LAYER_COUNT *count);
    for (size_t i = 0; i < LAYER_COUNT * count; i++)
        shares[i] = (float)states->shares[count * LAYER_COUNT * row + i] / 255;
    Layer layers[LAYER_COUNT];
    int used = 0;
    /* What is highlighted goes at the bottom, where the rounding of the rest cannot hide it.
     * What is unknown comes last. */
    for (int i = 0; i < LAYER_PATH; i++) {
        int layer = (i + LAYER_HIGHLIGHT) % LAYER_PATH;
        layers[used++] =
            (Layer){shares + (size_t)layer * count, states_colour(layout->selection, layer)};
    }
    Box box = row_layout_row_box(layout, row_layout_row(layout, row));
    columns_stack(columns, box, layers, used - has_room_for_hatching(layout));
    double gap = layout->row_height - box.height;
    if (gap > 0)
        columns_stack(
            columns, (Box){box.x, box.y + box.height + (gap > 3), box.width, fmin(gap, 2)},
            &(Layer){shares + LAYER_PATH * count, states_colour(layout->selection, LAYER_PATH)}, 1);
}

void states_hatch_row(Canvas *canvas, const States *states, guint row)
{
    const RowLayout *layout = states->layout;
    size_t count = (size_t)layout->window.columns;
    Box box = row_layout_row_box(layout, row_layout_row(layout, row));
    if (!states->is_used[LAYER_UNKNOWN] || !has_room_for_hatching(layout))
        return;
    const uint8_t *shares = states->shares + ((size_t)row * LAYER_COUNT + LAYER_UNKNOWN) * count;
    g_autofree float *known = g_new(float, count);
    for (size_t column = 0; column < count; column++)
        known[column] = shares[column] > FAINT_SHARE ? NAN : 1;
    hatch_unknown_columns(canvas, box, known, (int)count);
}

void states_draw_legend(Canvas *canvas, const Selection *selection, const bool *is_used, Spot at)
{
    const RunIndex *index = selection->index;
    const IndexFinding *first = NULL;
    guint on_hosts = 0;
    ARRAY_EACH (const IndexFinding, finding, index->findings) {
        on_hosts += finding->hosts->len > 0;
        first = first || finding->is_own ? first : finding;
    }
    bool is_brief = first && g_utf8_strlen(first->culprit, -1) <= LONGEST_CULPRIT;
    g_autofree char *preempted = is_brief && first->hosts->len && on_hosts == 1
                                     ? g_strconcat("taken by ", first->culprit, NULL)
                                     : g_strdup("time taken");
    g_autofree char *held_up =
        g_strconcat("held up by ",
                    first && first->host != NOBODY ? index_host(index, first->host)->id
                    : is_brief                     ? first->culprit
                                                   : "the trouble",
                    NULL);
    const struct {
        int layer;
        const char *meaning;
    } keys[] = {
        {LAYER_HIGHLIGHT, "highlighted"},
        {STATE_COMPUTING, "computing"},
        {STATE_PREEMPTED, preempted},
        {STATE_HELD_UP, held_up},
        {STATE_WAITING, selection->rows == ROWS_THREAD && index->tasks->len > index->task_count
                            ? "waiting"
                            : "waiting for a message"},
        {STATE_RUNNABLE, "off its CPU"},
        {STATE_SENDING, "sending"},
        {STATE_COLLECTIVE, "collective"},
        {STATE_FILE, "files"},
        {STATE_STARTING, "start-up"},
        {STATE_ASLEEP, "asleep"},
        {STATE_MANAGING, "other call"}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (is_used[keys[i].layer])
            at.x += label_key(canvas, at, states_colour(selection, keys[i].layer), keys[i].meaning);
    if (!is_used[LAYER_UNKNOWN])
        return;
    label_key(canvas, at, COLOUR_WELL, "not recorded in detail");
    hatch_box(canvas, (Box){at.x, at.y - 5, 14, 10});
}
