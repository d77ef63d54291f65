#include "pmon/launch/route_plan.h"

#include "common/json.h"
#include "netprobe/parts.h"
#include "netprobe/witnesses.h"

#include <math.h>

enum { CALLS_PER_S = 200, LONGEST_PAUSE_S = 2, RETRY_AFTER_S = 30 };

/* One for each entry of the host table. */
typedef struct {
    json_t *status;      /* its last answer to run.probe, or NULL */
    json_t *told;        /* its routes, or NULL */
    GHashTable *shunned; /* addresses that have not answered it */
    int64_t failed_ns;
} RoutedHost;

struct RoutePlan {
    const HostTable *table;
    Topology *map; /* of Ethernet, or NULL */
    Paths *paths;
    GArray *hosts;
    GHashTable *nodes; /* each address of the job's hosts and the map's, to its node or -1 */
    GStrv home_addresses;
    int64_t opened_ns, asked_ns;
};

static void routed_host_clear(void *data)
{
    RoutedHost *host = data;
    json_decref(host->status);
    json_decref(host->told);
    g_hash_table_unref(host->shunned);
}

RoutePlan *route_plan_new(const HostTable *table)
{
    Topology *map =
        table->run->topology ? topology_network(table->run->topology, NETWORK_ETHERNET) : NULL;
    RoutePlan *plan = g_new(RoutePlan, 1);
    *plan = (RoutePlan){table,
                        map,
                        map ? paths_new(map) : NULL,
                        ARRAY_OWNING(RoutedHost, routed_host_clear),
                        g_hash_table_new(g_str_hash, g_str_equal),
                        g_strsplit(table->run->home_addresses, ",", -1),
                        clock_now_ns(),
                        0};
    for (int node = 0; map && node < (int)map->nodes->len; node++)
        for (char **address = topology_node(map, node)->addresses; address && *address; address++)
            if (topology_node(map, node)->kind == NODE_HOST)
                g_hash_table_insert(plan->nodes, *address, GINT_TO_POINTER(node));
    return plan;
}

void route_plan_free(RoutePlan *plan)
{
    g_clear_pointer(&plan->paths, paths_free);
    g_clear_pointer(&plan->map, topology_free);
    g_array_unref(plan->hosts);
    g_hash_table_unref(plan->nodes);
    g_strfreev(plan->home_addresses);
    g_free(plan);
}

static const HostEntry *entry_at(const RoutePlan *plan, guint index)
{
    return ARRAY_AT(HostEntry, plan->table->entries, index);
}

static int node_of(const RoutePlan *plan, guint index)
{
    const HostEntry *entry = entry_at(plan, index);
    return plan->map
               ? topology_find_host(plan->map, host_table_name(plan->table, entry), entry->address)
               : -1;
}

/* The map's address is on the mapped network, which the one that pmond called from may not be. */
static const char *address_of(const RoutePlan *plan, guint index)
{
    int node = node_of(plan, index);
    GStrv mapped = node >= 0 ? topology_node(plan->map, node)->addresses : NULL;
    return mapped && *mapped ? *mapped
           : index           ? entry_at(plan, index)->address
                             : plan->home_addresses[0];
}

