#include "analysis/causes/facts.h"
#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

static json_t *explain_run(const char *path)
{
    g_autoptr(Trace) trace = trace_load(path, NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    return diagnosis_to_document(diagnosis);
}

static const json_t *finding(const json_t *document, size_t index)
{
    return json_array_get(json_object_get(document, "findings"), index);
}

/* Two tasks work and meet at a barrier. The first needs 1000 ms and waits `delay_ms` for a CPU. */
static json_t *explain_pair(const char *path, double delay_ms, const Bystander *beside,
                            double other_ms, double other_delay_ms, const Bystander *beside_other)
{
    Run *run = script_begin(path, 2);
    double end_ms = fmax(1000 + delay_ms, other_ms + other_delay_ms);
    for (int i = 0; i < 2; i++) {
        Actor actor = actor_task(run, i, i + 1, 0, 0, NULL);
        actor_compute(&actor, i ? other_ms + other_delay_ms : 1000 + delay_ms,
                      i ? other_delay_ms : delay_ms);
        actor_barrier(&actor, -1, end_ms);
        actor_end(&actor);
        if (i ? beside_other : beside)
            script_host(run, i, end_ms, i ? beside_other : beside);
    }
    script_end(run);
    return explain_run(path);
}

static const Bystander quiet[] = {{"job", ROLE_TASK, 102, 0, 0, 500, .share = 1}, {0}};
static const Bystander hog[] = {{"backup", ROLE_OUTSIDER, 7, 0, 200, 1200, .share = 0.5}, {0}};

TEST(names_the_host_the_process_the_time_and_who_waited)
{
    script_ring("ring", 4, 4, "backup");
    g_autoptr(json_t) document = explain_run("ring");
    const json_t *first = finding(document, 0);
    assert_string_equal(member_text(first, "cause"), "cpu-contention");
    assert_string_equal(member_text(first, "host"), "n4");
    assert_string_equal(member_text(first, "process"), "backup");
    assert_near(member_number(first, "lost_s"), 0.4, 1e-6);
    assert_near(member_number(first, "from_s"), 0.3, 1e-6);
    assert_near(member_number(first, "to_s"), 1.1, 1e-6);
    assert_near(member_number(document, "ideal_s"), 1.0, 1e-6);
    assert_contains(member_text(first, "evidence"),
                    "Tasks 0, 1 and 2 waited for it in pvm_barrier");
    assert_string_equal(member_text(document, "verdict"), "cluster");
    assert_true(member_number(first, "lost_low_s") < 0.4 &&
                member_number(first, "lost_high_s") > 0.4);
    assert_null(member_text(finding(document, 1), "host"));
}

static void assert_waiters(const char *tasks, const char *waiters, const char *expected)
{
    g_autoptr(json_t) facts =
        json_pack("{so so ss ss}", "tasks", json_loads(tasks, 0, NULL), "waiters",
                  json_loads(waiters, 0, NULL), "noun", "rank", "wait_call", "MPI_Recv");
    g_autofree char *words = words_for_waiters(facts);
    assert_string_equal(words ? words : "", expected);
}

TEST(no_task_is_said_to_have_waited_for_itself)
{
    assert_waiters("[1]", "[0, 1]", "Rank 0 waited for it in MPI_Recv.");
    assert_waiters("[1]", "[1]", "");
    assert_waiters("[0, 1]", "[1, 2, 3]", "Ranks 2 and 3 waited for them in MPI_Recv.");
    assert_waiters("[0, 1]", "[1]", "They waited for each other in MPI_Recv.");
    assert_waiters("[0, 1]", "[]", "");
}

TEST(a_hog_costs_only_what_exceeds_the_slack)
{
    g_autoptr(json_t) some = explain_pair("some", 500, hog, 1300, 0, quiet);
    assert_near(member_number(finding(some, 0), "lost_s"), 0.2, 1e-6);
    g_autoptr(json_t) none = explain_pair("none", 500, hog, 2000, 0, quiet);
    assert_string_equal(member_text(none, "verdict"), "job");
    assert_contains(json_string_value(json_array_get(json_object_get(none, "notes"), 0)),
                    "there was slack");
}

TEST(a_hog_in_part_of_a_long_burst_gets_its_whole_cost)
{
    g_autoptr(json_t) document = explain_pair("burst", 500, hog, 10, 0, quiet);
    assert_near(member_number(finding(document, 0), "lost_s"), 0.5, 0.01);
    assert_near(member_number(finding(document, 0), "from_s"), 0.2, 1e-6);
}

TEST(a_process_on_another_cpu_or_a_tiny_one_is_not_blamed)
{
    const Bystander innocent[] = {{"elsewhere", ROLE_OUTSIDER, 8, 1, 0, 1500, .share = 1},
                                  {"tiny", ROLE_OUTSIDER, 9, 0, 0, 1500, .share = 0.005},
                                  {0}};
    g_autoptr(json_t) document = explain_pair("innocent", 500, innocent, 10, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "cause"), "unexplained");
    assert_null(member_text(finding(document, 1), "host"));
    assert_string_equal(member_text(document, "verdict"), "unknown");
}

