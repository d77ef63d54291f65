#include "analysis/model/foreign.h"

#include "common/search.h"
#include "netprobe/link_load.h"

#include <math.h>

/* One flow in one direction of a link, during one reading. */
typedef struct {
    int64_t to_ns, from_ns;
    int direction;
    double bps;
    const char *from, *to; /* NULL if only probes saw it */
    uint64_t pair;         /* of the job's hosts that it is between, plus one; else 0 */
    bool is_first; /* that reading begins a little after the job, and stands for that time too */
} Flow;

/* Between two hosts of the job, in one direction. A port counts for its host and NOBODY. */
typedef struct {
    uint64_t key;
    double job_bytes, seen_bytes;
    int link; /* on which it was seen, plus one */
} Pair;

struct Foreign {
    const Model *model;
    GPtrArray *flows; /* for each link, an array in the order of time; or NULL */
    GHashTable *links,
        *hosts; /* a link's id, and the id on the map of a host with tasks, to the index plus one */
    OrderedMap pairs;
    bool is_known;
};

static void add_flow(Foreign *foreign, int link, Flow flow)
{
    if (!(flow.bps > 0) || isinf(flow.bps))
        return;
    int from = flow.from ? GPOINTER_TO_INT(g_hash_table_lookup(foreign->hosts, flow.from)) : 0,
        to = flow.to ? GPOINTER_TO_INT(g_hash_table_lookup(foreign->hosts, flow.to)) : 0;
    if (from && to) {
        Pair *pair = ordered_map_at(&foreign->pairs, key_of_pair(from - 1, to - 1));
        pair->link = pair->link ? pair->link : link + 1;
        pair->seen_bytes +=
            pair->link == link + 1 ? flow.bps / 8 * seconds_of(flow.to_ns - flow.from_ns) : 0;
        flow.pair = pair->key + 1;
    }
    flow.from_ns = flow.is_first ? MIN(flow.from_ns, 0) : flow.from_ns;
    GArray **flows = (GArray **)&foreign->flows->pdata[link];
    *flows = *flows ? *flows : ARRAY_OF(Flow);
    g_array_append_val(*flows, flow);
}

static int compare_flows(const void *a, const void *b)
{
    return COMPARE(((const Flow *)a)->to_ns, ((const Flow *)b)->to_ns);
}

static void add_port(Foreign *foreign, int host, const HostPort *port)
{
    const Fabric *fabric = foreign->model->fabric;
    int link = fabric_port_link(fabric, host, port);
    if (link < 0)
        return;
    bool is_b = topology_link(fabric->topology, link)->b == *ARRAY_AT(int, fabric->nodes, host);
    ARRAY_EACH (const PortSample, sample, port->samples) {
        for (int is_in = 0; is_in < 2; is_in++) {
            double bytes = fmax(sample->counts[is_in ? PORT_RX_BYTES : PORT_TX_BYTES], 0);
            Pair *pair = ordered_map_at(&foreign->pairs, is_in ? key_of_pair(NOBODY, host)
                                                               : key_of_pair(host, NOBODY));
            pair->seen_bytes += bytes;
            add_flow(foreign, link,
                     (Flow){sample->time_ns, sample->time_ns - sample->span_ns, is_in != is_b,
                            8 * bytes / seconds_of(sample->span_ns), NULL, NULL, pair->key + 1,
                            false});
        }
    }
    if (foreign->flows->pdata[link])
        g_array_sort(foreign->flows->pdata[link], compare_flows);
}

static const char *keep_name(const Foreign *foreign, const char *name)
{
    return name ? g_string_chunk_insert_const(foreign->model->names, name) : NULL;
}

static bool add_reading(void *data, const json_t *document, GError **error)
{
    Foreign *foreign = data;
    int64_t to_ns = CLAMP(member_integer(document, "end_ns"), 0, TIME_LIMIT_NS) -
                    foreign->model->trace->origin_ns;
    Flow flow = {.to_ns = to_ns,
                 .from_ns = to_ns - ns_of(fmin(fmax(member_number(document, "span_s"), 0), 1e6)),
                 .is_first = !foreign->is_known};
    const json_t *object, *talker;
    size_t i, j;
    json_array_foreach (json_object_get(document, "links"), i, object) {
        int link =
            member_text(object, "id")
                ? GPOINTER_TO_INT(g_hash_table_lookup(foreign->links, member_text(object, "id"))) -
                      1
                : NOBODY;
        if (link == NOBODY)
            continue;
        for (flow.direction = 0; flow.direction < 2; flow.direction++) {
            flow.bps = member_number(object, flow.direction ? "unattributed_b_to_a_bps"
                                                            : "unattributed_a_to_b_bps");
            add_flow(foreign, link, flow);
        }
        json_array_foreach (json_object_get(object, "talkers"), j, talker)
            add_flow(foreign, link,
                     (Flow){flow.to_ns, flow.from_ns,
                            g_strcmp0(member_text(talker, "way"), "b_to_a") == 0,
                            member_number(talker, "bps"),
                            keep_name(foreign, member_text(talker, "from")),
                            keep_name(foreign, member_text(talker, "to")), 0, flow.is_first});
    }
    foreign->is_known = true;
    return true;
}

static void credit(Foreign *foreign, int from, int to, double bytes)
{
    const uint64_t keys[] = {key_of_pair(from, to), key_of_pair(from, NOBODY),
                             key_of_pair(NOBODY, to)};
    for (size_t i = 0; i < (MIN(from, to) == NOBODY ? 1 : G_N_ELEMENTS(keys)) && from != to; i++) {
        Pair *pair = ordered_map_find(&foreign->pairs, keys[i]);
        if (pair)
            pair->job_bytes += bytes;
    }
}