static void add_new_hosts(RoutePlan *plan)
{
    for (guint i = plan->hosts->len; i < plan->table->entries->len; i++) {
        RoutedHost host = {.shunned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_array_append_val(plan->hosts, host);
        char *own[] = {entry_at(plan, i)->address, NULL};
        for (char **address = i ? own : plan->home_addresses; *address; address++)
            if (!g_hash_table_contains(plan->nodes, *address))
                g_hash_table_insert(plan->nodes, *address, GINT_TO_POINTER(-1));
    }
}

/* The routes of one host, while they are chosen. */
typedef struct {
    const RoutePlan *plan;
    WitnessSearch search;
    json_t *chosen;
    GHashTable *peers, *targets; /* addresses */
} Choice;

static json_t *target_to_json(const Choice *choice, const char *address, int node)
{
    return json_pack(
        "{ss sf}", "address", address, "round_trip_s",
        node >= 0 && choice->search.from >= 0 ? witness_round_trip_s(&choice->search, node) : 0);
}

/* Only whole routes are of use, and only those to the cluster's own hosts. */
static void add_route(Choice *choice, const char *peer)
{
    void *value;
    if (!peer || !g_hash_table_lookup_extended(choice->plan->nodes, peer, NULL, &value) ||
        !g_hash_table_add(choice->peers, (char *)peer))
        return;
    int node = GPOINTER_TO_INT(value);
    g_autoptr(json_t) route = json_pack("[o]", target_to_json(choice, peer, node));
    g_autoptr(GArray) witnesses = node >= 0 && choice->search.from >= 0
                                      ? witnesses_on_path(&choice->search, node)
                                      : ARRAY_OF(int);
    g_array_set_size(witnesses, MIN(witnesses->len, MAX_ROUTE_TARGETS - 1));
    guint count =
        g_hash_table_size(choice->targets) + !g_hash_table_contains(choice->targets, peer);
    ARRAY_EACH (const int, witness, witnesses) {
        const char *address = topology_node(choice->plan->map, *witness)->addresses[0];
        count += !g_hash_table_contains(choice->targets, address);
        json_array_append_new(route, target_to_json(choice, address, *witness));
    }
    if (count > MAX_ROUTE_TARGETS)
        return;
    json_array_append(choice->chosen, route);
    for (size_t i = 0; i < json_array_size(route); i++)
        g_hash_table_add(choice->targets, (char *)member_text(json_array_get(route, i), "address"));
}

/* The job's hosts form a ring, whose routes cross every link that lies between any two of them.
 * That serves PVM's daemons and RDMA, which have no TCP sockets. Then come the peers that the
 * sockets show. */
static json_t *choose_routes(const RoutePlan *plan, guint index, guint neighbour)
{
    const RoutedHost *host = ARRAY_AT(RoutedHost, plan->hosts, index);
    g_autoptr(GHashTable) peers = g_hash_table_new(g_str_hash, g_str_equal),
                          targets = g_hash_table_new(g_str_hash, g_str_equal);
    Choice choice = {plan,
                     {plan->map, plan->paths, node_of(plan, index), host->shunned},
                     json_array(),
                     peers,
                     targets};
    if (neighbour != index)
        add_route(&choice, address_of(plan, neighbour));
    MEMBERS_EACH (peer, host->status, "peers")
        add_route(&choice, json_string_value(peer));
    return choice.chosen;
}

static bool has_tasks(const RoutePlan *plan, guint index)
{
    return member_integer(ARRAY_AT(RoutedHost, plan->hosts, index)->status, "live") > 0;
}

static void add_call(const RoutePlan *plan, GArray *calls, guint index, json_t *chosen)
{
    json_t *request = host_table_request(plan->table, "run.probe");
    if (chosen)
        json_object_set(request, "routes", chosen);
    calls_add(calls, host_table_name(plan->table, entry_at(plan, index)),
              entry_at(plan, index)->address, request);
}

static void ask_hosts(RoutePlan *plan)
{
    g_autoptr(GArray) calls = calls_new(), asked = ARRAY_OF(guint);
    for (guint i = 0; i < plan->hosts->len; i++) {
        int64_t failed_ns = ARRAY_AT(RoutedHost, plan->hosts, i)->failed_ns;
        if (entry_at(plan, i)->failure ||
            (failed_ns && clock_now_ns() - failed_ns < RETRY_AFTER_S * NS_PER_S))
            continue;
        add_call(plan, calls, i, NULL);
        g_array_append_val(asked, i);
    }
    client_call_all(plan->table->client, calls);
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = ARRAY_AT(Call, calls, i);
        RoutedHost *host = ARRAY_AT(RoutedHost, plan->hosts, *ARRAY_AT(guint, asked, i));
        json_decref(host->status);
        host->status = call->failure ? NULL : json_incref(call->reply.head);
        host->failed_ns = call->failure ? clock_now_ns() : 0;
        MEMBERS_EACH (address, host->status, "silent")
            if (json_is_string(address))
                g_hash_table_add(host->shunned, g_strdup(json_string_value(address)));
    }
}

static void tell_hosts(RoutePlan *plan)
{
    g_autoptr(GArray) calls = calls_new();
    guint neighbour = 0;
    for (guint i = 0; i < plan->hosts->len; i++)
        neighbour = has_tasks(plan, i) ? i : neighbour;
    for (guint i = 0; i < plan->hosts->len; i++) {
        RoutedHost *host = ARRAY_AT(RoutedHost, plan->hosts, i);
        if (!has_tasks(plan, i))
            continue;
        json_t *chosen = choose_routes(plan, i, neighbour);
        /* One that was restarted, or was between two steps of the job, has forgotten them. */
        if (json_array_size(chosen) && !entry_at(plan, i)->failure &&
            (!json_equal(chosen, host->told) || !member_integer(host->status, "targets")))
            add_call(plan, calls, i, chosen);
        json_decref(host->told);
        host->told = chosen;
        neighbour = i;
    }
    client_call_all(plan->table->client, calls);
}

void route_plan_update(RoutePlan *plan)
{
    /* Hosts and connections mostly appear at the start. */
    int64_t now_ns = clock_now_ns();
    guint count = plan->table->entries->len;
    double pause_s = fmax(fmin(seconds_of(now_ns - plan->opened_ns) / 4, LONGEST_PAUSE_S),
                          (double)count / CALLS_PER_S);
    if (!plan->table->client || count < 2 || seconds_of(now_ns - plan->asked_ns) < pause_s)
        return;
    plan->asked_ns = now_ns;
    add_new_hosts(plan);
    ask_hosts(plan);
    tell_hosts(plan);
}
