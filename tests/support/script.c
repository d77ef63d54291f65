#include "tests/support/script.h"

#include "common/address.h"

#include <math.h>

enum {
    REGION_SEND,
    REGION_RECEIVE,
    REGION_BARRIER,
    REGION_SPAWN,
    REGION_PROBE,
    REGION_COLLECTIVE,
    FIRST_OWN_REGION
};

static int64_t host_ns(const Actor *actor, double true_ms)
{
    return llround(1e6 * (1000 + actor->clock_offset_ms + true_ms * (1 + actor->clock_rate)));
}

Run *script_begin(const char *path, int hosts)
{
    Run *run = run_create(path, (char *[]){"job", NULL}, NULL);
    g_assert(run);
    for (int i = 1; i <= hosts; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        run_add_host(run, name);
    }
    return run;
}

void script_end(Run *run)
{
    if (!run_finish(run, NULL))
        g_error("cannot finish the run");
    run_free(run);
}

static void add(Actor *actor, const void *record)
{
    stream_writer_add(actor->writer, host_ns(actor, actor->now_ms), record);
}

void actor_write(Actor *actor, const void *record)
{
    add(actor, record);
}

static void add_counters(Actor *actor)
{
    add(actor, &(CountersRecord){RECORD_HEAD(RECORD_COUNTERS, CountersRecord, actor->cpu),
                                 .run_delay_ns = llround(1e6 * actor->run_delay_ms),
                                 .cpu_ns = llround(1e6 * actor->cpu_ms),
                                 .major_faults = actor->major_faults, .sleeps = actor->sleeps,
                                 .disk_blocks = actor->disk_blocks});
}

static void add_boundary(Actor *actor, RecordType type, int region)
{
    add(actor, &(RecordHead)RECORD_HEAD(type, RecordHead, region));
    add_counters(actor);
}

void actor_count(Actor *actor, ProgressRecord totals)
{
    totals.head = (RecordHead)RECORD_HEAD(RECORD_PROGRESS, ProgressRecord, 0);
    add(actor, &totals);
    add_counters(actor);
}

Actor actor_task(Run *run, int host, int id, int parent, double start_ms, const Actor *clock)
{
    static const RegionRecord regions[] = {
        {RECORD_HEAD(RECORD_REGION, RegionRecord, REGION_SEND), ACTIVITY_SEND, "pvm_send"},
        {RECORD_HEAD(RECORD_REGION, RegionRecord, REGION_RECEIVE), ACTIVITY_RECEIVE, "pvm_recv"},
        {RECORD_HEAD(RECORD_REGION, RegionRecord, REGION_BARRIER), ACTIVITY_COLLECTIVE,
         "pvm_barrier"},
        {RECORD_HEAD(RECORD_REGION, RegionRecord, REGION_SPAWN), ACTIVITY_MANAGE, "pvm_spawn"},
        {RECORD_HEAD(RECORD_REGION, RegionRecord, REGION_PROBE), ACTIVITY_RECEIVE, "MPI_Probe"}};
    Actor actor = clock ? *clock : (Actor){0};
    actor.now_ms = start_ms;
    StreamHeader header = {.kind = STREAM_THREAD,
                           .start_ns = host_ns(&actor, start_ms),
                           .flags = (actor.is_doomed ? 0 : STREAM_ENDED) |
                                    (actor.is_sampled ? STREAM_SAMPLED : 0),
                           .runtime = RUNTIME_PVM,
                           .task = id,
                           .parent_task = parent,
                           .pid = 100 + id,
                           .record_cost_ps = actor.overhead_ms > 0,
                           .overhead_ns = ns_of(actor.overhead_ms / 1e3),
                           .thread = 100 + id,
                           .program = "job"};
    actor.writer = run_add_stream(run, host, &header, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(regions); i++)
        add(&actor, &regions[i]);
    add(&actor, &(CountersRecord){.head = RECORD_HEAD(RECORD_COUNTERS, CountersRecord, 0)});
    return actor;
}

