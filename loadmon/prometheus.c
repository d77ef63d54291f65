#include "loadmon/prometheus.h"

#include <math.h>
#include <string.h>

static void append_label(GString *out, const char *key, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_autoptr(GString) escaped = g_string_new(valid);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(out, "%s=\"%s\"", key, escaped->str);
}

static char *metric_name(const Subject *subject, const Field *field)
{
    /* Prometheus wants base units, and keeps "_count" for histograms. */
    static const char *const units[] = {"", "_seconds", "_bytes", "_bytes_per_second", "_ratio"};

    return g_strdup_printf("pmon_%s_%s%s%s", subject->name,
                           strcmp(field->name, "count") == 0 ? "online" : field->name,
                           units[field->unit], field->is_counter ? "_total" : "");
}

/* A core's idle and iowait times can step back, which Prometheus would also take for a reset. */
static double never_falling(GHashTable *peaks, const Reading *core, int index)
{
    double *peak = g_hash_table_lookup(peaks, core->name);
    if (!peak)
        g_hash_table_insert(peaks, g_strdup(core->name), peak = g_new0(double, FIELDS_MAX));
    return peak[index] = fmax(peak[index], core->value[index]);
}

static void describe(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void append_metric(GString *out, const Sample *sample, SubjectId id, int index,
                          GHashTable *peaks)
{
    const Subject *subject = &subjects[id];
    const Field *field = &subject->fields[index];
    g_autofree char *name = metric_name(subject, field);
    bool is_described = false;
    ARRAY_EACH (const Reading, reading, sample->readings) {
        if (reading->subject != id || !isfinite(reading->value[index]))
            continue;
        if (!is_described)
            describe(out, name, field->help);
        is_described = true;
        g_string_append(out, name);
        if (subject->list_name) {
            append_label(g_string_append_c(out, '{'), subject->name, reading->name);
            g_string_append_c(out, '}');
        }
        double value =
            id == SUBJECT_CORE ? never_falling(peaks, reading, index) : reading->value[index];
        g_string_append_printf(out, " %.15g\n",
                               value / (field->unit == UNIT_BIT_RATE     ? 8
                                        : field->unit == UNIT_PERCENTAGE ? 100
                                                                         : 1));
    }
}

void prometheus_append_sample(GString *out, const Sample *sample, GHashTable *peaks)
{
    bool has_cores = false;
    ARRAY_EACH (const Reading, reading, sample->readings)
        has_cores |= reading->subject == SUBJECT_CORE;
    for (SubjectId id = 0; id < SUBJECT_COUNT; id++) {
        /* Sums over parts fall when one vanishes, which Prometheus would take for a reset. */
        if (id == SUBJECT_NETWORK || id == SUBJECT_DISK)
            continue;
        for (int i = 0; i < subjects[id].field_count; i++)
            if (id != SUBJECT_CPU || !has_cores || !subjects[id].fields[i].is_counter)
                append_metric(out, sample, id, i, peaks);
    }
}

static void append_value(GString *out, const char *name, const char *help, double value)
{
    describe(out, name, help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}

/* Resends are left out: only the job's other hosts tell whether it used the network. */
void prometheus_append_jobs(GString *out, const JobTotals *totals)
{
    static const char *const causes[] = {
        "binding", "cpu-contention",   "cpu-steal", "cpu-throttle", "file-io",
        "io-wait", "oversubscription", "paging",    "suspended",    "unexplained"};
    append_value(out, "pmon_jobs_running", "Jobs of the batch system on this host",
                 totals->running);
    append_value(out, "pmon_job_run_seconds_total", "Wall time of those jobs", totals->run_s);
    append_value(out, "pmon_job_oom_kills_total",
                 "Their processes that were killed for want of memory", (double)totals->killed);
    describe(out, "pmon_job_lost_seconds_total", "Wall time that they lost on this host");
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        const double *lost_s = g_hash_table_lookup(totals->lost_s, causes[i]);
        g_string_append_printf(out, "pmon_job_lost_seconds_total{cause=\"%s\"} %.15g\n", causes[i],
                               lost_s ? *lost_s : 0);
    }
}
