#include "analysis/tally/report.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

static json_t *tally_of(const char *path, FilterOptions options)
{
    g_autoptr(Trace) trace = trace_load(path, NULL);
    g_autoptr(Filter) filter = filter_new(trace, &options, NULL);
    g_autoptr(Tally) tally = tally_new(trace, filter);
    return tally_to_json(tally, true);
}

static const json_t *row(const json_t *parent, const char *table, size_t index)
{
    return json_array_get(json_object_get(parent, table), index);
}

#define assert_ms(object, key, expected)                                                           \
    assert_near(1000 * member_number(object, key), expected, 1e-6)

/* Task 0 works until 40 and sends. Task 1 has it at 50, works until 70 and sends. Task 2 works
 * until 10, has that at 71, and works until 100. */
static void write_chain(const char *path)
{
    Run *run = script_begin(path, 4);
    script_two_switches(run);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 1, 2, 0, 0, NULL),
          c = actor_task(run, 2, 3, 0, 0, NULL);
    actor_compute(&a, 40, 5);
    actor_send(&a, 2, 1, 100000);
    actor_receive(&b, 1, 1, 100000, 50);
    actor_compute(&b, 20, 0);
    actor_send(&b, 3, 2, 100);
    actor_compute(&c, 10, 0);
    actor_receive(&c, 2, 2, 100, 71);
    actor_compute(&c, 29, 0);
    actor_end(&a);
    actor_end(&b);
    actor_end(&c);
    script_end(run);
}

TEST(times_and_efficiencies_are_as_on_paper)
{
    write_chain("times");
    g_autoptr(json_t) tally = tally_of("times", (FilterOptions){0});
    assert_ms(tally, "wall_s", 100);
    assert_ms(row(tally, "tasks", 0), "busy_s", 40);
    assert_ms(row(tally, "tasks", 0), "run_delay_s", 5);
    assert_ms(row(tally, "hosts", 2), "receive_s", 61);
    const json_t *receives = row(tally, "calls", 0),
                 *efficiency = json_object_get(tally, "efficiency");
    assert_string_equal(member_text(receives, "name"), "pvm_recv");
    assert_ms(receives, "min_s", 50);
    assert_ms(receives, "mean_s", 55.5);
    assert_ms(receives, "max_s", 61);
    assert_ms(receives, "stddev_s", 5.5);
    assert_near(member_number(efficiency, "parallel"), 33.0 / 100, 1e-9);
    assert_near(member_number(efficiency, "load_balance"), 33.0 / 40, 1e-9);
    assert_near(member_number(efficiency, "communication"), 40.0 / 100, 1e-9);
    assert_near(member_number(efficiency, "serialisation"), 40.0 / 89, 1e-9);
    assert_near(member_number(efficiency, "transfer"), 89.0 / 100, 1e-9);
}

/* Task 2 waits from 10 to 70: 30 for task 0's work, 10 for its message, 20 for task 1's work. */
TEST(a_wait_is_traced_through_the_chain_to_where_it_began)
{
    write_chain("chain");
    g_autoptr(json_t) tally = tally_of("chain", (FilterOptions){.tasks = "2"});
    const json_t *wait = row(tally, "waits", 0);
    assert_string_equal(member_text(wait, "kind"), "late-sender");
    assert_ms(wait, "wait_s", 60);
    const struct {
        int task;
        const char *doing, *call;
        double ms;
    } origins[] = {{0, "computing before", "pvm_send", 30},
                   {1, "computing before", "pvm_send", 20},
                   {1, "in", "pvm_recv", 10}};
    for (size_t i = 0; i < G_N_ELEMENTS(origins); i++) {
        assert_int_equal(member_integer(row(wait, "origins", i), "task"), origins[i].task);
        assert_string_equal(member_text(row(wait, "origins", i), "doing"), origins[i].doing);
        assert_string_equal(member_text(row(wait, "origins", i), "call"), origins[i].call);
        assert_ms(row(wait, "origins", i), "time_s", origins[i].ms);
    }
}

