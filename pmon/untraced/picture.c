#include "pmon/untraced/picture.h"

#include "analysis/untraced/diagnosis.h"
#include "common/files.h"
#include "netprobe/link_load.h"
#include "trace/run/run.h"

#include <math.h>

enum { STEPS = 2 * JOB_MOST_STEPS };

static double step_s(const UntracedJob *job)
{
    return (job->to_s - job->from_s) / STEPS;
}

static int64_t end_of(const UntracedJob *job, int step)
{
    return NS_PER_S + ns_of((step + 1) * step_s(job));
}

static double value_in(const UntracedJob *job, int host, JobMeasure measure, int step)
{
    return untraced_sum(job, job->hosts->pdata[host], measure, job->from_s + step * step_s(job),
                        job->from_s + (step + 1) * step_s(job));
}

/* It computes while any of the job's threads on its host does, and is off its CPU as long as the
 * one that lost most. */
static bool write_task(Run *run, const UntracedJob *job, int host, GError **error)
{
    StreamHeader header = {.kind = STREAM_THREAD,
                           .start_ns = NS_PER_S,
                           .flags = STREAM_ENDED,
                           .task = host + 1,
                           .pid = host + 1,
                           .thread = host + 1};
    g_strlcpy(header.program, job->program, sizeof header.program);
    StreamWriter *writer = run_add_stream(run, host, &header, error);
    if (!writer)
        return false;
    int last = STEPS - 1;
    while (last && isnan(value_in(job, host, JOB_SPAN, last)))
        last--;
    CountersRecord counters = {.head = RECORD_HEAD(RECORD_COUNTERS, CountersRecord, 0)};
    stream_writer_add(
        writer, NS_PER_S,
        &(RegionRecord){RECORD_HEAD(RECORD_REGION, RegionRecord, 0), ACTIVITY_MANAGE, "reading"});
    stream_writer_add(writer, NS_PER_S, &counters);
    for (int step = 0; step <= last; step++) {
        double delay_s = fmin(fmax(value_in(job, host, JOB_DELAY, step), 0), step_s(job));
        counters.run_delay_ns += ns_of(delay_s);
        counters.cpu_ns +=
            ns_of(fmin(fmax(value_in(job, host, JOB_CPU, step), 0), step_s(job) - delay_s));
        counters.sleeps++;
        stream_writer_add(writer, end_of(job, step),
                          &(RecordHead)RECORD_HEAD(RECORD_ENTER, RecordHead, 0));
        stream_writer_add(writer, end_of(job, step), &counters);
        stream_writer_add(writer, end_of(job, step),
                          &(RecordHead)RECORD_HEAD(RECORD_LEAVE, RecordHead, 0));
    }
    stream_writer_add(writer, end_of(job, last),
                      &(RecordHead)RECORD_HEAD(RECORD_END, RecordHead, 0));
    return stream_writer_finish(writer, error);
}

static bool write_host(Run *run, const UntracedJob *job, int host, GError **error)
{
    StreamWriter *writer = run_add_stream(
        run, host, &(StreamHeader){.kind = STREAM_HOST, .start_ns = NS_PER_S}, error);
    const json_t *part = json_array_get(job->parts, 0);
    for (size_t i = 1; !g_str_equal(member_text(part, "host"), job->hosts->pdata[host]); i++)
        part = json_array_get(job->parts, i);
    for (int step = 0; writer && step < STEPS; step++) {
        double span_s = value_in(job, host, JOB_SPAN, step),
               cpus = member_number(part, "host_cpus");
        LoadRecord record = {
            RECORD_HEAD(RECORD_LOAD, LoadRecord, 0),
            {ns_of(step_s(job)),
             {[LOAD_CPU_COUNT] = (float)cpus,
              [LOAD_CPU_BUSY] = (float)(value_in(job, host, JOB_HOST_BUSY, step) / span_s / cpus),
              [LOAD_CPU_IOWAIT] = NAN,
              [LOAD_CPU_STEAL] = NAN,
              [LOAD_SWAP_PAGES_PER_S] = NAN,
              [LOAD_MEMORY_USED_BYTES] = (float)value_in(job, host, JOB_MEMORY, step),
              [LOAD_MEMORY_TOTAL_BYTES] = (float)fmin(member_number(part, "host_memory_bytes"),
                                                      member_number(part, "memory_limit_bytes")),
              [LOAD_MAJOR_FAULTS_PER_S] = (float)(value_in(job, host, JOB_FAULTS, step) / span_s),
              [LOAD_RX_BYTES_PER_S] = (float)(value_in(job, host, JOB_HOST_RX, step) / span_s),
              [LOAD_TX_BYTES_PER_S] = (float)(value_in(job, host, JOB_HOST_TX, step) / span_s),
              [LOAD_DISK_BYTES_PER_S] = (float)(value_in(job, host, JOB_DISK, step) / span_s),
              [LOAD_CPU_THROTTLED] = (float)(value_in(job, host, JOB_THROTTLED, step) / span_s)}}};
        ProcessRecord own = {
            RECORD_HEAD(RECORD_PROCESS, ProcessRecord, ROLE_TASK), host + 1,     (uint32_t)job->uid,
            ns_of(fmax(value_in(job, host, JOB_CPU, step), 0)),    .threads = 1, .state = 'R'};
        stream_writer_add(writer, end_of(job, step), &record);
        stream_writer_add(writer, end_of(job, step), &own);
    }
    return writer && stream_writer_finish(writer, error);
}

