/* random_lab SEED RATE...: prints a lab of 4 to 32 hosts on up to four levels of switches. Each
 * link gets one of the rates, of which "none" is unshaped. The seed alone fixes the wiring. */
#include "common/base.h"

#include <stdio.h>
#include <stdlib.h>

enum { LEVELS = 4, MAX_SWITCHES = 10 };
typedef enum { STAR, CHAIN, BUSHY, LOPSIDED, SHAPES } Shape;

typedef struct {
    int parent, level, hosts;
    bool is_router, has_child;
} Box;

static int grow(GRand *random, Shape shape, int hosts, Box *boxes)
{
    int most = shape == STAR ? 1 : MIN(shape == CHAIN ? LEVELS : MAX_SWITCHES, hosts / 2);
    int count = g_rand_int_range(random, MIN(2, most), most + 1);
    boxes[0] = (Box){.parent = -1, .level = 1};
    for (int i = 1; i < count; i++) {
        int parent = shape == CHAIN || (shape == LOPSIDED && g_rand_boolean(random))
                         ? i - 1
                         : g_rand_int_range(random, 0, shape == BUSHY ? (i + 1) / 2 : i);
        while (boxes[parent].level == LEVELS)
            parent = boxes[parent].parent;
        boxes[i] = (Box){.parent = parent, .level = boxes[parent].level + 1};
        boxes[parent].has_child = true;
    }
    return count;
}

static void print_rate(GRand *random, int count, char **rates)
{
    const char *rate = rates[g_rand_int_range(random, 0, count)];
    printf(g_str_equal(rate, "none") ? "\n" : " rate=%s\n", rate);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    guint32 seed = (guint32)strtoul(argv[1], NULL, 10);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed),
                     speeds = g_rand_new_with_seed(seed + 1000);
    Shape shape = seed % 10 == 0 ? STAR : 1 + seed % (SHAPES - 1);
    int hosts = g_rand_int_range(random, 4, 33);
    Box boxes[MAX_SWITCHES];
    int count = grow(random, shape, hosts, boxes);
    g_autoptr(GArray) places = ARRAY_OF(int), names = ARRAY_OF(int);
    for (int i = 0; i < count; i++) {
        boxes[i].is_router = seed % 4 == 3 && boxes[i].has_child && (!i || g_rand_boolean(random));
        printf("%s s%d", boxes[i].is_router ? "router" : "switch", i);
        if (i)
            printf(" on s%d", boxes[i].parent);
        print_rate(speeds, i ? argc - 2 : 1, i ? argv + 2 : (char *[]){"none"});
        if (!boxes[i].has_child)
            g_array_append_vals(places, (int[]){i, i}, 2);
    }
    while ((int)places->len < hosts) {
        int box = g_rand_int_range(random, 0, count);
        if (!boxes[box].is_router || g_rand_int_range(random, 0, 4) == 0)
            g_array_append_val(places, box);
    }
    /* Addresses follow the order of the lines, so neither they nor the names tell the wiring. */
    for (int i = 1; i <= hosts; i++)
        g_array_insert_val(names, (guint)g_rand_int_range(random, 0, i), i);
    ARRAY_EACH (const int, name, names) {
        guint pick = (guint)g_rand_int_range(random, 0, (int)places->len);
        printf("host n%d on s%d", *name, *ARRAY_AT(int, places, pick));
        print_rate(speeds, argc - 2, argv + 2);
        g_array_remove_index_fast(places, pick);
    }
    return 0;
}