TEST(the_critical_path_follows_the_late_senders)
{
    write_chain("path");
    g_autoptr(json_t) tally = tally_of("path", (FilterOptions){0});
    const double bounds_ms[] = {0, 40, 70, 100};
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(member_integer(row(tally, "critical_stretches", i), "task"), i);
        assert_ms(row(tally, "critical_stretches", i), "from_s", bounds_ms[i]);
        assert_ms(row(tally, "critical_stretches", i), "to_s", bounds_ms[i + 1]);
    }
    assert_ms(row(tally, "critical_path", 0), "time_s", 40);
}

TEST(a_task_follows_one_that_ends_at_the_instant_of_its_start)
{
    Run *run = script_begin("steps", 1);
    for (int i = 0; i < 2; i++) {
        Actor actor = actor_task(run, 0, i + 1, 0, 40 * i, NULL);
        actor_compute(&actor, 40, 0);
        actor_end(&actor);
    }
    script_end(run);
    g_autoptr(json_t) tally = tally_of("steps", (FilterOptions){0});
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(member_integer(row(tally, "critical_stretches", i), "task"), i);
        assert_ms(row(tally, "critical_stretches", i), "to_s", 40.0 * (double)(i + 1));
    }
}

/* Task 0 sends at 10 to a receive posted at 40. Then task 2 comes last to a barrier, at 90. */
TEST(a_late_receiver_and_a_barrier_are_waits_too)
{
    Run *run = script_begin("kinds", 1);
    Actor actors[3];
    for (int i = 0; i < 3; i++) {
        actors[i] = actor_task(run, 0, i + 1, 0, 0, NULL);
        actor_compute(&actors[i], (double[]){10, 40, 90}[i], 0);
    }
    actor_send_in_step(&actors[0], 2, 1, 8, 41);
    actor_receive(&actors[1], 1, 1, 8, 41);
    for (int i = 0; i < 3; i++) {
        actor_barrier(&actors[i], 3, 91);
        actor_end(&actors[i]);
    }
    script_end(run);
    g_autoptr(json_t) tally = tally_of("kinds", (FilterOptions){0});
    for (size_t i = 0; i < 2; i++) {
        const json_t *wait = row(tally, "waits", i);
        assert_string_equal(member_text(wait, "kind"), i ? "late-receiver" : "collective");
        assert_ms(wait, "wait_s", i ? 30 : 2 * 49);
        assert_int_equal(member_integer(row(wait, "origins", 0), "task"), i ? 1 : 2);
    }
    assert_null(row(tally, "waits", 2));
}

TEST(a_wait_over_many_steps_is_still_shared_out_whole)
{
    Run *run = script_begin("long", 1);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 0, 2, 0, 0, NULL);
    for (int i = 0; i < 1000; i++) {
        actor_enter(&a, i < 750 ? "first" : "second");
        actor_compute(&a, 1, 0);
        actor_leave(&a);
    }
    actor_send(&a, 2, 1, 8);
    actor_receive(&b, 1, 1, 8, 1000);
    actor_end(&a);
    actor_end(&b);
    script_end(run);
    g_autoptr(json_t) tally = tally_of("long", (FilterOptions){0});
    const json_t *first = row(row(tally, "waits", 0), "origins", 0),
                 *second = row(row(tally, "waits", 0), "origins", 1);
    assert_string_equal(member_text(first, "call"), "first");
    assert_near(member_number(first, "time_s"), 0.75, 1.0 / 16);
    assert_near(member_number(first, "time_s") + member_number(second, "time_s"), 1, 1e-9);
}

