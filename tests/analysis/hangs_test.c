#include "analysis/live/status.h"
#include "tests/support/unit.h"

enum {
    WORLD = 1,
    SITE_RECEIVE = 1,
    SITE_SEND,
    SITE_WAIT,
    SITE_BCAST,
    SITE_BARRIER,
    TASKS = 5,
    STEPS = 6
};

/* MPI ranks on one host each, which have all been quiet for long. */
static Snapshot *snapshot_of_ranks(int count)
{
    static const char *const calls[] = {"",          "MPI_Recv",   "MPI_Send", "MPI_Waitall",
                                        "MPI_Bcast", "MPI_Barrier"};
    Snapshot *snapshot = snapshot_new(2);
    snapshot->has_lists = true;
    for (int i = 0; i < count; i++) {
        ThreadSnapshot *task = thread_snapshot_new(snapshot_add_host(snapshot, "n"));
        task->head.header.runtime = RUNTIME_MPI;
        task->head.header.task = i;
        task->job = 1;
        task->now_ns = 10 * NS_PER_S;
        task->is_live = task->is_consistent = true;
        g_array_append_vals(task->communicators, &(BoardCommunicator){WORLD, 0, count, false}, 1);
        for (int site = SITE_RECEIVE; site <= SITE_BARRIER; site++)
            thread_name_site(task, (uint16_t)site, calls[site], "a.c:1",
                             site >= SITE_BCAST ? ACTIVITY_COLLECTIVE : ACTIVITY_RECEIVE);
        g_ptr_array_add(snapshot->unseen, task);
        g_ptr_array_add(snapshot->tasks, task);
    }
    return snapshot;
}

static BoardState *await(Snapshot *snapshot, int task, int site, PendingOperation op)
{
    BoardState *state = &snapshot_task(snapshot, task)->head.state;
    state->call_state = IN_CALL;
    state->site = (uint16_t)site;
    state->operations[state->operation_count++] = op;
    return state;
}

static BoardState *receive(Snapshot *snapshot, int task, int peer, int tag)
{
    return await(snapshot, task, SITE_RECEIVE,
                 (PendingOperation){peer, tag, WORLD, OPERATION_RECEIVE, 0, 0});
}

static MessageChannel *count(Snapshot *snapshot, int task, ChannelKind kind, int peer, int tag,
                             int messages)
{
    GArray *channels = snapshot_task(snapshot, task)->channels;
    return ARRAY_AT(
        MessageChannel,
        g_array_append_vals(
            channels, &(MessageChannel){peer, tag, WORLD, kind, SITE_SEND, .count = messages}, 1),
        channels->len - 1);
}

static void enter_collective(Snapshot *snapshot, int task, int site, int root, uint64_t bytes)
{
    ThreadSnapshot *thread = snapshot_task(snapshot, task);
    uint32_t sequence = ++ARRAY_AT(BoardCommunicator, thread->communicators, 0)->sequence;
    g_array_append_vals(
        thread->collectives,
        &(RecentCollective){WORLD, sequence, root, (uint16_t)site, WAITS_FOR_ALL, bytes}, 1);
    thread->head.state.collective_count++;
    await(snapshot, task, site,
          (PendingOperation){ANY, (int32_t)sequence, WORLD, OPERATION_COLLECTIVE, 0, 0});
}

static void expect(const Snapshot *snapshot, const char *state, const char *cause,
                   const char *words)
{
    g_autoptr(json_t) status = status_of(snapshot, true);
    g_autoptr(GString) text = g_string_new(NULL);
    status_append_findings(text, json_object_get(status, "findings"));
    assert_contains(text->str, words);
    assert_string_equal(member_text(status, "state"), state);
    assert_string_equal(
        member_text(json_array_get(json_object_get(status, "findings"), 0), "cause"), cause);
}

