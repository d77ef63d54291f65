#include "analysis/model/job.h"

JobLayout job_of_trace(const Trace *trace)
{
    JobLayout job = {ARRAY_OF(JobProcess), g_new0(int, trace->tasks->len),
                     g_new0(int, trace->tasks->len)};
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        if (task->leads)
            g_array_append_vals(job.processes,
                                &(JobProcess){task->runtime, task->host, index, index}, 1);
        job.process_of[index] = (int)job.processes->len - 1;
        job.host_of[index] = task->host;
        ARRAY_AT(JobProcess, job.processes, job.process_of[index])->end_task++;
    }
    return job;
}

void job_clear(JobLayout *job)
{
    g_array_unref(job->processes);
    g_free(job->process_of);
    g_free(job->host_of);
}
