/* What changed between two maps. Switches are known by what hangs on them, not by their ids. */
#pragma once

#include "netprobe/topology.h"

typedef enum {
    CHANGE_SLOWER,
    CHANGE_MOVED,
    CHANGE_GONE,
    CHANGE_NEW,
    CHANGE_REWIRED,
    CHANGE_FASTER,
    CHANGE_DETAIL, /* a port, an address or a chassis */
    CHANGE_CERTAINTY,
    CHANGE_KINDS
} ChangeKind;

typedef struct {
    ChangeKind kind;
    int node, link; /* in the new map, or -1 */
    char *sentence;
    char *caption; /* a few words for a picture, or NULL */
} Change;

/* An array of Change, in the order of their kinds. */
GArray *changes_between(const Topology *old, const Topology *new);

json_t *changes_to_json(const GArray *changes, const Topology *new);
