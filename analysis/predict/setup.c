#include "analysis/predict/setup.h"

#include "analysis/replay/processors.h"

#include <math.h>
#include <string.h>

static int find_host(const Setup *setup, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(setup->host_index, name)) - 1;
}

static int add_host(Setup *setup, const char *name)
{
    g_ptr_array_add(setup->hosts, g_strdup(name));
    g_hash_table_insert(setup->host_index, setup->hosts->pdata[setup->hosts->len - 1],
                        GUINT_TO_POINTER(setup->hosts->len));
    return (int)setup->hosts->len - 1;
}

static int host_named(Setup *setup, const char *name)
{
    return find_host(setup, name) != NOBODY ? find_host(setup, name) : add_host(setup, name);
}

/* The threads of a process move together. */
static void place(Setup *setup, const JobProcess *process, int host)
{
    for (int task = process->first_task; task < process->end_task; task++)
        setup->host_of[task] = host;
}

static void spread(Setup *setup, const Model *model, const GArray *hosts)
{
    g_autofree uint64_t *placed = g_new0(uint64_t, model->trace->steps->len);
    ARRAY_EACH (const JobProcess, process, model->job.processes) {
        int step = trace_task(model->trace, process->first_task)->step;
        uint64_t all = (uint64_t)ARRAY_AT(TraceStep, model->trace->steps, step)->processes,
                 turn = placed[step]++;
        place(setup, process, *ARRAY_AT(int, hosts, turn *MIN(hosts->len, all) / all));
    }
}

static GArray *choose_hosts(Setup *setup, const Trace *trace, const Topology *map, int count)
{
    g_auto(OrderedMap) chosen = ORDERED_MAP_OF(uint64_t);
    ARRAY_EACH (const Task, task, trace->tasks)
        ordered_map_at(&chosen, (uint64_t)task->host);
    for (guint i = 0; map && i < map->nodes->len && (int)chosen.rows->len < count; i++)
        if (node_is_named_host(topology_node(map, (int)i)))
            ordered_map_at(&chosen, (uint64_t)host_named(setup, topology_node(map, (int)i)->id));
    for (int number = 1; (int)chosen.rows->len < MIN(count, trace_task_count(trace)); number++) {
        g_autofree char *name = g_strdup_printf("new%d", number);
        ordered_map_at(&chosen, (uint64_t)host_named(setup, name));
    }
    GArray *hosts = ARRAY_OF(int);
    for (guint i = 0; i < chosen.rows->len && (int)i < count; i++)
        g_array_append_vals(hosts, &(int){(int)*ordered_map_row(&chosen, i)}, 1);
    return hosts;
}

static bool move_task(Setup *setup, const Model *model, const Topology *map, const Move *move,
                      GError **error)
{
    const Trace *trace = model->trace;
    if (move->task >= trace_task_count(trace))
        return FAIL(error, "--place: the run has no task %d. It has 0 to %d.", move->task,
                    trace_task_count(trace) - 1);
    if (find_host(setup, move->host) == NOBODY &&
        (!map || topology_find_host(map, move->host, move->host) < 0))
        return FAIL(
            error,
            "--place: neither the run nor its map has a host \"%s\". --hosts takes new ones.",
            move->host);
    place(setup, job_process_of(&model->job, move->task), host_named(setup, move->host));
    return true;
}

static bool place_tasks(Setup *setup, const Model *model, const Change *change, GError **error)
{
    const Trace *trace = model->trace;
    const Topology *map = change->topology ? change->topology : trace->run->topology;
    g_autoptr(GArray) hosts =
        change->host_count ? choose_hosts(setup, trace, map, change->host_count) : ARRAY_OF(int);
    for (char *const *name = change->hosts; name && *name; name++)
        g_array_append_vals(hosts, &(int){host_named(setup, *name)}, 1);
    for (guint i = 0; change->states && i < change->states->len; i++)
        host_named(setup, ARRAY_AT(HostState, change->states, i)->name);
    if (hosts->len)
        spread(setup, model, hosts);
    for (guint i = 0; change->moves && i < change->moves->len; i++)
        if (!move_task(setup, model, map, ARRAY_AT(Move, change->moves, i), error))
            return false;
    for (int task = 0; task < trace_task_count(trace); task++)
        setup->is_moved |= setup->host_of[task] != trace_task(trace, task)->host;
    return true;
}

/* By its id, by its ends in either order, or by its host. */
static int find_link(const Fabric *fabric, const char *name)
{
    const Topology *topology = fabric->topology;
    for (int i = 0; i < (int)topology->links->len; i++)
        if (strcmp(topology_link(topology, i)->id, name) == 0)
            return i;
    for (int i = 0; i < 2 * (int)topology->links->len; i++) {
        const Link *link = topology_link(topology, i / 2);
        const Node *one = topology_node(topology, i % 2 ? link->a : link->b),
                   *other = topology_node(topology, i % 2 ? link->b : link->a);
        const char *rest = g_str_has_prefix(name, one->id) ? name + strlen(one->id) : "?";
        if (*rest ? (*rest == '-' || g_str_has_prefix(rest, "–")) &&
                        strcmp(g_utf8_next_char(rest), other->id) == 0
                  : node_is_end_host(one))
            return i / 2;
    }
    return NOBODY;
}

/* A link that is given a rate has it, even if it fell short of the map's during the run. */
static void set_rate(Setup *setup, const Baseline *baseline, int link, double bps)
{
    topology_link(setup->fabric->topology, link)->capacity_bps = bps;
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        setup->is_removed[i] |= baseline_culprit(baseline, i)->cause->defect == DEFECT_RATE &&
                                baseline_culprit(baseline, i)->link == link;
}

