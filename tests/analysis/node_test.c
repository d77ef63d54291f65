#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "loadmon/cpu_places.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

enum { ROUNDS = 100 };

/* Two packages of two cores, each with two hardware threads: CPUs 0 and 1 share a core. */
static const char *const small_host = "package:2 [numa] l3:1 core:2 pu:2";

static json_t *explain_run(Run *run)
{
    g_autofree char *path = g_strdup(run->path);
    script_end(run);
    g_autoptr(Trace) trace = trace_load(path, NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    return diagnosis_to_document(diagnosis);
}

static const json_t *finding_of(const json_t *document, const char *cause)
{
    MEMBERS_EACH (finding, document, "findings")
        if (g_str_equal(member_text(finding, "cause"), cause))
            return finding;
    return NULL;
}

static void bind_lane(Actor *actor, int lane, int first, int last)
{
    AffinityRecord record = {RECORD_HEAD(RECORD_AFFINITY, AffinityRecord, lane), {0}};
    for (int cpu = first; cpu <= last; cpu++)
        record.cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
    actor_write(actor, &record);
}

static Actor rank_on(Run *run, int host, int id, int cpu, Launcher launcher)
{
    Actor actor = actor_task(run, host, id, 0, 0, &(Actor){.cpu = (uint16_t)cpu});
    actor_write(&actor, &(LaunchRecord){RECORD_HEAD(RECORD_LAUNCH, LaunchRecord, launcher),
                                        .asked_cpus = 0});
    bind_lane(&actor, 0, cpu, cpu);
    bind_lane(&actor, LANE_OF_USABLE, 0, 3);
    return actor;
}

/* Two ranks compute for a second, on those CPUs. */
static json_t *explain_pair(const char *path, const GArray *places, int one, int other,
                            Launcher launcher)
{
    Run *run = script_begin(path, 1);
    for (int i = 0; i < 2; i++) {
        Actor actor = rank_on(run, 0, i + 1, i ? other : one, launcher);
        AffinityRecord usable = {RECORD_HEAD(RECORD_AFFINITY, AffinityRecord, LANE_OF_USABLE), {0}};
        ARRAY_EACH (const PlaceRecord, place, places)
            usable.cpus[place->head.subject / 64] |= UINT64_C(1) << place->head.subject % 64;
        actor_write(&actor, &usable);
        actor_compute(&actor, 1000, 0);
        actor_barrier(&actor, -1, 1000);
        actor_end(&actor);
    }
    script_host_of(run, 0, 1000,
                   (Bystander[]){{"job", ROLE_TASK, 101, one, 0, 1000, .share = 1},
                                 {"job", ROLE_TASK, 102, other, 0, 1000, .share = 1},
                                 {0}},
                   places);
    return explain_run(run);
}

TEST(ranks_on_one_cores_hardware_threads_are_bound_wrongly_and_each_launcher_has_its_option)
{
    static const char *const options[] = {
        [LAUNCHER_NONE] = "such as taskset",
        [LAUNCHER_OPEN_MPI] = "'mpirun --map-by core --bind-to core'",
        [LAUNCHER_HYDRA] = "'mpiexec -bind-to core'",
        [LAUNCHER_SRUN] = "'srun --cpus-per-task=1 --hint=nomultithread'"};
    g_autoptr(GArray) places = cpu_places_read(small_host);
    for (Launcher launcher = 0; launcher <= LAUNCHER_SRUN; launcher++) {
        g_autofree char *path = g_strdup_printf("siblings%d", launcher);
        g_autoptr(json_t) document = explain_pair(path, places, 0, 1, launcher);
        assert_near(member_number(finding_of(document, "binding"), "lost_s"), 0.375, 1e-3);
        assert_contains(member_text(finding_of(document, "binding"), "advice"), options[launcher]);
    }
    g_autoptr(json_t) apart = explain_pair("apart", places, 0, 2, LAUNCHER_SRUN);
    assert_int_equal(json_array_size(json_object_get(apart, "findings")), 0);
}

TEST(ranks_that_take_turns_on_a_cpu_lose_the_time_that_they_spin)
{
    Run *run = script_begin("turns", 1);
    for (int i = 0; i < 2; i++) {
        Actor actor = rank_on(run, 0, i + 1, 0, LAUNCHER_OPEN_MPI);
        actor.delay_in_call_ms = 10;
        for (int round = 1; round <= 50; round++) {
            actor_compute(&actor, 1, 0);
            actor_exchange(&actor, 2 - i, 8, 30 * round);
        }
        actor_end(&actor);
    }
    g_autoptr(GArray) places = cpu_places_read("core:4 pu:1");
    script_host_of(run, 0, 1500,
                   (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, 1500, .share = 0.5},
                                 {"job", ROLE_TASK, 102, 0, 0, 1500, .share = 0.5},
                                 {0}},
                   places);
    g_autoptr(json_t) document = explain_run(run);
    assert_near(member_number(finding_of(document, "binding"), "lost_s"), 1.45, 0.04);
}