TEST(a_message_in_flight_breaks_a_cycle_unless_an_earlier_receive_takes_it)
{
    g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
    receive(snapshot, 0, 1, 3);
    receive(snapshot, 1, 0, 3);
    expect(snapshot, "deadlocked", "deadlock", "tasks 0 and 1 wait for each other");
    count(snapshot, 0, CHANNEL_SENT, 1, 3, 1);
    expect(snapshot, "stalled", "slow-transfer", "task 1 waits for has been sent");
    count(snapshot, 1, CHANNEL_POSTED, 0, 3, 1);
    expect(snapshot, "deadlocked", "deadlock", "");
    snapshot_task(snapshot, 1)->head.state.flags = BOARD_HAS_CANCELLED;
    expect(snapshot, "stalled", "slow-transfer", "");
}

TEST(one_of_several_requests_is_enough_only_for_a_call_that_takes_any)
{
    g_autoptr(Snapshot) snapshot = snapshot_of_ranks(3);
    receive(snapshot, 0, 1, 1);
    BoardState *waiting =
        await(snapshot, 0, SITE_WAIT, (PendingOperation){2, 1, WORLD, OPERATION_RECEIVE, 0, 0});
    receive(snapshot, 1, 0, 1);
    expect(snapshot, "deadlocked", "deadlock", "");
    waiting->call_flags = CALL_TAKES_ANY;
    expect(snapshot, "stalled", "slow-task", "task 2");
}

TEST(what_is_in_doubt_is_never_called_a_deadlock)
{
    for (int doubt = 0; doubt < 5; doubt++) {
        g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
        receive(snapshot, 0, 1, 1);
        BoardState *board = doubt ? receive(snapshot, 1, 0, 1)
                                  : await(snapshot, 1, SITE_SEND,
                                          (PendingOperation){0, 2, WORLD, OPERATION_SEND, 0, 100});
        if (!doubt) {
            count(snapshot, 1, CHANNEL_SENT, 0, 2, 2);
            count(snapshot, 0, CHANNEL_RECEIVED, 1, 2, 1);
            count(snapshot, 1, CHANNEL_SENT, 0, 1, 1);
            count(snapshot, 0, CHANNEL_RECEIVED, 1, 1, 1);
        }
        board->call_flags = doubt == 1 ? CALL_MAY_GIVE_UP : 0;
        board->flags = doubt == 2 ? BOARD_HAS_THREADS : doubt == 3 ? BOARD_LOST_CHANNELS : 0;
        snapshot_task(snapshot, 1)->may_be_stale = doubt == 4;
        expect(snapshot, "stalled", "possible-deadlock", "though a poll");
    }
}

