#include "loadview/panels/strips.h"

#include "common/parallel.h"
#include "draw/axis.h"

#include <math.h>

enum { MOST_HOST_COLUMNS = 2000000 };

const GaugeKind gauge_kinds[STRIP_COUNT] = {
    [GAUGE_CPU] = {"CPU", "CPU in use", 1, UNIT_SHARE, COLOUR_ANYONES_LOAD},
    [GAUGE_MEMORY] = {"memory", "Memory in use", 32 << 20, UNIT_BYTES, COLOUR_MEMORY},
    [GAUGE_PAGING] = {"paging", "Major faults a second", 100, UNIT_COUNT, COLOUR_PAGING},
    [GAUGE_NETWORK] = {"network", "Traffic in and out", 1e6, UNIT_BIT_RATE, COLOUR_NETWORK},
};

static void read_host(void *data, int host)
{
    const Strips *strips = data;
    window_read_load(strips->selection->index, host,
                     window_shifted(strips->window, strips->selection->host_shift_ns[host]),
                     strips_values(strips, host, 0));
}

Strips *strips_new(const Selection *selection, Window window)
{
    int count = (int)selection->index->hosts->len;
    window.columns = CLAMP(MOST_HOST_COLUMNS / count, 1, window.columns);
    Strips strips = {
        selection, window, g_new(float, (size_t)count *GAUGE_COUNT *(size_t)window.columns), {0}};
    parallel_each(count, read_host, &strips);
    g_autoptr(GArray) hosts = selection_hosts(selection);
    for (Gauge gauge = 0; gauge < GAUGE_JOB_CPU; gauge++) {
        double most = gauge_kinds[gauge].least_scale;
        ARRAY_EACH (const int, host, hosts)
            for (int column = 0; column < window.columns && gauge != GAUGE_CPU; column++)
                most = fmax(most, strips_values(&strips, *host, gauge)[column]);
        strips.scale[gauge] = (gauge == GAUGE_MEMORY ? axis_round_up_bytes : axis_round_up)(most);
    }
    /* A full strip of memory must mean a full host, where its size is known. */
    double memory_bytes = 0;
    ARRAY_EACH (const int, host, hosts)
        memory_bytes = fmax(memory_bytes, index_host(selection->index, *host)->memory_bytes);
    if (memory_bytes > 0)
        strips.scale[GAUGE_MEMORY] = memory_bytes;
    return g_memdup2(&strips, sizeof strips);
}

void strips_free(Strips *strips)
{
    g_free(strips->values);
    g_free(strips);
}

double recent_mean(Window window, const float *values, int64_t time_ns, int64_t while_ns)
{
    int last = window_column(window, time_ns), known = 0;
    double sum = 0;
    for (int column = window_column(window, time_ns - while_ns); column <= last; column++) {
        sum += fmaxf(values[column], 0);
        known += !isnan(values[column]);
    }
    return known ? sum / known : NAN;
}

void strips_draw(Canvas *canvas, Columns *columns, const Strips *strips, int host, Gauge gauge,
                 Box box)
{
    int count = strips->window.columns;
    const float *values = strips_values(strips, host, gauge),
                *job = strips_values(strips, host, GAUGE_JOB_CPU),
                *culprits = strips_values(strips, host, GAUGE_CULPRIT_CPU);
    bool is_split =
        gauge == GAUGE_CPU && index_host(strips->selection->index, host)->knows_processes;
    g_autofree float *rest = g_new(float, count);
    for (int column = 0; column < count; column++)
        rest[column] = (float)(values[column] / strips->scale[gauge]) -
                       (is_split ? job[column] + culprits[column] : 0);
    fill_box(canvas, box, 0, COLOUR_WELL);
    if (box.height >= 3)
        hatch_unknown_columns(canvas, box, values, count);
    const Layer layers[] = {{job, COLOUR_JOB_LOAD},
                            {culprits, strips_culprit_colour(strips)},
                            {rest, is_split ? COLOUR_OTHER_LOAD : gauge_kinds[gauge].colour}};
    columns_stack(columns, box, layers + (is_split ? 0 : 2), is_split ? 3 : 1);
}

void strips_draw_legend(Canvas *canvas, const Strips *strips, int strip_count, Spot at)
{
    const RunIndex *index = strips->selection->index;
    if (index_lacks(index, "load")) {
        label_unknown_key(canvas, at);
        return;
    }
    g_autoptr(GArray) hosts = selection_hosts(strips->selection);
    guint split = 0;
    ARRAY_EACH (const int, host, hosts)
        split += index_host(index, *host)->knows_processes;
    if (split) {
        at.x += label_key(canvas, at, COLOUR_JOB_LOAD, "the job's CPU, to 100%");
        at.x += label_key(canvas, at, COLOUR_OTHER_LOAD, "other CPU use");
    }
    if (split < hosts->len)
        at.x += label_key(canvas, at, COLOUR_ANYONES_LOAD,
                          split ? "CPU, user unknown" : "CPU, to 100%");
    for (int gauge = GAUGE_MEMORY; gauge < strip_count; gauge++) {
        const GaugeKind *kind = &gauge_kinds[gauge];
        g_autofree char *meaning = g_strdup_printf(
            "%s, to %s%s", kind->name, unit_format(kind->unit, strips->scale[gauge]).text,
            gauge == GAUGE_PAGING ? " faults/s" : "");
        at.x += label_key(canvas, at, kind->colour, meaning);
    }
    label_unknown_key(canvas, at);
}
