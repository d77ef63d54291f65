#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/memory/lines.h"
#include "analysis/tally/report.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

static void add(const Actor *actor, const void *record)
{
    stream_writer_add(actor->writer, llround(1e6 * (1000 + actor->now_ms)), record);
}

/* Three tasks work in a region, while their counters run for `share` of the time. */
static void script_counted(const char *path, const double *cycles, const double *instructions,
                           double share)
{
    Run *run = script_begin(path, 3);
    for (int task = 0; task < 3; task++) {
        Actor actor = actor_task(run, task, task + 1, 0, 0, NULL);
        MeterRecord meter = {
            RECORD_HEAD(RECORD_METER, MeterRecord, METER_HARDWARE), 5, 5, {7, 7, 7}};
        actor_enter(&actor, "solve");
        add(&actor, &meter);
        actor_compute(&actor, 100, 0);
        actor_leave(&actor);
        meter.enabled_ns += 1000;
        meter.running_ns += (uint64_t)(1000 * share);
        meter.values[0] += (uint64_t)(cycles[task] * share);
        meter.values[1] += (uint64_t)(instructions[task] * share);
        meter.values[2] += (uint64_t)(cycles[task] * cycles[task] / 1e9 * share);
        add(&actor, &meter);
        actor_end(&actor);
    }
    script_end(run);
}

