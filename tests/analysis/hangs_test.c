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
static Look *look_at_ranks(int count)
{
    static const char *const calls[] = {"",          "MPI_Recv",   "MPI_Send", "MPI_Waitall",
                                        "MPI_Bcast", "MPI_Barrier"};
    Look *look = look_new(2);
    look->has_lists = true;
    for (int i = 0; i < count; i++) {
        Sighting *task = sighting_new(look_add_host(look, "n"));
        task->head.header.runtime = RUNTIME_MPI;
        task->head.header.task = i;
        task->job = 1;
        task->now_ns = 10 * NS_PER_S;
        task->is_live = task->is_steady = true;
        g_array_append_vals(task->teams, &(Team){WORLD, 0, count, false}, 1);
        for (int site = SITE_RECEIVE; site <= SITE_BARRIER; site++)
            sighting_name_site(task, (uint16_t)site, calls[site], "a.c:1",
                               site >= SITE_BCAST ? ACTIVITY_COLLECTIVE : ACTIVITY_RECEIVE);
        g_ptr_array_add(look->unseen, task);
        g_ptr_array_add(look->tasks, task);
    }
    return look;
}

static Glance *wish(Look *look, int task, int site, Wish wish)
{
    Glance *glance = &look_task(look, task)->head.glance;
    glance->posture = POSTURE_CALL;
    glance->site = (uint16_t)site;
    glance->wishes[glance->wish_count++] = wish;
    return glance;
}

static Glance *receive(Look *look, int task, int peer, int tag)
{
    return wish(look, task, SITE_RECEIVE, (Wish){peer, tag, WORLD, WISH_RECEIVE, 0, 0});
}

static Lane *count(Look *look, int task, Way way, int peer, int tag, int messages)
{
    GArray *lanes = look_task(look, task)->lanes;
    return ARRAY_AT(
        Lane,
        g_array_append_vals(lanes, &(Lane){peer, tag, WORLD, way, SITE_SEND, .count = messages}, 1),
        lanes->len - 1);
}

static void meet(Look *look, int task, int site, int root, uint64_t bytes)
{
    Sighting *sighting = look_task(look, task);
    uint32_t sequence = ++ARRAY_AT(Team, sighting->teams, 0)->sequence;
    g_array_append_vals(sighting->rounds,
                        &(Round){WORLD, sequence, root, (uint16_t)site, WAITS_FOR_ALL, bytes}, 1);
    sighting->head.glance.round_count++;
    wish(look, task, site, (Wish){ANY, (int32_t)sequence, WORLD, WISH_COLLECTIVE, 0, 0});
}

static void expect(const Look *look, const char *state, const char *cause, const char *words)
{
    g_autoptr(json_t) status = status_of(look, true);
    g_autoptr(GString) text = g_string_new(NULL);
    status_append_findings(text, json_object_get(status, "findings"));
    assert_contains(text->str, words);
    assert_string_equal(member_text(status, "state"), state);
    assert_string_equal(
        member_text(json_array_get(json_object_get(status, "findings"), 0), "cause"), cause);
}

TEST(a_message_in_flight_breaks_a_cycle_unless_an_earlier_receive_takes_it)
{
    g_autoptr(Look) look = look_at_ranks(2);
    receive(look, 0, 1, 3);
    receive(look, 1, 0, 3);
    expect(look, "deadlocked", "deadlock", "tasks 0 and 1 wait for each other");
    count(look, 0, WAY_SENT, 1, 3, 1);
    expect(look, "stalled", "slow-transfer", "task 1 waits for is under way");
    count(look, 1, WAY_POSTED, 0, 3, 1);
    expect(look, "deadlocked", "deadlock", "");
    look_task(look, 1)->head.glance.flags = BOARD_HAS_CANCELLED;
    expect(look, "stalled", "slow-transfer", "");
}

TEST(one_of_several_requests_is_enough_only_for_a_call_that_takes_any)
{
    g_autoptr(Look) look = look_at_ranks(3);
    receive(look, 0, 1, 1);
    Glance *waiting = wish(look, 0, SITE_WAIT, (Wish){2, 1, WORLD, WISH_RECEIVE, 0, 0});
    receive(look, 1, 0, 1);
    expect(look, "deadlocked", "deadlock", "");
    waiting->call_flags = CALL_TAKES_ANY;
    expect(look, "stalled", "slow-task", "task 2");
}

TEST(what_is_in_doubt_is_never_called_a_deadlock)
{
    for (int doubt = 0; doubt < 5; doubt++) {
        g_autoptr(Look) look = look_at_ranks(2);
        receive(look, 0, 1, 1);
        Glance *glance = doubt ? receive(look, 1, 0, 1)
                               : wish(look, 1, SITE_SEND, (Wish){0, 2, WORLD, WISH_SEND, 0, 100});
        if (!doubt) {
            count(look, 1, WAY_SENT, 0, 2, 2);
            count(look, 0, WAY_RECEIVED, 1, 2, 1);
            count(look, 1, WAY_SENT, 0, 1, 1);
            count(look, 0, WAY_RECEIVED, 1, 1, 1);
        }
        glance->call_flags = doubt == 1 ? CALL_MAY_GIVE_UP : 0;
        glance->flags = doubt == 2 ? BOARD_HAS_THREADS : doubt == 3 ? BOARD_LOST_LANES : 0;
        look_task(look, 1)->is_hearsay = doubt == 4;
        expect(look, "stalled", "possible-deadlock", "though a poll");
    }
}

