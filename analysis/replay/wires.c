#include "analysis/replay/wires.h"

#include <math.h>

enum { LEAST_SHARED_BYTES = 256 };

typedef struct {
    uint64_t key;
    Ref current;
    int ways_left;
    Heap queued;
} Connection;

Wires wires_new(const Trace *trace, const Fabric *fabric, const int *host_of, int more_servers)
{
    int ways = 2 * (int)fabric->topology->links->len;
    Wires wires = {trace,
                   host_of,
                   router_new(fabric),
                   servers_new(ways + more_servers),
                   LEDGER_OF(Connection),
                   ANNEX_OF(int64_t, trace, sends)};
    for (int way = 0; way < ways; way++)
        wires.servers.all[way] =
            (Server){.speed = fmax(topology_link(fabric->topology, way / 2)->capacity_bps, 1) / 8e9,
                     .units = 1};
    return wires;
}

void wires_clear(Wires *wires)
{
    ARRAY_EACH (Connection, connection, wires->connections.rows)
        g_free(connection->queued.items);
    ledger_clear(&wires->connections);
    router_clear(&wires->router);
    servers_clear(&wires->servers);
    annex_clear(&wires->through_ns);
}

Leg leg_of_message(Router *router, const Trace *trace, const int *host_of, Ref ref,
                   bool is_rendezvous)
{
    const Send *send = trace_send(trace, ref);
    bool has_daemons = send_has_daemons(trace_task(trace, ref.task), send);
    if (host_of[ref.task] == host_of[send->receipt.task])
        return (Leg){.carriage = has_daemons ? CARRIAGE_LOCAL_DAEMON : CARRIAGE_LOCAL, .rounds = 1};
    Route route = router_between(router, host_of[ref.task], host_of[send->receipt.task]);
    uint64_t round_trips = has_daemons ? send->bytes / FRAGMENT_BYTES : is_rendezvous;
    return (Leg){route,
                 has_daemons ? CARRIAGE_REMOTE_DAEMONS : CARRIAGE_REMOTE,
                 bytes_on_wire(send->bytes) * route.ns_per_byte,
                 (double)(1 + 2 * round_trips) * route.latency_ns,

                 1,
                 route.ns_per_byte > 0 && send->bytes >= LEAST_SHARED_BYTES};
}

/* As a tree: a round for each doubling. A PVM barrier goes to the group server and back. */
Leg leg_of_gathering(const Gathering *gathering, bool is_barrier, Route route)
{
    double rounds = is_barrier ? 2 : g_bit_storage(MAX(gathering->members, 2) - 1);
    return (Leg){.route = route,
                 .carriage =
                     (is_barrier ? CARRIAGE_LOCAL_DAEMON : CARRIAGE_LOCAL) + route.is_remote,
                 .wire_ns = bytes_on_wire(gathering->bytes) * route.ns_per_byte,
                 .latency_ns = rounds * route.latency_ns,
                 .rounds = rounds};
}

void wires_launch(Wires *wires, Ref send, double time_ns)
{
    *wires_through(wires, send) = UNDER_WAY;
    servers_remind(&wires->servers, time_ns, key_of_pair(send.task, (int32_t)send.index));
}

static Ref ref_of(uint64_t token)
{
    return (Ref){(int32_t)(token >> 32), (uint32_t)token};
}

static void start(Wires *wires, Connection *connection, Ref ref, double now_ns)
{
    const Send *send = trace_send(wires->trace, ref);
    Route route = router_between(&wires->router, wires->host_of[ref.task],
                                 wires->host_of[send->receipt.task]);
    connection->current = ref;
    for (int i = 0; i < route.count; i++) {
        if (isinf(wires->servers.all[route.ways[i]].speed))
            continue;
        connection->ways_left++;
        servers_submit(&wires->servers, route.ways[i], now_ns, bytes_on_wire(send->bytes),
                       connection->key);
    }
}

Ref wires_handle(Wires *wires, const ServerEvent *event)
{
    if (event->server == REMINDER) {
        Ref send = ref_of(event->token);
        Connection *connection =
            ledger_at(&wires->connections,
                      key_of_pair(send.task, trace_send(wires->trace, send)->receipt.task));
        if (connection->ways_left)
            heap_push(&connection->queued, send.index, event->token);
        else
            start(wires, connection, send, event->time_ns);
        return (Ref){NOBODY, 0};
    }
    Connection *connection = ledger_find(&wires->connections, event->token);
    if (--connection->ways_left)
        return (Ref){NOBODY, 0};
    Ref done = connection->current;
    *wires_through(wires, done) = 1 + (int64_t)CLAMP(event->time_ns, 0, (double)TIME_LIMIT_NS);
    if (connection->queued.count)
        start(wires, connection, ref_of(heap_pop(&connection->queued).value), event->time_ns);
    return done;
}
