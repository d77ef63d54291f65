#include "pmond/route_probes.h"

#include "loadmon/host_stream.h"
#include "netprobe/witnesses.h"
#include "pmond/targets.h"

#include <math.h>
#include <string.h>

enum {
    MAX_TARGETS_ON_HOST = 16,
    MAX_PEERS = 4096,
    /* A link that loses 0.5% each way then loses five of a target's pings in one look. */
    CLOSE_LOOK_S = 2,
    CLOSE_PINGS_AT_A_TICK = 5,
    /* Closer looks draw on these. One for delay leaves half, since loss takes more pings to place.
     */
    SAVED_PINGS = 4000,
    EARNED_PINGS_PER_S = 100,
    TELLING_RESENDS = 2,
};

/* A busy host loses up to this share of segments with no link at fault. */
static const double sound_share = 5e-4;

static const double calm_tick_s = 0.05, close_tick_s = 0.02;

/* What delayed acknowledgements can add to TCP's smoothed round trip on a healthy path. */
static const double late_ack_ns = 2e6;

typedef enum { TROUBLE_NONE, TROUBLE_DELAY, TROUBLE_LOSS } Trouble;

typedef struct {
    Target *target;
    uint8_t address[16];
    unsigned routes, ends; /* a bit for each that it serves, and for each whose peer it is */
    double least_ns;       /* by the map, and as seen; NaN if unknown */
} RouteTarget;

/* A host that the job has connections to. */
typedef struct {
    AddressText address;
    uint64_t bytes;
    double real_resends; /* beyond a sound path's */
    Trouble trouble;     /* the worst since the status was last asked for */
} JobPeer;

struct RouteProbes {
    ProbeBudget *budget;
    GArray *targets;   /* RouteTarget */
    GHashTable *peers; /* JobPeer, by its address */
    struct event *tick;
    unsigned watched_route; /* its bit, during a closer look */
    Trouble trouble;
    int64_t look_ends_ns;
};

static bool draw(ProbeBudget *budget, int pings, Trouble trouble)
{
    int64_t now_ns = clock_now_ns();
    budget->spent =
        fmax(budget->spent - EARNED_PINGS_PER_S * seconds_of(now_ns - budget->counted_ns), 0);
    budget->counted_ns = now_ns;
    if (budget->spent + pings > (trouble == TROUBLE_LOSS ? SAVED_PINGS : SAVED_PINGS / 2))
        return false;
    budget->spent += pings;
    return true;
}

static void on_tick(int fd, short what, void *data)
{
    RouteProbes *probes = data;
    if (clock_now_ns() >= probes->look_ends_ns)
        probes->trouble = TROUBLE_NONE;
    int watched = 0;
    ARRAY_EACH (const RouteTarget, each, probes->targets)
        watched += probes->trouble && each->routes & probes->watched_route;
    bool is_close =
        watched && draw(probes->budget, watched * CLOSE_PINGS_AT_A_TICK, probes->trouble);
    double tick_s = is_close ? close_tick_s : calm_tick_s;
    ARRAY_EACH (const RouteTarget, each, probes->targets)
        target_ping(each->target, is_close && each->routes & probes->watched_route
                                      ? CLOSE_PINGS_AT_A_TICK
                                      : g_random_double() < tick_s / calm_tick_s);
    /* Uneven, so as not to fall into step with the job. */
    if (probes->targets->len)
        timer_start(probes->tick, tick_s * g_random_double_range(0.5, 1.5));
}

RouteProbes *route_probes_new(ProbeBudget *budget)
{
    RouteProbes *probes = g_new(RouteProbes, 1);
    *probes = (RouteProbes){budget, ARRAY_OF(RouteTarget),
                            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                            .tick = evtimer_new(budget->daemon->loop, on_tick, probes)};
    return probes;
}

void route_probes_free(RouteProbes *probes)
{
    route_probes_aim(probes, NULL);
    event_free(probes->tick);
    g_array_unref(probes->targets);
    g_hash_table_unref(probes->peers);
    g_free(probes);
}

static RouteTarget *find_target(const GArray *targets, const uint8_t address[16])
{
    ARRAY_EACH (RouteTarget, each, targets)
        if (memcmp(each->address, address, sizeof each->address) == 0)
            return each;
    return NULL;
}

/* Takes it over from `earlier`, if it is there. */
static RouteTarget *add_target(RouteProbes *probes, GArray *earlier, const json_t *wish)
{
    ProbeBudget *budget = probes->budget;
    Address address;
    double mapped_ns = 1e9 * member_number(wish, "round_trip_s");
    RouteTarget fresh = {.least_ns = mapped_ns > 0 ? mapped_ns : NAN};
    if (!address_parse(member_text(wish, "address"), &address))
        return NULL;
    address_pack(&address, fresh.address);
    RouteTarget *known = find_target(probes->targets, fresh.address);
    if (known || probes->targets->len == MAX_ROUTE_TARGETS ||
        budget->targets == MAX_TARGETS_ON_HOST)
        return known;
    known = find_target(earlier, fresh.address);
    fresh.target = known ? g_steal_pointer(&known->target)
                         : target_new(budget->daemon, budget->peers, &address);
    fresh.least_ns = known ? known->least_ns : fresh.least_ns;
    budget->targets++;
    g_array_append_val(probes->targets, fresh);
    return ARRAY_AT(RouteTarget, probes->targets, probes->targets->len - 1);
}