TEST(more_pvm_tasks_may_join_unless_all_were_spawned)
{
    for (int is_spawned = 0; is_spawned < 2; is_spawned++) {
        g_autoptr(Look) look = look_at_ranks(2);
        StreamHeader *master = &look_task(look, 0)->head.header,
                     *worker = &look_task(look, 1)->head.header;
        master->runtime = worker->runtime = RUNTIME_PVM;
        master->task = 7;
        master->spawned = (uint32_t)is_spawned;
        worker->parent_task = is_spawned ? master->task : 0;
        worker->flags = STREAM_ENDED;
        receive(look, 0, ANY, 1);
        g_autoptr(json_t) status = status_of(look, true);
        assert_int_equal(
            member_flag(json_array_get(json_object_get(status, "findings"), 0), "certain"),
            is_spawned);
    }
}

TEST(a_near_miss_is_found_among_lumped_tags)
{
    g_autoptr(Look) look = look_at_ranks(2);
    look_task(look, 0)->head.header.flags = STREAM_ENDED;
    count(look, 0, WAY_SENT, 1, 7, 2);
    count(look, 0, WAY_SENT, 1, LUMPED, 3)->tag_sum = 9000 + 9001 + 9002;
    count(look, 1, WAY_RECEIVED, 0, LUMPED, 4)->tag_sum = 7 + 7 + 9000 + 9001;
    receive(look, 1, 0, 9003);
    expect(look, "stalled", "unmatched-receive", "sent task 1 tag 9002");
}

TEST(collectives_differ_by_root_and_by_size)
{
    for (int by_size = 0; by_size < 2; by_size++) {
        g_autoptr(Look) look = look_at_ranks(2);
        meet(look, 0, SITE_BCAST, 0, 8);
        meet(look, 1, SITE_BCAST, !by_size, by_size ? 16 : 8);
        expect(look, "stalled", "mismatched-collective", by_size ? "with 16 bytes" : "with root 1");
    }
}

TEST(those_at_a_barrier_are_victims_of_a_deadlock_among_the_rest)
{
    g_autoptr(Look) look = look_at_ranks(10000);
    for (int i = 0; i < 9998; i++)
        meet(look, i, SITE_BARRIER, ANY, 0);
    receive(look, 9998, 9999, 1);
    Glance *last = receive(look, 9999, 9998, 1);
    expect(look, "deadlocked", "deadlock", "tasks 9998 and 9999 wait for each other");
    last->wishes[0].peer = 0;
    expect(look, "stalled", "skipped-collective", "Tasks 9998 and 9999 did not call MPI_Barrier");
}

TEST(a_barrier_for_too_many_keeps_the_spelling_of_its_call)
{
    g_autoptr(Look) look = look_at_ranks(2);
    for (int i = 0; i < 2; i++) {
        look_task(look, i)->head.header.runtime = RUNTIME_PVM;
        sighting_name_site(look_task(look, i), SITE_BARRIER, "pvm_barrier", "a.c:1",
                           ACTIVITY_COLLECTIVE);
        wish(look, i, SITE_BARRIER, (Wish){ANY, 3, WORLD, WISH_BARRIER, 0, 0});
    }
    expect(look, "stalled", "skipped-collective", "pvm_barrier at a.c:1 waits for more tasks");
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
    g_autoptr(Look) look = look_at_ranks(TASKS);
    for (int task = 0; task < TASKS; task++) {
        if (all->next[task] == STEPS)
            look_task(look, task)->head.header.flags = STREAM_ENDED;
        else if (!all->steps[task][all->next[task]].sends)
            receive(look, task, all->steps[task][all->next[task]].peer,
                    all->steps[task][all->next[task]].tag);
        for (int i = 0; i < 2 * TASKS; i++) {
            count(look, task, WAY_SENT, i / 2, i % 2, all->sent[task][i / 2][i % 2]);
            count(look, task, WAY_RECEIVED, i / 2, i % 2, all->received[i / 2][task][i % 2]);
        }
    }
    return status_of(look, false);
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

RUN_TESTS(T(a_message_in_flight_breaks_a_cycle_unless_an_earlier_receive_takes_it),
          T(one_of_several_requests_is_enough_only_for_a_call_that_takes_any),
          T(what_is_in_doubt_is_never_called_a_deadlock),
          T(more_pvm_tasks_may_join_unless_all_were_spawned),
          T(a_near_miss_is_found_among_lumped_tags), T(collectives_differ_by_root_and_by_size),
          T(those_at_a_barrier_are_victims_of_a_deadlock_among_the_rest),
          T(a_barrier_for_too_many_keeps_the_spelling_of_its_call),
          T(in_random_programs_the_doomed_never_move_and_all_that_are_stuck_are_found))
