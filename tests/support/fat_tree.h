/* A small InfiniBand fabric, as its tools print it: hosts n1 to n16, four on each of leaf1 to
 * leaf4, and a cable from each leaf to spine1 and spine2. Host N has LID N. */
#pragma once

#include "netprobe/topology.h"

enum { FAT_HOSTS = 16, FAT_LEAF_HOSTS = 4, FAT_SPINES = 2 };

/* All count from 0. */
static inline int fat_tree_spine_for(int destination)
{
    return destination % FAT_SPINES;
}

/* Every cable is 4x EDR, but that from leaf2 to spine1, which has `uplink_width`. */
Topology *fat_tree_import(bool has_tables, int uplink_width);
