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

RUN_TESTS(T(a_link_is_slow_only_beside_its_peers))
