#include "tests/support/solver_script.h"

#include <math.h>
#include <string.h>

enum { SOLVE, SMOOTH, RELAX, SEND, RECEIVE, BARRIER, CHECKPOINT, SITE_COUNT };

static const struct {
    const char *name;
    Activity activity;
    int line;
} sites[SITE_COUNT] = {
    {"solve", ACTIVITY_COMPUTE, 3},      {"smooth", ACTIVITY_COMPUTE, 5},
    {"relax", ACTIVITY_COMPUTE, 6},      {"pvm_send", ACTIVITY_SEND, 9},
    {"pvm_recv", ACTIVITY_RECEIVE, 10},  {"pvm_barrier", ACTIVITY_COLLECTIVE, 11},
    {"checkpoint", ACTIVITY_COMPUTE, 12}};

static const char source[] = "void solve(Grid *grid)\n{\n\tpmon_begin(\"solve\");\n"
                             "\tfor (int round = 0; round < rounds; round++) {\n"
                             "\t\tpmon_begin(\"smooth\");\n\t\trelax(grid); /* </script><b> */\n"
                             "\t\tpmon_end();\n\t\tpack_edge(grid);\n\t\tpvm_send(right, EDGE);\n"
                             "\t\tpvm_recv(left, EDGE);\n\t\tpvm_barrier(\"all\", tasks);\n"
                             "\t\tcheckpoint(grid);\n\t}\n\tpmon_end();\n}\n";

static void add(const Actor *actor, const void *record)
{
    stream_writer_add(actor->writer, llround(1e6 * (1000 + actor->now_ms)), record);
}

static void name_sites(Run *run, const Actor *actor, const char *name)
{
    for (int i = 0; i < SITE_COUNT; i++) {
        struct {
            RegionRecord record;
            char more[224];
        } region = {{{RECORD_REGION, sizeof region / RECORD_WORD, (uint16_t)(100 + i), 0},
                     sites[i].activity,
                     ""},
                    ""};
        g_strlcpy((char *)&region + offsetof(RegionRecord, name),
                  name && i == RELAX ? name : sites[i].name, sizeof region.more);
        SiteRecord site = {RECORD_HEAD(RECORD_SITE, SiteRecord, i), (uint16_t)(100 + i),
                           .address = 1U + (unsigned)i, .module = "job"};
        add(actor, &region);
        add(actor, &site);
        g_autofree char *key = run_site_key(&site);
        json_object_set_new(run->sites, key,
                            json_pack("{ss ss si}", "function", "solve", "file", "/src/solver.c",
                                      "line", sites[i].line));
    }
}

static void step(const Actor *actor, RecordType type, int site)
{
    add(actor, &(RecordHead)RECORD_HEAD(type, RecordHead, site));
}

static void count(const Actor *actor)
{
    add(actor, &(CountersRecord){RECORD_HEAD(RECORD_COUNTERS, CountersRecord, actor->cpu),
                                 .run_delay_ns = llround(1e6 * actor->run_delay_ms),
                                 .cpu_ns = llround(1e6 * actor->cpu_ms), .sleeps = actor->sleeps});
}

static void call(Actor *actor, int site, const void *record, double done_ms)
{
    step(actor, RECORD_CALL, site);
    if (site == SEND)
        add(actor, record);
    actor->now_ms = fmax(done_ms, actor->now_ms);
    actor->sleeps++;
    if (site != SEND)
        add(actor, record);
    step(actor, RECORD_LEAVE, 0);
}

static double work_ms(SolverScript script, int task, int round)
{
    bool is_hogged = round >= script.rounds / 3 && round < 2 * script.rounds / 3;
    return task == script.tasks - 1 ? (is_hogged ? 18 : 8) : 4 + (task * 7 + round) % 5 * 0.8;
}