TEST(a_task_that_went_before_its_waiter_may_have_died)
{
    static const struct {
        int64_t earlier_ms;
        const char *cause, *words;
    } cases[] = {{10, "slow-task", "slow but not stuck"},
                 {1000, "slow-task", "slow or dead"},
                 {3000, "dead-task", "died"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
        receive(snapshot, 0, 1, 1)->gone_ns = 9 * NS_PER_S;
        snapshot_task(snapshot, 1)->head.state.gone_ns =
            9 * NS_PER_S - cases[i].earlier_ms * NS_PER_MS;
        snapshot_task(snapshot, 0)->is_live = snapshot_task(snapshot, 1)->is_live = false;
        snapshot_rewind(snapshot);
        expect(snapshot, "stalled", cases[i].cause, cases[i].words);
    }
}

TEST(more_pvm_tasks_may_join_unless_all_were_spawned)
{
    for (int is_spawned = 0; is_spawned < 2; is_spawned++) {
        g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
        StreamHeader *master = &snapshot_task(snapshot, 0)->head.header,
                     *worker = &snapshot_task(snapshot, 1)->head.header;
        master->runtime = worker->runtime = RUNTIME_PVM;
        master->task = 7;
        master->spawned = (uint32_t)is_spawned;
        worker->parent_task = is_spawned ? master->task : 0;
        worker->flags = STREAM_ENDED;
        receive(snapshot, 0, ANY, 1);
        g_autoptr(json_t) status = status_of(snapshot, true);
        assert_int_equal(
            member_flag(json_array_get(json_object_get(status, "findings"), 0), "certain"),
            is_spawned);
    }
}

TEST(a_near_miss_is_found_among_lumped_tags)
{
    g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
    snapshot_task(snapshot, 0)->head.header.flags = STREAM_ENDED;
    count(snapshot, 0, CHANNEL_SENT, 1, 7, 2);
    count(snapshot, 0, CHANNEL_SENT, 1, LUMPED, 3)->tag_sum = 9000 + 9001 + 9002;
    count(snapshot, 1, CHANNEL_RECEIVED, 0, LUMPED, 4)->tag_sum = 7 + 7 + 9000 + 9001;
    receive(snapshot, 1, 0, 9003);
    expect(snapshot, "stalled", "unmatched-receive", "sent task 1 tag 9002");
}

TEST(collectives_differ_by_root_and_by_size)
{
    for (int by_size = 0; by_size < 2; by_size++) {
        g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
        enter_collective(snapshot, 0, SITE_BCAST, 0, 8);
        enter_collective(snapshot, 1, SITE_BCAST, !by_size, by_size ? 16 : 8);
        expect(snapshot, "stalled", "mismatched-collective",
               by_size ? "with 16 bytes" : "with root 1");
    }
}

TEST(those_at_a_barrier_are_victims_of_a_deadlock_among_the_rest)
{
    g_autoptr(Snapshot) snapshot = snapshot_of_ranks(10000);
    for (int i = 0; i < 9998; i++)
        enter_collective(snapshot, i, SITE_BARRIER, ANY, 0);
    receive(snapshot, 9998, 9999, 1);
    BoardState *last = receive(snapshot, 9999, 9998, 1);
    expect(snapshot, "deadlocked", "deadlock", "tasks 9998 and 9999 wait for each other");
    last->operations[0].peer = 0;
    expect(snapshot, "stalled", "skipped-collective",
           "Tasks 9998 and 9999 did not call MPI_Barrier");
}

TEST(a_barrier_for_too_many_keeps_the_spelling_of_its_call)
{
    g_autoptr(Snapshot) snapshot = snapshot_of_ranks(2);
    for (int i = 0; i < 2; i++) {
        snapshot_task(snapshot, i)->head.header.runtime = RUNTIME_PVM;
        thread_name_site(snapshot_task(snapshot, i), SITE_BARRIER, "pvm_barrier", "a.c:1",
                         ACTIVITY_COLLECTIVE);
        await(snapshot, i, SITE_BARRIER,
              (PendingOperation){ANY, 3, WORLD, OPERATION_BARRIER, 0, 0});
    }
    expect(snapshot, "stalled", "skipped-collective", "pvm_barrier at a.c:1 waits for more tasks");
}

/* Programs of buffered sends and blocking receives. */
typedef struct {
    struct {
        bool sends;
        int peer, tag;
    } steps[TASKS][STEPS];
    int next[TASKS], sent[TASKS][TASKS][2], received[TASKS][TASKS][2];
} Programs;

static bool advance(Programs *all, int task)
{
    if (all->next[task] == STEPS)
        return false;
    int peer = all->steps[task][all->next[task]].peer, tag = all->steps[task][all->next[task]].tag;
    if (all->steps[task][all->next[task]].sends) {
        all->sent[task][peer][tag]++;
        return ++all->next[task];
    }
    for (int from = 0; from < TASKS; from++) {
        if ((peer == ANY || peer == from) &&
            all->sent[from][task][tag] > all->received[from][task][tag]) {
            all->received[from][task][tag]++;
            return ++all->next[task];
        }
    }
    return false;
}

static json_t *status_of_programs(const Programs *all)
{
    g_autoptr(Snapshot) snapshot = snapshot_of_ranks(TASKS);
    for (int task = 0; task < TASKS; task++) {
        if (all->next[task] == STEPS)
            snapshot_task(snapshot, task)->head.header.flags = STREAM_ENDED;
        else if (!all->steps[task][all->next[task]].sends)
            receive(snapshot, task, all->steps[task][all->next[task]].peer,
                    all->steps[task][all->next[task]].tag);
        for (int i = 0; i < 2 * TASKS; i++) {
            count(snapshot, task, CHANNEL_SENT, i / 2, i % 2, all->sent[task][i / 2][i % 2]);
            count(snapshot, task, CHANNEL_RECEIVED, i / 2, i % 2,
                  all->received[i / 2][task][i % 2]);
        }
    }
    return status_of(snapshot, false);
}

/* A bit for each task that a certain finding says will wait for ever. */
static unsigned doomed_in(const Programs *all)
{
    g_autoptr(json_t) status = status_of_programs(all);
    const json_t *findings = json_object_get(status, "findings");
    unsigned doomed = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *waiting = json_object_get(json_array_get(findings, i), "waiting_tasks");
        for (size_t j = 0;
             member_flag(json_array_get(findings, i), "certain") && j < json_array_size(waiting);
             j++)
            doomed |= 1U << json_integer_value(json_array_get(waiting, j));
    }
    return doomed;
}