void route_probes_aim(RouteProbes *probes, const json_t *routes)
{
    g_autoptr(GArray) earlier = probes->targets;
    probes->targets = ARRAY_OF(RouteTarget);
    probes->budget->targets -= (int)earlier->len;
    probes->trouble = TROUBLE_NONE;
    for (size_t route = 0; route < MIN(json_array_size(routes), MAX_ROUTE_TARGETS); route++) {
        const json_t *wishes = json_array_get(routes, route);
        for (size_t i = 0; i < MIN(json_array_size(wishes), MAX_ROUTE_TARGETS); i++) {
            RouteTarget *target = add_target(probes, earlier, json_array_get(wishes, i));
            if (target) {
                target->routes |= 1U << route;
                target->ends |= i ? 0 : 1U << route;
            }
        }
    }
    ARRAY_EACH (RouteTarget, each, earlier)
        g_clear_pointer(&each->target, target_free);
    if (probes->targets->len && !evtimer_pending(probes->tick, NULL))
        timer_start(probes->tick, 0);
}

/* A look runs its course, unless there is worse trouble. */
static void look_closer(RouteProbes *probes, const RouteTarget *target, Trouble trouble)
{
    if (trouble <= probes->trouble)
        return;
    unsigned routes = target->ends ? target->ends : target->routes;
    probes->watched_route = routes & -routes;
    probes->trouble = trouble;
    probes->look_ends_ns = clock_now_ns() + CLOSE_LOOK_S * NS_PER_S;
}

void route_probes_note_sockets(RouteProbes *probes, const SocketsRecord *sockets)
{
    Address address = address_unpack(sockets->path.address);
    JobPeer fresh = {.address = address_text(&address)};
    JobPeer *peer = g_hash_table_lookup(probes->peers, fresh.address.text);
    if (!peer && g_hash_table_size(probes->peers) == MAX_PEERS)
        return;
    if (!peer) {
        peer = g_memdup2(&fresh, sizeof fresh);
        g_hash_table_insert(probes->peers, peer->address.text, peer);
    }
    peer->bytes += sockets->acked_bytes;
    /* A needless resend is reported a round trip later, so one counts from the next sample on. */
    double earlier = peer->real_resends;
    peer->real_resends =
        fmax(earlier + sockets->resent - sockets->needless - sound_share * sockets->segments, 0);
    Trouble trouble =
        fmin(earlier, peer->real_resends) >= TELLING_RESENDS || sockets->timeouts  ? TROUBLE_LOSS
        : round_trip_is_long(sockets->rtt_ns - late_ack_ns, sockets->least_rtt_ns) ? TROUBLE_DELAY
                                                                                   : TROUBLE_NONE;
    peer->real_resends = trouble == TROUBLE_LOSS ? 0 : peer->real_resends;
    peer->trouble = MAX(peer->trouble, trouble);
    const RouteTarget *target = find_target(probes->targets, sockets->path.address);
    if (target)
        look_closer(probes, target, trouble);
}

void route_probes_settle(RouteProbes *probes, int64_t now_ns, GByteArray *records)
{
    ARRAY_EACH (RouteTarget, each, probes->targets) {
        TripTally tally = target_settle(each->target);
        if (!tally.sent)
            continue;
        host_stream_add_probes(records, tally, each->address, now_ns);
        each->least_ns = fmin(each->least_ns, tally.least_ns);
        look_closer(probes, each,
                    tally.lost                                          ? TROUBLE_LOSS
                    : round_trip_is_long(tally.mean_ns, each->least_ns) ? TROUBLE_DELAY
                                                                        : TROUBLE_NONE);
    }
}

static int compare_needs(const void *a, const void *b)
{
    const JobPeer *first = a, *second = b;
    return first->trouble != second->trouble ? COMPARE(second->trouble, first->trouble)
                                             : COMPARE(second->bytes, first->bytes);
}

json_t *route_probes_status(RouteProbes *probes)
{
    json_t *peers = json_array(), *silent = json_array();
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(probes->peers), compare_needs);
    for (const GList *each = all; each; each = each->next) {
        JobPeer *peer = each->data;
        if (json_array_size(peers) < MAX_ROUTE_TARGETS)
            json_array_append_new(peers, json_string(peer->address.text));
        peer->trouble = TROUBLE_NONE;
    }
    ARRAY_EACH (const RouteTarget, each, probes->targets) {
        Address address = address_unpack(each->address);
        if (target_is_silent(each->target))
            json_array_append_new(silent, json_string(address_text(&address).text));
    }
    return json_pack("{so so si}", "peers", peers, "silent", silent, "targets",
                     (int)probes->targets->len);
}