static void finish(StreamWriter *writer)
{
    if (!stream_writer_finish(writer, NULL))
        g_error("cannot finish a stream");
}

void actor_end(Actor *actor)
{
    add_boundary(actor, RECORD_END, 0);
    finish(actor->writer);
}

void actor_be_killed(Actor *actor, double killed_ms)
{
    actor->now_ms = killed_ms;
    add(actor, &(RecordHead)RECORD_HEAD(RECORD_END, RecordHead, 0));
    finish(actor->writer);
}

void actor_wait_in_vain(Actor *actor, int from, double killed_ms)
{
    add_boundary(actor, RECORD_ENTER, REGION_RECEIVE);
    add(actor, &(AwaitRecord){RECORD_HEAD(RECORD_AWAIT, AwaitRecord, 0), from, ANY});
    actor_be_killed(actor, killed_ms);
}

static void spin_until(Actor *actor, double done_ms)
{
    actor_compute(actor, done_ms - actor->now_ms, actor->delay_in_call_ms);
}

void actor_collective(Actor *actor, const char *name, uint32_t sequence, uint64_t bytes,
                      double done_ms)
{
    RegionRecord region = {RECORD_HEAD(RECORD_REGION, RegionRecord, REGION_COLLECTIVE),
                           ACTIVITY_COLLECTIVE, ""};
    CollectiveRecord record = {RECORD_HEAD(RECORD_COLLECTIVE, CollectiveRecord, WAITS_FOR_ALL),
                               1,
                               sequence,
                               ANY,
                               0,
                               bytes};
    g_strlcpy(region.name, name, sizeof region.name);
    add(actor, &region);
    add_boundary(actor, RECORD_ENTER, REGION_COLLECTIVE);
    add(actor, &record);
    spin_until(actor, done_ms);
    record.head.type = RECORD_COLLECTED;
    add(actor, &record);
    add_boundary(actor, RECORD_LEAVE, 0);
}

void actor_exchange(Actor *actor, int peer, uint64_t bytes, double done_ms)
{
    MessageRecord message = {
        RECORD_HEAD(RECORD_SEND, MessageRecord, 0), peer, 1, 0, MESSAGE_DIRECT, bytes};
    add_boundary(actor, RECORD_ENTER, REGION_RECEIVE);
    add(actor, &message);
    spin_until(actor, done_ms);
    message.head.type = RECORD_RECEIVE;
    add(actor, &message);
    add_boundary(actor, RECORD_LEAVE, 0);
}

void actor_compute(Actor *actor, double ms, double delay_ms)
{
    actor->now_ms += ms;
    actor->run_delay_ms += delay_ms;
    actor->cpu_ms += ms - delay_ms;
}

void actor_be_absent(Actor *actor, double ms)
{
    actor->now_ms += ms;
}

void actor_enter(Actor *actor, const char *region)
{
    RegionRecord record = {
        RECORD_HEAD(RECORD_REGION, RegionRecord, FIRST_OWN_REGION + actor->regions++),
        ACTIVITY_COMPUTE, ""};
    g_strlcpy(record.name, region, sizeof record.name);
    add(actor, &record);
    add_boundary(actor, RECORD_ENTER, record.head.subject);
}

void actor_leave(Actor *actor)
{
    add_boundary(actor, RECORD_LEAVE, 0);
}

void actor_send_in_step(Actor *actor, int to, int tag, uint64_t bytes, double done_ms)
{
    add_boundary(actor, RECORD_ENTER, REGION_SEND);
    add(actor, &(MessageRecord){RECORD_HEAD(RECORD_SEND, MessageRecord, 0), to, tag, 0,
                                actor->flags | MESSAGE_SYNCHRONOUS, bytes});
    actor->now_ms = done_ms;
    actor->sleeps++;
    add_boundary(actor, RECORD_LEAVE, REGION_SEND);
}

static void call(Actor *actor, int region, const void *record, double done_ms)
{
    add_boundary(actor, RECORD_ENTER, region);
    actor->sleeps += done_ms > actor->now_ms;
    actor->now_ms = done_ms;
    add(actor, record);
    add_boundary(actor, RECORD_LEAVE, region);
}

