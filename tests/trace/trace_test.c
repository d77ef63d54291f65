#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/predict/predict.h"
#include "analysis/tally/report.h"
#include "common/files.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/drift.h"
#include "trace/run/load.h"

static double ms_at(const Trace *trace, EventRef point)
{
    return (double)trace_event(trace, point)->time_ns / 1e6;
}

static double received_ms(const Trace *trace, const Send *send)
{
    return ms_at(trace, (EventRef){send->receipt.task, trace_receipt(trace, send->receipt)->event});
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
    assert_int_equal(trace_task(trace, 0)->sends->len, 4);
    for (guint i = 0; i < 3; i++)
        assert_int_equal(received_ms(trace, task_send(trace_task(trace, 0), i)),
                         ((int[]){11, 10, 12})[i]);
    assert_false(send_is_matched(task_send(trace_task(trace, 0), 3)));
}

/* Each message's size is its number, and each is received by its tag, in a random order. */
TEST(messages_taken_in_any_order_find_their_own_sends)
{
    enum { MESSAGES = 300, TAGS = 5 };
    for (guint32 seed = 0; seed < 10; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *path = g_strdup_printf("shuffled%u", seed);
        Run *run = script_begin(path, 1);
        Actor a = actor_task(run, 0, 1, 0, 0, NULL), b = actor_task(run, 0, 2, 0, 0, NULL);
        GQueue of_tag[TAGS] = {G_QUEUE_INIT};
        for (int i = 1; i <= MESSAGES; i++) {
            int tag = g_rand_int_range(random, 0, TAGS);
            actor_compute(&a, 1, 0);
            actor_send(&a, 2, tag, (uint64_t)i);
            g_queue_push_tail(&of_tag[tag], GINT_TO_POINTER(i));
        }
        for (int taken = 0; taken < MESSAGES;) {
            int tag = g_rand_int_range(random, 0, TAGS);
            if (of_tag[tag].length)
                actor_receive(&b, 1, tag, GPOINTER_TO_UINT(g_queue_pop_head(&of_tag[tag])),
                              MESSAGES + ++taken);
        }
        actor_end(&a);
        actor_end(&b);
        script_end(run);
        g_autoptr(Trace) trace = trace_load(path, NULL);
        ARRAY_EACH (const Receipt, receipt, trace_task(trace, 1)->receipts)
            assert_int_equal(receipt->send.index + 1, receipt->bytes);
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
    assert_near(received_ms(trace, task_send(trace_task(trace, 0), 0)), 50001, 0.001);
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

        assert_int_equal(trace->corrected, 0);
        assert_near((double)trace->clock_error_ns / 1e6, 2, 0.1);
        for (int i = 0; i < 120; i++) {
            const Send *send = task_send(trace_task(trace, i % 2), (guint)i / 2);
            assert_near(received_ms(trace, send) - ms_at(trace, (EventRef){i % 2, send->event}), 2,
                        0.1);
        }
    }
}

/* The second host's clock is three hours off, and its task began 5 ms before the first. */
TEST(samples_move_with_the_clock_that_messages_align)
{
    Run *run = script_begin("sampled", 2);
    g_array_append_vals(ARRAY_AT(RunHost, run->hosts, 1)->fixes, &(ClockFix){0, 0, -1}, 1);
    Actor a = actor_task(run, 0, 1, 0, 5, NULL),
          b = actor_task(run, 1, 2, 0, 0, &(Actor){.clock_offset_ms = 10800e3});
    actor_send(&a, 2, 1, 8);
    actor_receive(&b, 1, 1, 8, 6);
    actor_send(&b, 1, 2, 8);
    actor_receive(&a, 2, 2, 8, 7);
    Actor *both[] = {&a, &b};
    for (int task = 0; task < 2; task++) {
        actor_compute(both[task], 10, 0);
        /* A time of 0 is that of the record before. */
        actor_enter(both[task], "work");
        stream_writer_add(both[task]->writer, 0,
                          &(AmountRecord){RECORD_HEAD(RECORD_SAMPLE, AmountRecord, 0), NS_PER_MS});
        actor_leave(both[task]);
        actor_write(both[task], &(ThreadRecord){RECORD_HEAD(RECORD_THREAD, ThreadRecord, 0),
                                                .cpu_ns = NS_PER_MS});
        actor_end(both[task]);
    }
    script_end(run);

    g_autoptr(Trace) trace = trace_load("sampled", NULL);
    for (int index = 0; index < 2; index++) {
        const Task *task = trace_task(trace, index);
        assert_int_equal(task->samples->len, 1);
        assert_int_equal(ARRAY_AT(CodeSample, task->samples, 0)->time_ns, task_end(task)->time_ns);
        assert_int_equal(ARRAY_AT(ThreadSpan, task->team.spans, 0)->to_ns, task_end(task)->time_ns);
        g_autoptr(StreamReader) reader = run_read_stream(trace->run, task->stream, NULL);
        int64_t last_ns = 0;
        for (TimedRecord timed; stream_reader_next(reader, &timed);)
            last_ns = timed.time_ns;
        assert_near((double)drift_align(trace, task->host, last_ns),
                    (double)task_end(task)->time_ns, 2);
    }
}

