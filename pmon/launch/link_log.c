#include "pmon/launch/link_log.h"

#include "common/cli.h"
#include "netprobe/remote/meter.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { CALLS_PER_S = 200, MAX_BYTES = 256 << 20 };

struct LinkLog {
    Meter *meter;
    FILE *file; /* NULL once it is full, or has failed */
    bool may_probe;
    int refusals;
    double interval_s;
    int64_t opened_ns, read_ns;
};

LinkLog *link_log_open(const Run *run, bool may_probe)
{
    Meter *meter =
        run->topology && run->topology->links->len ? meter_open(run->topology, NULL) : NULL;
    if (!meter)
        return NULL;
    g_autofree char *path = g_build_filename(run->path, LINK_LOAD_FILE, NULL);
    double interval_s = (double)topology_count(run->topology, NODE_HOST) / CALLS_PER_S;
    LinkLog log = {meter,          fopen(path, "we"), may_probe, 0, CLAMP(interval_s, 1, 10),
                   clock_now_ns(), clock_now_ns()};
    if (!log.file)
        cli_say("the links' load is not recorded: cannot write %s: %s", path, g_strerror(errno));
    return g_memdup2(&log, sizeof log);
}

static void add_line(LinkLog *log, bool may_probe)
{
    log->read_ns = clock_now_ns();
    g_autoptr(LinkLoad) load = meter_read(log->meter);
    g_autoptr(GError) error = NULL;
    if (may_probe && !meter_probe(log->meter, load, &error) && !log->refusals++)
        cli_say("the links cannot be probed now: %s", error->message);
    g_autoptr(json_t) document = link_load_to_json(load, true);
    json_object_set_new(document, "end_ns", json_integer(log->read_ns));
    if (json_dumpf(document, log->file, JSON_COMPACT) != 0 || fputc('\n', log->file) < 0 ||
        fflush(log->file) != 0 || ftell(log->file) > MAX_BYTES) {
        cli_say("the links' load is no longer recorded, for lack of space.");
        fclose(g_steal_pointer(&log->file));
    }
}

void link_log_update(LinkLog *log)
{
    /* After the first hour, readings thin out. */
    double least_s = seconds_of(clock_now_ns() - log->opened_ns) > 3600 ? 10 : 0;
    if (log->file && seconds_of(clock_now_ns() - log->read_ns) >= fmax(log->interval_s, least_s))
        add_line(log, log->may_probe);
}

void link_log_close(LinkLog *log)
{
    if (log->file)
        add_line(log, false);
    if (log->file)
        fclose(log->file);
    meter_close(log->meter);
    g_free(log);
}
