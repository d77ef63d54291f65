#include "netprobe/paths.h"
#include "netprobe/slow_links.h"
#include "tests/support/fat_tree.h"
#include "tests/support/maps.h"
#include "tests/support/unit.h"

/* "sw1>sw2:0.5 …", in any order. */
static void assert_spread(const Topology *map, const char *from, const char *to,
                          const char *expected)
{
    g_autoptr(Paths) paths = paths_new(map);
    g_autoptr(GArray) all = paths_spread(paths, topology_find(map, from), topology_find(map, to));
    g_autofree char *padded = g_strconcat(" ", expected, " ", NULL);
    g_auto(GStrv) words = g_strsplit(expected, " ", -1);
    assert_int_equal(all->len, g_strv_length(words));
    ARRAY_EACH (const Crossing, crossing, all) {
        g_autofree char *word =
            g_strdup_printf(" %s>%s:%g ", topology_node(map, crossing->from)->id,
                            topology_node(map, crossing->to)->id, crossing->share);
        assert_contains(padded, word);
    }
}

TEST(tables_choose_the_path_and_without_them_traffic_spreads)
{
    g_autoptr(Topology) routed = fat_tree_import(true, 4), plain = fat_tree_import(false, 4);
    assert_spread(routed, "n1", "n5", "n1>leaf1:1 leaf1>spine1:1 spine1>leaf2:1 leaf2>n5:1");
    assert_spread(routed, "n1", "n6", "n1>leaf1:1 leaf1>spine2:1 spine2>leaf2:1 leaf2>n6:1");
    assert_spread(routed, "n1", "n2", "n1>leaf1:1 leaf1>n2:1");
    assert_spread(plain, "n1", "n5",
                  "n1>leaf1:1 leaf1>spine1:0.5 leaf1>spine2:0.5 spine1>leaf2:0.5 spine2>leaf2:0.5 "
                  "leaf2>n5:1");
}

TEST(a_hosts_rails_share_its_traffic_and_no_path_leads_through_it)
{
    g_autoptr(Topology) map = map_of("n1-sw1 n1-sw2 n2-sw1 n2-sw2 n3-sw2 n4-sw1 sw1-sw3 sw2-sw3");
    assert_spread(map, "n1", "n2", "n1>sw1:0.5 n1>sw2:0.5 sw1>n2:0.5 sw2>n2:0.5");
    assert_spread(map, "n1", "n3", "n1>sw2:1 sw2>n3:1");
    assert_spread(map, "n4", "n3", "n4>sw1:1 sw1>sw3:1 sw3>sw2:1 sw2>n3:1");
}

TEST(a_cable_with_fewer_lanes_than_its_peers_is_the_only_slow_one)
{
    g_autoptr(Topology) map = fat_tree_import(false, 2);
    g_autofree double *peers_bps = slow_links_find(map);
    for (int i = 0; i < (int)map->links->len; i++)
        assert_near(peers_bps[i],
                    g_str_equal(topology_link(map, i)->id, "leaf2--spine1:2") ? 1e11 : 0, 0);
}

TEST(so_are_all_of_a_leafs_uplinks_if_they_are_slower_than_its_hosts_cables)
{
    g_autoptr(Topology) map = fat_tree_import(false, 4);
    int leaf = topology_find(map, "leaf3"), slow = 0;
    ARRAY_EACH (Link, link, map->links)
        link->capacity_bps = link->a == leaf ? 4e10 : link->capacity_bps;
    g_autofree double *peers_bps = slow_links_find(map);
    for (guint i = 0; i < map->links->len; i++)
        slow += peers_bps[i] > 0;
    assert_int_equal(slow, FAT_SPINES);
}

RUN_TESTS(T(so_are_all_of_a_leafs_uplinks_if_they_are_slower_than_its_hosts_cables),
          T(tables_choose_the_path_and_without_them_traffic_spreads),
          T(a_hosts_rails_share_its_traffic_and_no_path_leads_through_it),
          T(a_cable_with_fewer_lanes_than_its_peers_is_the_only_slow_one))
