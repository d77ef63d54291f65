#include "loadmon/jobs/losses.h"

#include <math.h>
#include <string.h>

/* Of a look's span: every host takes about so much. */
static const double least_share = 0.03;

/* Of a CPU: fewer to spare or to lack are none. */
static const double telling_cpus = 0.4;

/* What no counter shows, such as cold caches. */
static const double unseen_factor = 1.25;

static const double longest_fault_s = 0.02;

/* Linux waits at least so long before it sends again unasked. A busy host loses up to that share of
 * segments with no link at fault. */
static const double least_timeout_s = 0.2, sound_share = 5e-4;

static JobLoss *add(const JobLook *look, GArray *losses, const char *cause, double lost_s,
                    double low_s, double high_s)
{
    if (!(lost_s >= least_share * look->span_s))
        return NULL;
    JobLoss loss = {cause,
                    .from_s = look->from_s,
                    .to_s = look->from_s + look->span_s,
                    .lost_s = fmin(lost_s, look->span_s),
                    .low_s = fmin(low_s, look->span_s),
                    .high_s = fmin(high_s, look->span_s)};
    g_array_append_val(losses, loss);
    return ARRAY_AT(JobLoss, losses, losses->len - 1);
}

/* For a share of the threads' delays. Their time in the kernel may all be polling for messages,
 * which loses nothing by being put off. */
static JobLoss *add_delay(const JobLook *look, GArray *losses, const char *cause, double share)
{
    double polling = fmin(fmax(look->system_s / look->cpu_s, 0), 1);
    return add(look, losses, cause, share * look->worst_delay_s,
               share * (1 - polling) * look->delay_s / MAX(look->threads, 1),
               unseen_factor * share * look->delay_s);
}

static void name(JobLoss *loss, const Rival *rival)
{
    if (!loss || !rival)
        return;
    memcpy(loss->process, rival->name, sizeof loss->process);
    loss->uid = rival->uid;
}

/* Returns the share of the delays that it accounts for. Threads that spin for each other can lose
 * nearly all their time by taking turns. */
static double add_crowding(const JobLook *look, GArray *losses, double left)
{
    double wanted = (look->cpu_s + left * look->delay_s) / look->span_s;
    if (!look->held_cpus || wanted - look->held_cpus < telling_cpus)
        return 0;
    double share = fmin((wanted - look->held_cpus) * look->span_s / look->delay_s, left);
    bool had_others = look->allowed_cpus > look->held_cpus && look->idle_cpus > telling_cpus;
    JobLoss *loss = add_delay(look, losses, had_others ? "binding" : "oversubscription", share);
    if (loss) {
        loss->low_s = had_others ? loss->low_s / unseen_factor : 0;
        loss->high_s = look->span_s;
        loss->count = round(wanted);
        loss->cpus = look->held_cpus;
    }
    return share;
}

/* No process is blamed for more than twice the time that it ran. */
static double add_rivals(const JobLook *look, GArray *losses, double left)
{
    double near_s = 0, claimed = 0;
    ARRAY_EACH (const Rival, rival, look->rivals)
        near_s += rival->near_s;
    ARRAY_EACH (const Rival, rival, look->rivals) {
        double share = rival->near_s > 0
                           ? fmin(left * rival->near_s / near_s, 2 * rival->cpu_s / look->delay_s)
                           : 0;
        name(add_delay(look, losses, "cpu-contention", share), rival);
        claimed += share;
    }
    return claimed;
}

static void find_cpu(const JobLook *look, GArray *losses)
{
    double stolen_s = look->steal_share * look->span_s;
    if (look->threads)
        add(look, losses, "cpu-steal", stolen_s, stolen_s, stolen_s * look->threads);
    if (look->is_stopped)
        add(look, losses, "suspended", look->span_s, look->span_s / 2, look->span_s);
    if (!(look->worst_delay_s >= least_share * look->span_s))
        return;
    double throttled = fmin(fmax(look->throttled_s, 0) / look->worst_delay_s, 1),
           left = 1 - throttled;
    add_delay(look, losses, "cpu-throttle", throttled);
    left -= add_crowding(look, losses, left);
    left -= add_rivals(look, losses, left);
    add_delay(look, losses, "unexplained", left);
}

/* Faults with memory to spare are files being read for the first time. */
static bool find_paging(const JobLook *look, GArray *losses)
{
    if (!look->lacks_memory || !(look->faults > 0))
        return false;
    double asleep_s = fmin(look->asleep_s, look->faults * longest_fault_s),
           kernel_s = fmax(look->system_s, 0) / MAX(look->threads, 1);
    JobLoss *loss =
        isnan(look->memory_stall_s)
            ? add(look, losses, "paging", asleep_s + kernel_s / 2, asleep_s / 2,
                  unseen_factor * (asleep_s + kernel_s))
            : add(look, losses, "paging", look->memory_stall_s, look->memory_stall_s / 2,
                  unseen_factor * (look->memory_stall_s + kernel_s));
    const Rival *worst = NULL;
    ARRAY_EACH (const Rival, rival, look->rivals)
        worst = rival->faults > (worst ? worst->faults : look->faults / 5) ? rival : worst;
    name(loss, worst);
    if (loss)
        loss->count = look->faults;
    return true;
}

/* Its own file calls are no fault, and only a neighbour tells them from one. With no count of the
 * stalls, a look stands for the time that it did not run. */
static void find_storage(const JobLook *look, GArray *losses)
{
    double stalled_s = !isnan(look->io_stall_s) ? look->io_stall_s
                       : look->is_blocked
                           ? look->span_s - (look->cpu_s + look->delay_s) / MAX(look->threads, 1)
                           : 0;
    const Rival *neighbour = NULL;
    ARRAY_EACH (const Rival, rival, look->rivals)
        neighbour = rival->is_blocked && (!neighbour || rival->cpu_s > neighbour->cpu_s)
                        ? rival
                        : neighbour;
    name(add(look, losses, neighbour ? "io-wait" : "file-io", stalled_s, stalled_s / 4,
             unseen_factor * stalled_s),
         neighbour);
}

/* A probe of a tail goes out after up to a timeout, and any other resend within a few round trips.
 */
static void find_resends(const JobLook *look, GArray *losses)
{
    if (!look->threads || !(look->resends > sound_share * look->segments))
        return;
    double timeouts_s = least_timeout_s * fmax(look->timeouts, 0),
           probes_s = least_timeout_s * fmin(fmax(look->tail_probes, 0), look->resends);
    JobLoss *loss =
        add(look, losses, "packet-loss", timeouts_s + probes_s / 2 + look->resends * 1e-3,
            timeouts_s / 2, timeouts_s + probes_s + look->resends * 1e-2);
    if (loss)
        loss->count = look->resends;
}

void job_losses_find(const JobLook *look, GArray *losses)
{
    find_cpu(look, losses);
    if (!find_paging(look, losses))
        find_storage(look, losses);
    find_resends(look, losses);
}