void actor_send(Actor *actor, int to, int tag, uint64_t bytes)
{
    call(actor, REGION_SEND,
         &(MessageRecord){RECORD_HEAD(RECORD_SEND, MessageRecord, 0), to, tag, 0, actor->flags,
                          bytes},
         actor->now_ms);
}

void actor_receive(Actor *actor, int from, int tag, uint64_t bytes, double done_ms)
{
    call(actor, REGION_RECEIVE,
         &(MessageRecord){RECORD_HEAD(RECORD_RECEIVE, MessageRecord, 0), from, tag, 0, 0, bytes},
         done_ms);
}

void actor_probe(Actor *actor, double done_ms)
{
    call(actor, REGION_PROBE, &(AwaitRecord){RECORD_HEAD(RECORD_AWAIT, AwaitRecord, 0), ANY, ANY},
         done_ms);
}

void actor_receive_all(Actor *actor, int first, int count, double done_ms)
{
    add_boundary(actor, RECORD_ENTER, REGION_RECEIVE);
    actor->now_ms = done_ms;
    actor->sleeps++;
    for (int i = 0; i < count; i++)
        add(actor,
            &(MessageRecord){RECORD_HEAD(RECORD_RECEIVE, MessageRecord, 0), first + i, 1, 0, 0, 8});
    add_boundary(actor, RECORD_LEAVE, REGION_RECEIVE);
}

void actor_barrier(Actor *actor, int members, double done_ms)
{
    call(actor, REGION_BARRIER,
         &(BarrierRecord){RECORD_HEAD(RECORD_BARRIER, BarrierRecord, 0), 1, members}, done_ms);
}

void actor_spawn(Actor *actor, int child)
{
    call(actor, REGION_SPAWN, &(SpawnRecord){RECORD_HEAD(RECORD_SPAWN, SpawnRecord, 0), child, 0},
         actor->now_ms);
}

static double cpu_ms(const Bystander *process, double sample_end_ms)
{
    return process->share *
           fmax(fmin(process->to_ms, sample_end_ms) - fmax(process->from_ms, sample_end_ms - 50),
                0);
}

static void write_host(Run *run, int host, double to_ms, const Bystander *processes,
                       LoadMeasure measure, double value, const GArray *places)
{
    Actor actor = {0};
    actor.writer = run_add_stream(
        run, host, &(StreamHeader){.kind = STREAM_HOST, .start_ns = host_ns(&actor, 0)}, NULL);
    for (guint i = 0; places && i < places->len; i++)
        add(&actor, ARRAY_AT(PlaceRecord, places, i));
    while (actor.now_ms < to_ms) {
        actor.now_ms += 50;
        LoadRecord load = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0),
                           {50 * NS_PER_MS,
                            {[LOAD_CPU_COUNT] = 2,
                             [LOAD_MEMORY_USED_BYTES] = 1e7F,
                             [LOAD_MEMORY_TOTAL_BYTES] = 1e9F,
                             [LOAD_TX_BYTES_PER_S] = NAN}}};
        for (const Bystander *process = processes; process->name; process++)
            load.load.value[LOAD_CPU_BUSY] += (float)(cpu_ms(process, actor.now_ms) / 100);
        load.load.value[measure] = (float)value;
        add(&actor, &load);
        for (const Bystander *process = processes; process->name; process++) {
            ProcessRecord record = {RECORD_HEAD(RECORD_PROCESS, ProcessRecord, process->role),
                                    process->pid,
                                    1000,
                                    llround(1e6 * cpu_ms(process, actor.now_ms)),
                                    0,
                                    (uint16_t)process->cpu,
                                    (uint16_t)MAX(process->threads, 1),
                                    .parent = process->parent,
                                    .state = (char)(process->state ? process->state : 'R'),
                                    .part = (uint8_t)process->part,
                                    .clock_mhz = process->clock_mhz,
                                    .throttles = process->is_hot ? (uint32_t)actor.now_ms : 0,
                                    .resident_kib = process->resident_kib};
            g_strlcpy(record.name, process->name, sizeof record.name);
            if (actor.now_ms <= process->delay_read_ms)
                record.run_delay_ns =
                    llround(1e6 * (1 - process->share) * (actor.now_ms - process->from_ms));
            if (record.cpu_ns || (process->state && actor.now_ms > process->from_ms &&
                                  actor.now_ms <= process->to_ms))
                add(&actor, &record);
        }
    }
    finish(actor.writer);
}

