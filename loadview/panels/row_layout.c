#include "loadview/panels/row_layout.h"

#include <math.h>

enum { MOST_REGION_LANES = 4, MOST_STRIP_GROWTH = 2, MOST_ROW_GROWTH = 7 };

static void row_clear(void *row)
{
    g_array_unref(((Row *)row)->tasks);
}

static void note_cpu(void *cpus, const Interval *interval)
{
    ordered_map_at(cpus, (uint64_t)interval->key);
}

/* `rows` holds the band's keys, in the order of its rows. */
static void join_row(RowLayout *layout, const Band *band, OrderedMap *rows, uint64_t key, int task)
{
    guint index =
        band->first_row + (guint)((uint64_t *)ordered_map_at(rows, key) - ordered_map_row(rows, 0));
    if (index == layout->rows->len) {
        Row row = {ARRAY_OF(int), .cpu = layout->selection->rows == ROWS_CPU ? (int)key : NOBODY};
        g_array_append_val(layout->rows, row);
    }
    g_array_append_val(row_layout_row(layout, index)->tasks, task);
}

static void place_task(RowLayout *layout, const Band *band, OrderedMap *rows, int task)
{
    RowKind kind = layout->selection->rows;
    if (kind != ROWS_CPU) {
        int key = kind == ROWS_THREAD ? task
                  : kind == ROWS_TASK ? index_task(layout->index, task)->pid
                                      : 0;
        join_row(layout, band, rows, (uint32_t)key, task);
        return;
    }
    g_auto(OrderedMap) cpus = ORDERED_MAP_OF(uint64_t);
    Query query = window_query(row_layout_window_of(layout, task), INTERVAL_BINNED);
    index_read(layout->index, TRACK_CPUS, task, &query, note_cpu, &cpus);
    const IndexTask *about = index_task(layout->index, task);
    if (!cpus.rows->len && about->from_ns <= query.to_ns && about->to_ns >= query.from_ns)
        note_cpu(&cpus, &(Interval){.key = UINT32_MAX});
    ARRAY_EACH (const uint64_t, cpu, cpus.rows)
        join_row(layout, band, rows, *cpu, task);
}

static int compare_cpus(const void *a, const void *b)
{
    return COMPARE((uint32_t)((const Row *)a)->cpu, (uint32_t)((const Row *)b)->cpu);
}

static void add_band(RowLayout *layout, int host, const int *tasks, guint count)
{
    Band band = {host, .first_row = layout->rows->len};
    g_auto(OrderedMap) rows = ORDERED_MAP_OF(uint64_t);
    for (guint i = 0; i < count; i++) {
        const IndexTask *task = index_task(layout->index, tasks[i]);
        RowKind kind = layout->selection->rows;
        place_task(layout, &band, &rows, tasks[i]);
        for (int j = 0; j < task->workers && (kind == ROWS_THREAD || kind == ROWS_CPU); j++)
            place_task(layout, &band, &rows, task->first_worker + j);
    }
    band.end_row = layout->rows->len;
    if (layout->selection->rows == ROWS_CPU && rows.rows->len)
        qsort(row_layout_row(layout, band.first_row), rows.rows->len, sizeof(Row), compare_cpus);
    g_array_append_val(layout->bands, band);
}

/* With no load to lie under them, a host's tasks need not be together. */
static void make_bands(RowLayout *layout)
{
    const Selection *selection = layout->selection;
    if (!selection_shows(selection, PART_LOAD) && selection->rows <= ROWS_THREAD) {
        for (guint first = 0, end; first < selection->tasks->len; first = end) {
            int host = index_task(layout->index, selection_task(selection, first))->host;
            for (end = first;
                 end < selection->tasks->len &&
                 index_task(layout->index, selection_task(selection, end))->host == host;)
                end++;
            add_band(layout, host, ARRAY_AT(int, selection->tasks, first), end - first);
        }
        return;
    }
    g_autoptr(GPtrArray) of_host = selection_tasks_by_host(selection);
    g_autoptr(GArray) hosts = selection_hosts(selection);
    ARRAY_EACH (const int, host, hosts) {
        const GArray *tasks = of_host->pdata[*host];
        add_band(layout, *host, (const int *)(void *)tasks->data, tasks->len);
    }
}

typedef struct {
    double row, cpu, other_strips, gap;
    int lanes;
} Heights;

