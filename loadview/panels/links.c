#include "loadview/panels/links.h"

#include "loadview/panels/strips.h"
#include "netprobe/paths.h"

#include <math.h>

enum { MOST_LINK_COLUMNS = 2000000 };

/* The index hangs the hosts that the run's map lacks from a node of this name. */
#define UNMAPPED_NODE "not mapped"

static float *traffic_of(const LinkLoads *loads, int link, TrafficSource source)
{
    return loads->traffic +
           ((size_t)link * TRAFFIC_SOURCES + source) * (size_t)loads->window.columns;
}

typedef struct {
    const RunIndex *index;
    Window window;
    float *columns;
} GapReading;

static void add_gap(void *data, const Interval *interval)
{
    const GapReading *reading = data;
    if (site_is_gap(reading->index, index_call_path(reading->index, interval->key)->site))
        window_spread(reading->window, reading->columns, interval, (double)interval->amount);
}

/* Of all tasks, since a link carries the messages of those that are not chosen too. */
static void read_gaps(const LinkLoads *loads)
{
    RunIndex *index = loads->selection->index;
    bool has_any = false;
    for (int32_t site = 0; site < (int32_t)index->sites->len; site++)
        has_any |= site_is_gap(index, site);
    for (int task = 0; task < (int)index->task_count && has_any; task++) {
        Window window = window_shifted(
            loads->window, loads->selection->host_shift_ns[index_task(index, task)->host]);
        Query query = window_query(window, INTERVAL_BINNED);
        index_read(index, TRACK_CALLS, task, &query, add_gap,
                   &(GapReading){index, window, loads->gaps});
    }
}

static bool *find_job_links(const RunIndex *index)
{
    bool *is_on_path = g_new0(bool, index->topology->links->len + 1);
    g_autoptr(Paths) paths = paths_new(index->topology);
    ARRAY_EACH (const IndexHost, host, index->hosts) {
        g_autoptr(GArray) path = paths_between(paths, index_host(index, 0)->node, host->node);
        ARRAY_EACH (const Crossing, crossing, path)
            is_on_path[crossing->link] = true;
    }
    return is_on_path;
}

LinkLoads *link_loads_new(const Selection *selection, Window window)
{
    int links = (int)selection->index->topology->links->len;
    window.columns = CLAMP(MOST_LINK_COLUMNS / (links + 1), 1, window.columns);
    size_t count = (size_t)links * TRAFFIC_SOURCES * (size_t)window.columns;
    LinkLoads loads = {selection,
                       window,
                       g_new0(float, count + 1),
                       g_new0(float, window.columns),
                       find_job_links(selection->index),
                       1};
    for (int link = 0; link < links; link++)
        window_read(selection->index, TRACK_TRAFFIC, link, ANY,
                    window_shifted(window, link_shift_ns(selection, link)),
                    traffic_of(&loads, link, 0));
    for (size_t i = 0; i < count; i++)
        loads.busiest_bps = fmax(loads.busiest_bps, 1e9 * loads.traffic[i]);
    read_gaps(&loads);
    return g_memdup2(&loads, sizeof loads);
}

void link_loads_free(LinkLoads *loads)
{
    g_free(loads->traffic);
    g_free(loads->gaps);
    g_free(loads->is_on_path);
    g_free(loads);
}

static bool is_unmapped(const Topology *topology, int node)
{
    return topology_node(topology, node)->kind == NODE_UNRESOLVED &&
           g_str_equal(topology_node(topology, node)->id, UNMAPPED_NODE);
}

LinkReading link_loads_read(const LinkLoads *loads, int link, int64_t time_ns, int64_t while_ns)
{
    const RunIndex *index = loads->selection->index;
    const Link *ends = topology_link(index->topology, link);
    LinkReading reading = {.is_blamed = has_trouble_at(loads->selection, NOBODY, link, time_ns)};
    if (loads->is_on_path[link]) {
        reading.lacks_job = index_lacks(index, "sizes") ||
                            recent_mean(loads->window, loads->gaps, time_ns, while_ns) > 0;
        reading.is_watched =
            !is_unmapped(index->topology, ends->a) && !is_unmapped(index->topology, ends->b);
    }
    for (TrafficSource source = 0; source < TRAFFIC_SOURCES; source++) {
        reading.bps[source] =
            1e9 * recent_mean(loads->window, traffic_of(loads, link, source), time_ns, while_ns);
        reading.total_bps += reading.bps[source];
    }
    return reading;
}

ShortText link_loads_words(const LinkLoads *loads, int link, LinkReading reading, bool has_message)
{
    const RunIndex *index = loads->selection->index;
    double capacity = topology_link(index->topology, link)->capacity_bps, bps = reading.total_bps;
    ShortText words;
    if (bps >= 1)
        g_snprintf(words.text, sizeof words.text, "%s%s", reading.lacks_job ? "≥" : "",
                   bps >= capacity / 100 && !reading.is_blamed
                       ? format_percent(fmin(bps / capacity, 1)).text
                       : format_bit_rate(bps).text);
    else
        g_strlcpy(words.text,
                  has_message                                ? "in use"
                  : reading.lacks_job || !reading.is_watched ? "unknown"
                  : index->knows_foreign                     ? "idle"
                                                             : "none seen",
                  sizeof words.text);
    return words;
}
