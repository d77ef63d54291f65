#include "analysis/untraced/links.h"

#include "analysis/untraced/ports.h"
#include "netprobe/job_links.h"
#include "netprobe/round_trips.h"
#include "netprobe/slow_links.h"
#include "netprobe/watch_plan.h"

#include <math.h>

/* A link's figures are those of its last round of pings. */
static const double round_s = 5;

json_t *untraced_links_of(const UntracedJob *job)
{
    g_autoptr(GArray) nodes = ARRAY_OF(int);
    POINTERS_EACH (const char, host, job->hosts) {
        int node = job->map ? topology_find_host(job->map, host, NULL) : -1;
        if (node < 0 || !topology_node(job->map, node)->links->len)
            return NULL;
        g_array_append_val(nodes, node);
    }
    g_autofree bool *is_used = job_links_between(job->map, nodes);
    json_t *links = json_object();
    for (int link = 0; link < (int)job->map->links->len; link++)
        if (is_used[link])
            json_object_set_new(links, topology_link(job->map, link)->id, json_integer(link));
    return links;
}

double untraced_host_bps(const UntracedJob *job, const char *host)
{
    int node = job->map ? topology_find_host(job->map, host, NULL) : -1;
    if (node < 0)
        return NAN;
    double sum_bps = 0;
    ARRAY_EACH (const int, index, topology_node(job->map, node)->links) {
        const Link *link = topology_link(job->map, *index);
        sum_bps += link->may_be_faster ? NAN : link->capacity_bps;
    }
    return sum_bps > 0 ? sum_bps : NAN;
}

/* What the pings across one link showed. */
typedef struct {
    double known, late, delay_s; /* points during the job; those with a long delay, and its mean */
    double from_s, to_s;         /* of those */
    double least_s;              /* of all, before and after it too */
    bool saw_without;
    double most_loss, first_loss;
} Pings;

static Pings pings_of(const UntracedJob *job, const Link *link)
{
    const json_t *history = json_object_get(job->links, link->id);
    Pings pings = {.from_s = INFINITY, .least_s = INFINITY};
    double step_s = member_number(history, "step_s");
    MEMBERS_EACH (point, history, "delay") {
        double at_s = member_number(history, "from_s") + ((double)point_index + 0.5) * step_s -
                      round_s / 2,
               delay_s = measure_of(point),
               loss =
                   measure_of(json_array_get(json_object_get(history, "loss"), point_index)) / 100;
        bool is_late = round_trip_is_long(2e9 * delay_s, 2e9 * fmax(link->latency_s, 0));
        if (isnan(delay_s))
            continue;
        pings.least_s = fmin(pings.least_s, delay_s);
        if (at_s < job->from_s - round_s / 2 || at_s > job->to_s + round_s / 2) {
            pings.saw_without = true;
            pings.first_loss = at_s < job->from_s ? loss : pings.first_loss;
            continue;
        }
        pings.most_loss = fmax(pings.most_loss, loss);
        if (at_s < job->from_s || at_s > job->to_s)
            continue;
        pings.known++;
        if (!is_late)
            continue;
        pings.delay_s += (delay_s - pings.delay_s) / ++pings.late;
        pings.from_s = fmin(pings.from_s, fmax(at_s - step_s / 2, job->from_s));
        pings.to_s = fmin(at_s + step_s / 2, job->to_s);
    }
    return pings;
}

/* Each host is taken to send alike to all the others. Of many, a few stand for all. */
static double rdma_bytes_across(const UntracedJob *job, int link)
{
    enum { MOST_HOSTS = 32 };
    g_autoptr(GArray) nodes = ARRAY_OF(int);
    for (guint i = 0; i < job->hosts->len; i++) {
        int node = topology_find_host(job->map, job->hosts->pdata[i], NULL);
        if (node == topology_link(job->map, link)->a || node == topology_link(job->map, link)->b)
            return untraced_port_bytes(job, job->hosts->pdata[i], link);
        g_array_append_vals(nodes, &node, i % (job->hosts->len / MOST_HOSTS + 1) == 0);
    }
    g_autoptr(Paths) paths = paths_new(job->map);
    double shares[2] = {0};
    ARRAY_EACH (const int, from, nodes) {
        ARRAY_EACH (const int, to, nodes) {
            g_autoptr(GArray) path = paths_spread(paths, *from, *to);
            ARRAY_EACH (const Crossing, crossing, path)
                shares[crossing_way(job->map, crossing)] +=
                    crossing->link == link ? crossing->share : 0;
        }
    }
    return job->rdma_bytes * fmax(shares[0], shares[1]) / (nodes->len * (nodes->len - 1.0));
}

/* In its busier direction. An inner link is taken to carry half of what all hosts sent. */
static double bytes_across(const UntracedJob *job, const Link *link, double from_s, double to_s)
{
    if (job->rdma_bytes > 0)
        return rdma_bytes_across(job, (int)(link - topology_link(job->map, 0)));
    POINTERS_EACH (const char, host, job->hosts) {
        int node = topology_find_host(job->map, host, NULL);
        if (node == link->a || node == link->b)
            return fmax(untraced_sum(job, host, JOB_HOST_RX, from_s, to_s),
                        untraced_sum(job, host, JOB_HOST_TX, from_s, to_s));
    }
    return untraced_sum(job, NULL, JOB_HOST_TX, from_s, to_s) / 2;
}

