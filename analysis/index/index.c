#include "analysis/index/index.h"

#include "common/files.h"

const TrackType track_types[TRACK_COUNT] = {
    [TRACK_CALLS] = {"calls", INTERVAL_BINNED | INTERVAL_GROUPED},
    [TRACK_SENDS] = {"sends", INTERVAL_BINNED},
    [TRACK_SLEEP] = {"sleep", INTERVAL_BINNED},
    [TRACK_UNTIMED] = {"untimed", INTERVAL_GROUPED},
    [TRACK_TOTALS] = {"totals", INTERVAL_GROUPED},
    [TRACK_MESSAGES] = {"messages", INTERVAL_GROUPED},
    [TRACK_DELAYS] = {"delays", INTERVAL_BINNED},
    [TRACK_WAIT_STATES] = {"wait_states", INTERVAL_BINNED},
    [TRACK_PATH] = {"path", INTERVAL_BINNED},
    [TRACK_CPUS] = {"cpus", INTERVAL_BINNED},
    [TRACK_MARKS] = {"marks", INTERVAL_GROUPED},
    [TRACK_LOAD] = {"load", INTERVAL_BINNED},
    [TRACK_SAMPLES] = {"samples", INTERVAL_BINNED},
    [TRACK_METER] = {"meter", INTERVAL_BINNED},
    [TRACK_TRAFFIC] = {"traffic", INTERVAL_BINNED},
};

const double gauge_factors[GAUGE_COUNT] = {
    [GAUGE_CPU] = 1e9,     [GAUGE_MEMORY] = 1,    [GAUGE_PAGING] = 1e6,
    [GAUGE_NETWORK] = 100, [GAUGE_JOB_CPU] = 1e9, [GAUGE_CULPRIT_CPU] = 1e9};

static void finding_clear(void *finding)
{
    g_array_unref(((IndexFinding *)finding)->hosts);
    g_array_unref(((IndexFinding *)finding)->peaks);
}

bool index_finding_blames(const IndexFinding *finding, int host)
{
    ARRAY_EACH (const int, blamed, finding->hosts)
        if (*blamed == host)
            return true;
    return false;
}

void index_free(RunIndex *index)
{
    GArray *arrays[] = {index->tasks, index->hosts, index->sites, index->call_paths,
                        index->findings};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(index->summary);
    g_ptr_array_unref(index->problems);
    g_ptr_array_unref(index->remarks);
    g_ptr_array_unref(index->marks);
    g_clear_pointer(&index->topology, topology_free);
    json_decref(index->stored);
    json_decref(index->metadata);
    fd_close(&index->chunk_file.fd);
    g_free(index->roots);
    g_free(index->path);
    g_free(index);
}

RunIndex *index_new(const char *path, int fd)
{
    RunIndex *index = g_new(RunIndex, 1);
    *index = (RunIndex){.path = g_strdup(path),
                        .tasks = ARRAY_OF(IndexTask),
                        .hosts = ARRAY_OF(IndexHost),
                        .sites = ARRAY_OF(IndexSite),
                        .call_paths = ARRAY_OF(CallPath),
                        .findings = ARRAY_OF(IndexFinding),
                        .summary = g_ptr_array_new_with_free_func(g_free),
                        .problems = g_ptr_array_new_with_free_func(g_free),
                        .remarks = g_ptr_array_new_with_free_func(g_free),
                        .marks = g_ptr_array_new_with_free_func(g_free),
                        .chunk_file.fd = fd};
    g_array_set_clear_func(index->findings, finding_clear);
    return index;
}

void index_read(RunIndex *index, Track track, int owner, const Query *query, IntervalReader *read,
                void *data)
{
    int64_t losses = loss_key((int32_t)index->sites->len, 0);
    const int64_t keys[TRACK_COUNT] = {[TRACK_CALLS] = index->call_paths->len,
                                       [TRACK_SENDS] = SENT_MEASURES,
                                       [TRACK_SLEEP] = 1,
                                       [TRACK_UNTIMED] = index->sites->len,
                                       [TRACK_TOTALS] = index->sites->len + 1,
                                       [TRACK_MESSAGES] = index->task_count,
                                       [TRACK_DELAYS] = losses,
                                       [TRACK_WAIT_STATES] = losses,
                                       [TRACK_PATH] = 1,
                                       [TRACK_CPUS] = UINT16_MAX + 1,
                                       [TRACK_MARKS] = index->marks->len,
                                       [TRACK_SAMPLES] = index->sites->len,
                                       [TRACK_METER] = METER_VALUES,
                                       [TRACK_LOAD] = INT64_C(2) * GAUGE_COUNT,
                                       [TRACK_TRAFFIC] = TRAFFIC_SOURCES};
    pyramid_read(
        &index->chunk_file,
        &index->roots[track_slot(track, (size_t)owner, index->tasks->len, index->hosts->len)],
        keys[track], query, read, data);
}

bool index_check(const RunIndex *index, GError **error)
{
    return !index->chunk_file.is_damaged ||
           FAIL(error, "%s/" INDEX_FILE " is damaged. Remove it, and it will be made again.",
                index->path);
}