/* HWLOC_TOPOLOGIES names a directory of lstopo's files, such as tests/hwloc/xml in hwloc's source.
 */
TEST(real_machines_siblings_are_found_however_they_are_numbered)
{
    const char *directory = g_getenv("HWLOC_TOPOLOGIES");
    if (!directory)
        skip();
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    int machines = 0;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL),
                        *other = g_strconcat(name, " apart", NULL);
        g_autoptr(GArray) places = cpu_places_read(path);
        const PlaceRecord *first = ARRAY_AT(PlaceRecord, places, 0), *sibling = NULL,
                          *stranger = NULL;
        ARRAY_EACH (const PlaceRecord, place, places)
            *(place->core == first->core ? &sibling : &stranger) = place;
        if (!stranger || sibling == first)
            continue;
        g_autoptr(json_t) shared = explain_pair(name, places, first->head.subject,
                                                sibling->head.subject, LAUNCHER_OPEN_MPI),
                          apart = explain_pair(other, places, first->head.subject,
                                               stranger->head.subject, LAUNCHER_OPEN_MPI);
        assert_non_null(finding_of(shared, "binding"));
        assert_null(finding_of(apart, "binding"));
        machines++;
    }
    print_message("%d machines with hardware threads\n", machines);
    assert_true(machines > 0);
}

typedef struct {
    const char *path;
    double slowness, growth; /* of rounds 40 to 69; and of each round over the one before */
    int neighbours_cpu;      /* which runs during those rounds; or 0 for none */
    uint16_t slow_mhz;
    bool is_hot;
    double variety;        /* the most by which a round's work differs from the mean, as a share */
    uint32_t resident_kib; /* of the neighbour */
    bool stays;            /* it runs throughout */
} Scene;

static json_t *explain_rounds(Scene scene)
{
    Run *run = script_begin(scene.path, 1);
    Actor actor = rank_on(run, 0, 1, 0, LAUNCHER_OPEN_MPI);
    double from_ms = 0, to_ms = 0;
    for (int round = 0; round < ROUNDS; round++) {
        from_ms = round == 40 ? actor.now_ms : from_ms;
        to_ms = round == 70 ? actor.now_ms : to_ms;
        actor_compute(&actor,
                      20 * pow(1 + scene.growth, round) *
                          (1 + (round % 2 ? 1 : -1) * scene.variety) *
                          (round >= 40 && round < 70 ? scene.slowness : 1),
                      0);
        actor_barrier(&actor, -1, actor.now_ms);
    }
    actor_end(&actor);
    g_autoptr(GArray) places = cpu_places_read(small_host);
    uint16_t mhz = scene.slow_mhz ? 3000 : 0;
    script_host_of(
        run, 0, actor.now_ms,
        (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, from_ms, .share = 1, .clock_mhz = mhz},
                      {"job", ROLE_TASK, 101, 0, from_ms, to_ms, .share = 1,
                       .clock_mhz = scene.slow_mhz, .is_hot = scene.is_hot},
                      {"job", ROLE_TASK, 101, 0, to_ms, actor.now_ms, .share = 1, .clock_mhz = mhz},
                      {"stream", ROLE_OUTSIDER, 7, scene.neighbours_cpu, scene.stays ? 0 : from_ms,
                       scene.stays ? actor.now_ms : to_ms, .share = scene.neighbours_cpu > 0,
                       .resident_kib = scene.resident_kib},
                      {0}},
        places);
    return explain_run(run);
}

TEST(work_that_slows_while_a_neighbour_shares_its_core_or_cache_is_a_slow_cpu)
{
    g_autoptr(json_t) by_core = explain_rounds((Scene){"core", 1.5, .neighbours_cpu = 1}),
                      by_cache = explain_rounds((Scene){"cache", 1.5, .neighbours_cpu = 2});
    assert_near(member_number(finding_of(by_core, "slow-cpu"), "lost_s"), 0.3, 0.03);
    assert_string_equal(member_text(finding_of(by_core, "slow-cpu"), "process"), "stream");
    assert_contains(member_text(finding_of(by_core, "slow-cpu"), "evidence"), "the same core");
    assert_contains(member_text(finding_of(by_cache, "slow-cpu"), "evidence"), "the same cache");
}

TEST(work_that_varies_is_compared_over_several_rounds)
{
    g_autoptr(json_t) slowed = explain_rounds(
                          (Scene){"varied", 1.5, .neighbours_cpu = 2, .variety = 0.5}),
                      unharmed =
                          explain_rounds((Scene){"same", 1, .neighbours_cpu = 2, .variety = 0.5});
    assert_near(member_number(finding_of(slowed, "slow-cpu"), "lost_s"), 0.3, 0.05);
    assert_string_equal(member_text(unharmed, "verdict"), "healthy");
}

