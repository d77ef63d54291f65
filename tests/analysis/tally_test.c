#include "analysis/replay.h"
#include "analysis/tally.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

/* a works 0–40 and sends; b gets it at 50 and works until 70. */
static Trace *pipeline(const char *path)
{
    Run *run = script_begin(path, 2);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 1, 2, 0, 0, NULL);
    actor_compute(&a, 40, 5);
    actor_send(&a, 2, 1, 100);
    actor_receive(&b, 1, 1, 100, 50);
    actor_compute(&b, 20, 0);
    actor_end(&a);
    actor_end(&b);
    script_end(run);
    return trace_load(path, NULL);
}

TEST(a_pipeline_tallies_as_on_paper)
{
    g_autoptr(Trace) trace = pipeline("pipeline");
    g_autoptr(Tally) tally = tally_new(trace);
    const TaskTally *a = ARRAY_AT(TaskTally, tally->tasks, 0), *b = a + 1;
    assert_int_equal(trace->wall_ns, 70 * NS_PER_MS);
    assert_true(a->busy_ns == 40 * NS_PER_MS && a->run_delay_ns == 5 * NS_PER_MS &&
                a->sent.bytes == 100);
    assert_true(b->busy_ns == 20 * NS_PER_MS && b->blocked_ns == 50 * NS_PER_MS &&
                b->received.messages == 1);
    const CallTally *first = ARRAY_AT(CallTally, tally->calls, 0);
    assert_string_equal(first->name, "pvm_recv");
    assert_true(first->count == 1 && first->inclusive_ns == 50 * NS_PER_MS);
    assert_near(tally->load_balance, 30.0 / 40, 1e-9);
    assert_near(tally->serialisation, 40.0 / 60, 1e-9);
    assert_near(tally->transfer, 60.0 / 70, 1e-9);
    assert_near(tally->parallel, 30.0 / 70, 1e-9);
}

TEST(a_replay_with_no_change_keeps_every_time)
{
    script_ring("ring", 8, 4, "hog");
    g_autoptr(Trace) ring = trace_load("ring", NULL), line = pipeline("line");
    const Trace *traces[] = {ring, line};
    for (int i = 0; i < 2; i++) {
        g_autoptr(MomentTable) times = replay(traces[i], &(Conditions){0});
        for (int task = 0; task < (int)traces[i]->tasks->len; task++)
            for (guint at = 0; at < trace_task(traces[i], task)->moments->len; at++)
                assert_int_equal(times->of_task[task][at],
                                 trace_moment(traces[i], (Point){task, at})->time_ns);
    }
}

RUN_TESTS(T(a_pipeline_tallies_as_on_paper), T(a_replay_with_no_change_keeps_every_time))
