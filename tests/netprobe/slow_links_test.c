#include "netprobe/slow_links.h"
#include "tests/support/maps.h"
#include "tests/support/unit.h"

static void expect_slow(const char *links, const char *expected)
{
    g_autoptr(Topology) map = map_of(links);
    g_autofree double *peers_bps = slow_links_find(map);
    g_autoptr(GString) slow = g_string_new(NULL);
    for (int i = 0; i < (int)map->links->len; i++)
        if (peers_bps[i] > 0)
            g_string_append(slow, topology_link(map, i)->id);
    assert_string_equal(slow->str, expected);
}

TEST(a_link_is_slow_only_beside_its_peers)
{
    expect_slow("n1-s:10 n2-s n3-s", "n1--s");
    expect_slow("n1-s:50 n2-s n3-s n4-s:1000", "");
    expect_slow("n1-s:>10 n2-s n3-s", "");
    expect_slow("n1-s n2-s n3-s2 n4-s2 s-s2:10", "s--s2");
    expect_slow("n1-s1 n2-s1 n3-s2 n4-s2 n5-s3 n6-s3 s1-s:1000 s2-s:1000 s3-s:100", "s3--s");
}

TEST(the_peers_capacity_is_one_that_a_link_has)
{
    g_autoptr(Topology) map = map_of("n1-s:100 n2-s:100 n3-s:1000 n4-s:1000");
    g_autofree double *peers_bps = slow_links_find(map);
    assert_near(peers_bps[0], 1e9, 1);
}

TEST(a_lower_bound_is_rounded_down)
{
    const struct {
        double bps;
        const char *text;
    } cases[] = {{1.08e9, "≥ 1 Gbit/s"},
                 {9.98e7, "≥ 100 Mbit/s"},
                 {1.57e8, "≥ 150 Mbit/s"},
                 {9.6e8, "≥ 960 Mbit/s"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            link_capacity_text(&(Link){.capacity_bps = cases[i].bps, .may_be_faster = true});
        assert_string_equal(text, cases[i].text);
    }
}

RUN_TESTS(T(a_link_is_slow_only_beside_its_peers), T(the_peers_capacity_is_one_that_a_link_has),
          T(a_lower_bound_is_rounded_down))
