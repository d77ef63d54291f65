#include "loadview/panels/shifts.h"

static int64_t common_shift_ns(const Selection *selection)
{
    for (guint host = 1; host < selection->index->hosts->len; host++)
        if (selection->host_shift_ns[host] != selection->host_shift_ns[0])
            return 0;
    return selection->host_shift_ns[0];
}

int64_t link_shift_ns(const Selection *selection, int link)
{
    const RunIndex *index = selection->index;
    const Link *ends = topology_link(index->topology, link);
    for (int host = 0; host < (int)index->hosts->len; host++)
        if (index_host(index, host)->node == ends->a || index_host(index, host)->node == ends->b)
            return selection->host_shift_ns[host];
    return common_shift_ns(selection);
}

int64_t finding_shift_ns(const Selection *selection, const IndexFinding *finding)
{
    return finding->host != NOBODY   ? selection->host_shift_ns[finding->host]
           : finding->link != NOBODY ? link_shift_ns(selection, finding->link)
                                     : common_shift_ns(selection);
}

bool has_trouble_at(const Selection *selection, int host, int link, int64_t time_ns)
{
    ARRAY_EACH (const IndexFinding, finding, selection->index->findings) {
        if (host != NOBODY ? !index_finding_blames(finding, host) : finding->link != link)
            continue;
        int64_t own_ns = time_ns - (host != NOBODY ? selection->host_shift_ns[host]
                                                   : link_shift_ns(selection, link));
        if (finding->from_ns <= own_ns && own_ns <= finding->to_ns &&
            selection_shows(selection, PART_FINDINGS))
            return true;
    }
    return false;
}
