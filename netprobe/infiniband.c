#include "netprobe/infiniband.h"

#include <glib.h>
#include <math.h>

double infiniband_rate_bps(int lanes, const char *speed)
{
    /* After the line's coding: 8b/10b up to QDR, and then 64b/66b. */
    static const struct {
        const char *name;
        double lane_bps;
    } speeds[] = {
        {"SDR", 2e9},  {"DDR", 4e9},  {"QDR", 8e9},   {"FDR10", 10e9}, {"FDR", 14.0625e9 * 64 / 66},
        {"EDR", 25e9}, {"HDR", 50e9}, {"NDR", 100e9}, {"XDR", 200e9}};
    for (size_t i = 0; lanes > 0 && i < G_N_ELEMENTS(speeds); i++)
        if (g_ascii_strcasecmp(speed, speeds[i].name) == 0)
            return lanes * speeds[i].lane_bps;
    return NAN;
}

/* A LID changes when the subnet manager starts afresh, so a name goes before it. */
static int find_cable(const Topology *fabric, int host, const char *port, int lid)
{
    const GArray *links = topology_node(fabric, host)->links;
    int by_lid = links->len == 1 ? *ARRAY_AT(int, links, 0) : -1;
    ARRAY_EACH (const int, index, links) {
        const Link *link = topology_link(fabric, *index);
        if (g_strcmp0(link_port_at(link, host), port) == 0)
            return *index;
        by_lid = link->lid == lid ? *index : by_lid;
    }
    return lid ? by_lid : -1;
}

int infiniband_take_port(Topology *fabric, int host, const char *port, int lid, double rate_bps)
{
    int index = find_cable(fabric, host, port, lid);
    Link *link = index < 0 ? NULL : topology_link(fabric, index);
    if (link && rate_bps > 0 && !(fabs(link->capacity_bps - rate_bps) < rate_bps / 100)) {
        link->capacity_bps = rate_bps;
        link->may_be_faster = false;
        g_clear_pointer(&link->mode, g_free);
        g_strfreev(link->evidence);
        link->evidence = g_strsplit("driver", " ", 1);
    }
    return index;
}
