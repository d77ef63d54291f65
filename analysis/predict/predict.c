#include "analysis/predict/predict.h"

#include "analysis/predict/setup.h"

#include <math.h>

/* Below about 60 Mbit/s, a pvmd sends a fragment again before the first can have been confirmed. */
static const double resending_ns_per_byte = 8e9 / 60e6;

static Outcome outcome_of(const Trace *trace, const Replay *replay)
{
    double busy_ns = 0, own_ns = 0, wall_ns = fmax((double)replay->wall_ns, 1);
    g_autofree int *in_step = g_new0(int, trace->steps->len);
    ARRAY_EACH (const Task, task, trace->tasks)
        in_step[task->step]++;
    for (int task = 0; task < trace_task_count(trace); task++) {
        busy_ns += replay->tasks[task].busy_ns / in_step[trace_task(trace, task)->step];
        own_ns += replay->tasks[task].own_ns / in_step[trace_task(trace, task)->step];
    }
    return (Outcome){replay->wall_ns, fmin(busy_ns / wall_ns, 1), fmax(wall_ns - own_ns, 0)};
}

static bool is_weighty(const Baseline *baseline, const Culprit *culprit)
{
    return culprit->taken_ns >= baseline->trace->wall_ns / 20;
}

static bool crosses_slow_link(const Baseline *baseline, const Route *route)
{
    ARRAY_EACH (const Culprit, culprit, baseline->culprits)
        if (culprit->cause->defect == DEFECT_RATE && is_weighty(baseline, culprit) &&
            route_crosses(route, culprit->link))
            return true;
    return false;
}

static void warn_of_daemons(const Baseline *baseline, const Setup *setup, GPtrArray *warnings)
{
    const Model *model = baseline->model;
    const Trace *trace = model->trace;
    g_auto(Routes) old_routes = routes_new(model->fabric), routes = routes_new(setup->fabric);
    g_auto(OrderedMap) seen = ORDERED_MAP_OF(uint64_t);
    bool may_resend = false;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        ARRAY_EACH (const Send, send, task->sends) {
            uint64_t key = key_of_pair(index, send->receipt.task);
            if (!send_is_matched(send) || !send_has_daemons(task, send) ||
                send->bytes <= FRAGMENT_BYTES || ordered_map_find(&seen, key))
                continue;
            ordered_map_add(&seen, key);
            Route old = routes_between(&old_routes, task->host,
                                       model->job.host_of[send->receipt.task]),
                  route = routes_between(&routes, setup->host_of[index],
                                         setup->host_of[send->receipt.task]);
            may_resend |= fmax(old.ns_per_byte, route.ns_per_byte) > resending_ns_per_byte ||
                          crosses_slow_link(baseline, &old);
        }
    }
    if (may_resend)
        g_ptr_array_add(warnings, g_strdup("Messages go through PVM's daemons, which resend early "
                                           "on so slow a link, and may take several times as long. "
                                           "pvm_setopt(PvmRoute, PvmRouteDirect) avoids that."));
}

/* Such a fault is known only by the messages that it hit. */
static void warn_of_faults(const Baseline *baseline, const Setup *setup, GPtrArray *warnings)
{
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        const Culprit *culprit = baseline_culprit(baseline, i);
        if (culprit->link == NOBODY || setup->is_removed[i] || !is_weighty(baseline, culprit))
            continue;
        g_autofree char *name = fabric_link_name(baseline->model->fabric, culprit->link);
        g_ptr_array_add(
            warnings,
            g_strdup_printf(
                "Messages across the link %s were later than the map allows, and how that fault "
                "would act on the changed network is unknown. --quiet-links removes it.",
                name));
    }
}