static int lanes_of(const RowLayout *layout, const Row *row, int most)
{
    bool has_any = row->tasks->len == 1 && layout->selection->rows <= ROWS_THREAD &&
                   selection_shows(layout->selection, PART_REGIONS);
    return has_any ? MIN(index_task(layout->index, *ARRAY_AT(int, row->tasks, 0))->depth, most) : 0;
}

static double lanes_height(const RowLayout *layout, int most)
{
    double height = 0;
    ARRAY_EACH (const Row, row, layout->rows)
        height += LANE_HEIGHT * lanes_of(layout, row, most);
    return height;
}

static double bars_height(const RowLayout *layout, Heights heights)
{
    return layout->rows->len * heights.row +
           layout->bands->len *
               (heights.cpu + (STRIP_COUNT - 1) * heights.other_strips + heights.gap);
}

static Heights scaled(Heights heights, double scale)
{
    return (Heights){heights.row * scale, heights.cpu * scale, heights.other_strips * scale,
                     heights.gap * scale, heights.lanes};
}

/* The tasks are what the picture is of, so most of any spare room is theirs. */
static Heights grown(const RowLayout *layout, Heights heights, double room)
{
    double scale = CLAMP(room / bars_height(layout, heights), 1, MOST_STRIP_GROWTH);
    Heights strips = {0, floor(heights.cpu * scale), floor(heights.other_strips * scale),
                      floor(heights.gap * scale), heights.lanes};
    double row = (room - bars_height(layout, strips)) / MAX(layout->rows->len, 1);
    strips.row = floor(CLAMP(row, heights.row, MOST_ROW_GROWTH * heights.row));
    return strips;
}

/* Detail gives way as a run grows: the height of rows, the lanes, then all strips but the CPU's. */
static Heights choose_heights(const RowLayout *layout, double most_height)
{
    static const Heights selections[] = {{22, 15, 11, 9, MOST_REGION_LANES},
                                         {17, 13, 11, 8, MOST_REGION_LANES},
                                         {14, 11, 10, 7, 2},
                                         {14, 11, 10, 7, 0},
                                         {12, 8, 0, 6, 0},
                                         {6, 4, 0, 3, 0}};
    Heights heights;
    double bars, lanes;
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
        heights = selections[i];
        if (!selection_shows(layout->selection, PART_LOAD))
            heights.cpu = heights.other_strips = 0;
        if (index_lacks(layout->index, "load"))
            heights.other_strips = 0;
        bars = bars_height(layout, heights);
        lanes = lanes_height(layout, heights.lanes);
        if (bars + lanes <= (i ? most_height : fmin(1.5 * layout->plot.height, most_height)))
            break;
    }
    if (bars > most_height)
        return scaled(heights, most_height / bars);
    return grown(layout, heights, layout->plot.height - lanes);
}

RowLayout *row_layout_new(const Selection *selection, Box plot, double most_height)
{
    plot.width = floor(plot.width);
    RowLayout *layout = g_new(RowLayout, 1);
    *layout = (RowLayout){
        selection, selection->index,      {selection->from_ns, selection->to_ns, (int)plot.width},
        plot,      .rows = ARRAY_OF(Row), .bands = ARRAY_OF(Band)};
    g_array_set_clear_func(layout->rows, row_clear);
    make_bands(layout);

    Heights heights = choose_heights(layout, most_height);
    layout->row_height = heights.row;
    for (int strip = 0; strip < STRIP_COUNT; strip++)
        layout->strip_height[strip] = strip == GAUGE_CPU ? heights.cpu : heights.other_strips;
    double y = plot.y;
    ARRAY_EACH (Band, band, layout->bands) {
        band->top = y;
        for (guint i = band->first_row; i < band->end_row; i++) {
            Row *row = row_layout_row(layout, i);
            row->lanes = lanes_of(layout, row, heights.lanes);
            row->top = y + row->lanes * LANE_HEIGHT;
            y = row->top + heights.row;
        }
        band->strips_top = y;
        band->bottom = y + heights.cpu + (STRIP_COUNT - 1) * heights.other_strips;
        y = band->bottom + heights.gap;
    }
    layout->plot.height = ceil(y - heights.gap / 2 - plot.y);
    return layout;
}

void row_layout_free(RowLayout *layout)
{
    g_array_unref(layout->bands);
    g_array_unref(layout->rows);
    g_free(layout);
}

Box row_layout_row_box(const RowLayout *layout, const Row *row)
{
    double height = layout->row_height;
    return (Box){layout->plot.x, row->top, layout->plot.width,
                 height - (height >= 15   ? 4
                           : height >= 10 ? 3
                           : height >= 4  ? 1
                                          : 0)};
}