void script_host(Run *run, int host, double to_ms, const Bystander *processes)
{
    write_host(run, host, to_ms, processes, LOAD_CPU_COUNT, 2, NULL);
}

void script_host_of(Run *run, int host, double to_ms, const Bystander *processes,
                    const GArray *places)
{
    write_host(run, host, to_ms, processes, LOAD_CPU_COUNT, places->len, places);
}

void script_host_with(Run *run, int host, double to_ms, const Bystander *processes,
                      LoadMeasure measure, double value)
{
    write_host(run, host, to_ms, processes, measure, value, NULL);
}

struct ScriptNetwork {
    Run *run;
    Actor hosts[];
};

/* All the records are of this time, and say how long before it their spans ended. */
static const int64_t network_written_ns = 1000000 * NS_PER_S;

enum { SUBNET_OF_HOSTS = 1, SUBNET_OF_NODES, SUBNET_OF_STRANGERS };

static Address made_up_address(uint8_t subnet, int index)
{
    return address_from_bytes((uint8_t[]){10, subnet, (uint8_t)(index >> 8), (uint8_t)index}, 4);
}

ScriptNetwork *script_network_begin(Run *run)
{
    ScriptNetwork *network = g_malloc(sizeof *network + run->hosts->len * sizeof(Actor));
    network->run = run;
    for (int host = 0; host < (int)run->hosts->len; host++) {
        Actor *actor = &network->hosts[host];
        *actor = (Actor){.now_ms = (double)network_written_ns / 1e6};
        actor->writer = run_add_stream(
            run, host,
            &(StreamHeader){.kind = STREAM_HOST, .start_ns = host_ns(actor, 0), .pid = 1}, NULL);
        AddressRecord record = {.head = RECORD_HEAD(RECORD_ADDRESS, AddressRecord, 0)};
        Address address = made_up_address(SUBNET_OF_HOSTS, host);
        address_pack(&address, record.address);
        add(actor, &record);
    }
    return network;
}

static PathSpan path_span(Run *run, int peer, int node, int64_t time_ns, int64_t span_ns)
{
    Address address = made_up_address(peer == NOBODY ? SUBNET_OF_STRANGERS : SUBNET_OF_HOSTS, peer);
    if (peer == NOBODY && node >= 0) {
        address = made_up_address(SUBNET_OF_NODES, node);
        GStrv *listed = &topology_node(run->topology, node)->addresses;
        g_strfreev(*listed);
        *listed = g_strsplit(address_text(&address).text, ",", -1);
    }
    PathSpan path = {.age_ns = network_written_ns - time_ns, .span_ns = span_ns};
    address_pack(&address, path.address);
    return path;
}

void script_sockets(ScriptNetwork *network, int host, SocketSample sample)
{
    add(&network->hosts[host],
        &(SocketsRecord){RECORD_HEAD(RECORD_SOCKETS, SocketsRecord, 0),
                         path_span(network->run, sample.peer, -1, sample.time_ns, sample.span_ns),
                         sample.acked_bytes, sample.least_rtt_ns, sample.rtt_ns, sample.busy_ns,
                         sample.limited_ns, sample.delivery_bps, sample.segments, sample.resent,
                         sample.needless, sample.timeouts, 0});
}

void script_probes(ScriptNetwork *network, int host, ProbeSample sample)
{
    add(&network->hosts[host],
        &(ProbesRecord){
            RECORD_HEAD(RECORD_PROBES, ProbesRecord, 0),
            path_span(network->run, sample.peer, sample.node, sample.time_ns, sample.span_ns),
            sample.sent, sample.lost, sample.least_ns, sample.mean_ns, sample.most_ns, 0});
}