TEST(in_random_programs_the_doomed_never_move_and_all_that_are_stuck_are_found)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    int early_verdicts = 0;
    for (int trial = 0; trial < 500; trial++) {
        Programs all = {0};
        for (int i = 0; i < TASKS * STEPS; i++) {
            bool sends = all.steps[i / STEPS][i % STEPS].sends =
                g_rand_int_range(random, 0, 10) < 7;
            all.steps[i / STEPS][i % STEPS].peer = g_rand_int_range(random, sends ? 0 : ANY, TASKS);
            all.steps[i / STEPS][i % STEPS].tag = g_rand_boolean(random);
        }
        for (int i = g_rand_int_range(random, 0, 40); i > 0; i--)
            advance(&all, g_rand_int_range(random, 0, TASKS));
        unsigned doomed = doomed_in(&all), stuck = 0;
        early_verdicts += doomed != 0;
        for (int i = 0; i < TASKS * TASKS * STEPS; i++)
            assert_false(advance(&all, i % TASKS) && doomed >> i % TASKS & 1);
        for (int task = 0; task < TASKS; task++)
            stuck |= (unsigned)(all.next[task] < STEPS) << task;
        assert_int_equal(doomed_in(&all), stuck);
    }
    assert_true(early_verdicts > 100);
}

TEST(a_task_between_calls_is_computing_only_if_it_runs)
{
    const struct {
        char process_state;
        double cpu_share;
        const char *state;
    } cases[] = {
        {'R', 1, "computing"}, {'S', 0.6, "computing"}, {'S', 0, "asleep"}, {'D', 0.1, "blocked"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Snapshot) snapshot = snapshot_of_ranks(1);
        snapshot_task(snapshot, 0)->process_state = cases[i].process_state;
        snapshot_task(snapshot, 0)->rates.cpu_share = cases[i].cpu_share;
        g_autoptr(json_t) status = status_of(snapshot, false);
        const json_t *task = json_array_get(json_object_get(status, "tasks"), 0);
        assert_string_equal(member_text(task, "state"), cases[i].state);
        assert_null(member_text(task, "call"));
    }
}

RUN_TESTS(T(a_task_between_calls_is_computing_only_if_it_runs),
          T(a_task_that_went_before_its_waiter_may_have_died),
          T(a_message_in_flight_breaks_a_cycle_unless_an_earlier_receive_takes_it),
          T(one_of_several_requests_is_enough_only_for_a_call_that_takes_any),
          T(what_is_in_doubt_is_never_called_a_deadlock),
          T(more_pvm_tasks_may_join_unless_all_were_spawned),
          T(a_near_miss_is_found_among_lumped_tags), T(collectives_differ_by_root_and_by_size),
          T(those_at_a_barrier_are_victims_of_a_deadlock_among_the_rest),
          T(a_barrier_for_too_many_keeps_the_spelling_of_its_call),
          T(in_random_programs_the_doomed_never_move_and_all_that_are_stuck_are_found))