TEST(the_jobs_own_tasks_are_not_neighbours)
{
    const Bystander sibling[] = {{"job", ROLE_TASK, 150, 0, 0, 1000, .share = 0.5}, {0}};
    g_autoptr(json_t) document = explain_pair("own", 500, sibling, 10, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "cause"), "oversubscription");
    const Bystander next_container[] = {{"job", ROLE_OUTSIDER, 102, 0, 0, 1000, .share = 0.5}, {0}};
    g_autoptr(json_t) shared = explain_pair("shared", 500, next_container, 10, 0, quiet);
    assert_string_equal(member_text(finding(shared, 0), "cause"), "oversubscription");
}

TEST(the_same_hog_on_two_hosts_is_one_finding)
{
    g_autoptr(json_t) document = explain_pair("two", 500, hog, 1000, 500, hog);
    const json_t *first = finding(document, 0);
    assert_string_equal(member_text(first, "process"), "backup");
    assert_null(member_text(first, "host"));
    assert_int_equal(json_array_size(json_object_get(first, "hosts")), 2);
    assert_near(member_number(first, "lost_s"), 0.5, 0.01);
    assert_null(finding(document, 1));
}

TEST(two_different_hogs_that_overlap_are_reported_together)
{
    const Bystander other[] = {{"indexer", ROLE_OUTSIDER, 7, 0, 200, 1200, .share = 0.5}, {0}};
    g_autoptr(json_t) document = explain_pair("different", 500, hog, 1000, 500, other);
    assert_null(finding(document, 0));
    assert_string_equal(member_text(document, "verdict"), "cluster");
    assert_near(member_number(document, "ideal_s"), 1.0, 0.01);
    assert_contains(json_string_value(json_array_get(json_object_get(document, "notes"), 0)),
                    "Several outside causes");
}

TEST(short_lived_commands_are_named_by_their_parent)
{
    const Bystander loop[] = {
        {"nightly", ROLE_OUTSIDER, 7, 1, 200, 1200, 0.4, .part = PART_CHILDREN},
        {"gzip", ROLE_OUTSIDER, 8, 0, 300, 500, 0.25, .parent = 7},
        {"grep", ROLE_OUTSIDER, 9, 0, 700, 900, 0.25, .parent = 7},
        {0}};
    g_autoptr(json_t) document = explain_pair("loop", 500, loop, 1000, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "process"), "nightly");
    assert_contains(member_text(finding(document, 0), "evidence"), "short-lived commands of");
    assert_near(member_number(finding(document, 0), "lost_s"), 0.5, 0.02);
    assert_null(finding(document, 1));
}