TEST(nested_regions_are_inclusive_and_exclusive_and_a_recursion_counts_once)
{
    Run *run = script_begin("nested", 1);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL);
    const char *const names[] = {"solve", "step", "solve"};
    for (int i = 0; i < 3; i++) {
        actor_enter(&a, names[i]);
        actor_compute(&a, 10 * (i + 1), 0);
    }
    for (int i = 0; i < 3; i++)
        actor_leave(&a);
    actor_end(&a);
    script_end(run);
    g_autoptr(json_t) tally = tally_of("nested", (FilterOptions){0});
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(json_array_size(json_object_get(row(tally, "regions", i), "path")), i + 1);
        assert_ms(row(tally, "regions", i), "inclusive_s", ((double[]){60, 50, 30})[i]);
        assert_ms(row(tally, "regions", i), "exclusive_s", 10.0 * (double)(i + 1));
    }
    assert_ms(row(tally, "calls", 0), "inclusive_s", 60);
    assert_ms(row(tally, "calls", 0), "exclusive_s", 40);
}

TEST(messages_are_counted_by_pair_link_size_and_duration)
{
    write_chain("messages");
    g_autoptr(json_t) tally = tally_of("messages", (FilterOptions){0});
    assert_near(member_number(row(tally, "matrix", 0), "bandwidth_bps"), 8e7, 1);
    assert_true(json_is_null(json_object_get(row(tally, "matrix", 0), "latency_s")));
    assert_string_equal(member_text(row(tally, "host_pairs", 1), "to"), "n3");
    assert_ms(row(tally, "host_pairs", 1), "latency_s", 1);
    const int64_t bytes[] = {100, 100000, 100100, 100}; /* between the switches, then n1 to n3 */
    for (size_t i = 0; i < G_N_ELEMENTS(bytes); i++)
        assert_int_equal(member_integer(row(tally, "links", i), "bytes"), bytes[i]);
    assert_int_equal(member_integer(row(tally, "sizes", 0), "from_bytes"), 64);
    assert_int_equal(member_integer(row(tally, "sizes", 10), "bytes"), 100000);
    assert_int_equal(json_array_size(json_object_get(tally, "durations")), 5);
}

TEST(filters_choose_by_time_host_call_and_tag)
{
    write_chain("filters");
    g_autoptr(json_t) late = tally_of("filters", (FilterOptions){.from = "60ms", .to = "80ms"}),
                      host = tally_of("filters", (FilterOptions){.hosts = "n[2-4]"}),
                      call = tally_of("filters", (FilterOptions){.calls = "PVM_S*"}),
                      tag = tally_of("filters", (FilterOptions){.tag = "1"});
    assert_ms(row(late, "tasks", 2), "busy_s", 9);
    assert_ms(row(late, "waits", 0), "wait_s", 10);
    assert_near(member_number(json_object_get(late, "efficiency"), "transfer"), 19.0 / 20, 1e-9);
    assert_int_equal(member_integer(json_object_get(late, "messages"), "matched"), 1);
    assert_int_equal(member_integer(row(host, "tasks", 0), "id"), 1);
    assert_int_equal(member_integer(json_object_get(row(host, "tasks", 0), "received"), "bytes"),
                     100000);
    assert_true(row(call, "calls", 0) && !row(call, "calls", 1) && !row(call, "waits", 0));
    assert_ms(row(tag, "waits", 0), "wait_s", 40);
    assert_null(row(tag, "matrix", 1));
}

/* Task 0 waits for all others at once, and task 123 is the last. Task 1 then probes for its answer.
 */
TEST(a_wait_for_many_and_a_probe_lead_to_the_last_sender)
{
    enum { TASKS = 300 };
    Run *run = script_begin("many", 1);
    for (int i = 0; i < TASKS; i++) {
        Actor actor = actor_task(run, 0, i + 1, 0, 0, NULL);
        actor_compute(&actor, i == 123 ? 50 : 10, 0);
        if (!i)
            actor_receive_all(&actor, 2, TASKS - 1, 50);
        actor_send(&actor, i ? 1 : 2, 1, 8);
        if (i == 1) {
            actor_probe(&actor, 50);
            actor_receive(&actor, 1, 1, 8, 50);
        }
        actor_end(&actor);
    }
    script_end(run);
    g_autoptr(json_t) tally = tally_of("many", (FilterOptions){0});
    assert_ms(row(tally, "waits", 0), "wait_s", 2 * 40);
    assert_int_equal(member_integer(row(row(tally, "waits", 0), "origins", 0), "task"), 123);
    assert_ms(row(row(tally, "waits", 0), "origins", 0), "time_s", 2 * 40);
}

