#include "analysis/replay/processors.h"

#include <math.h>

/* The CPUs are NaN if they are unknown. */
static Processor as_sampled(const Trace *trace, const Host *host)
{
    double span_ns = 0, cpus = 0, outsiders = 0;
    ARRAY_EACH (const HostSample, sample, host->samples) {
        double length_ns = (double)sample->load.span_ns;
        if (sample->time_ns < 0 || sample_start_ns(sample) > trace->wall_ns ||
            !(sample->load.value[LOAD_CPU_COUNT] > 0))
            continue;
        span_ns += length_ns;
        cpus += length_ns * sample->load.value[LOAD_CPU_COUNT];
        for (guint i = 0; i < sample->process_count; i++) {
            const ProcessRecord *process = sample_process(host, sample, i);
            if (process->head.subject == ROLE_OUTSIDER)
                outsiders += length_ns * processor_demand((double)process->cpu_ns / length_ns,
                                                          sample->load.value[LOAD_CPU_BUSY]);
        }
    }
    return (Processor){1, false, span_ns > 0 ? fmax(cpus / span_ns, 0.01) : NAN,
                       span_ns > 0 ? outsiders / span_ns : 0};
}

Processor *processors_of_run(const Trace *trace, const int *host_of, int count)
{
    Processor *processors = g_new0(Processor, count);
    g_autofree int *tasks_on = g_new0(int, count);
    for (int host = 0; host < count; host++)
        processors[host] = host < (int)trace->hosts->len
                               ? as_sampled(trace, trace_host(trace, host))
                               : (Processor){1, false, NAN, 0};
    double usual_cpus = NAN, most_tasks = 1;
    for (int index = 0; index < trace_task_count(trace); index++) {
        int host = trace_task(trace, index)->host;
        usual_cpus = fmax(usual_cpus, processors[host].cpus);
        most_tasks = fmax(most_tasks, ++tasks_on[host]);
        if (host_of[index] != host)
            processors[host].is_shared = processors[host_of[index]].is_shared = true;
    }
    for (int host = 0; host < count; host++)
        if (isnan(processors[host].cpus))
            processors[host].cpus = isnan(usual_cpus) ? most_tasks : usual_cpus;
    return processors;
}

int processors_find_idle_host(const Trace *trace)
{
    g_autofree bool *is_used = g_new0(bool, trace->hosts->len);
    ARRAY_EACH (const Task, task, trace->tasks)
        is_used[task->host] = true;
    int best = NOBODY;
    double most_free = 0.5;
    for (int host = 0; host < (int)trace->hosts->len; host++) {
        Processor processor =
            is_used[host] ? (Processor){0} : as_sampled(trace, trace_host(trace, host));
        if (processor.cpus - processor.outsiders > most_free) {
            most_free = processor.cpus - processor.outsiders;
            best = host;
        }
    }
    return best;
}