static char *remarks_on(const char *path)
{
    g_autoptr(Trace) trace = trace_load(path, NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    g_autoptr(GPtrArray) lines = words_for_remarks(diagnosis);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

TEST(counters_that_ran_part_of_the_time_are_scaled_and_go_to_their_region)
{
    script_counted("shared", (double[]){2e6, 2e6, 4e6}, (double[]){1e6, 1e6, 1e6}, 0.25);
    g_autoptr(Trace) trace = trace_load("shared", NULL);
    g_autoptr(Filter) filter = filter_new(trace, &(FilterOptions){0}, NULL);
    g_autoptr(Tally) tally = tally_new(trace, filter);
    g_autoptr(json_t) document = tally_to_json(tally, false);
    const json_t *row = json_array_get(json_object_get(document, "meters"), 0);
    assert_string_equal(member_text(row, "call"), "solve");
    assert_near(member_number(row, "cycles"), 8e6, 0);
    assert_near(member_number(row, "instructions"), 3e6, 0);
    assert_true(isnan(member_number(row, "cpu_s")));
    assert_contains(trace->remarks->pdata[0], "scaled up");
}

TEST(the_same_instructions_in_more_cycles_are_pointed_out_but_more_work_is_not)
{
    script_counted("slow", (double[]){2e6, 2e6, 4e6}, (double[]){1e6, 1e6, 1e6}, 1);
    script_counted("more", (double[]){2e6, 2e6, 4e6}, (double[]){1e6, 1e6, 2e6}, 1);
    g_autofree char *slow = remarks_on("slow"), *more = remarks_on("more");
    assert_contains(slow, "Task 2 on n3 did the same instructions as its peers in 2.0 times the "
                          "cycles, with 4.0 times the cache misses.");
    assert_null(strstr(slow, "Task 0"));
    assert_null(strstr(more, "cycles"));
}

/* Each task computes for 200 ms, half of it without a CPU, and has so many samples of 4 ms. */
static void script_sampled(const char *path, const int samples[2])
{
    Run *run = script_begin(path, 2);
    for (int task = 0; task < 2; task++) {
        Actor actor = actor_task(run, task, task + 1, 0, 0, &(Actor){.is_sampled = true});
        actor_enter(&actor, "solve");
        for (int tick = 0; tick < 25; tick++) {
            actor_compute(&actor, 8, 4);
            if (tick < samples[task])
                add(&actor,
                    &(AmountRecord){RECORD_HEAD(RECORD_SAMPLE, AmountRecord, 0), 4 * NS_PER_MS});
        }
        actor_leave(&actor);
        actor_end(&actor);
    }
    script_end(run);
}

/* That field of the row for what no sample covers, or 0 if there is none. */
static double unsampled(const char *path, FilterOptions options, const char *field)
{
    g_autoptr(Trace) trace = trace_load(path, NULL);
    g_autoptr(Filter) filter = filter_new(trace, &options, NULL);
    g_autoptr(Tally) tally = tally_new(trace, filter);
    g_autoptr(json_t) document = tally_to_json(tally, false);
    const json_t *lines = json_object_get(document, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (!g_strcmp0(member_text(json_array_get(lines, i), "source"), "(not sampled)"))
            return member_number(json_array_get(lines, i), field);
    return 0;
}

TEST(computing_that_the_samples_missed_is_unknown)
{
    script_sampled("covered", (int[]){25, 22});
    script_sampled("missed", (int[]){0, 0});
    script_sampled("mixed", (int[]){25, 5});
    assert_near(unsampled("covered", (FilterOptions){0}, "cpu_s"), 0, 0);
    assert_near(unsampled("missed", (FilterOptions){0}, "cpu_s"), 0.2, 1e-3);
    assert_near(unsampled("missed", (FilterOptions){0}, "share"), 1, 1e-9);
    assert_near(unsampled("mixed", (FilterOptions){0}, "share"), 0.4, 1e-2);
    assert_near(unsampled("mixed", (FilterOptions){.tasks = "0"}, "cpu_s"), 0, 0);
    assert_near(unsampled("mixed", (FilterOptions){.tasks = "1"}, "share"), 0.8, 1e-2);
    assert_near(unsampled("mixed", (FilterOptions){.tasks = "1", .from = "0.05"}, "cpu_s"), 0.05,
                1e-3);
    /* All its waiting for a CPU may have been in this window. */
    assert_near(unsampled("mixed", (FilterOptions){.tasks = "1", .from = "0.1"}, "cpu_s"), 0, 0);
    g_autoptr(Trace) covered = trace_load("covered", NULL), mixed = trace_load("mixed", NULL);
    assert_int_equal(covered->remarks->len, 0);
    assert_near(covered->unsampled_share, 0, 0);
    assert_near(mixed->unsampled_share, 0.4, 1e-2);
    assert_contains(mixed->remarks->pdata[0], "The lines of 40% of the computing are unknown");
}

TEST(so_is_that_of_worker_threads)
{
    Run *run = script_begin("team", 1);
    Actor actor = actor_task(run, 0, 1, 0, 0, &(Actor){.is_sampled = true});
    actor_enter(&actor, "solve");
    actor_compute(&actor, 100, 0);
    add(&actor, &(AmountRecord){RECORD_HEAD(RECORD_SAMPLE, AmountRecord, 0), 100 * NS_PER_MS});
    for (int lane = 4; lane >= 0; lane--)
        add(&actor, &(ThreadRecord){RECORD_HEAD(RECORD_THREAD, ThreadRecord, lane),
                                    .cpu_ns = lane ? 100 * NS_PER_MS : 0});
    actor_leave(&actor);
    actor_end(&actor);
    script_end(run);
    assert_near(unsampled("team", (FilterOptions){0}, "cpu_s"), 0.3, 1e-3);
}

TEST(a_process_with_too_many_lines_does_not_cost_the_next_its_own)
{
    g_autoptr(GArray) objects = g_array_set_size(ARRAY_OF(DataObject), 1),
                      listed = ARRAY_OF(SharedLine);
    *ARRAY_AT(DataObject, objects, 0) = (DataObject){0};
    MemoryUse use = {.objects = objects, .lines = listed, .lacks_lines = true};
    Lines lines = lines_new(&use);
    lines_add(&lines, &(LineRecord){.address = 4096, .reads = 1}, (AddressRange){4096, 8192, 0}, 0,
              0, 0);
    lines_finish(&lines);
    assert_int_equal(memory_object(&use, 0)->lines[SHARING_PRIVATE], 1);
}

RUN_TESTS(T(a_process_with_too_many_lines_does_not_cost_the_next_its_own),
          T(computing_that_the_samples_missed_is_unknown), T(so_is_that_of_worker_threads),
          T(counters_that_ran_part_of_the_time_are_scaled_and_go_to_their_region),
          T(the_same_instructions_in_more_cycles_are_pointed_out_but_more_work_is_not))
