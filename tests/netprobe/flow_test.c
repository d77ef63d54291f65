#include "netprobe/flow.h"
#include "tests/support/unit.h"

TEST(a_stall_and_a_loss_change_neither_the_usual_rate_nor_the_queue)
{
    Arrival arrivals[TRAIN_PACKETS];
    int64_t gap_ns = (int64_t)flow_gap_ns(1e8);
    for (int i = 0; i < TRAIN_PACKETS; i++)
        arrivals[i] = (Arrival){5 + i * gap_ns, 3600 * NS_PER_S + i * gap_ns, 0};
    arrivals[10].arrived_ns = arrivals[11].arrived_ns = arrivals[12].arrived_ns;
    arrivals[30] = (Arrival){0};
    Reception got = flow_reception(arrivals, TRAIN_PACKETS);
    assert_int_equal(got.packets, TRAIN_PACKETS - 1);
    assert_near(got.usual_bps, 1e8, 1e4);
    assert_near(got.queue_ns, 0, 1);
}

TEST(a_flow_that_outruns_its_link_shows_the_link_and_a_queue)
{
    Arrival arrivals[40];
    int64_t gap_ns = (int64_t)flow_gap_ns(1e8);
    for (int i = 0; i < 40; i++)
        arrivals[i] = (Arrival){i * gap_ns / 2, 1 + i * gap_ns, 0};
    Reception got = flow_reception(arrivals, 40);
    assert_near(got.mean_bps, 1e8, 1e4);
    assert_near(got.queue_ns, 15.0 * (double)gap_ns, 100);
    assert_true(isnan(flow_reception(arrivals, 6).usual_bps));
}

TEST(bursts_are_noticed_and_a_cards_stamps_see_through_them)
{
    Arrival arrivals[TRAIN_PACKETS];
    const int64_t gigabit_ns = 11536;
    for (int i = 0; i < TRAIN_PACKETS; i++)
        arrivals[i] = (Arrival){i, 1 + (i - i % 8) * gigabit_ns + i % 8 * INT64_C(700), 0};
    Reception got = flow_reception(arrivals, TRAIN_PACKETS);
    assert_true(got.is_bunched && !got.is_by_card);
    assert_near(got.sustained_bps, 1e9, 1e6);
    for (int i = 0; i < TRAIN_PACKETS; i++)
        arrivals[i].card_ns = 77 + i * gigabit_ns;
    got = flow_reception(arrivals, TRAIN_PACKETS);
    assert_true(!got.is_bunched && got.is_by_card);
    assert_near(got.usual_bps, 1e9, 1e6);
}

RUN_TESTS(T(bursts_are_noticed_and_a_cards_stamps_see_through_them),
          T(a_stall_and_a_loss_change_neither_the_usual_rate_nor_the_queue),
          T(a_flow_that_outruns_its_link_shows_the_link_and_a_queue))