TEST(commands_get_only_what_is_left_of_the_tasks_cpu)
{
    /* The parent's CPU says nothing of its children's. */
    for (int cpu = 0; cpu < 2; cpu++) {
        const Bystander beside[] = {
            {"job", ROLE_TASK, 101, 0, 0, 2000, .share = 0.5},
            {"backup", ROLE_OUTSIDER, 7, 0, 0, 2000, .share = 0.5},
            {"make", ROLE_OUTSIDER, 8, cpu, 0, 2000, 1, .part = PART_CHILDREN},
            {0}};
        g_autoptr(json_t) document =
            explain_pair(cpu ? "far" : "near", 1000, beside, 1000, 0, quiet);
        assert_string_equal(member_text(finding(document, 0), "process"), "backup");
        assert_near(member_number(finding(document, 0), "lost_s"), 1, 0.01);
        assert_null(finding(document, 1));
    }
}

TEST(commands_that_share_the_tasks_cpu_with_a_hog_have_their_part)
{
    const Bystander beside[] = {{"job", ROLE_TASK, 101, 0, 0, 4000, .share = 0.25},
                                {"backup", ROLE_OUTSIDER, 7, 0, 0, 4000, .share = 0.25},
                                {"make", ROLE_OUTSIDER, 8, 1, 0, 4000, 1.5, .part = PART_CHILDREN},
                                {0}};
    g_autoptr(json_t) document = explain_pair("hog and commands", 3000, beside, 1000, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "process"), "make");
    assert_near(member_number(finding(document, 0), "lost_s"), 2, 0.02);
    assert_near(member_number(finding(document, 1), "lost_s"), 1, 0.02);
}

TEST(a_neighbours_threads_count_where_they_ran)
{
    const Bystander unread[] = {{"java", ROLE_OUTSIDER, 7, 1, 200, 1200, 0.5, .threads = 99}, {0}},
                    read[] = {
                        {"java", ROLE_OUTSIDER, 7, 1, 0, 1500, 0.5, 4, .part = PART_THREAD},
                        {"blast", ROLE_OUTSIDER, 8, 0, 200, 1200, 0.5, 4, .part = PART_THREAD},
                        {0}};
    g_autoptr(json_t) anywhere = explain_pair("unread", 500, unread, 1000, 0, quiet),
                      placed = explain_pair("read", 500, read, 1000, 0, quiet);
    assert_string_equal(member_text(finding(anywhere, 0), "process"), "java");
    assert_string_equal(member_text(finding(placed, 0), "process"), "blast");
    assert_null(finding(placed, 1));
}

/* Two tasks compute for 10 ms and then reduce, 50 times. The first is kept off its CPU for 10 ms
 * in each call. */
static json_t *explain_delays_in_calls(const char *path, const Bystander *beside,
                                       double bytes_per_s)
{
    Run *run = script_begin(path, 2);
    for (int i = 0; i < 2; i++) {
        Actor actor = actor_task(run, i, i + 1, 0, 0, &(Actor){.delay_in_call_ms = i ? 0 : 10});
        for (uint32_t round = 0; round < 50; round++) {
            actor_compute(&actor, 10, 0);
            actor_collective(&actor, "MPI_Allreduce", round, 8, actor.now_ms + 10.02);
        }
        actor_end(&actor);
        script_host_with(run, i, 1001, i ? quiet : beside, LOAD_RX_BYTES_PER_S, bytes_per_s);
    }
    script_end(run);
    return explain_run(path);
}

TEST(time_taken_inside_a_collective_counts_for_all_its_members)
{
    const Bystander steady[] = {{"backup", ROLE_OUTSIDER, 7, 0, 0, 1050, .share = 0.5}, {0}};
    g_autoptr(json_t) document = explain_delays_in_calls("inside", steady, 0);
    assert_string_equal(member_text(finding(document, 0), "process"), "backup");
    assert_near(member_number(finding(document, 0), "lost_s"), 0.5, 0.01);
    assert_null(finding(document, 1));
}

TEST(the_kernels_work_on_the_jobs_packets_is_no_neighbour)
{
    const Bystander nothing[] = {{0}};
    g_autoptr(json_t) busy = explain_delays_in_calls("packets", nothing, 2e8),
                      idle = explain_delays_in_calls("no packets", nothing, 0);
    assert_string_equal(member_text(finding(busy, 0), "cause"), "communication");
    assert_string_equal(member_text(finding(idle, 0), "cause"), "unexplained");
    assert_null(finding(idle, 1));
}