TEST(a_neighbour_that_stays_throughout_is_not_cleared_unless_it_is_too_small_to_fill_a_cache)
{
    g_autoptr(json_t) large = explain_rounds((Scene){"large", 1, .neighbours_cpu = 2,
                                                     .resident_kib = 1 << 20, .stays = true}),
                      small = explain_rounds((Scene){"small", 1, .neighbours_cpu = 2,
                                                     .resident_kib = 1000, .stays = true});
    const json_t *cpu = json_array_get(json_object_get(large, "checked"), 0);
    assert_string_equal(member_text(large, "verdict"), "unknown");
    assert_string_equal(member_text(cpu, "status"), "unknown");
    assert_contains(member_text(cpu, "why"), "“stream” shared");
    assert_string_equal(member_text(small, "verdict"), "healthy");
}

TEST(work_that_slows_with_its_clock_is_a_slow_cpu)
{
    g_autoptr(json_t) document = explain_rounds((Scene){"clock", 1.5, .slow_mhz = 2000});
    assert_near(member_number(finding_of(document, "slow-cpu"), "lost_s"), 0.3, 0.03);
    assert_contains(member_text(finding_of(document, "slow-cpu"), "evidence"),
                    "2000 MHz, against 3000");
    g_autoptr(json_t) hot = explain_rounds((Scene){"hot", 1.5, .slow_mhz = 3000, .is_hot = true});
    assert_near(member_number(finding_of(hot, "slow-cpu"), "lost_s"), 0.3, 0.03);
    assert_contains(member_text(finding_of(hot, "slow-cpu"), "evidence"), "thermal throttling");
}

TEST(no_cpu_is_called_slow_without_evidence_or_for_work_that_grows_by_itself)
{
    const Scene scenes[] = {{"alone", 1.5, .neighbours_cpu = 0},
                            {"other package", 1.5, .neighbours_cpu = 6},
                            {"unharmed", 1, .neighbours_cpu = 1},
                            {"growing", 1, 0.01, .neighbours_cpu = 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
        g_autoptr(json_t) document = explain_rounds(scenes[i]);
        assert_null(finding_of(document, "slow-cpu"));
    }
}

/* A leader works for a part of 2 s and sleeps for the rest, beside one worker on CPU 1. */
static json_t *explain_team(const char *path, double leader_ms, double work_ms, double spin_ms,
                            double delay_ms)
{
    Run *run = script_begin(path, 1);
    Actor actor = rank_on(run, 0, 1, 0, LAUNCHER_OPEN_MPI);
    bind_lane(&actor, 1, 1, 1);
    actor_compute(&actor, leader_ms, 0);
    actor.sleeps += leader_ms < 2000;
    actor_be_absent(&actor, 2000 - leader_ms);
    actor_barrier(&actor, -1, 2000);
    actor_write(&actor, &(ThreadRecord){RECORD_HEAD(RECORD_THREAD, ThreadRecord, 1), 7, 1,
                                        THREAD_OPENMP, llround(1e6 * (work_ms + spin_ms)),
                                        llround(1e6 * delay_ms), llround(1e6 * spin_ms), 0});
    actor_write(&actor,
                &(ThreadRecord){RECORD_HEAD(RECORD_THREAD, ThreadRecord, 0), 101, 0, THREAD_OPENMP,
                                llround(1e6 * leader_ms), 0, 0, 2 * NS_PER_S});
    actor_end(&actor);
    g_autoptr(GArray) places = cpu_places_read("core:4 pu:1");
    script_host_of(run, 0, 2000,
                   (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, 2000, .share = 1},
                                 {"backup", ROLE_OUTSIDER, 9, 1, 0, 2000, .share = delay_ms / 2000},
                                 {0}},
                   places);
    return explain_run(run);
}

TEST(a_delayed_worker_holds_its_rank_up_unless_it_was_spinning)
{
    g_autoptr(json_t) working = explain_team("working", 1000, 1000, 0, 1000),
                      spinning = explain_team("spinning", 2000, 100, 900, 1000);
    assert_near(member_number(finding_of(working, "cpu-contention"), "lost_s"), 1, 0.01);
    assert_near(member_number(json_object_get(working, "time"), "sleep_s"), 0, 0.01);
    assert_null(finding_of(spinning, "cpu-contention"));
    assert_near(member_number(finding_of(spinning, "idle-threads"), "lost_s"), 0.95, 0.01);
}

