#include "pmon/launch/link_log.h"

#include "common/cli.h"
#include "common/files.h"
#include "netprobe/job_links.h"
#include "netprobe/parts.h"
#include "netprobe/remote/meter.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

/* At the second, every two lines become one, and readings twice as rare. */
enum { CALLS_PER_S = 200, MOST_LINES = 128 };

struct LinkLog {
    const HostTable *table;
    Topology *map; /* of Ethernet */
    guint known_hosts;
    JobLinks links;
    Meter *meter; /* NULL while the job uses no link */
    FILE *file;   /* NULL once it is full, or has failed */
    bool may_probe;
    char *path;
    int refusals, lines;
    double interval_s, least_interval_s;
    int64_t read_ns;
};

/* Returns false if the file has no space. */
static bool write_line(const LinkLog *log, const LinkLoad *load, int64_t end_ns, FILE *file)
{
    g_autoptr(json_t) document = job_links_to_json(&log->links, load);
    json_object_set_new(document, "end_ns", json_integer(end_ns));
    return json_dumpf(document, file, JSON_COMPACT) == 0 && fputc('\n', file) >= 0 &&
           fflush(file) == 0;
}

typedef struct {
    LinkLog *log;
    json_t *pair;
    FILE *into;
} Halving;

static bool take_line(void *data, const json_t *document, GError **error)
{
    Halving *halving = data;
    json_array_append(halving->pair, (json_t *)document);
    if (json_array_size(halving->pair) < 2)
        return true;
    g_autoptr(LinkLoad) mean =
        link_load_mean(halving->pair, halving->log->path, halving->log->map, error);
    json_array_clear(halving->pair);
    return mean &&
           write_line(halving->log, mean, member_integer(document, "end_ns"), halving->into);
}

static bool halve(LinkLog *log)
{
    g_autoptr(Output) output = output_open(log->path, NULL);
    g_autoptr(json_t) pair = json_array();
    if (!output ||
        !link_load_each(log->path, take_line, &(Halving){log, pair, output->stream}, NULL) ||
        !output_commit(output, NULL))
        return false;
    log->lines /= 2;
    log->least_interval_s = 2 * fmax(log->least_interval_s, log->interval_s);
    fclose(log->file);
    return (log->file = fopen(log->path, "ae")) != NULL;
}

static void add_line(LinkLog *log, bool may_probe)
{
    log->read_ns = clock_now_ns();
    g_autoptr(LinkLoad) load = meter_read(log->meter);
    g_autoptr(GError) error = NULL;
    if (may_probe && !meter_probe(log->meter, load, &error) && !log->refusals++)
        cli_say("the links cannot be probed now: %s", error->message);
    if (!write_line(log, load, log->read_ns, log->file) ||
        (++log->lines == MOST_LINES && !halve(log))) {
        cli_say("the links' load is no longer recorded, for lack of space.");
        g_clear_pointer(&log->file, fclose);
    }
}

static void follow_hosts(LinkLog *log)
{
    const HostTable *table = log->table;
    g_autoptr(GArray) nodes = ARRAY_OF(int);
    ARRAY_EACH (const HostEntry, entry, table->entries) {
        int node = topology_find_host(log->map, host_table_name(table, entry), entry->address);
        g_array_append_vals(nodes, &node, node >= 0);
    }
    if (log->meter)
        add_line(log, false);
    g_clear_pointer(&log->meter, meter_close);
    job_links_clear(&log->links);
    log->links = job_links_find(log->map, nodes);
    log->known_hosts = table->entries->len;
    log->meter =
        log->links.witness_count ? meter_open(log->map, log->links.is_witness, NULL) : NULL;
    log->interval_s = CLAMP((double)log->links.witness_count / CALLS_PER_S, 1, 10);
    log->read_ns = clock_now_ns();
}

LinkLog *link_log_open(const HostTable *table, bool may_probe)
{
    const Run *run = table->run;
    if (!table->client || !run->topology || !topology_has_network(run->topology, NETWORK_ETHERNET))
        return NULL;
    char *path = g_build_filename(run->path, LINK_LOAD_FILE, NULL);
    LinkLog log = {table, topology_network(run->topology, NETWORK_ETHERNET),
                   .file = fopen(path, "we"), .may_probe = may_probe, .path = path};
    if (!log.file)
        cli_say("the links' load is not recorded: cannot write %s: %s", path, g_strerror(errno));
    link_log_update(&log);
    return g_memdup2(&log, sizeof log);
}

void link_log_update(LinkLog *log)
{
    if (log->file && log->known_hosts != log->table->entries->len)
        follow_hosts(log);
    if (log->file && log->meter &&
        seconds_of(clock_now_ns() - log->read_ns) >= fmax(log->interval_s, log->least_interval_s))
        add_line(log, log->may_probe);
}

void link_log_close(LinkLog *log)
{
    if (log->file && log->meter)
        add_line(log, false);
    if (log->file)
        fclose(log->file);
    g_clear_pointer(&log->meter, meter_close);
    job_links_clear(&log->links);
    topology_free(log->map);
    g_free(log->path);
    g_free(log);
}
