#include "tests/support/fat_tree.h"

#include "netprobe/import/import.h"
#include "tests/support/unit.h"

static void append_cable(GString *text, const char *const ends[2], const char *const names[2],
                         int width)
{
    for (int i = 0; i < 2; i++)
        g_string_append_printf(text, "%s %dx EDR - %s ( '%s' - '%s' )\n", ends[i], width, ends[!i],
                               names[i], names[!i]);
}

static void append_leaf(GString *text, int leaf, bool has_tables, int uplink_width)
{
    g_autofree char *name = g_strdup_printf("leaf%d", leaf + 1);
    for (int port = 1; port <= FAT_LEAF_HOSTS + FAT_SPINES; port++) {
        int host = leaf * FAT_LEAF_HOSTS + port, spine = port - FAT_LEAF_HOSTS;
        g_autofree char *near = g_strdup_printf("SW %d %d 0x%x", 100 + leaf, port, 0x100 + leaf),
                        *far = spine > 0 ? g_strdup_printf("SW %d %d 0x%x", 200 + spine, leaf + 1,
                                                           0x200 + spine)
                                         : g_strdup_printf("CA %d 1 0x%x", host, host),
                        *other = spine > 0 ? g_strdup_printf("spine%d", spine)
                                           : g_strdup_printf("n%d mlx5_0", host);
        append_cable(text, (const char *[]){near, far}, (const char *[]){name, other},
                     leaf == 1 && spine == 1 ? uplink_width : 4);
    }
    if (!has_tables)
        return;
    g_string_append_printf(text, "Unicast lids [0x0-0x10] of switch Lid %d guid 0x%x (%s):\n",
                           100 + leaf, 0x100 + leaf, name);
    for (int host = 0; host < FAT_HOSTS; host++)
        g_string_append_printf(text, "0x%04x %03d\n", host + 1,
                               1 + (host / FAT_LEAF_HOSTS == leaf
                                        ? host % FAT_LEAF_HOSTS
                                        : FAT_LEAF_HOSTS + fat_tree_spine_for(host)));
    g_string_append(text, "16 valid lids dumped\n");
}

Topology *fat_tree_import(bool has_tables, int uplink_width)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    for (int leaf = 0; leaf < FAT_HOSTS / FAT_LEAF_HOSTS; leaf++)
        append_leaf(text, leaf, has_tables, uplink_width);
    put_file("fabric.txt", text->str);
    Topology *map = import_map((char *[]){"fabric.txt", NULL}, NETWORK_INFINIBAND, remarks, NULL);
    assert_non_null(map);
    return map;
}
