#include "analysis/untraced/job.h"

#include "common/text.h"

#include <math.h>

/* Between a job's end on one host and its start on the next, or across a restart of pmond. */
static const double longest_gap_s = 600;

static double total_of(const json_t *part, JobMeasure measure)
{
    double sum = 0;
    for (size_t i = 0; i < job_step_count(part); i++)
        sum += fmax(job_step_value(part, measure, i), 0);
    return sum;
}

UntracedJob *untraced_job_new(json_t *parts, double from_s, double to_s)
{
    UntracedJob *job = g_new(UntracedJob, 1);
    *job = (UntracedJob){.from_s = INFINITY, .parts = parts, .hosts = g_ptr_array_new()};
    double most_s = -1;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *host = member_text(part, "host");
        job->id = member_text(part, "id");
        job->uid = MAX(job->uid, member_integer(part, "uid"));
        job->from_s = fmin(job->from_s, fmax(member_number(part, "from_s"), from_s));
        job->to_s = fmax(job->to_s, fmin(member_number(part, "to_s"), to_s));
        job->is_running |= member_flag(part, "running");
        job->program =
            total_of(part, JOB_CPU) > most_s ? member_text(part, "program") : job->program;
        most_s = fmax(most_s, total_of(part, JOB_CPU));
        if (!g_ptr_array_find_with_equal_func(job->hosts, host, g_str_equal, NULL))
            g_ptr_array_add(job->hosts, (void *)host);
    }
    job->to_s = fmax(job->to_s, job->from_s + 0.01);
    text_sort_natural((char **)job->hosts->pdata, job->hosts->len);
    return job;
}

void untraced_job_free(UntracedJob *job)
{
    json_decref(job->parts);
    g_ptr_array_unref(job->hosts);
    g_clear_pointer(&job->map, topology_free);
    g_free(job);
}

/* Under cgroup v2, a host on which only the batch system's own processes ran takes a job for
 * root's. */
static bool belongs(const json_t *part, const json_t *group)
{
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *known = json_array_get(group, i);
        int64_t uid = member_integer(part, "uid"), other = member_integer(known, "uid");
        if ((uid == other || (member_text(part, "id") && (!uid || !other))) &&
            member_number(known, "from_s") - member_number(part, "to_s") <
                (member_text(part, "id") ? longest_gap_s : 0))
            return true;
    }
    return false;
}

json_t *untraced_group_parts(const json_t *parts)
{
    GPtrArray *all = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(parts); i++)
        g_ptr_array_add(all, json_incref(json_array_get(parts, i)));
    g_autoptr(json_t) sorted = json_sorted_rows(all, "to_s"), open = json_object();
    json_t *groups = json_array(), *part;
    size_t i;
    json_array_foreach (sorted, i, part) {
        g_autofree char *key = member_text(part, "id")
                                   ? g_strdup(member_text(part, "id"))
                                   : g_strdup_printf("%.0f/%s", member_number(part, "uid"),
                                                     member_text(part, "program"));
        if (!belongs(part, json_object_get(open, key))) {
            json_object_set_new(open, key, json_array());
            json_array_append(groups, json_object_get(open, key));
        }
        json_array_append(json_object_get(open, key), part);
    }
    return groups;
}

static double sum_on(const UntracedJob *job, const char *host, JobMeasure measure, double from_s,
                     double to_s)
{
    double sum = NAN;
    for (size_t i = 0; i < json_array_size(job->parts); i++) {
        const json_t *part = json_array_get(job->parts, i);
        double at_s = member_number(part, "from_s");
        for (size_t step = 0;
             g_str_equal(member_text(part, "host"), host) && step < job_step_count(part); step++) {
            double span_s = job_step_value(part, JOB_SPAN, step),
                   value = job_step_value(part, measure, step),
                   share = (fmin(at_s + span_s, to_s) - fmax(at_s, from_s)) / span_s;
            at_s += span_s;
            if (share > 0 && !isnan(value))
                sum = measure == JOB_MEMORY ? fmax(sum, value) : fmax(sum, 0) + share * value;
        }
    }
    return sum;
}

double untraced_sum(const UntracedJob *job, const char *host, JobMeasure measure, double from_s,
                    double to_s)
{
    double sum = NAN;
    POINTERS_EACH (const char, each, job->hosts) {
        double own =
            !host || g_str_equal(each, host) ? sum_on(job, each, measure, from_s, to_s) : NAN;
        sum = isnan(own) ? sum : fmax(sum, 0) + own;
    }
    return sum;
}

static json_t *total_to_json(const UntracedJob *job, JobMeasure measure)
{
    double sum = untraced_sum(job, NULL, measure, job->from_s, job->to_s);
    return json_measure(measure == JOB_CPU || measure == JOB_THROTTLED ? sum : round(sum));
}

json_t *untraced_used(const UntracedJob *job)
{
    json_int_t kills = 0;
    for (size_t i = 0; i < json_array_size(job->parts); i++)
        kills += member_integer(json_array_get(job->parts, i), "oom_kills");
    return json_pack("{so so so so so so sI so}", "cpu_s", total_to_json(job, JOB_CPU), "cpus",
                     json_measure(untraced_sum(job, NULL, JOB_CPU, job->from_s, job->to_s) /
                                  (job->to_s - job->from_s)),
                     "memory_bytes", total_to_json(job, JOB_MEMORY), "throttled_s",
                     total_to_json(job, JOB_THROTTLED), "major_faults",
                     total_to_json(job, JOB_FAULTS), "disk_bytes", total_to_json(job, JOB_DISK),
                     "oom_kills", kills, "rdma_bytes",
                     json_measure(job->rdma_bytes > 0 ? job->rdma_bytes : NAN));
}

/* Over its hosts. NaN unless all know it. */
static double sum_limits(const UntracedJob *job, const char *key)
{
    double sum = 0;
    POINTERS_EACH (const char, host, job->hosts) {
        double own = NAN;
        for (size_t i = 0; i < json_array_size(job->parts); i++)
            if (g_str_equal(member_text(json_array_get(job->parts, i), "host"), host))
                own = fmax(own, member_number(json_array_get(job->parts, i), key));
        sum += own;
    }
    return sum;
}

json_t *untraced_requested(const UntracedJob *job)
{
    double cpus = member_number(job->batch, "cpus");
    return json_pack("{so so}", "cpus", json_measure(cpus > 0 ? cpus : sum_limits(job, "cpus")),
                     "memory_bytes", json_measure(sum_limits(job, "memory_limit_bytes")));
}