static json_t *loss_on(const Link *link, const char *cause, double from_s, double to_s,
                       double lost_s, double high_s)
{
    return json_pack("{ss ss sf sf so so so so}", "cause", cause, "link", link->id, "from_s",
                     from_s, "to_s", to_s, "lost_s", json_measure(lost_s), "low_s",
                     json_measure(lost_s / 2), "high_s", json_measure(high_s), "capacity_bps",
                     json_measure(link->capacity_bps));
}

/* A job queues at a sound link too, but only while it fills that, and it sends nothing while a host
 * holds it up. A delay is steady, and there without the job.
 */
static json_t *judge_queue(const UntracedJob *job, const Link *link, const Pings *pings,
                           double held_s)
{
    double span_s = pings->to_s - pings->from_s,
           late_s = (job->to_s - job->from_s - held_s) * pings->late / pings->known,
           bytes = bytes_across(job, link, pings->from_s, pings->to_s),
           sending_s = 8 * bytes / link->capacity_bps,
           segments = untraced_sum(job, NULL, JOB_HOST_SEGMENTS, pings->from_s, pings->to_s) /
                      job->hosts->len;
    json_t *loss = NULL;
    if (pings->saw_without && pings->least_s > 0.75 * pings->delay_s)
        loss = loss_on(link, "latency", pings->from_s, pings->to_s,
                       fmin(segments * pings->delay_s / 2, 0.75 * late_s),
                       fmin(2 * segments * pings->delay_s, span_s));
    else if (sending_s < late_s / 3 && sending_s > late_s / 1000)
        loss = loss_on(link, "slow-link", pings->from_s, pings->to_s, 0.75 * (late_s - sending_s),
                       span_s - sending_s);
    json_object_update_new(loss, json_pack("{so so}", "probe_delay_ns",
                                           json_measure(1e9 * pings->delay_s), "carried_bps",
                                           json_measure(8 * bytes / span_s)));
    return loss;
}

static json_t *judge_capacity(const UntracedJob *job, const Link *link, double peers_bps)
{
    double bits = 8 * bytes_across(job, link, job->from_s, job->to_s),
           most_s = bits / link->capacity_bps - bits / peers_bps;
    json_t *loss = loss_on(link, "slow-link", job->from_s, job->to_s, most_s, 2 * most_s);
    json_object_set_new(loss, "peers", json_measure(peers_bps));
    return loss;
}

char *untraced_add_link_losses(const UntracedJob *job, json_t *losses, double held_s)
{
    g_autoptr(json_t) links = untraced_links_of(job);
    char *trouble = job->rdma_bytes > 0 ? untraced_port_trouble(job) : NULL;
    if (!links)
        return trouble
                   ? trouble
                   : g_strdup(job->rdma_bytes > 0
                                  ? "Its hosts used RDMA, and their ports showed no fault. No map "
                                    "has that network; for InfiniBand, 'netprobe import' makes one."
                                  : "No map has all of the job's hosts, so nothing watched their "
                                    "links. 'netprobe map' makes one.");
    g_autofree double *peers_bps = slow_links_find(job->map);
    const char *doubt = NULL, *id;
    /* A round that it does not span may have been pinged before or after it. */
    bool is_brief = job->to_s - job->from_s < round_s;
    json_t *index;
    json_object_foreach (links, id, index) {
        const Link *link = topology_link(job->map, (int)json_integer_value(index));
        Pings pings = pings_of(job, link);
        json_t *loss = peers_bps[json_integer_value(index)] > 0
                           ? judge_capacity(job, link, peers_bps[json_integer_value(index)])
                       : !is_brief && pings.late > pings.known / 4
                           ? judge_queue(job, link, &pings, held_s)
                           : NULL;
        doubt = is_brief       ? "The job was too brief for its links to be pinged."
                : !pings.known ? "Not all of the job's links were watched meanwhile."
                : !loss && pings.late > pings.known / 4
                    ? "Packets queued on the job's links. Only a trace would tell whether those "
                      "were its own."
                : pings.most_loss > fmax(pings.first_loss, TELLING_LOSS)
                    ? "One of the job's links lost packets, but its hosts' TCP did not suffer."
                : !doubt && job->to_s - job->from_s < 2 * round_s
                    ? "The job was too brief for the pings to clear its links."
                    : doubt;
        json_array_append_new(losses, loss);
    }
    return job->rdma_bytes > 0 ? trouble : g_strdup(doubt);
}

json_t *untraced_lossy_links(const UntracedJob *job)
{
    g_autoptr(json_t) links = untraced_links_of(job);
    json_t *ids = json_array(), *index;
    double worst = 0;
    const char *id;
    json_object_foreach (links, id, index)
        worst =
            fmax(worst,
                 pings_of(job, topology_link(job->map, (int)json_integer_value(index))).most_loss);
    json_object_foreach (links, id, index)
        if (pings_of(job, topology_link(job->map, (int)json_integer_value(index))).most_loss >=
            fmax(worst / 2, TELLING_LOSS))
            json_array_append_new(ids, json_text(id));
    return ids;
}
