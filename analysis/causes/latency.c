/* A link held every packet up. */
#include "analysis/causes/cause.h"

/* A quick probe is not merely unlikely across a delay, and so counts for so many slow ones. */
static const double refuting = 5;

/* It lets nothing through on time, however small. Where probes were timed, they decide. */
static double weigh(const LinkSigns *signs)
{
    /* One that makes large transfers late makes them all late, but so does a slow link. */
    if (!(signs->timed_probes > 0))
        return votes_weight(signs->small_late) +
               (signs->large_late.yes > 0 ? votes_weight(signs->large_late) / 2 : 0);
    double late = votes_confirmed(signs->small_late.yes + signs->large_late.yes, signs->delayed);
    return votes_weight((Votes){signs->delayed.yes + late, refuting * signs->delayed.no});
}

static double peers_latency_ns(const MappedLink *mapped)
{
    return 1e9 * mapped->link->latency_s > 4 * mapped->usual_latency_ns + 250000
               ? fmax(mapped->usual_latency_ns, 1)
               : 0;
}

const Cause cause_latency = {
    .name = "latency",
    .kind = KIND_NETWORK,
    .check = CHECK_NETWORK,
    .weigh_link = weigh,
    .find_on_map = peers_latency_ns,
    .is_outside = true,
    .defect = DEFECT_DELAY,
    .subject = "the delay on the " LINK,
    .evidence = THE_LINK
    " [has a delay of {latency_ns:time} on the map, where its peers have {peers:time}|"
    "delayed packets " WHEN
    ": [probes took {probe_delay_ns:time} [{is_mapped:if}longer each way than "
    "the map says|each way]|" LATE_ONES " came {delay_ns:time} late, however small]]." UNTOLD
    "[{peers:if}|" OR_TRAFFIC "]",
    .advice = "tell whoever runs the network, or keep the job on one side of " THAT_LINK PREDICTED
        ALSO_DIRECT,
    .untraced = THE_LINK " delayed packets by {probe_delay_ns:time} " WHEN
                         ", and did so without the job too.",
};
