#include "netprobe/survey.h"
#include "tests/support/simulated_network.h"
#include "tests/support/unit.h"

typedef struct {
    guint wrong, missed, unresolved, without_capacity;
    double capacity_error;
} Score;

/* Maps `count` random networks with the settings of `model`. */
static Score survey_many(int count, bool use_learning, double rate_bps, SimulatedNetwork model)
{
    Score score = {0};
    for (int seed = 0; seed < count; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed((guint32)seed);
        int hosts = g_rand_int_range(random, 2, use_learning ? 30 : 12);
        g_autoptr(Topology) wiring = wiring_random(random, hosts, rate_bps);
        g_autoptr(SimulatedNetwork) network = simulated_network_new(wiring, random);
        network->loss = model.loss;
        network->floods = model.floods;
        g_autofree char **names = g_new0(char *, hosts + 1);
        for (int i = 0; i < hosts; i++)
            names[i] = topology_node(wiring, i)->id;
        g_autoptr(Topology) map =
            survey_network(&network->network, &(Survey){names, use_learning, NULL}, NULL);
        g_autoptr(GHashTable) truth = wiring_splits(wiring, hosts),
                              found = wiring_splits(map, hosts);
        score.wrong += splits_missing(found, truth);
        score.missed += splits_missing(truth, found);
        score.unresolved += (guint)topology_count(map, NODE_UNRESOLVED);
        assert_true(!splits_missing(truth, found) || topology_count(map, NODE_UNRESOLVED));
        ARRAY_EACH (const Link, link, map->links) {
            score.without_capacity += isnan(link->capacity_bps) != 0;
            score.capacity_error =
                fmax(score.capacity_error, fabs(link->capacity_bps / rate_bps - 1));
        }
    }
    assert_int_equal(score.wrong, 0);
    return score;
}

TEST(shared_queues_give_the_wiring_and_the_capacity)
{
    Score score = survey_many(15, false, 1e8, (SimulatedNetwork){0});
    assert_int_equal(score.missed + score.unresolved + score.without_capacity, 0);
    assert_near(score.capacity_error, 0, 0.01);
}

TEST(learning_gives_the_wiring_at_any_speed)
{
    Score score = survey_many(10, true, 1e11, (SimulatedNetwork){0});
    assert_int_equal(score.missed + score.unresolved, 0);
    assert_true(score.without_capacity > 0 && score.capacity_error == 0);
}

TEST(links_that_the_senders_cannot_fill_are_unresolved)
{
    assert_true(survey_many(8, false, 1e11, (SimulatedNetwork){0}).unresolved > 0);
}

TEST(switches_that_flood_are_unresolved)
{
    assert_true(survey_many(4, true, 1e8, (SimulatedNetwork){.floods = true}).unresolved > 0);
}

TEST(loss_never_makes_a_wrong_link)
{
    assert_int_equal(survey_many(8, true, 1e8, (SimulatedNetwork){.loss = 0.02}).wrong, 0);
    assert_int_equal(survey_many(8, false, 1e8, (SimulatedNetwork){.loss = 0.02}).wrong, 0);
}

RUN_TESTS(T(shared_queues_give_the_wiring_and_the_capacity),
          T(learning_gives_the_wiring_at_any_speed),
          T(links_that_the_senders_cannot_fill_are_unresolved),
          T(switches_that_flood_are_unresolved), T(loss_never_makes_a_wrong_link))
