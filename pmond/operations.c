#include "pmond/operations.h"

#include "loadmon/facts.h"
#include "netprobe/prober/interfaces.h"
#include "netprobe/topology.h"
#include "pmond/job_requests.h"
#include "pmond/load_requests.h"
#include "pmond/probe_requests.h"
#include "pmond/run_requests.h"

#include <string.h>

enum { MAX_CALLS_PER_USER = 2048 };

static void handle_hello(Request *request)
{
    const Daemon *daemon = request->daemon;
    const Address *listen = &daemon->config->listen;
    g_auto(GStrv) interfaces = NULL;
    g_auto(GStrv) subnets = interface_subnets(&interfaces);
    request_reply(request,
                  json_pack("{so ss ss so so ss?}", "host", json_text(daemon->config->name),
                            "instance", daemon->instance, "version", PACKAGE_VERSION, "subnets",
                            json_from_strv(subnets), "interfaces", json_from_strv(interfaces),
                            "listen",
                            address_is_wildcard(listen) ? NULL : address_text(listen).text));
}

static void handle_clock(Request *request)
{
    request_reply(request, json_pack("{sI}", "clock_ns", (json_int_t)clock_now_ns()));
}

static void handle_facts(Request *request)
{
    request_reply(request, host_facts(request->daemon->config->root,
                                      request->daemon->config->spool_directory));
}

static char *map_path(const Request *request)
{
    return g_build_filename(request->daemon->config->state_directory, "topology.json", NULL);
}

static void handle_topology_put(Request *request)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = map_path(request);
    const json_t *document = json_object_get(request->head, "topology");
    g_autoptr(Topology) topology = topology_from_json(document, "the map", &error);
    if (topology && document_write(document, path, &error))
        request_reply(request, NULL);
    else
        request_refuse(request, "%s.", error->message);
}

static void handle_topology_get(Request *request)
{
    g_autofree char *path = map_path(request);
    request_reply(request, json_pack("{so?}", "topology", json_load_file(path, 0, NULL)));
}

static void handle_links_watch(Request *request)
{
    g_autoptr(GError) error = NULL;
    if (watched_links_assign(request->components->watched_links,
                             json_object_get(request->head, "links"), &error))
        request_reply(request, NULL);
    else
        request_refuse(request, "%s.", error->message);
}

static void relay_reply(Message *reply, void *data)
{
    Request *request = data;
    peers_count_relayed(request->components->peers, request->requester.uid, -1);
    request_reply_with(request, json_incref(reply->head), reply->body);
}

/* Passes a local user's request on to the daemon that its "via" names. */
static void relay(Request *request)
{
    if (peers_count_relayed(request->components->peers, request->requester.uid, +1) >
        MAX_CALLS_PER_USER) {
        peers_fail(relay_reply, request, "was not asked: you have too many calls under way.");
        return;
    }
    json_t *head = json_copy(request->head);
    json_object_del(head, "via");
    /* Whatever the user put here is replaced by what the kernel says of them. */
    json_object_set_new(head, "as",
                        json_pack("{sI sb sb}", "uid", (json_int_t)request->requester.uid,
                                  "may_probe", request->requester.may_probe, "sees_all",
                                  request->requester.sees_all));
    peers_call(request->components->peers, member_text(request->head, "via"), head, relay_reply,
               request);
}

typedef enum { ANY_USER, MAY_PROBE, DAEMONS } Access;

static const struct {
    const char *name;
    Access access;
    Operation operation;
} operations[] = {
    {"clock", ANY_USER, {handle_clock, 1}},
    {"facts", ANY_USER, {handle_facts, 200}},
    {"hello", ANY_USER, {handle_hello, 20}},
    {"jobs.harm", ANY_USER, {handle_jobs_harm, 10000}},
    {"jobs.read", ANY_USER, {handle_jobs_read, 1000}},
    {"links.watch", MAY_PROBE, {handle_links_watch, 1000}},
    {"load.history", ANY_USER, {handle_load_history, 200}},
    {"load.recent", ANY_USER, {handle_load_recent, 20}},
    {"load.sample", ANY_USER, {handle_load_sample, 20}},
    {"load.who", ANY_USER, {handle_load_who, 1000}},
    {"path.greet", DAEMONS, {handle_path_greet, 20}},
    {"probe.arrivals", MAY_PROBE, {handle_probe_arrivals, 1}},
    {"probe.close", MAY_PROBE, {handle_probe_close, 1}},
    {"probe.frame", MAY_PROBE, {handle_probe_frame, 2}},
    {"probe.greet", DAEMONS, {handle_probe_greet, 1}},
    {"probe.heard", MAY_PROBE, {handle_probe_heard, 1}},
    {"probe.meet", MAY_PROBE, {handle_probe_meet, 1}},
    {"probe.open", MAY_PROBE, {handle_probe_open, 1000}},
    {"probe.ping", MAY_PROBE, {handle_probe_ping, 10}},
    {"probe.trace", MAY_PROBE, {handle_probe_trace, 10}},
    {"probe.train", MAY_PROBE, {handle_probe_train, 20}},
    {"run.close", ANY_USER, {handle_run_close, 1}},
    {"run.join", DAEMONS, {handle_run_join, 1}},
    {"run.list", ANY_USER, {handle_run_list, 20}},
    {"run.look", ANY_USER, {handle_run_look, 200}},
    {"run.open", ANY_USER, {handle_run_open, 100}},
    {"run.probe", ANY_USER, {handle_run_probe, 100}},
    {"run.read", ANY_USER, {handle_run_read, 1}},
    {"run.status", ANY_USER, {handle_run_status, 5}},
    {"run.steer", ANY_USER, {handle_run_steer, 1}},
    {"topology.get", ANY_USER, {handle_topology_get, 1000}},
    {"topology.put", MAY_PROBE, {handle_topology_put, 1000}},
    {"traffic.read", ANY_USER, {handle_traffic_read, 100}},
};

static void refuse_unknown(Request *request)
{
    request_refuse(request, "no such request. This is pmond %s.", PACKAGE_VERSION);
}

static void refuse_probing(Request *request)
{
    request_refuse(request, "only root and members of pmond's probe_group may probe the network.");
}

Operation operation_for(const Request *request)
{
    const Requester *requester = &request->requester;
    bool is_local = requester->address.any.sa_family == AF_UNSPEC;
    if (is_local && member_text(request->head, "via"))
        return (Operation){relay, requester->may_probe ? 0 : 1}; /* a mapping is one long burst */
    const char *name = member_text(request->head, "op");
    for (size_t i = 0; name && i < G_N_ELEMENTS(operations); i++) {
        if (strcmp(name, operations[i].name) != 0 ||
            requester->is_daemon != (operations[i].access == DAEMONS))
            continue;
        return operations[i].access == MAY_PROBE && !requester->may_probe
                   ? (Operation){refuse_probing, 1}
                   : operations[i].operation;
    }
    return (Operation){refuse_unknown, 1};
}