/* The first task sleeps for 500 ms, then computes for 500, and meets the second at a barrier. */
static json_t *explain_sleeper(const char *path, Actor why, const Bystander *samples)
{
    Run *run = script_begin(path, 1);
    Actor sleeper = actor_task(run, 0, 1, 0, 0, &why), other = actor_task(run, 0, 2, 0, 0, NULL);
    actor_be_absent(&sleeper, 500);
    actor_compute(&sleeper, 500, 0);
    actor_compute(&other, 500, 0);
    actor_barrier(&sleeper, 2, 1000);
    actor_barrier(&other, 2, 1000);
    actor_end(&sleeper);
    actor_end(&other);
    if (samples)
        script_host(run, 0, 1000, samples);
    script_end(run);
    return explain_run(path);
}

TEST(a_stopped_task_is_told_from_one_that_chose_to_sleep)
{
    const Bystander stopped[] = {{"job", ROLE_TASK, 101, 0, 0, 500, .state = 'T'}, {0}},
                    blocked[] = {{"job", ROLE_TASK, 101, 0, 0, 500, .state = 'D'}, {0}};
    g_autoptr(json_t) suspended = explain_sleeper("stopped", (Actor){.sleeps = 1}, stopped),
                      on_server = explain_sleeper("blocked", (Actor){.sleeps = 1}, blocked),
                      chosen = explain_sleeper("chosen", (Actor){.sleeps = 1}, quiet),
                      unwatched = explain_sleeper("unwatched", (Actor){.sleeps = 1}, NULL);
    assert_string_equal(member_text(finding(suspended, 0), "cause"), "suspended");
    assert_near(member_number(finding(suspended, 0), "lost_s"), 0.5, 1e-6);
    assert_null(finding(suspended, 1));
    assert_string_equal(member_text(finding(on_server, 0), "cause"), "io-wait");
    assert_string_equal(member_text(chosen, "verdict"), "job");
    assert_string_equal(member_text(unwatched, "verdict"), "unknown");
}

/* The first task spins in an exchange, and loses a little of that time. The second comes late. */
static json_t *explain_exchange(const char *path, double hog_ms, double delay_in_call_ms,
                                const Bystander *beside)
{
    Run *run = script_begin(path, 2);
    Actor early = actor_task(run, 0, 1, 0, 0, &(Actor){.delay_in_call_ms = 5}),
          late = actor_task(run, 1, 2, 0, 0, &(Actor){.delay_in_call_ms = delay_in_call_ms});
    actor_compute(&early, 500, 0);
    actor_compute(&late, 500 + hog_ms, hog_ms);
    actor_exchange(&late, 1, 8000, 1001);
    actor_exchange(&early, 2, 8000, 1001.1);
    actor_end(&early);
    actor_end(&late);
    script_host(run, 1, 1050, beside);
    script_end(run);
    return explain_run(path);
}

TEST(a_message_whose_sender_was_stalled_took_no_time_before_it_was_asked_for)
{
    const Bystander steady[] = {{"backup", ROLE_OUTSIDER, 7, 0, 0, 750, .share = 0.9}, {0}};
    Run *run = script_begin("unasked", 2);
    Actor sender = actor_task(run, 0, 1, 0, 0, &(Actor){.delay_in_call_ms = 600}),
          receiver = actor_task(run, 1, 2, 0, 0, NULL);
    actor_compute(&sender, 100, 0);
    actor_compute(&receiver, 400, 300);
    actor_exchange(&sender, 2, 8, 700);
    actor_exchange(&receiver, 1, 8, 700.1);
    actor_end(&sender);
    actor_end(&receiver);
    script_host(run, 0, 750, steady);
    script_host(run, 1, 750, steady);
    script_end(run);
    g_autoptr(json_t) document = explain_run("unasked");
    assert_near(member_number(document, "ideal_s"), 0.1, 0.01);
}