TEST(what_the_clocks_put_before_its_cause_is_moved_and_counted)
{
    g_autoptr(Trace) trace = exchange_with_clock("late", (Actor){.clock_offset_ms = -4}, NULL, 0);
    assert_near(received_ms(trace, task_send(trace_task(trace, 0), 0)), 50000, 0);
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
    assert_contains(trace->problems->pdata[0], "1 spawned or connected task left no trace");
}

TEST(streams_that_claim_more_than_the_limits_are_refused_unread)
{
    for (int streams = 1; streams <= 141; streams += 140) {
        g_autofree char *path = g_strdup_printf("huge%d", streams);
        Run *run = script_begin(path, 1);
        for (int i = 0; i < streams; i++) {
            Actor actor = actor_task(run, 0, i + 1, 0, 0, NULL);
            actor_end(&actor);
        }
        script_end(run);
        for (int i = 0; i < streams; i++) {
            StreamHeader header = {STREAM_MAGIC, STREAM_VERSION, STREAM_THREAD,
                                   .record_bytes = (uint64_t)(streams == 1 ? 32 : 30) << 30};
            g_autofree char *file = g_strdup_printf("%s/streams/%d.events", path, i);
            assert_true(file_write(file, &header, sizeof header, NULL));
        }
        g_autoptr(GError) error = NULL;
        assert_null(trace_load(path, &error));
        assert_error(error, "more than the limit");
    }
}

/* Valid records in any order, with cycles of messages and unbalanced regions. */
TEST(nonsense_is_analysed_without_a_crash_or_a_hang)
{
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *path = g_strdup_printf("nonsense%u", seed);
        Run *run = script_begin(path, 2);
        script_two_switches(run);
        for (int task = 0; task < 4; task++) {
            StreamWriter *writer = run_add_stream(
                run, task == 2,
                &(StreamHeader){
                    .kind = task ? STREAM_THREAD : STREAM_HOST, .task = task, .pid = task},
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
        g_autoptr(Filter) filter = filter_new(trace, &(FilterOptions){0}, NULL);
        g_autoptr(Tally) tally = tally_new(trace, filter);
        g_autoptr(Explanation) explanation = explain(trace);
        g_autoptr(json_t) diagnosis = diagnosis_of(explanation);
        g_autoptr(json_t) sums = tally_to_json(tally, true),
                          findings = diagnosis_to_document(diagnosis);
        assert_int_equal(json_array_size(json_object_get(sums, "tasks")), 3);
        assert_true(member_number(findings, "wall_s") >= seconds_of(explanation->ideal_ns));
        g_auto(Prediction) prediction = {0};
        assert_true(predict(explanation->baseline,
                            &(Change){.host_count = 2, .bandwidth_bps = 1e6, .is_balanced = true},
                            &prediction, NULL));
    }
}

TEST(load_from_tags_has_no_overlaps_and_a_gap_only_where_a_sample_was_missed)
{
    Run *run = script_begin("tags", 1);
    Actor actor = actor_task(run, 0, 1, 0, 0, NULL);
    const double seen_ms[] = {70, 105, 165, 260}, from_ms[] = {20, 70, 105, 210};
    for (size_t i = 0; i < G_N_ELEMENTS(seen_ms); i++) {
        actor_compute(&actor, seen_ms[i] - actor.now_ms, 0);
        actor_write(&actor, &(LoadRecord){RECORD_HEAD(RECORD_LOAD, LoadRecord, 0),
                                          {.span_ns = 50 * NS_PER_MS}});
    }
    actor_end(&actor);
    script_end(run);
    g_autoptr(Trace) trace = trace_load("tags", NULL);
    const GArray *samples = trace_host(trace, 0)->samples;
    assert_int_equal(samples->len, G_N_ELEMENTS(seen_ms));
    for (guint i = 0; i < samples->len; i++)
        assert_near((double)sample_start_ns(ARRAY_AT(HostSample, samples, i)) / 1e6, from_ms[i],
                    1e-3);
}

RUN_TESTS(T(load_from_tags_has_no_overlaps_and_a_gap_only_where_a_sample_was_missed),
          T(streams_that_claim_more_than_the_limits_are_refused_unread),
          T(messages_match_by_tag_and_then_in_order),
          T(messages_taken_in_any_order_find_their_own_sends),
          T(a_clock_hours_off_and_drifting_is_aligned),
          T(with_no_pmond_messages_align_a_clock_within_a_round_trip),
          T(samples_move_with_the_clock_that_messages_align),
          T(what_the_clocks_put_before_its_cause_is_moved_and_counted),
          T(a_spawned_task_with_no_stream_is_reported),
          T(nonsense_is_analysed_without_a_crash_or_a_hang))