static bool wire_up(Setup *setup, const Baseline *baseline, const Change *change, GError **error)
{
    const Model *model = baseline->model;
    g_autofree const char **names = g_new0(const char *, setup->hosts->len + 1);
    memcpy(names, setup->hosts->pdata, setup->hosts->len * sizeof *names);
    setup->fabric = change->topology
                        ? fabric_new(change->topology, names)
                        : fabric_copy(model->fabric, names + baseline->trace->hosts->len);
    setup->is_rewired = change->topology || change->bandwidth_bps > 0 || change->latency_s ||
                        (change->rates && change->rates->len);
    if (!change->topology)
        baseline_mend_links(baseline, setup->is_removed, setup->fabric);
    setup->fabric->path_latency_ns = change->latency_s ? 1e9 * *change->latency_s : NAN;
    for (int link = 0; change->bandwidth_bps > 0 && link < (int)setup->fabric->topology->links->len;
         link++)
        set_rate(setup, baseline, link, change->bandwidth_bps);
    for (guint i = 0; change->rates && i < change->rates->len; i++) {
        const Setting *rate = ARRAY_AT(Setting, change->rates, i);
        int link = find_link(setup->fabric, rate->name);
        if (link == NOBODY)
            return FAIL(error,
                        "--link: there is no link \"%s\". 'pmon tally RUN --by link' lists those "
                        "of the run's map.",
                        rate->name);
        set_rate(setup, baseline, link, rate->value);
    }
    return true;
}

/* A host under a quota may have given that for its CPUs. It is then taken to be like the largest.
 */
static void lift_quotas(Setup *setup, const Baseline *baseline)
{
    double most_cpus = 1;
    for (guint host = 0; host < setup->hosts->len; host++)
        most_cpus = fmax(most_cpus, setup->processors[host].cpus);
    ARRAY_EACH (const Culprit, culprit, baseline->culprits)
        if (culprit->cause->limits_cpus)
            setup->processors[culprit->host].cpus = most_cpus;
}

static bool equip_hosts(Setup *setup, const Baseline *baseline, const Change *change,
                        GError **error)
{
    const Trace *trace = baseline->trace;
    setup->processors = processors_of_run(trace, setup->host_of, (int)setup->hosts->len);
    for (guint host = 0; host < setup->hosts->len; host++) {
        setup->processors[host].speed = change->cpu_speed > 0 ? change->cpu_speed : 1;
        setup->processors[host].outsiders *= !change->has_quiet_hosts;
    }
    if (change->has_quiet_hosts)
        lift_quotas(setup, baseline);
    for (guint i = 0; change->states && i < change->states->len; i++) {
        const HostState *state = ARRAY_AT(HostState, change->states, i);
        Processor *processor = &setup->processors[find_host(setup, state->name)];
        *processor = (Processor){processor->speed, true, state->cpus, state->outsiders};
    }
    for (guint i = 0; change->speeds && i < change->speeds->len; i++) {
        const Setting *speed = ARRAY_AT(Setting, change->speeds, i);
        if (find_host(setup, speed->name) == NOBODY)
            return FAIL(error, "--cpu-speed: the job has no host \"%s\"", speed->name);
        setup->processors[find_host(setup, speed->name)].speed = speed->value;
    }
    return true;
}

static void choose_removed(Setup *setup, const Baseline *baseline, const Change *change)
{
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        const Cause *cause = baseline_culprit(baseline, i)->cause;
        setup->is_removed[i] =
            cause_is_on_link(cause) && cause->is_outside
                ? change->has_quiet_links || change->topology ||
                      (change->latency_s && cause->defect == DEFECT_DELAY)
                : cause->is_outside && (change->has_quiet_hosts || change->states);
    }
}

/* A hypervisor, or a neighbour that pages, stays behind when all tasks leave its host. */
static void leave_behind(Setup *setup, const Baseline *baseline)
{
    const Model *model = baseline->model;
    g_autofree bool *is_kept = g_new0(bool, setup->hosts->len);
    for (int task = 0; task < trace_task_count(model->trace); task++)
        is_kept[model->job.host_of[task]] |= setup->host_of[task] == model->job.host_of[task];
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        const Culprit *culprit = baseline_culprit(baseline, i);
        if (culprit->cause->stays_on_host || culprit->name)
            setup->is_removed[i] |= !is_kept[culprit->host];
    }
}

bool setup_prepare(Setup *setup, const Baseline *baseline, const Change *change, GError **error)
{
    const Trace *trace = baseline->trace;
    *setup =
        (Setup){.hosts = g_ptr_array_new_with_free_func(g_free),
                .host_index = g_hash_table_new(g_str_hash, g_str_equal),
                .host_of = g_memdup2(baseline->model->job.host_of, trace->tasks->len * sizeof(int)),
                .is_removed = g_new0(bool, baseline->culprits->len + 1)};
    ARRAY_EACH (const Host, host, trace->hosts)
        add_host(setup, host->id);
    choose_removed(setup, baseline, change);
    if (!place_tasks(setup, baseline->model, change, error))
        return false;
    leave_behind(setup, baseline);
    return wire_up(setup, baseline, change, error) && equip_hosts(setup, baseline, change, error);
}

void setup_clear(Setup *setup)
{
    g_clear_pointer(&setup->hosts, g_ptr_array_unref);
    g_clear_pointer(&setup->host_index, g_hash_table_unref);
    g_clear_pointer(&setup->fabric, fabric_free);
    g_free(setup->host_of);
    g_free(setup->is_removed);
    g_free(setup->processors);
    g_free(setup->work);
}