TEST(a_delay_before_or_in_an_exchange_is_counted_once)
{
    const Bystander steady[] = {{"backup", ROLE_OUTSIDER, 7, 0, 0, 1050, .share = 0.6}, {0}};
    g_autoptr(json_t) before = explain_exchange("before", 500, 0, steady),
                      inside = explain_exchange("in exchange", 0, 500, steady);
    assert_near(member_number(finding(before, 0), "lost_s"), 0.5, 0.01);
    assert_string_equal(member_text(finding(before, 0), "process"), "backup");
    assert_near(member_number(finding(inside, 0), "lost_s"), 0.5, 0.01);
    assert_string_equal(member_text(finding(inside, 0), "process"), "backup");
}

TEST(libraries_read_at_the_start_are_not_paging)
{
    g_autoptr(json_t) document = explain_sleeper(
        "libraries", (Actor){.sleeps = 900, .major_faults = 900, .disk_blocks = 99999}, quiet);
    assert_string_equal(member_text(finding(document, 0), "cause"), "io-wait");
}

/* Only counts are kept. It faults for the first of two steps, or for the second. */
TEST(nor_are_they_where_calls_are_only_counted)
{
    for (uint64_t faulting = 1; faulting <= 2; faulting++) {
        const char *path = faulting == 1 ? "counted-start" : "counted-later";
        Run *run = script_begin(path, 1);
        Actor actor = actor_task(run, 0, 1, 0, 0, NULL);
        actor_write(&actor, &(RecordHead)RECORD_HEAD(RECORD_GAP, RecordHead, GAP_COUNTED));
        actor_count(&actor, (ProgressRecord){.exchanges = 0});
        for (uint64_t step = 1; step <= 2; step++) {
            actor_compute(&actor, 500, 0);
            if (step == faulting) {
                actor.sleeps = actor.major_faults = 900;
                actor_be_absent(&actor, 500);
            }
            actor_count(&actor, (ProgressRecord){.exchanges = step});
        }
        actor_end(&actor);
        script_host(run, 0, 1500, quiet);
        script_end(run);
        g_autoptr(json_t) document = explain_run(path);
        assert_int_equal(g_strcmp0(member_text(finding(document, 0), "cause"), "paging") == 0,
                         faulting == 2);
    }
}

TEST(a_task_that_is_late_from_sleep_is_not_said_to_compute_more)
{
    Run *run = script_begin("sleepy", 2);
    for (int i = 0; i < 2; i++) {
        Actor actor = actor_task(run, i, i + 1, 0, 0, NULL);
        actor_barrier(&actor, -1, 0);
        actor_compute(&actor, 500, 0);
        actor.sleeps = (uint32_t)i;
        actor_be_absent(&actor, 500 * i);
        actor_barrier(&actor, -1, 1000);
        actor_end(&actor);
        script_host(run, i, 1000, quiet);
    }
    script_end(run);
    g_autoptr(json_t) document = explain_run("sleepy");
    assert_string_equal(member_text(finding(document, 0), "cause"), "imbalance");
    assert_contains(member_text(finding(document, 0), "evidence"), "Of that, 500 ms was sleep.");
}

TEST(a_task_that_left_is_the_cause_of_the_wait_for_it)
{
    Run *run = script_begin("left", 1);
    Actor waiter = actor_task(run, 0, 1, 0, 0, &(Actor){.is_doomed = true});
    actor_compute(&waiter, 100, 0);
    actor_wait_in_vain(&waiter, 3, 2000);
    for (int id = 2; id <= 3; id++) {
        Actor actor = actor_task(run, 0, id, 0, 0, NULL);
        actor_compute(&actor, 200, 0);
        actor_end(&actor);
    }
    script_end(run);
    g_autoptr(json_t) document = explain_run("left");
    assert_string_equal(member_text(finding(document, 0), "cause"), "dead-task");
    assert_near(member_number(finding(document, 0), "lost_s"), 1.8, 1e-6);
    assert_contains(member_text(finding(document, 0), "evidence"), "task 2 had died or left");
    assert_null(finding(document, 1));
    assert_string_equal(member_text(document, "verdict"), "unknown");
}

