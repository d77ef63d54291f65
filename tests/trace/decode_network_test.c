#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

/* n1 and n2 run a task each. The map also has a host that is not the run's. */
static Run *begin(const char *path)
{
    Run *run = script_begin(path, 3);
    for (int host = 0; host < 2; host++) {
        Actor actor = actor_task(run, host, host + 1, 0, 0, NULL);
        actor_compute(&actor, 1000, 0);
        actor_end(&actor);
    }
    script_two_switches(run);
    topology_add_link(run->topology, NULL, topology_add_node(run->topology, "idle", NODE_HOST), 0);
    return run;
}

TEST(samples_name_their_peers_and_come_in_order)
{
    Run *run = begin("order");
    int idle = topology_find(run->topology, "idle");
    ScriptNetwork *network = script_network_begin(run);
    script_sockets(network, 0, (SocketSample){900, 100, NOBODY, .delivery_bps = NAN});
    script_sockets(network, 0, (SocketSample){500, 100, 1, 1, 2, 3, 4, 5, 6, 9, 8, 7, 1});
    script_probes(network, 0, (ProbeSample){700, 200, idle, NOBODY, 4, 4, NAN, NAN, NAN});
    script_probes(network, 0, (ProbeSample){600, 200, -1, 1, 20, 1, 10, 11, 12});
    script_interfaces(network, 0, 3, 0, 1e9);
    script_network_end(network);
    script_end(run);

    g_autoptr(Trace) trace = trace_load("order", NULL);
    const Host *host = trace_host(trace, 0);
    const SocketSample *sockets = ARRAY_AT(SocketSample, host->sockets, 0);
    assert_int_equal(host->sockets->len, 2);
    assert_true(sockets->time_ns == 500 && sockets->span_ns == 100 && sockets->peer == 1);
    assert_true(sockets->least_rtt_ns == 1 && sockets->rtt_ns == 2 && sockets->busy_ns == 3 &&
                sockets->limited_ns == 4 && sockets->delivery_bps == 5);
    assert_true(sockets->acked_bytes == 6 && sockets->segments == 9 && sockets->resent == 8 &&
                sockets->needless == 7 && sockets->timeouts == 1);
    assert_true(sockets[1].peer == NOBODY && isnan(sockets[1].delivery_bps));

    const ProbeSample *probes = ARRAY_AT(ProbeSample, host->probes, 0);
    assert_int_equal(host->probes->len, 2);
    assert_true(probes->time_ns == 600 && probes->peer == 1);
    assert_int_equal(probes->node, trace_host(trace, 1)->node);
    assert_true(probes->sent == 20 && probes->lost == 1 && probes->least_ns == 10 &&
                probes->mean_ns == 11 && probes->most_ns == 12);
    assert_true(probes[1].node == idle && probes[1].peer == NOBODY && isnan(probes[1].mean_ns));

    assert_true(host->nic_drops == 3 && host->nic_errors == 0);
    assert_true(isnan(trace_host(trace, 1)->nic_drops));
}

TEST(an_address_that_two_hosts_have_names_neither)
{
    Run *run = begin("shared");
    for (int host = 0; host < 3; host++) {
        StreamWriter *writer =
            run_add_stream(run, host, &(StreamHeader){.kind = STREAM_HOST}, NULL);
        if (host)
            stream_writer_add(
                writer, 0, &(AddressRecord){RECORD_HEAD(RECORD_ADDRESS, AddressRecord, 0), {0xfd}});
        else
            stream_writer_add(writer, 0,
                              &(SocketsRecord){RECORD_HEAD(RECORD_SOCKETS, SocketsRecord, 0),
                                               .path.address = {0xfd}});
        assert_true(stream_writer_finish(writer, NULL));
    }
    script_end(run);

    g_autoptr(Trace) trace = trace_load("shared", NULL);
    assert_int_equal(ARRAY_AT(SocketSample, trace_host(trace, 0)->sockets, 0)->peer, NOBODY);
}

RUN_TESTS(T(samples_name_their_peers_and_come_in_order),
          T(an_address_that_two_hosts_have_names_neither))