/* Generously: with acknowledgements and resending. What goes through PVM's daemons is resent
 * without bound on a slow link. */
static void credit_messages(Foreign *foreign, int sender, int receiver, double bytes,
                            bool has_daemons)
{
    const int *host_of = foreign->model->job.host_of;
    bytes *= has_daemons ? 20 : 1.5;
    credit(foreign, host_of[sender], host_of[receiver], bytes);
    credit(foreign, host_of[receiver], host_of[sender], bytes / 10);
}

/* A collective may have any algorithm. */
static void count_own_traffic(Foreign *foreign)
{
    const Model *model = foreign->model;
    double collective_bytes = 0;
    ARRAY_EACH (const Collective, collective, model->trace->collectives)
        collective_bytes += 2.0 * collective->members * bytes_on_wire(collective->bytes);
    ARRAY_EACH (const CoarseFlow, flow, model->coarse.flows.rows)
        collective_bytes += flow->from == NOBODY
                                ? 2.0 * trace_task_count(model->trace) * flow->bytes +
                                      bytes_on_wire(0) * flow->exchanges
                                : 0;
    ARRAY_EACH (Pair, pair, foreign->pairs.rows)
        pair->job_bytes = collective_bytes;
    /* Its files may take the same ports. */
    ARRAY_EACH (const Task, task, model->trace->tasks) {
        credit(foreign, task->host, NOBODY, (double)task->disk_bytes);
        credit(foreign, NOBODY, task->host, (double)task->disk_bytes);
    }
    ARRAY_EACH (const CoarseFlow, flow, model->coarse.flows.rows)
        if (flow->from != NOBODY)
            credit_messages(foreign, flow->from, flow->to,
                            bytes_on_wire(0) * flow->exchanges + flow->bytes, flow->has_daemons);
    for (int index = 0; index < trace_task_count(model->trace); index++) {
        const Task *task = trace_task(model->trace, index);
        ARRAY_EACH (const Send, send, task->sends)
            if (send_is_matched(send))
                credit_messages(foreign, index, send->receipt.task, bytes_on_wire(send->bytes),
                                send_has_daemons(task, send));
    }
}

static void flows_free(void *flows)
{
    if (flows)
        g_array_unref(flows);
}

Foreign *foreign_read(const Model *model)
{
    const Trace *trace = model->trace;
    const Topology *topology = model->fabric->topology;
    Foreign foreign = {model,
                       g_ptr_array_new_with_free_func(flows_free),
                       g_hash_table_new(g_str_hash, g_str_equal),
                       g_hash_table_new(g_str_hash, g_str_equal),
                       ORDERED_MAP_OF(Pair),
                       false};
    g_ptr_array_set_size(foreign.flows, (int)topology->links->len);
    for (int i = 0; i < model->fabric->mapped_links; i++)
        g_hash_table_insert(foreign.links, topology_link(topology, i)->id, GINT_TO_POINTER(i + 1));
    ARRAY_EACH (const Task, task, trace->tasks)
        g_hash_table_insert(
            foreign.hosts,
            topology_node(topology, *ARRAY_AT(int, model->fabric->nodes, task->host))->id,
            GINT_TO_POINTER(task->host + 1));
    g_autofree char *path = g_build_filename(trace->run->path, LINK_LOAD_FILE, NULL);
    foreign.is_known = trace->carrier <= CARRIER_IP &&
                       link_load_each(path, add_reading, &foreign, NULL) && foreign.is_known;
    for (int host = 0; host < (int)trace->hosts->len; host++)
        ARRAY_EACH (const HostPort, port, trace_host(trace, host)->ports)
            add_port(&foreign, host, port);
    if (foreign.pairs.rows->len)
        count_own_traffic(&foreign);
    return g_memdup2(&foreign, sizeof foreign);
}

void foreign_free(Foreign *foreign)
{
    g_ptr_array_unref(foreign->flows);
    g_hash_table_unref(foreign->links);
    g_hash_table_unref(foreign->hosts);
    ordered_map_clear(&foreign->pairs);
    g_free(foreign);
}

bool foreign_is_known(const Foreign *foreign)
{
    return foreign->is_known;
}

ForeignLoad foreign_on(const Foreign *foreign, int link, int64_t from_ns, int64_t to_ns)
{
    const GArray *flows = foreign->flows->pdata[link];
    ForeignLoad load = {0};
    double bps[2] = {0}, greatest_bps = 0;
    for (guint i = flows ? first_after(flows, from_ns) : 0;
         flows && i < flows->len && ARRAY_AT(Flow, flows, i)->from_ns < to_ns; i++) {
        const Flow *flow = ARRAY_AT(Flow, flows, i);
        const Pair *pair = flow->pair ? ordered_map_find(&foreign->pairs, flow->pair - 1) : NULL;
        double own_bps = flow->bps * (pair ? fmax(1 - pair->job_bytes / pair->seen_bytes, 0) : 1);
        bps[flow->direction] += own_bps *
                                (double)(MIN(flow->to_ns, to_ns) - MAX(flow->from_ns, from_ns)) /
                                (double)MAX(to_ns - from_ns, 1);
        if (own_bps > greatest_bps) {
            greatest_bps = own_bps;
            load = (ForeignLoad){0, flow->from, flow->to};
        }
    }
    load.bps = fmax(bps[0], bps[1]);
    return load;
}
