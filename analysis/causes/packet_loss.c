/* A link dropped or corrupted packets, and the job waited for them to be sent again. */
#include "analysis/causes/cause.h"

/* Only a count of lost packets shows it. Most messages may still be on time. */
static double weigh(const LinkSigns *signs)
{
    double weight = signs_loss_weight(signs),
           late = VOTE_WEIGHT * (signs->small_late.yes + signs->large_late.yes);
    return weight + fmin(late, fmax(weight, 0));
}

/* A probe crosses the link twice. */
static void add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    const Culprit *culprit = ARRAY_AT(Culprit, baseline->culprits, finding->culprit);
    const LinkSigns *signs = &culprit->signs;
    const Link *link = topology_link(baseline->model->fabric->topology, culprit->link);
    json_object_update_new(
        facts, json_pack("{so so}", "loss_share",
                         json_measure((signs->segments.lost + signs->probes.lost) /
                                      (signs->segments.sent + 2 * signs->probes.sent)),
                         "resent", json_measure(signs->resent >= 1 ? round(signs->resent) : NAN)));
    ARRAY_EACH (const Host, host, baseline->trace->hosts)
        if ((host->node == link->a || host->node == link->b) &&
            host->nic_errors + host->nic_drops > 0)
            json_object_update_new(facts, json_pack("{so so so}", "nic_host", json_text(host->id),
                                                    "nic_drops", json_measure(host->nic_drops),
                                                    "nic_errors", json_measure(host->nic_errors)));
}

const Cause cause_packet_loss = {
    .name = "packet-loss",
    .kind = KIND_NETWORK,
    .check = CHECK_NETWORK,
    .weigh_link = weigh,
    .is_outside = true,
    .defect = DEFECT_LOSS,
    .add_facts = add_facts,
    .subject = "packet loss on the " LINK,
    .evidence = THE_LINK
    " lost [{loss_share:small_percent} of its ]packets " WHEN
    "[, and the job sent {resent:count} of them again]."
    "[ The interfaces of {nic_host} counted {nic_errors:count} errors and "
    "{nic_drops:count} drops.]"
    "[ Port {port} of {port_host} counted {port_errors:count} errors.]"
    "[{port_flaps:several} The link went down or retrained {port_flaps:count} "
    "times.|{port_flaps:if} The link went down or retrained once.]"
    "[ That port had to send again {port_resends:count} "
    "times.|{is_rdma:if}[{port:if}| The senders' ports had to send again.]]" UNTOLD OR_TRAFFIC,
    .advice =
        "have " THAT_LINK
        "'s [{path:if}cables|cable] and ports checked, or keep the job on one side of it" PREDICTED,
    .untraced = "[{link:if}" THE_LINK " lost packets, and|Packets were lost, and] {host} had to "
                "send {total:count} segments again " WHEN
                ".[{link:if}| The pings did not show which link lost them.]",
};