/* One task works a third as long as the other, which is killed after a minute. */
static json_t *explain_killed(const char *path, double outlived_ms)
{
    Run *run = script_begin(path, 1);
    Actor waiter = actor_task(run, 0, 1, 0, 0, &(Actor){.is_doomed = true}),
          victim = actor_task(run, 0, 2, 0, 0, &(Actor){.is_doomed = true});
    actor_compute(&waiter, 20000, 0);
    actor_wait_in_vain(&waiter, 2, 60000 + outlived_ms);
    actor_compute(&victim, 60000, 0);
    actor_be_killed(&victim, 60000);
    script_end(run);
    return explain_run(path);
}

TEST(a_death_comes_first_in_a_long_run_unless_all_died_together)
{
    g_autoptr(json_t) alone = explain_killed("alone", 1000), all = explain_killed("together", 50);
    assert_string_equal(member_text(finding(alone, 0), "cause"), "dead-task");
    assert_near(member_number(finding(alone, 0), "lost_s"), 1, 1e-6);
    MEMBERS_EACH (each, all, "findings")
        assert_string_not_equal(member_text(each, "cause"), "dead-task");
}

TEST(a_killed_tasks_delay_goes_on_after_the_last_sample_that_gives_it)
{
    Run *run = script_begin("crowded", 1);
    Actor actor = actor_task(run, 0, 1, 0, 0, &(Actor){.is_doomed = true});
    actor_compute(&actor, 100, 0);
    actor_send(&actor, 2, 1, 8);
    actor_be_killed(&actor, 1000);
    script_host(
        run, 0, 1000,
        (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, 100, .share = 1},
                      {"job", ROLE_TASK, 101, 0, 100, 1000, .share = 0.5, .delay_read_ms = 600},
                      {"backup", ROLE_OUTSIDER, 900, 0, 100, 1000, .share = 0.5},
                      {0}});
    script_end(run);
    g_autoptr(json_t) document = explain_run("crowded");
    assert_string_equal(member_text(finding(document, 0), "process"), "backup");
    assert_near(member_number(finding(document, 0), "lost_s"), 0.45, 0.001);
}

TEST(without_samples_the_cause_is_unknown)
{
    g_autoptr(json_t) document = explain_pair("blind", 500, NULL, 10, 0, NULL);
    assert_string_equal(member_text(finding(document, 0), "cause"), "unexplained");
    assert_true(json_is_null(json_object_get(finding(document, 0), "process")));
    assert_true(json_is_null(json_object_get(document, "healthy")));
}

/* One task computes for 1000 ms and is off its CPU for 500 more. */
static json_t *explain_absence(const char *path, Actor why, double delay_ms, LoadMeasure measure,
                               double value)
{
    Run *run = script_begin(path, 1);
    Actor actor = actor_task(run, 0, 2, 0, 0, &why);
    actor_compute(&actor, 1000 + delay_ms, delay_ms);
    actor_be_absent(&actor, 500 - delay_ms);
    actor_end(&actor);
    script_host_with(run, 0, 1500, quiet, measure, value);
    script_end(run);
    return explain_run(path);
}