static void warn_of_hosts(const Model *model, const Setup *setup, GPtrArray *warnings)
{
    typedef struct {
        uint64_t host_and_step;
        int ranks;
    } Crowd;
    g_auto(OrderedMap) crowds = ORDERED_MAP_OF(Crowd);
    bool is_crowded = false, is_blind = false;
    ARRAY_EACH (const JobProcess, process, model->job.processes) {
        int host = setup->host_of[process->first_task];
        Crowd *crowd = ordered_map_at(
            &crowds, key_of_pair(host, trace_task(model->trace, process->first_task)->step));
        crowd->ranks += process->runtime == RUNTIME_MPI;
        is_crowded |= setup->processors[host].is_shared &&
                      crowd->ranks > ceil(setup->processors[host].cpus - 0.01);
        is_blind |= setup->processors[host].is_shared &&
                    !trace_host(model->trace, process->host)->samples->len;
    }
    if (is_crowded)
        g_ptr_array_add(
            warnings,
            g_strdup("A host would have more MPI ranks than CPUs. Ranks that spin while they wait "
                     "make that far slower, unless the library is told to yield."));
    if (is_blind)
        g_ptr_array_add(warnings, g_strdup("The run does not say how many CPUs its hosts have."));
}

static GPtrArray *warnings_for(const Baseline *baseline, const Change *change, const Setup *setup)
{
    const Trace *trace = baseline->trace;
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    if (!trace->is_complete)
        g_ptr_array_add(warnings, g_strdup("The run is not complete."));
    if (trace_unrecorded_share(trace) > MOST_UNRECORDED_SHARE)
        g_ptr_array_add(warnings,
                        g_strdup(trace_unaccounted_share(trace) > MOST_UNRECORDED_SHARE
                                     ? "The recording has gaps, which are replayed as they were."
                                     : "Much of the run has only totals over time, so the estimate "
                                       "is rough there."));
    if (ABS(baseline->unchanged.wall_ns - trace->wall_ns) > trace->wall_ns / 50)
        g_ptr_array_add(warnings,
                        g_strdup("Even with nothing changed, the replay is more than 2% off."));
    if (baseline->farm.master != NOBODY)
        g_ptr_array_add(
            warnings,
            g_strdup_printf("Task %d hands out work to whoever is free, and would deal "
                            "differently. This is an estimate from the rate of all its workers.",
                            baseline->farm.master));
    if (change->grain > 0 && change->grain != 1)
        g_ptr_array_add(warnings, g_strdup("Another grain makes another program. Only the cost of "
                                           "each message is changed here."));
    if (change->has_quiet_hosts && !trace_host(trace, trace_task(trace, 0)->host)->processes->len)
        g_ptr_array_add(
            warnings,
            g_strdup("The run has no record of other processes, so none could be removed."));
    warn_of_hosts(baseline->model, setup, warnings);
    warn_of_daemons(baseline, setup, warnings);
    if (!setup->is_rewired && !setup->is_moved)
        return warnings;
    if (!trace->run->topology)
        g_ptr_array_add(warnings, g_strdup("The run has no map, so its hosts are taken to hang on "
                                           "one switch, as fast as its best message."));
    warn_of_faults(baseline, setup, warnings);
    return warnings;
}

bool predict(const Baseline *baseline, const Change *change, Prediction *prediction, GError **error)
{
    const Trace *trace = baseline->trace;
    g_auto(Setup) setup = {0};
    if (!setup_prepare(&setup, baseline, change, error))
        return false;
    Conditions conditions = {setup.is_removed, setup.fabric, setup.is_moved ? setup.host_of : NULL,
                             setup.processors, .grain = change->grain};
    g_auto(Replay) result = baseline_replay(baseline, &conditions);
    if (change->is_balanced) {
        conditions.work = setup.work = baseline_even_work(baseline, &result);
        replay_clear(&result);
        result = baseline_replay(baseline, &conditions);
    }
    *prediction = (Prediction){outcome_of(trace, &baseline->unchanged), outcome_of(trace, &result),
                               warnings_for(baseline, change, &setup),
                               g_ptr_array_new_with_free_func(g_free)};
    for (int task = 0; task < trace_task_count(trace); task++)
        g_ptr_array_add(prediction->hosts, g_strdup(setup.hosts->pdata[setup.host_of[task]]));
    return true;
}

void prediction_clear(Prediction *prediction)
{
    g_clear_pointer(&prediction->warnings, g_ptr_array_unref);
    g_clear_pointer(&prediction->hosts, g_ptr_array_unref);
}
