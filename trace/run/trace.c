#include "trace/run/trace.h"

#include <math.h>

static void task_clear(void *data)
{
    Task *task = data;
    g_free(task->name);
    g_array_unref(task->team.threads);
    g_array_unref(task->team.spans);
    g_array_unref(task->totals);
    g_array_unref(task->volumes);
}

static void host_clear(void *data)
{
    Host *host = data;
    g_array_unref(host->samples);
    g_array_unref(host->processes);
    g_array_unref(host->places);
    g_array_unref(host->sockets);
    g_array_unref(host->probes);
    g_array_unref(host->ports);
}

static void port_clear(void *port)
{
    g_array_unref(((HostPort *)port)->samples);
}

static void region_clear(void *region)
{
    g_free(((TraceRegion *)region)->name);
}

static void file_clear(void *file)
{
    g_free(((TraceFile *)file)->name);
}

static void site_clear(void *data)
{
    TraceSite *site = data;
    g_free(site->source);
    g_free(site->function);
    g_free(site->file);
}

Trace *trace_new(Run *run)
{
    bool is_cut_short = run->lost_streams || run->was_interrupted || run->is_snapshot;
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){.run = run,
                     .tasks = ARRAY_OWNING(Task, task_clear),
                     .hosts = ARRAY_OWNING(Host, host_clear),
                     .regions = ARRAY_OWNING(TraceRegion, region_clear),
                     .files = ARRAY_OWNING(TraceFile, file_clear),
                     .steps = ARRAY_OF(TraceStep),
                     .triggers = ARRAY_OF(EventRef),
                     .communicators = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                     .sites = ARRAY_OWNING(TraceSite, site_clear),
                     .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .is_complete = !is_cut_short,
                     .is_cut_short = is_cut_short,
                     .remarks = g_ptr_array_new_with_free_func(g_free),
                     .problems = g_ptr_array_new_with_free_func(g_free)};
    ARRAY_EACH (const RunHost, source, run->hosts) {
        Host host = {source->id,
                     run->topology ? topology_find_host(run->topology, source->id, source->id) : -1,
                     ARRAY_OF(HostSample),
                     .processes = ARRAY_OF(ProcessRecord),
                     .places = ARRAY_OF(PlaceRecord),
                     .sockets = ARRAY_OF(SocketSample),
                     .probes = ARRAY_OF(ProbeSample),
                     .ports = ARRAY_OWNING(HostPort, port_clear),
                     .speed_bps = NAN,
                     .nic_drops = NAN,
                     .nic_errors = NAN};
        g_array_append_val(trace->hosts, host);
    }
    POINTERS_EACH (const char, note, run->notes)
        g_ptr_array_add(trace->problems, g_strdup(note));
    return trace;
}

void trace_free(Trace *trace)
{
    GArray *arrays[] = {trace->tasks, trace->hosts, trace->regions, trace->sites,
                        trace->files, trace->steps, trace->triggers};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(trace->problems);
    g_ptr_array_unref(trace->remarks);
    g_hash_table_unref(trace->names);
    g_ptr_array_unref(trace->communicators);
    g_clear_pointer(&trace->store, store_free);
    run_free(trace->run);
    g_free(trace->name);
    g_free(trace->library);
    g_free(trace);
}

void trace_add_omission(Trace *trace, const char *format, ...)
{
    trace->is_complete = false;
    trace->lacks_waits = true;
    g_ptr_array_add(trace->problems, FORMATTED(format));
}

void trace_add_problem(Trace *trace, const char *format, ...)
{
    trace->is_cut_short = true;
    trace->is_complete = false;
    g_ptr_array_add(trace->problems, FORMATTED(format));
}

double trace_overhead_s(const Trace *trace)
{
    double most_s = NAN;
    ARRAY_EACH (const Task, task, trace->tasks)
        most_s = task->overhead_ns < 0 ? most_s : fmax(most_s, seconds_of(task->overhead_ns));
    return most_s;
}

static double share_in_gaps(const Trace *trace, bool spares_steps)
{
    double unrecorded_ns = 0, all_ns = 1;
    ARRAY_EACH (const Task, task, trace->tasks) {
        double counted_ns = 0;
        ARRAY_EACH (const CountedCalls, total, task->totals)
            if (trace_site_region(trace, total->site)->activity != ACTIVITY_COMPUTE)
                counted_ns += (double)total->exclusive_ns;
        unrecorded_ns += (double)task->paused_ns + MAX(counted_ns, (double)task->counted_ns);
        ARRAY_EACH (const CountedStep, step, task->steps)
            unrecorded_ns -= spares_steps ? (double)(task_event(task, step->event)->time_ns -
                                                     task_event(task, step->first)->time_ns)
                                          : 0;
        all_ns += (double)(task_end(task)->time_ns - task_event(task, 0)->time_ns);
    }
    return MIN(unrecorded_ns / all_ns, 1);
}

double trace_unrecorded_share(const Trace *trace)
{
    return share_in_gaps(trace, false);
}

double trace_unaccounted_share(const Trace *trace)
{
    return share_in_gaps(trace, true);
}

/* The tasks of one process lie together, after its leader. */
bool trace_has_thread(const Trace *trace, int leader, int thread)
{
    for (int i = leader + 1; i < trace_task_count(trace) && !trace_task(trace, i)->leads; i++)
        if (trace_task(trace, i)->thread == thread)
            return true;
    return false;
}

int trace_listed_count(const Trace *trace)
{
    int count = 0;
    ARRAY_EACH (const Task, task, trace->tasks)
        count += trace_lists_task(trace, task);
    return count;
}

const char *trace_task_noun(const Trace *trace)
{
    for (int i = 0; i < trace_task_count(trace); i++) {
        const Task *task = trace_task(trace, i);
        if (task->runtime != RUNTIME_MPI || task->runtime_id != i)
            return "task";
    }
    bool has_calls = !trace->run->source; /* another tool's tasks may be anything */
    ARRAY_EACH (const TraceRegion, region, trace->regions)
        has_calls |= activity_is_messaging(region->activity);
    return has_calls ? "rank" : "task";
}

double port_total(const HostPort *port, PortCounter counter)
{
    double sum = NAN;
    ARRAY_EACH (const PortSample, sample, port->samples)
        sum = isnan(sample->counts[counter]) ? sum : fmax(sum, 0) + sample->counts[counter];
    return sum;
}

bool trace_has_probes(const Trace *trace)
{
    ARRAY_EACH (const Host, host, trace->hosts)
        if (host->probes->len)
            return true;
    return false;
}

void trace_add_trigger(Trace *trace, EventRef source, EventRef target)
{
    trace_event(trace, target)->need = NEEDS_TRIGGER;
    trace_event(trace, target)->index = trace->triggers->len;
    g_array_append_val(trace->triggers, source);
}