TEST(time_off_the_cpu_gets_the_cause_that_the_evidence_shows)
{
    const struct {
        const char *cause;
        Actor why;
        double delay_ms;
        LoadMeasure measure;
        double value;
    } cases[] = {{"cpu-throttle", {0}, 500, LOAD_CPU_THROTTLED, 0.33},
                 {"cpu-throttle", {0}, 0, LOAD_CPU_THROTTLED, 0.33},
                 {"cpu-steal", {0}, 0, LOAD_CPU_STEAL, 0.17},
                 {"unexplained", {0}, 0, LOAD_CPU_STEAL, 0},
                 {"paging", {.sleeps = 900, .major_faults = 900}, 0, LOAD_CPU_STEAL, 0},
                 {"io-wait", {.sleeps = 9, .disk_blocks = 99999}, 0, LOAD_CPU_STEAL, 0},
                 {"io-wait", {.sleeps = 9, .disk_blocks = 8}, 0, LOAD_CPU_IOWAIT, 0.17},
                 {NULL, {.sleeps = 1}, 0, LOAD_CPU_IOWAIT, 0.17},
                 {NULL, {.sleeps = 1, .disk_blocks = 8}, 0, LOAD_CPU_STEAL, 0.17},
                 {NULL, {.sleeps = 1, .major_faults = 1}, 0, LOAD_CPU_STEAL, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strdup_printf("absence%zu", i);
        g_autoptr(json_t) document = explain_absence(path, cases[i].why, cases[i].delay_ms,
                                                     cases[i].measure, cases[i].value);
        assert_int_equal(json_is_true(json_object_get(document, "healthy")), !cases[i].cause);
        if (!cases[i].cause)
            continue;
        assert_string_equal(member_text(finding(document, 0), "cause"), cases[i].cause);
        assert_near(member_number(finding(document, 0), "lost_s"), 0.5, 0.001);
    }
}

TEST(a_rank_on_another_cpu_of_a_full_host_is_not_blamed)
{
    const Bystander full[] = {{"job", ROLE_TASK, 101, 0, 0, 1500, .share = 0.9},
                              {"job", ROLE_TASK, 150, 1, 0, 1500, .share = 1},
                              {"cron", ROLE_OUTSIDER, 7, 0, 0, 1500, .share = 0.1},
                              {0}};
    g_autoptr(json_t) document = explain_pair("full", 100, full, 1000, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "process"), "cron");
    assert_null(finding(document, 1));
}

TEST(nor_is_a_neighbour_that_stays_on_another_cpu_of_a_full_host)
{
    const Bystander full[] = {{"job", ROLE_TASK, 101, 0, 0, 2000, .share = 0.5},
                              {"pinned", ROLE_OUTSIDER, 150, 1, 0, 2000, .share = 1},
                              {"backup", ROLE_OUTSIDER, 7, 0, 0, 2000, .share = 0.5},
                              {0}};
    g_autoptr(json_t) document = explain_pair("pinned", 1000, full, 1000, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "process"), "backup");
    assert_near(member_number(finding(document, 0), "lost_s"), 1, 0.03);
}

TEST(a_hog_does_not_pass_for_uneven_work_but_uneven_work_is_named)
{
    g_autoptr(json_t) hogged = explain_pair("hogged", 500, hog, 1000, 0, quiet),
                      uneven = explain_pair("uneven", 0, quiet, 3000, 0, quiet);
    assert_null(finding(hogged, 1));
    assert_string_equal(member_text(finding(uneven, 0), "cause"), "imbalance");
    assert_near(member_number(finding(uneven, 0), "lost_s"), 1, 1e-6);
    assert_contains(member_text(finding(uneven, 0), "evidence"), "task 1 computed 1.5 times");
    assert_string_equal(member_text(uneven, "verdict"), "job");
}

TEST(taking_turns_and_messages_are_priced_apart)
{
    Run *run = script_begin("turns", 1);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 0, 2, 0, 0, NULL);
    actor_compute(&a, 1000, 0);
    actor_send(&a, 2, 1, 8);
    actor_receive(&b, 1, 1, 8, 1400);
    actor_compute(&b, 1000, 0);
    actor_end(&a);
    actor_end(&b);
    script_end(run);
    g_autoptr(json_t) document = explain_run("turns");
    assert_string_equal(member_text(finding(document, 0), "cause"), "serialisation");
    assert_near(member_number(finding(document, 0), "lost_s"), 1, 1e-6);
    assert_string_equal(member_text(finding(document, 1), "cause"), "communication");
    assert_near(member_number(finding(document, 1), "lost_s"), 0.4, 1e-6);
}