/* Each works for 40, of which 5 off the CPU. Then one is killed in a receive, and one between
 * calls. */
TEST(what_came_after_the_last_reading_of_the_counters_is_unknown)
{
    Run *run = script_begin("killed", 2);
    Actor doomed = {.is_doomed = true}, a = actor_task(run, 0, 1, 0, 0, &doomed),
          b = actor_task(run, 1, 2, 0, 0, &doomed);
    actor_compute(&a, 40, 5);
    actor_wait_in_vain(&a, 2, 100);
    actor_compute(&b, 40, 5);
    actor_send(&b, 3, 1, 8);
    actor_be_killed(&b, 100);
    script_end(run);
    g_autoptr(json_t) whole = tally_of("killed", (FilterOptions){0}),
                      start = tally_of("killed", (FilterOptions){.to = "40ms"});
    for (size_t i = 0; i < 2; i++) {
        assert_true(json_is_null(json_object_get(row(whole, "tasks", i), "run_delay_s")));
        assert_true(json_is_null(json_object_get(row(whole, "hosts", i), "run_delay_s")));
        assert_ms(row(start, "tasks", i), "run_delay_s", 5);
    }
    assert_true(json_is_null(json_object_get(row(whole, "calls", 0), "run_delay_s")));
    assert_ms(row(whole, "tasks", 0), "sleep_s", 0);
    assert_true(json_is_null(json_object_get(row(whole, "tasks", 1), "sleep_s")));
}

TEST(a_killed_tasks_last_sleep_is_in_its_hosts_samples)
{
    Run *run = script_begin("asleep", 1);
    Actor actor = actor_task(run, 0, 1, 0, 0, &(Actor){.is_doomed = true});
    actor_compute(&actor, 100, 0);
    actor_send(&actor, 2, 1, 8);
    actor_be_killed(&actor, 1000);
    script_host(run, 0, 1000, (Bystander[]){{"job", ROLE_TASK, 101, 0, 0, 300, .share = 1}, {0}});
    script_end(run);
    g_autoptr(json_t) tally = tally_of("asleep", (FilterOptions){0});
    assert_ms(row(tally, "tasks", 0), "busy_s", 300);
    assert_ms(row(tally, "tasks", 0), "sleep_s", 700);
}

TEST(one_page_fault_does_not_make_a_long_sleep_work)
{
    Run *run = script_begin("fault", 1);
    Actor actor = actor_task(run, 0, 1, 0, 0, NULL);
    actor.sleeps = actor.major_faults = 1;
    actor_be_absent(&actor, 1000);
    actor_end(&actor);
    script_end(run);
    g_autoptr(json_t) tally = tally_of("fault", (FilterOptions){0});
    assert_ms(row(tally, "tasks", 0), "sleep_s", 980);
}

RUN_TESTS(T(one_page_fault_does_not_make_a_long_sleep_work),
          T(a_killed_tasks_last_sleep_is_in_its_hosts_samples),
          T(what_came_after_the_last_reading_of_the_counters_is_unknown),
          T(a_wait_for_many_and_a_probe_lead_to_the_last_sender),
          T(times_and_efficiencies_are_as_on_paper),
          T(a_wait_is_traced_through_the_chain_to_where_it_began),
          T(the_critical_path_follows_the_late_senders),
          T(a_task_follows_one_that_ends_at_the_instant_of_its_start),
          T(a_late_receiver_and_a_barrier_are_waits_too),
          T(a_wait_over_many_steps_is_still_shared_out_whole),
          T(nested_regions_are_inclusive_and_exclusive_and_a_recursion_counts_once),
          T(messages_are_counted_by_pair_link_size_and_duration),
          T(filters_choose_by_time_host_call_and_tag))