void script_interfaces(ScriptNetwork *network, int host, uint64_t drops, uint64_t errors,
                       double speed_bps)
{
    const RecordHead head = RECORD_HEAD(RECORD_INTERFACES, InterfacesRecord, 0);
    add(&network->hosts[host], &(InterfacesRecord){head, 1000, 1000, speed_bps});
    add(&network->hosts[host], &(InterfacesRecord){head, 1000 + drops, 1000 + errors, speed_bps});
}

void script_network_end(ScriptNetwork *network)
{
    for (guint host = 0; host < network->run->hosts->len; host++)
        finish(network->hosts[host].writer);
    g_free(network);
}

void script_port(Run *run, int host, const GArray *records, double step_ms)
{
    Actor actor = {0};
    actor.writer = run_add_stream(
        run, host, &(StreamHeader){.kind = STREAM_HOST, .start_ns = host_ns(&actor, 0), .pid = 2},
        NULL);
    ARRAY_EACH (const PortRecord, record, records) {
        add(&actor, record);
        actor.now_ms += step_ms;
    }
    finish(actor.writer);
}

void script_two_switches(Run *run)
{
    Topology *map = run->topology = topology_new();
    const int switches[] = {topology_add_node(map, "a", NODE_SWITCH),
                            topology_add_node(map, "b", NODE_SWITCH)};
    topology_add_link(map, NULL, switches[0], switches[1]);
    for (guint i = 0; i < run->hosts->len; i++)
        topology_add_link(map, NULL,
                          topology_add_node(map, ARRAY_AT(RunHost, run->hosts, i)->id, NODE_HOST),
                          switches[i >= run->hosts->len / 2]);
    ARRAY_EACH (Link, link, map->links)
        link->capacity_bps = 1e8;
}

Topology *script_map(const Run *run)
{
    Topology *topology = topology_new();
    int core = topology_add_node(topology, "core", NODE_SWITCH), edge = core;
    for (guint i = 0; i < run->hosts->len; i++) {
        if (run->hosts->len > 4 && i % (run->hosts->len > 16 ? 16 : 4) == 0) {
            g_autofree char *name = g_strdup_printf("sw%u", i);
            edge = topology_add_node(topology, name, NODE_SWITCH);
            topology_add_link(topology, NULL, edge, core);
        }
        topology_add_link(
            topology, NULL,
            topology_add_node(topology, ARRAY_AT(RunHost, run->hosts, i)->id, NODE_HOST), edge);
    }
    ARRAY_EACH (Link, link, topology->links)
        link->capacity_bps = 1e9;
    return topology;
}

void script_ring(const char *path, int tasks, int hosts, const char *hog)
{
    Run *run = script_begin(path, hosts);
    run->topology = script_map(run);
    for (int task = 0; task < tasks; task++) {
        Actor actor = actor_task(run, task * hosts / tasks, task + 1, 0, 0, NULL);
        for (int round = 0; round < 10; round++) {
            double slowness = round >= 3 && round <= 6 ? 2 : 1,
                   end_ms = actor.now_ms + 100 * slowness;
            actor_send(&actor, (task + 1) % tasks + 1, 1, 800);
            actor_receive(&actor, (task + tasks - 1) % tasks + 1, 1, 800, actor.now_ms);
            if (task == tasks - 1)
                actor_compute(&actor, 100 * slowness, 100 * slowness - 100);
            else
                actor_compute(&actor, 60 + task % 4 * 10, 0);
            actor_barrier(&actor, tasks, end_ms);
        }
        actor_end(&actor);
    }
    for (int host = 0; host < hosts; host++)
        script_host(run, host, 1400,
                    (Bystander[]){{"job", ROLE_TASK, 100 + tasks, 0, 0, 1400, .share = 0.5},
                                  {host == hosts - 1 ? hog : NULL, ROLE_OUTSIDER, 7, 0, 300, 1100,
                                   .share = 0.5},
                                  {0}});
    script_end(run);
}
