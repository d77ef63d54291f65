#include "analysis/explain/explain.h"
#include "analysis/tally.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"

static double ms_at(const Trace *trace, Point point)
{
    return (double)trace_moment(trace, point)->time_ns / 1e6;
}

TEST(messages_match_by_tag_and_then_in_order)
{
    Run *run = script_begin("order", 1);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 0, 2, 0, 0, NULL);
    for (int i = 0; i < 4; i++) {
        actor_compute(&a, 1, 0);
        actor_send(&a, 2, (int[]){5, 6, 5, 7}[i], 8);
    }
    for (int i = 0; i < 3; i++)
        actor_receive(&b, 1, (int[]){6, 5, 5}[i], 8, 10 + i);
    actor_end(&a);
    actor_end(&b);
    script_end(run);

    g_autoptr(Trace) trace = trace_load("order", NULL);
    assert_int_equal(trace->transfers->len, 4);
    ARRAY_EACH (const Transfer, transfer, trace->transfers) {
        int sent = (int)ms_at(trace, transfer->sent);
        assert_int_equal(transfer_is_matched(transfer), sent != 4);
        if (sent != 4)
            assert_int_equal(ms_at(trace, transfer->received), ((int[]){0, 11, 10, 12})[sent]);
    }
}

static Trace *exchange_with_clock(const char *path, Actor clock, const ClockFix *fixes, guint count)
{
    Run *run = script_begin(path, 2);
    g_array_append_vals(ARRAY_AT(RunHost, run->hosts, 1)->fixes, fixes, count);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 1, 2, 0, 10, &clock);
    actor_compute(&a, 50000, 0);
    actor_send(&a, 2, 1, 8);
    actor_receive(&b, 1, 1, 8, 50001);
    actor_end(&a);
    actor_end(&b);
    script_end(run);
    return trace_load(path, NULL);
}

TEST(a_clock_hours_off_and_drifting_is_aligned)
{
    const int64_t ahead_ns = 7200 * NS_PER_S;
    const ClockFix fixes[] = {
        {ahead_ns + NS_PER_S, ahead_ns, 0},
        {ahead_ns + 101 * NS_PER_S - 10 * NS_PER_MS, ahead_ns - 10 * NS_PER_MS, 0}};
    g_autoptr(Trace) trace = exchange_with_clock(
        "drift", (Actor){.clock_offset_ms = 7200e3, .clock_rate = -100e-6}, fixes, 2);
    assert_near(ms_at(trace, ARRAY_AT(Transfer, trace->transfers, 0)->received), 50001, 0.001);
    assert_int_equal(trace->corrected, 0);
}

/* The hosts' wall clocks disagree too, so only the messages can tell. Ways take 1 and 3 ms. */
TEST(with_no_pmond_messages_align_a_clock_within_a_round_trip)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        const char *path = sign < 0 ? "slow" : "fast";
        Run *run = script_begin(path, 2);
        g_array_append_vals(ARRAY_AT(RunHost, run->hosts, 1)->fixes, &(ClockFix){0, 0, -1}, 1);
        Actor clock = {.clock_offset_ms = 10800e3, .clock_rate = sign * 100e-6};
        Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 1, 2, 0, 0, &clock);
        for (int round = 0; round < 60; round++) {
            actor_send(&a, 2, 1, 8);
            actor_receive(&b, 1, 1, 8, a.now_ms + 1);
            actor_send(&b, 1, 2, 8);
            actor_receive(&a, 2, 2, 8, b.now_ms + 3);
            actor_compute(&a, 9996, 0);
        }
        actor_end(&a);
        actor_end(&b);
        script_end(run);

        g_autoptr(Trace) trace = trace_load(path, NULL);
        assert_int_equal(trace->transfers->len, 120);
        assert_int_equal(trace->corrected, 0);
        assert_near((double)trace->clock_error_ns / 1e6, 2, 0.1);
        ARRAY_EACH (const Transfer, transfer, trace->transfers)
            assert_near(ms_at(trace, transfer->received) - ms_at(trace, transfer->sent), 2, 0.1);
    }
}

TEST(what_the_clocks_put_before_its_cause_is_moved_and_counted)
{
    g_autoptr(Trace) trace = exchange_with_clock("late", (Actor){.clock_offset_ms = -4}, NULL, 0);
    assert_near(ms_at(trace, ARRAY_AT(Transfer, trace->transfers, 0)->received), 50000, 0);
    assert_int_equal(trace->corrected, 1);
    assert_int_equal(trace->largest_correction_ns, 3 * NS_PER_MS);
}

TEST(a_spawned_task_with_no_stream_is_reported)
{
    Run *run = script_begin("orphan", 1);
    Actor a = actor_task(run, 0, 1, 0, 0, NULL);
    actor_spawn(&a, 2);
    actor_end(&a);
    script_end(run);
    g_autoptr(Trace) trace = trace_load("orphan", NULL);
    assert_false(trace->is_complete);
    assert_contains(trace->problems->pdata[0], "1 spawned task left no trace");
}

/* Valid records in any order, with cycles of messages and unbalanced regions. */
TEST(nonsense_is_analysed_without_a_crash_or_a_hang)
{
    for (guint32 seed = 0; seed < 60; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *path = g_strdup_printf("nonsense%u", seed);
        Run *run = script_begin(path, 1);
        for (int task = 0; task < 4; task++) {
            StreamWriter *writer = run_add_stream(
                run, 0, &(StreamHeader){.kind = task ? STREAM_THREAD : STREAM_HOST, .task = task},
                NULL);
            for (int64_t time_ns = 0; time_ns < NS_PER_S;
                 time_ns += 10 * NS_PER_MS * g_rand_int_range(random, 0, 3)) {
                uint32_t words[16];
                for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
                    words[i] = g_rand_int_range(random, 0, 8)
                                   ? (uint32_t)g_rand_int_range(random, 0, i == 2 ? 4 : 1)
                                   : g_rand_int(random);
                memcpy(words,
                       &(RecordHead){
                           (uint8_t)g_rand_int_range(random, RECORD_REGION, RECORD_TYPE_COUNT + 1),
                           8, (uint16_t)g_rand_int_range(random, 0, 3), 0},
                       RECORD_WORD);
                stream_writer_add(writer, time_ns, words);
            }
            assert_true(stream_writer_finish(writer, NULL));
        }
        script_end(run);
        g_autoptr(Trace) trace = trace_load(path, NULL);
        g_autoptr(Tally) tally = tally_new(trace);
        g_autoptr(Explanation) explanation = explain(trace);
        assert_int_equal(tally->matched + tally->unmatched, trace->transfers->len);
        assert_true(explanation->ideal_ns >= 0);
    }
}

RUN_TESTS(T(messages_match_by_tag_and_then_in_order), T(a_clock_hours_off_and_drifting_is_aligned),
          T(with_no_pmond_messages_align_a_clock_within_a_round_trip),
          T(what_the_clocks_put_before_its_cause_is_moved_and_counted),
          T(a_spawned_task_with_no_stream_is_reported),
          T(nonsense_is_analysed_without_a_crash_or_a_hang))
