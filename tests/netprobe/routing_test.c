#include "netprobe/routing.h"
#include "tests/support/maps.h"
#include "tests/support/unit.h"

/* Nodes: n1 0, sw1 1, n2 2, n3 3, sw2 4, n4 5. */
#define MAP "n1-sw1 n2-sw1 n3-sw2 n4-sw2 sw1-sw2"
enum { UPLINK = 4 };

static LinkLoad *spread(const Topology *map, const Exchange *told, guint count,
                        const bool *has_told)
{
    g_autoptr(GArray) exchanges = g_array_append_vals(ARRAY_OF(Exchange), told, count);
    return routing_spread(map, exchanges, has_told, 2);
}

TEST(traffic_that_both_ends_tell_of_counts_once_and_a_strangers_only_on_the_hosts_link)
{
    g_autoptr(Topology) map = map_of(MAP);
    const Exchange told[] = {{0, "n1-ip", "n3-ip", 52e6, 1e6},
                             {3, "n3-ip", "n1-ip", 1e6, 50e6},
                             {2, "n2-ip", "192.0.2.7", 0, 7e6},
                             {2, "an alias", "192.0.2.7", 9e6, 0}};
    g_autoptr(LinkLoad) load = spread(map, told, 4, (bool[]){1, 0, 1, 1, 0, 1});
    const double expected[][2] = {{50e6, 1e6}, {9e6, 7e6}, {1e6, 50e6}, {0, 0}, {50e6, 1e6}};
    for (int i = 0; i < 10; i++)
        assert_near(load->links[i / 2].bps[i % 2], expected[i / 2][i % 2], 1);
    assert_near(link_load_share(load, UPLINK), 0.5, 1e-9);
    assert_string_equal(ARRAY_AT(Talker, load->links[UPLINK].talkers, 0)->to, "n3");
    assert_string_equal(ARRAY_AT(Talker, load->links[1].talkers, 1)->from, "192.0.2.7");
}

TEST(a_link_with_no_witness_beyond_it_is_unknown_not_idle)
{
    g_autoptr(Topology) map = map_of(MAP);
    g_autoptr(LinkLoad) load = spread(map, NULL, 0, (bool[]){1, 0, 1, 0, 0, 0});
    assert_true(load->links[0].bps[0] == 0 && isnan(load->links[2].bps[0]) &&
                isnan(link_load_share(load, UPLINK)));
    assert_int_equal(load->unmeasured->len, 2);
}

TEST(a_runs_lines_are_averaged_and_a_cut_one_is_left_out)
{
    g_autoptr(Topology) map = map_of(MAP), other = map_of("n1-n2");
    const bool all[] = {1, 0, 1, 1, 0, 1};
    g_autoptr(LinkLoad) busy = spread(map, &(Exchange){3, "n3-ip", "n1-ip", 0, 60e6}, 1, all),
                        idle = spread(map, NULL, 0, all);
    g_autoptr(json_t) first = link_load_to_json(busy, NULL), second = link_load_to_json(idle, NULL);
    g_autofree char *one = json_dumps(first, 0), *two = json_dumps(second, 0),
                    *text = g_strconcat(one, "\r\n\n", two, "\n", two, "\n{\"form", NULL);
    put_file("load.jsonl", text);
    g_autoptr(LinkLoad) mean = link_load_read("load.jsonl", map, NULL);
    assert_near(mean->links[UPLINK].bps[0], 20e6, 1);
    assert_near(ARRAY_AT(Talker, mean->links[UPLINK].talkers, 0)->bps, 20e6, 1);
    GError *error = NULL;
    assert_null(link_load_read("load.jsonl", other, &error));
    assert_error(error, "the map has no link \"n1--sw1\"");
    put_file("load.jsonl", "\n{]\n");
    assert_null(link_load_read("load.jsonl", map, &error));
    assert_error(error, "load.jsonl:2:");
}

TEST(a_talkers_mean_is_over_the_time_that_its_link_was_known)
{
    g_autoptr(Topology) map = map_of(MAP);
    g_autoptr(LinkLoad) busy = spread(map, &(Exchange){3, "n3-ip", "n1-ip", 0, 60e6}, 1,
                                      (bool[]){1, 0, 1, 1, 0, 1}),
                        unseen = spread(map, NULL, 0, (bool[]){1, 0, 1, 0, 0, 0});
    g_autoptr(json_t) documents =
        json_pack("[oo]", link_load_to_json(busy, NULL), link_load_to_json(unseen, NULL));
    g_autoptr(LinkLoad) mean = link_load_mean(documents, "load", map, NULL);
    assert_near(mean->links[UPLINK].bps[0], 60e6, 1);
    assert_near(ARRAY_AT(Talker, mean->links[UPLINK].talkers, 0)->bps, 60e6, 1);
}

RUN_TESTS(T(a_talkers_mean_is_over_the_time_that_its_link_was_known),
          T(traffic_that_both_ends_tell_of_counts_once_and_a_strangers_only_on_the_hosts_link),
          T(a_link_with_no_witness_beyond_it_is_unknown_not_idle),
          T(a_runs_lines_are_averaged_and_a_cut_one_is_left_out))