/* Only the hosts' own links, with all that their interfaces carried. */
static bool write_links(const Run *run, const UntracedJob *job, GError **error)
{
    g_autofree char *path = g_build_filename(run->path, LINK_LOAD_FILE, NULL);
    g_autoptr(Output) output = output_open(path, error);
    for (int step = 0; output && step < STEPS; step++) {
        json_t *links = json_array();
        for (int host = 0; host < (int)job->hosts->len; host++) {
            int node = topology_find_host(job->map, job->hosts->pdata[host], NULL);
            if (node < 0 || !node_is_end_host(topology_node(job->map, node)))
                continue;
            const Link *link =
                topology_link(job->map, *ARRAY_AT(int, topology_node(job->map, node)->links, 0));
            json_array_append_new(
                links,
                json_pack(
                    "{ss so so}", "id", link->id, "unattributed_a_to_b_bps",
                    json_measure(
                        8 * value_in(job, host, link->a == node ? JOB_HOST_TX : JOB_HOST_RX, step) /
                        step_s(job)),
                    "unattributed_b_to_a_bps",
                    json_measure(
                        8 * value_in(job, host, link->a == node ? JOB_HOST_RX : JOB_HOST_TX, step) /
                        step_s(job))));
        }
        g_autoptr(json_t) document = document_new("pmon-link-load", 1);
        json_object_update_new(
            document, json_pack("{sI sf sb so}", "end_ns", (json_int_t)end_of(job, step), "span_s",
                                step_s(job), "others_unknown", true, "links", links));
        document_write_line(document, output->stream);
    }
    return output && output_commit(output, error);
}

static bool write_run(const char *path, const UntracedJob *job, const json_t *diagnosis,
                      GError **error)
{
    g_autoptr(Run) run = run_create_in(path, (char *[]){(char *)job->program, NULL}, error);
    for (int host = 0; run && host < (int)job->hosts->len; host++) {
        run_add_host(run, job->hosts->pdata[host]);
        g_array_append_vals(ARRAY_AT(RunHost, run->hosts, host)->fixes, &(ClockFix){NS_PER_S, 0, 0},
                            1);
        if (!write_task(run, job, host, error) || !write_host(run, job, host, error))
            return false;
    }
    if (!run || (job->map && !(job->rdma_bytes > 0) && !write_links(run, job, error)))
        return false;
    g_autoptr(json_t) map = job->map ? topology_to_json(job->map) : NULL;
    run->topology = map ? topology_from_json(map, "the map", NULL) : NULL;
    g_autofree char *file = g_build_filename(path, UNTRACED_FILE, NULL);
    return document_write(diagnosis, file, error) && run_finish(run, error);
}

bool job_picture_draw(const UntracedJob *job, const json_t *diagnosis, const char *output,
                      GError **error)
{
    g_autofree char *path = g_dir_make_tmp("pmon-job-XXXXXX", error), *directory = own_directory(),
                    *loadview = g_build_filename(directory, "loadview", NULL);
    if (!path)
        return false;
    int status = 0;
    bool is_drawn =
        write_run(path, job, diagnosis, error) &&
        g_spawn_sync(NULL, (char *[]){loadview, path, "--hide", "path", "-o", (char *)output, NULL},
                     NULL, 0, NULL, NULL, NULL, NULL, &status, error) &&
        (!status || FAIL(error, "cannot draw %s", output));
    directory_remove(path);
    return is_drawn;
}
