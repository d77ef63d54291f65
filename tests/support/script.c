#include "tests/support/script.h"

#include <math.h>

enum { REGION_SEND, REGION_RECEIVE, REGION_BARRIER, REGION_SPAWN, REGION_PROBE, FIRST_OWN_REGION };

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

static void add_boundary(Actor *actor, RecordType type, int region)
{
    add(actor, &(RecordHead)RECORD_HEAD(type, RecordHead, region));
    add(actor, &(CountersRecord){RECORD_HEAD(RECORD_COUNTERS, CountersRecord, actor->cpu),
                                 .run_delay_ns = llround(1e6 * actor->run_delay_ms),
                                 .cpu_ns = llround(1e6 * actor->cpu_ms),
                                 .major_faults = actor->major_faults, .sleeps = actor->sleeps,
                                 .disk_blocks = actor->disk_blocks});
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
                           .flags = STREAM_ENDED,
                           .runtime = RUNTIME_PVM,
                           .task = id,
                           .parent_task = parent,
                           .pid = 100 + id,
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

void script_host(Run *run, int host, double to_ms, const Bystander *processes)
{
    script_host_with(run, host, to_ms, processes, LOAD_CPU_COUNT, 2);
}

void script_host_with(Run *run, int host, double to_ms, const Bystander *processes,
                      LoadMeasure measure, double value)
{
    Actor actor = {0};
    actor.writer = run_add_stream(
        run, host, &(StreamHeader){.kind = STREAM_HOST, .start_ns = host_ns(&actor, 0)}, NULL);
    while (actor.now_ms < to_ms) {
        actor.now_ms += 50;
        LoadRecord load = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0),
                           {50 * NS_PER_MS,
                            {[LOAD_CPU_COUNT] = 2,
                             [LOAD_MEMORY_USED_BYTES] = 1e7F,
                             [LOAD_MEMORY_TOTAL_BYTES] = 1e9F}}};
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
                                    8,
                                    ""};
            g_strlcpy(record.name, process->name, sizeof record.name);
            if (record.cpu_ns)
                add(&actor, &record);
        }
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
        script_host(
            run, host, 1400,
            (Bystander[]){{"job", ROLE_TASK, 100 + tasks, 0, 0, 1400, 0.5},
                          {host == hosts - 1 ? hog : NULL, ROLE_OUTSIDER, 7, 0, 300, 1100, 0.5},
                          {0}});
    script_end(run);
}