TEST(a_second_core_that_was_asked_for_and_left_idle_would_gain_less_than_half)
{
    Run *run = script_begin("idle", 1);
    Actor actor = rank_on(run, 0, 1, 0, LAUNCHER_SRUN);
    actor_write(&actor, &(LaunchRecord){RECORD_HEAD(RECORD_LAUNCH, LaunchRecord, LAUNCHER_SRUN),
                                        .asked_cpus = 2});
    actor_compute(&actor, 1800, 0);
    actor_barrier(&actor, -1, 1800);
    actor_write(&actor, &(ThreadRecord){RECORD_HEAD(RECORD_THREAD, ThreadRecord, 0), 101,
                                        .cpu_ns = 1800 * NS_PER_MS});
    actor_end(&actor);
    g_autoptr(GArray) places = cpu_places_read("core:4 pu:1");
    script_host_of(run, 0, 1800,
                   (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, 1800, .share = 1}, {0}}, places);
    g_autoptr(json_t) explained = explain_run(run);
    const json_t *idle = finding_of(explained, "idle-threads");
    assert_near(member_number(idle, "lost_s"), 0.8, 0.01);
    assert_true(member_number(idle, "lost_low_s") < 0.61);
}

/* A task writes 100 MB for 1 s of 2, while its host's disk takes 200 MB a second. */
static json_t *explain_writing(const char *path, uint32_t system, bool has_neighbour)
{
    Run *run = script_begin(path, 1);
    Actor actor = actor_task(run, 0, 1, 0, 0, NULL);
    actor_write(&actor, &(RegionRecord){RECORD_HEAD(RECORD_REGION, RegionRecord, 99), ACTIVITY_FILE,
                                        "write"});
    actor_write(&actor, &(FileRecord){RECORD_HEAD(RECORD_FILE, FileRecord, FIRST_NAMED_FILE),
                                      system, 0, "out"});
    actor_write(&actor, &(SiteRecord){RECORD_HEAD(RECORD_SITE, SiteRecord, 1), 99,
                                      .file = FIRST_NAMED_FILE});
    actor_compute(&actor, 1000, 0);
    actor_barrier(&actor, -1, 1000);
    actor_write(&actor, &(RecordHead)RECORD_HEAD(RECORD_CALL, RecordHead, 1));
    actor.sleeps++;
    actor.disk_blocks += 100000000 / 512;
    actor_be_absent(&actor, 1000);
    actor_leave(&actor);
    actor_end(&actor);
    script_host_with(
        run, 0, 2000,
        (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, 1000, .share = 1},
                      {"dd", ROLE_OUTSIDER, 9, 1, 0, has_neighbour ? 2000 : 0, 0.1, .state = 'D'},
                      {0}},
        LOAD_DISK_BYTES_PER_S, 2e8);
    return explain_run(run);
}

TEST(a_wait_in_a_file_call_is_the_jobs_own_unless_a_neighbour_uses_the_disk)
{
    const uint32_t ext4 = 0xef53, nfs = 0x6969;
    g_autoptr(json_t) alone = explain_writing("own", ext4, false),
                      shared = explain_writing("shared", ext4, true),
                      remote = explain_writing("remote", nfs, false);
    assert_null(finding_of(alone, "io-wait"));
    assert_near(member_number(finding_of(alone, "file-io"), "lost_s"), 1, 0.01);
    assert_string_equal(member_text(finding_of(alone, "file-io"), "file"), "out");
    assert_string_equal(member_text(alone, "verdict"), "job");
    assert_near(member_number(finding_of(shared, "io-wait"), "lost_s"), 0.75, 0.01);
    assert_string_equal(member_text(finding_of(shared, "io-wait"), "process"), "dd");
    assert_near(member_number(json_object_get(remote, "time"), "file_s"), 1, 0.01);
    assert_contains(member_text(json_array_get(json_object_get(remote, "checked"), 2), "why"),
                    "NFS");
}

RUN_TESTS(
    T(ranks_that_take_turns_on_a_cpu_lose_the_time_that_they_spin),
    T(ranks_on_one_cores_hardware_threads_are_bound_wrongly_and_each_launcher_has_its_option),
    T(real_machines_siblings_are_found_however_they_are_numbered),
    T(work_that_slows_while_a_neighbour_shares_its_core_or_cache_is_a_slow_cpu),
    T(work_that_varies_is_compared_over_several_rounds),
    T(a_neighbour_that_stays_throughout_is_not_cleared_unless_it_is_too_small_to_fill_a_cache),
    T(work_that_slows_with_its_clock_is_a_slow_cpu),
    T(no_cpu_is_called_slow_without_evidence_or_for_work_that_grows_by_itself),
    T(a_delayed_worker_holds_its_rank_up_unless_it_was_spinning),
    T(a_second_core_that_was_asked_for_and_left_idle_would_gain_less_than_half),
    T(a_wait_in_a_file_call_is_the_jobs_own_unless_a_neighbour_uses_the_disk))
