/* A link carried less than its peers, or than the map says. */
#include "analysis/causes/cause.h"

/* It lets no large message through on time. */
static double weigh(const LinkSigns *signs)
{
    return signs_bottleneck_weight(signs, 1);
}

static double peers_bps(const MappedLink *mapped)
{
    return mapped->peers_bps > 1.3 * mapped->link->capacity_bps ? mapped->peers_bps : 0;
}

const Cause cause_slow_link = {
    .name = "slow-link",
    .kind = KIND_NETWORK,
    .check = CHECK_NETWORK,
    .weigh_link = weigh,
    .find_on_map = peers_bps,
    .is_outside = true,
    .defect = DEFECT_RATE,
    .subject = "the slow " LINK,
    .evidence = THE_LINK
    " [is slow: [port {port} of {port_host} runs at|{has_speeds:if}its interface runs at|the map "
    "gives it] {capacity_bps:capacity}, "
    "where its peers have "
    "{peers:capacity}.|was slow " WHEN ": " LATE_ONES " took {stretch:times} times as long "
    "as [{links:if}its|{has_speeds:if}the hosts'|the best link's] {capacity_bps:capacity} would "
    "allow[, as if it had about "
    "{effective_bps:capacity}]"
    "[{is_queued:if}, and [{is_rdma:if}their senders' ports were stalled|probes found a queue "
    "there]]." UNTOLD "[{knows_link_load:if}| Whether other traffic filled it is unknown.]]",
    .advice = "check " THAT_LINK "'s [{path:if}cables and speed settings|cable and speed setting], "
              "or keep the job on one side of it" PREDICTED ALSO_DIRECT,
    .untraced = THE_LINK " [is slow: it runs at {capacity_bps:capacity}, where its peers "
                         "have {peers:capacity}.|queued packets for {probe_delay_ns:time} " WHEN
                         ", though the job's hosts sent only {carried_bps:capacity} of its "
                         "{capacity_bps:capacity}. Whether other traffic filled it is unknown.]",
};