static void play_round(Actor *actor, SolverScript script, int task, int round)
{
    int left = (task + script.tasks - 1) % script.tasks;
    double start_ms = actor->now_ms, own_ms = work_ms(script, task, round);
    uint64_t bytes = script_solver_bytes(left, round);
    actor->cpu = (uint16_t)(task == script.tasks - 1 ? 0 : (task + 3 * round / script.rounds) % 2);
    step(actor, RECORD_CALL, SMOOTH);
    actor_compute(actor, 1, 0);
    step(actor, RECORD_CALL, RELAX);
    count(actor);
    actor_compute(actor, own_ms - 1, own_ms > 10 ? 10 : 0);
    step(actor, RECORD_LEAVE, 0);
    count(actor);
    step(actor, RECORD_LEAVE, 0);
    call(actor, SEND,
         &(MessageRecord){RECORD_HEAD(RECORD_SEND, MessageRecord, 0), (task + 1) % script.tasks + 1,
                          7, 0, MESSAGE_DIRECT, script_solver_bytes(task, round)},
         actor->now_ms + 0.2);
    call(actor, RECEIVE,
         &(MessageRecord){RECORD_HEAD(RECORD_RECEIVE, MessageRecord, 0), left + 1, 7, 0, 0, bytes},
         start_ms + work_ms(script, left, round) + 0.06 + (double)bytes / 119000);
    call(actor, BARRIER,
         &(BarrierRecord){RECORD_HEAD(RECORD_BARRIER, BarrierRecord, 0), 1, script.tasks},
         start_ms + work_ms(script, script.tasks - 1, round) + 1.3);
    count(actor);
    actor_compute(actor, 0.7, 0);
    if (round % (script.rounds / 3 + 1) == script.rounds / 3)
        step(actor, RECORD_MARK, 100 + CHECKPOINT);
}

static void play_task(Run *run, SolverScript script, int task)
{
    bool dies = script.crashes && task == 1;
    Actor actor = {0};
    actor.writer = run_add_stream(run, task * script.hosts / script.tasks,
                                  &(StreamHeader){.kind = STREAM_THREAD,
                                                  .start_ns = NS_PER_S,
                                                  .flags = dies ? 0 : STREAM_ENDED,
                                                  .runtime = RUNTIME_PVM,
                                                  .task = task + 1,
                                                  .pid = 101 + task,
                                                  .program = "solver"},
                                  NULL);
    name_sites(run, &actor, script.name);
    count(&actor);
    step(&actor, RECORD_CALL, SOLVE);
    for (int round = 0; round < script.rounds - dies; round++)
        play_round(&actor, script, task, round);
    step(&actor, dies ? RECORD_CALL : RECORD_LEAVE, dies ? RECEIVE : 0);
    if (!stream_writer_finish(actor.writer, NULL))
        g_error("cannot finish a stream");
}

void script_solver(const char *path, SolverScript script)
{
    Run *run = script_begin(path, script.name ? 0 : script.hosts);
    for (int host = 0; script.name && host < script.hosts; host++) {
        g_autofree char *id = g_strdup_printf("%s-%d", script.name, host + 1);
        run_add_host(run, id);
    }
    run->topology = script_map(run);
    for (int task = 0; task < script.tasks; task++)
        play_task(run, script, task);
    int first = script.rounds / 3, hogged = 2 * script.rounds / 3 - first;
    double end_ms = 10.0 * (script.rounds + hogged);
    const char *hog = script.name ? script.name : "backup";
    for (int host = 0; host < script.hosts; host++) {
        const Bystander processes[] = {{"solver", ROLE_TASK, 100 + script.tasks, 0, 0, end_ms,
                                        .share = 0.5 + 0.1 * (host % 4)},
                                       {host < script.hosts - 1 ? NULL : hog, ROLE_OUTSIDER, 7, 0,
                                        10.0 * first, 10.0 * first + 20 * hogged, .share = 0.5},
                                       {0}};
        if (script.misses_ticks)
            script_host_with(run, host, end_ms, processes, LOAD_CPU_BUSY, 0.1);
        else
            script_host(run, host, end_ms, processes);
    }
    g_autoptr(json_t) texts = json_pack("{ss}", "/src/solver.c", source);
    if (!run_write_sources(run, texts, false, NULL))
        g_error("cannot write the source");
    script_end(run);
}
