#include "analysis/causes/evidence.h"

#include "common/search.h"

double sleep_mean(const Sleep *sleep, LoadMeasure measure)
{
    const GArray *samples = sleep->host->samples;
    double sum = 0;
    int count = 0;
    for (size_t i = first_after(samples, sleep->from_ns);
         i < samples->len && sample_start_ns(ARRAY_AT(HostSample, samples, i)) < sleep->to_ns;
         i++, count++)
        sum += fmax(ARRAY_AT(HostSample, samples, i)->load.value[measure], 0);
    return count ? sum / count : 0;
}

/* A program reads its libraries as it starts, and that takes no shortage of memory. */
bool sleep_is_paging(const Sleep *sleep)
{
    const double full_share = 0.9;
    return sleep->stall->major_faults &&
           (!sleep->is_starting || sleep_mean(sleep, LOAD_SWAP_PAGES_PER_S) > 0 ||
            sleep_mean(sleep, LOAD_MEMORY_USED_BYTES) >
                full_share * sleep_mean(sleep, LOAD_MEMORY_TOTAL_BYTES));
}

/* A likelihood ratio of two Poisson rates: that which was seen, but at least one that can cost a
 * job time, against what sound paths lose when a host's buffer overflows now and then. */
static double losses_weight(Losses losses)
{
    const double sound_share = 1e-4, least_costly_share = 1e-3;
    double share = fmax(losses.sent > 0 ? losses.lost / losses.sent : 0, least_costly_share);
    return losses.lost * log(share / sound_share) - losses.sent * (share - sound_share);
}

/* A full queue drops packets too. But then the link is a bottleneck, and nothing large is on time.
 */
double signs_loss_weight(const LinkSigns *signs)
{
    double weight = losses_weight(signs->probes) + losses_weight(signs->segments),
           is_full = signs->large_late.no > 0
                         ? 0
                         : votes_support(signs->queued) * (1 - votes_support(signs->at_speed));
    /* A sound port counts none at all, and a faulty one need not count some in each period. */
    return (weight > 0 ? (1 - is_full) * weight : weight) +
           votes_weight((Votes){5 * signs->faulty.yes, signs->faulty.no / 10});
}

/* A bottleneck has a queue, so lateness counts only where probes found one, if there were probes.
 * The job fills the queues of sound links too, so those count only where it was late. Probes may
 * miss a queue that comes and goes. A small message is late only when it waits behind large ones.
 */
double signs_bottleneck_weight(const LinkSigns *signs, double clearing)
{
    Votes late = {signs->large_late.yes + signs->small_late.yes / 2,
                  clearing * signs->large_late.no};
    if (!(signs->timed_probes > 0))
        return votes_weight(late);
    double shortfall = 1 - votes_support(signs->at_speed);
    double fit = shortfall * votes_support(late);
    /* A link that ran at its mapped rate speaks against it, as a transfer on time does. */
    return votes_weight((Votes){votes_confirmed(late.yes, signs->queued) * shortfall,
                                late.no + clearing * signs->at_speed.yes}) +
           votes_weight((Votes){signs->queued.yes * fit, signs->queued.no / 2});
}
