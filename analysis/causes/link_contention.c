/* Others' traffic filled a link. */
#include "analysis/causes/cause.h"

/* Less of a link than this leaves the job nearly all of its rate. */
static const double busy_share = 0.2;

/* Traffic may fill one way only, so a message that was on time says little. */
static const double on_time_vote = 0.1;

/* Where the traffic was
 * seen it outranks a slow link, which is only inferred. Its readings are coarser than periods. */
static double weigh(const LinkSigns *signs)
{
    return signs->foreign_share >= busy_share
               ? signs_bottleneck_weight(signs, on_time_vote) + VOTE_WEIGHT
               : signs_bottleneck_weight(signs, 1) - VOTE_WEIGHT / 2;
}

const Cause cause_link_contention = {
    .name = "link-contention",
    .kind = KIND_NETWORK,
    .check = CHECK_NETWORK,
    .weigh_link = weigh,
    .is_outside = true,
    .defect = DEFECT_LOAD,
    .subject = "other traffic on the " LINK,
    .evidence = THE_LINK " ({capacity_bps:capacity}) carried {foreign_bps:rate} that was not "
                         "this job's " WHEN
                         ", [most of it from {talker} to {listener}|by the counters of port {port} "
                         "of {port_host}|between hosts with no pmond]." UNTOLD,
    .advice = "run when that traffic has ended, or keep the job on one side of the link" PREDICTED
        ALSO_DIRECT,
};