TEST(a_hog_among_many_small_processes_is_priced_to_the_end)
{
    enum { CROWD = 200 };
    char names[CROWD][8];
    Bystander crowd[CROWD + 2] = {[CROWD] = {"backup", ROLE_OUTSIDER, 7, 0, 0, 1500, .share = 0.3}};
    for (int i = 0; i < CROWD; i++) {
        g_snprintf(names[i], sizeof names[i], "p%d", i);
        crowd[i] = (Bystander){names[i], ROLE_OUTSIDER, 1000 + i, 0, 0, 1500, .share = 0.001};
    }
    g_autoptr(json_t) document = explain_pair("crowd", 500, crowd, 1000, 0, quiet);
    assert_string_equal(member_text(finding(document, 0), "process"), "backup");
    assert_near(member_number(finding(document, 0), "lost_s"), 0.3, 0.001);
}

TEST(tracing_that_took_much_of_the_run_is_owned_up_to)
{
    for (int overhead_ms = 150; overhead_ms <= 300; overhead_ms += 150) {
        const char *path = overhead_ms == 300 ? "costly" : "cheap";
        Run *run = script_begin(path, 1);
        Actor actor = actor_task(run, 0, 1, 0, 0, &(Actor){.overhead_ms = overhead_ms});
        actor_compute(&actor, 4000, 0);
        actor_end(&actor);
        script_end(run);
        g_autoptr(json_t) document = explain_run(path);
        g_autofree char *notes = json_dumps(json_object_get(document, "notes"), 0);
        assert_int_equal(strstr(notes, "Tracing itself") != NULL, overhead_ms == 300);
        assert_true(overhead_ms != 300 || strstr(notes, "about 300 ms of one task's time"));
    }
}

RUN_TESTS(T(tracing_that_took_much_of_the_run_is_owned_up_to),
          T(a_killed_tasks_delay_goes_on_after_the_last_sample_that_gives_it),
          T(no_task_is_said_to_have_waited_for_itself),
          T(a_message_whose_sender_was_stalled_took_no_time_before_it_was_asked_for),
          T(a_delay_before_or_in_an_exchange_is_counted_once),
          T(a_hog_among_many_small_processes_is_priced_to_the_end),
          T(time_off_the_cpu_gets_the_cause_that_the_evidence_shows),
          T(a_rank_on_another_cpu_of_a_full_host_is_not_blamed),
          T(nor_is_a_neighbour_that_stays_on_another_cpu_of_a_full_host),
          T(a_hog_does_not_pass_for_uneven_work_but_uneven_work_is_named),
          T(taking_turns_and_messages_are_priced_apart),
          T(names_the_host_the_process_the_time_and_who_waited),
          T(a_hog_costs_only_what_exceeds_the_slack),
          T(a_hog_in_part_of_a_long_burst_gets_its_whole_cost),
          T(a_process_on_another_cpu_or_a_tiny_one_is_not_blamed),
          T(the_jobs_own_tasks_are_not_neighbours), T(the_same_hog_on_two_hosts_is_one_finding),
          T(two_different_hogs_that_overlap_are_reported_together),
          T(short_lived_commands_are_named_by_their_parent),
          T(commands_get_only_what_is_left_of_the_tasks_cpu),
          T(commands_that_share_the_tasks_cpu_with_a_hog_have_their_part),
          T(a_neighbours_threads_count_where_they_ran),
          T(time_taken_inside_a_collective_counts_for_all_its_members),
          T(the_kernels_work_on_the_jobs_packets_is_no_neighbour),
          T(a_stopped_task_is_told_from_one_that_chose_to_sleep),
          T(libraries_read_at_the_start_are_not_paging),
          T(nor_are_they_where_calls_are_only_counted),
          T(a_task_that_is_late_from_sleep_is_not_said_to_compute_more),
          T(a_task_that_left_is_the_cause_of_the_wait_for_it),
          T(a_death_comes_first_in_a_long_run_unless_all_died_together),
          T(without_samples_the_cause_is_unknown))
