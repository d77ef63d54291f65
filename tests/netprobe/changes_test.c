#include "netprobe/changes.h"
#include "tests/support/maps.h"
#include "tests/support/unit.h"
#include "tests/support/wirings.h"

#define LEFT "n1-sw1 n2-sw1 n3-sw1 "
#define RIGHT "n4-sw2 n5-sw2 n6-sw2 "

static void expect_between(const Topology *old, const Topology *new, const char *expected)
{
    g_autoptr(GArray) changes = changes_between(old, new);
    g_autoptr(GString) said = g_string_new(NULL);
    ARRAY_EACH (const Change, change, changes)
        g_string_append_printf(said, "%s%s", said->len ? " " : "", change->sentence);
    assert_string_equal(said->str, expected);
}

static void expect(const char *before, const char *after, const char *expected)
{
    g_autoptr(Topology) old = map_of(before), new = map_of(after);
    expect_between(old, new, expected);
}

TEST(other_ids_and_measuring_noise_are_no_change)
{
    expect(LEFT RIGHT "sw1-sw2:>200", "n1-sw2:93 n2-sw2 n3-sw2 n4-sw1 n5-sw1 n6-sw1 sw1-sw2:>900",
           "");
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Topology) map = wiring_racks(random, 20 + 20 * (int)seed, 5, 3, 1e8, 1e9);
        expect_between(map, map, "");
    }
}

TEST(a_moved_host_is_told_with_its_neighbours)
{
    expect(LEFT RIGHT "sw1-sw2", "n1-sw1 n4-sw1 n5-sw1 n6-sw1 n2-sw2 n3-sw2 sw1-sw2",
           "n1 moved from sw2 (with n2, n3) to sw1 (with n[4-6]).");
}

TEST(links_that_fell_come_first)
{
    expect(LEFT RIGHT "sw1-sw2:1000", "n1-sw1:1000 n2-sw1 n3-sw1 " RIGHT "sw1-sw2:101",
           "The link between sw1 and sw2 fell from 1 Gbit/s to 100 Mbit/s. "
           "The link between n1 and sw1 rose from 100 Mbit/s to 1 Gbit/s.");
}

TEST(hosts_come_and_go)
{
    g_autoptr(Topology) old = map_of(LEFT "n4-sw1"), new = map_of("n1-sw1 n2-sw1 n9-sw1");
    g_ptr_array_add(new->unreachable, g_strdup("n4"));
    expect_between(
        old, new,
        "n3 is gone. It was on sw1 (with n1, n2, n4). n4 no longer answers. It was on sw1 "
        "(with n[1-3]). n9 is new, on sw1 (with n1, n2).");
}

TEST(a_switch_that_hangs_elsewhere_moves_no_host)
{
    expect(LEFT RIGHT "n7-sw3 n8-sw3 sw1-sw2 sw2-sw3", LEFT RIGHT "n7-sw3 n8-sw3 sw1-sw2 sw1-sw3",
           "sw2 (with n[4-6]) is no longer linked to sw3 (with n7, n8). "
           "sw1 (with n[1-3]) is now linked to sw3 (with n7, n8).");
}

TEST(unresolved_wiring_is_not_taken_for_a_move)
{
    const char *known = LEFT RIGHT "sw1-sw2", *unknown = "n1-u n2-u n3-u n4-u n5-u n6-u";
    expect(known, unknown,
           "u (with n[1-6]) is unresolved now, so changes inside it cannot be seen.");
    expect(unknown, known,
           "sw1 (with n[1-3]) was unresolved before, so changes inside it cannot be seen.");
}

TEST(a_switch_with_another_chassis_has_been_replaced)
{
    g_autoptr(Topology) old = map_of("n1-s n2-s n3-s"), new = map_of("n1-s n2-s n3-s");
    topology_node(old, 1)->chassis = g_strdup("A");
    topology_node(new, 1)->chassis = g_strdup("B");
    expect_between(old, new, "s (with n[1-3]) has been replaced: its chassis is B, and was A.");
}

RUN_TESTS(T(a_switch_with_another_chassis_has_been_replaced),
          T(other_ids_and_measuring_noise_are_no_change),
          T(a_moved_host_is_told_with_its_neighbours), T(links_that_fell_come_first),
          T(hosts_come_and_go), T(a_switch_that_hangs_elsewhere_moves_no_host),
          T(unresolved_wiring_is_not_taken_for_a_move))
