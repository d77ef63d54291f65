/* Messages by pair of tasks, by pair of hosts, by link, by size and by duration. */
#include "analysis/tally/report.h"

#include "analysis/model/routes.h"

#include <math.h>

static void add_pair(PairTally *sum, const PairTally *part)
{
    traffic_add(&sum->traffic, part->traffic);
    sum->small_count += part->small_count;
    sum->small_ns += part->small_ns;
    sum->large_bytes += part->large_bytes;
    sum->large_ns += part->large_ns;
}

static double latency_s(const PairTally *pair)
{
    return pair->small_count > 0 ? round(pair->small_ns / pair->small_count) / 1e9 : NAN;
}

static double bandwidth_bps(const PairTally *pair)
{
    return pair->large_ns > 0 ? round(8e9 * pair->large_bytes / pair->large_ns) : NAN;
}

/* Only a message that is known to be small shows the latency. */
static json_t *with_traffic(const Tally *tally, json_t *row, Traffic traffic, double latency,
                            double bandwidth)
{
    json_object_update_new(row, json_pack("{sI so so so}", "messages", (json_int_t)traffic.messages,
                                          "bytes", report_bytes(tally, traffic.bytes), "latency_s",
                                          json_measure(tally->lacks_sizes ? NAN : latency),
                                          "bandwidth_bps", json_measure(bandwidth)));
    return row;
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

typedef struct {
    uint64_t link;
    Traffic traffic;
    double latency_s, bandwidth_bps;
} LinkTally;

/* A link did at least as well as the best pair of hosts across it. */
static json_t *links_to_json(const Tally *tally, const GArray *host_pairs)
{
    const Trace *trace = tally->trace;
    json_t *rows = json_array();
    g_autoptr(Fabric) fabric = trace->run->topology ? fabric_of_trace(trace) : NULL;
    if (!fabric)
        return rows;
    g_auto(Routes) routes = routes_new(fabric);
    g_auto(OrderedMap) links = ORDERED_MAP_OF(LinkTally);
    ARRAY_EACH (const PairTally, pair, host_pairs) {
        Route route = routes_between(&routes, (int)(pair->key >> 32), (int)(uint32_t)pair->key);
        for (int i = 0; i < route.count; i++) {
            LinkTally *sum = ordered_map_at(&links, (uint64_t)route.hops[i].link);
            sum->latency_s = fmin(sum->traffic.messages ? sum->latency_s : NAN, latency_s(pair));
            sum->bandwidth_bps =
                fmax(sum->traffic.messages ? sum->bandwidth_bps : NAN, bandwidth_bps(pair));
            double share = route.hops[i].share;
            traffic_add(&sum->traffic,
                        (Traffic){(uint64_t)ceil(share * (double)pair->traffic.messages),
                                  (uint64_t)round(share * (double)pair->traffic.bytes)});
        }
    }
    const Topology *map = trace->run->topology;
    for (int i = 0; i < (int)map->links->len; i++) {
        const Link *link = topology_link(map, i);
        const LinkTally *sum = ordered_map_find(&links, (uint64_t)i);
        if (sum)
            json_array_append_new(
                rows,
                with_traffic(tally,
                             json_pack("{so so so so}", "id", json_text(link->id), "a",
                                       json_text(topology_node(map, link->a)->id), "b",
                                       json_text(topology_node(map, link->b)->id), "capacity_bps",
                                       json_measure(round(link->capacity_bps))),
                             sum->traffic, sum->latency_s, sum->bandwidth_bps));
    }
    return rows;
}

static json_t *bound_to_json(int bucket, bool is_time)
{
    int64_t bound = bucket ? INT64_C(1) << MIN(bucket - 1, 62) : 0;
    return is_time ? json_seconds(bound) : json_integer(bound);
}

/* From the first bucket that has any to the last. */
static json_t *histogram_to_json(const Tally *tally, bool is_time)
{
    const Traffic *buckets = is_time ? tally->durations : tally->sizes;
    json_t *rows = json_array();
    int first = 0, end = BUCKETS;
    while (first < end && !buckets[first].messages)
        first++;
    while (end > first && !buckets[end - 1].messages)
        end--;
    for (int i = first; i < end; i++)
        json_array_append_new(rows, json_pack("{so so sI so}", is_time ? "from_s" : "from_bytes",
                                              bound_to_json(i, is_time),
                                              is_time ? "below_s" : "below_bytes",
                                              bound_to_json(i + 1, is_time), "messages",
                                              (json_int_t)buckets[i].messages, "bytes",
                                              report_bytes(tally, buckets[i].bytes)));
    return rows;
}

void report_messages(const Tally *tally, bool with_pairs, json_t *document)
{
    const Trace *trace = tally->trace;
    g_autoptr(GArray) pairs = with_pairs ? g_array_copy(tally->pairs.rows) : ARRAY_OF(PairTally);
    g_array_sort(pairs, compare_keys);
    g_auto(OrderedMap) of_hosts = ORDERED_MAP_OF(PairTally);
    json_t *matrix = json_array(), *host_pairs = json_array();
    ARRAY_EACH (const PairTally, pair, pairs) {
        int from = (int)(pair->key >> 32), to = (int)(uint32_t)pair->key;
        json_array_append_new(matrix,
                              with_traffic(tally, json_pack("{si si}", "from", from, "to", to),
                                           pair->traffic, latency_s(pair), bandwidth_bps(pair)));
        add_pair(ordered_map_at(&of_hosts, key_of_pair(trace_task(trace, from)->host,
                                                       trace_task(trace, to)->host)),
                 pair);
    }
    ARRAY_EACH (const PairTally, pair, of_hosts.rows)
        json_array_append_new(
            host_pairs,
            with_traffic(tally,
                         json_pack("{so so}", "from",
                                   json_text(trace_host(trace, (int)(pair->key >> 32))->id), "to",
                                   json_text(trace_host(trace, (int)(uint32_t)pair->key)->id)),
                         pair->traffic, latency_s(pair), bandwidth_bps(pair)));
    json_object_update_new(
        document, json_pack("{s{sI sI sI} sI so so so so so}", "messages", "matched",
                            (json_int_t)tally->matched, "unmatched", (json_int_t)tally->unmatched,
                            "backwards", (json_int_t)tally->backwards, "missized_messages",
                            (json_int_t)trace->missized, "matrix", matrix, "host_pairs", host_pairs,
                            "links", links_to_json(tally, of_hosts.rows), "sizes",
                            tally->lacks_sizes ? json_array() : histogram_to_json(tally, false),
                            "durations", histogram_to_json(tally, true)));
}
