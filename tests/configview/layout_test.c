#include "configview/layout.h"
#include "tests/support/unit.h"
#include "tests/support/wirings.h"

static bool overlap(Box a, Box b)
{
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height &&
           b.y < a.y + a.height;
}

TEST(no_node_overlaps_another_or_leaves_the_page)
{
    for (guint32 seed = 0; seed < 60; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Topology) wiring =
            wiring_random(random, seed == 0 ? 1000 : g_rand_int_range(random, 2, 80), 1e9);
        for (int loops = 0; seed % 3 == 1 && loops < (int)seed / 4; loops++) {
            int a = g_rand_int_range(random, 1, (int)wiring->nodes->len);
            topology_add_link(wiring, NULL, a, g_rand_int_range(random, 0, a));
        }
        topology_add_node(wiring, "alone", NODE_HOST);
        g_autoptr(Layout) layout =
            layout_new(wiring, &(LayoutSizes){80, 50, 60, 40, 30, 90, 3, seed % 2 == 0, 1, NULL});
        for (guint i = 0; i < wiring->nodes->len; i++) {
            Box box = layout->places[i].box;
            assert_true(box.x >= 0 && box.y >= 0 && box.x + box.width <= layout->width &&
                        box.y + box.height <= layout->height);
            for (guint other = 0; other < i; other++)
                assert_false(overlap(box, layout->places[other].box));
        }
    }
}

RUN_TESTS(T(no_node_overlaps_another_or_leaves_the_page))
