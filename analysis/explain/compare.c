#include "analysis/explain/compare.h"

#include "analysis/causes/facts.h"
#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/prose.h"
#include "common/table.h"
#include "common/units.h"

#include <math.h>
#include <stdio.h>

Result result_of(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        g_hash_table_add(hosts, GINT_TO_POINTER(task->host));
    Result result = {g_strdup(trace->run->path),    trace->wall_ns,
                     explanation->ideal_ns,         trace_task_count(trace),
                     (int)g_hash_table_size(hosts), trace->is_complete,
                     explanation->breakdown,        json_object()};
    g_autoptr(json_t) diagnosis = diagnosis_of(explanation),
                      document = diagnosis_to_document(diagnosis);
    for (guint i = 0; i < explanation->findings->len; i++) {
        const json_t *facts = json_array_get(json_object_get(diagnosis, "findings"), i);
        g_autofree char *subject = words_for_culprit(facts);
        if (!cause_is_own(facts_cause(facts)))
            json_object_set(result.findings, subject,
                            json_array_get(json_object_get(document, "findings"), i));
    }
    return result;
}

void result_clear(void *result)
{
    g_free(((Result *)result)->path);
    json_decref(((Result *)result)->findings);
}

typedef struct {
    const Result *worse, *better;
    double scale; /* of the better one's times, for a perfect speed-up */
    GPtrArray *reasons;
} Contrast;

/* Takes `evidence`. `finding` may be NULL. */
static void add_reason(Contrast *contrast, const char *cause, double seconds, const json_t *finding,
                       char *evidence)
{
    if (fabs(seconds) >= fmax(seconds_of(contrast->worse->wall_ns) / 50, 0.001))
        g_ptr_array_add(
            contrast->reasons,
            json_pack("{ss so so so so so}", "cause", cause, "difference_s", json_measure(seconds),
                      "host", json_text(member_text(finding, "host")), "process",
                      json_text(member_text(finding, "process")), "link",
                      json_text(member_text(finding, "link")), "evidence", json_text(evidence)));
    g_free(evidence);
}

/* Returns the sum of the differences. */
static double add_faults(Contrast *contrast)
{
    const Result *results[] = {contrast->worse, contrast->better};
    double sum_s = 0;
    for (int side = 0; side < 2; side++) {
        const char *subject;
        const json_t *finding;
        json_object_foreach (results[side]->findings, subject, finding) {
            const json_t *in_worse = json_object_get(contrast->worse->findings, subject),
                         *in_better = json_object_get(contrast->better->findings, subject);
            if (side && in_worse)
                continue;
            double seconds = fmax(member_number(in_worse, "lost_s"), 0) -
                             contrast->scale * fmax(member_number(in_better, "lost_s"), 0);
            sum_s += seconds;
            add_reason(
                contrast, member_text(finding, "cause"), seconds, finding,
                g_strdup_printf("%s in %s: %s",
                                in_worse && in_better ? "In both runs, but worse" : "Only",
                                results[seconds < 0]->path,
                                member_text(seconds < 0 ? in_better : in_worse, "evidence")));
        }
    }
    return sum_s;
}

static void add_own_costs(Contrast *contrast, double faults_s)
{
    static const struct {
        const char *cause, *what;
    } parts[] = {{"unexplained", "Hosts and links, in small or overlapping ways, cost"},
                 {"communication", "Messages and collectives cost"},
                 {"serialisation", "Taking turns cost"},
                 {"start-up", "Starting, ending and other calls cost"},
                 {"imbalance", "The busiest task computed longer than the average by"},
                 {"computation", "The average task computed for"}};
    if (!contrast->worse->breakdown.healthy_ns || !contrast->better->breakdown.healthy_ns) {
        add_reason(contrast, parts[0].cause,
                   seconds_of(contrast->worse->wall_ns) -
                       contrast->scale * seconds_of(contrast->better->wall_ns) - faults_s,
                   NULL,
                   g_strdup("This cannot be split further, since a run has gaps, a hang or waits "
                            "that pmon cannot see."));
        return;
    }
    double seconds[2][G_N_ELEMENTS(parts)];
    for (int side = 0; side < 2; side++) {
        const Result *result = side ? contrast->better : contrast->worse;
        const Breakdown *own = &result->breakdown;
        const int64_t steps_ns[] = {result->wall_ns,
                                    own->healthy_ns,
                                    own->ideal_network_ns,
                                    own->unordered_ns,
                                    own->most_busy_ns,
                                    own->mean_busy_ns,
                                    0};
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            seconds[side][i] =
                seconds_of(steps_ns[i] - steps_ns[i + 1]) * (side ? contrast->scale : 1);
    }
    double rest_s = seconds[0][0] - seconds[1][0] - faults_s;
    add_reason(contrast, parts[0].cause, rest_s, NULL,
               g_strdup_printf("%s that much %s.", parts[0].what, rest_s < 0 ? "less" : "more"));
    for (size_t i = 1; i < G_N_ELEMENTS(parts); i++)
        add_reason(contrast, parts[i].cause, seconds[0][i] - seconds[1][i], NULL,
                   g_strdup_printf("%s %s, against %s%s.", parts[i].what,
                                   format_seconds(fmax(seconds[0][i], 0)).text,
                                   format_seconds(fmax(seconds[1][i], 0)).text,
                                   contrast->scale < 1 ? " with a perfect speed-up" : ""));
}

static int compare_reasons(const void *a, const void *b)
{
    return COMPARE(member_number(*(json_t *const *)b, "difference_s"),
                   member_number(*(json_t *const *)a, "difference_s"));
}

static int compare_sizes(const Result *a, const Result *b)
{
    return a->tasks != b->tasks ? COMPARE(a->tasks, b->tasks) : COMPARE(a->wall_ns, b->wall_ns);
}

json_t *compare_to_json(const GArray *results)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    Contrast contrast = {ARRAY_AT(Result, results, 1), ARRAY_AT(Result, results, 0), 1, reasons};
    ARRAY_EACH (const Result, result, results) {
        contrast.worse = compare_sizes(result, contrast.worse) > 0 ? result : contrast.worse;
        contrast.better = compare_sizes(result, contrast.better) < 0 ? result : contrast.better;
    }
    const Result *base = contrast.better;
    contrast.scale = (double)base->tasks / contrast.worse->tasks;
    add_own_costs(&contrast, add_faults(&contrast));
    g_ptr_array_sort(reasons, compare_reasons);
    json_t *runs = json_array(), *list = json_array(), *document = document_new("pmon-compare", 1);
    POINTERS_EACH (json_t, reason, reasons)
        json_array_append_new(list, reason);
    ARRAY_EACH (const Result, result, results) {
        double speedup = result->wall_ns ? (double)base->wall_ns / (double)result->wall_ns : NAN;
        json_array_append_new(
            runs, json_pack("{so si si sb so so so so}", "run", json_text(result->path), "tasks",
                            result->tasks, "hosts", result->hosts, "complete", result->is_complete,
                            "wall_s", json_seconds(result->wall_ns), "ideal_s",
                            json_seconds(result->ideal_ns), "speedup", json_measure(speedup),
                            "efficiency", json_measure(speedup * base->tasks / result->tasks)));
    }
    json_object_update_new(
        document,
        json_pack("{so so so sb so so}", "runs", runs, "run", json_text(contrast.worse->path),
                  "against", json_text(base->path), "scaled", contrast.scale < 1, "difference_s",
                  json_measure(seconds_of(contrast.worse->wall_ns) -
                               contrast.scale * seconds_of(base->wall_ns)),
                  "reasons", list));
    return document;
}

static void print_runs(const json_t *runs)
{
    g_autoptr(Table) table = table_new("lrrrrrr");
    table_cells(table, "run", "tasks", "hosts", "time", "if quiet", "speed-up", "efficiency", NULL);
    const json_t *run;
    size_t i;
    json_array_foreach (runs, i, run) {
        table_cell(table, "%s%s", member_text(run, "run"),
                   member_flag(run, "complete") ? "" : " (partial)");
        table_cell(table, "%d", (int)member_integer(run, "tasks"));
        table_cell(table, "%d", (int)member_integer(run, "hosts"));
        table_cells(table, format_seconds(member_number(run, "wall_s")).text,
                    format_seconds(member_number(run, "ideal_s")).text, NULL);
        table_cell(table, "%.2f", member_number(run, "speedup"));
        table_cells(table, format_percent(member_number(run, "efficiency")).text, NULL);
    }
    table_print(table);
}

void compare_print(const json_t *document)
{
    g_autoptr(GString) out = g_string_new(NULL);
    double difference_s = member_number(document, "difference_s");
    const json_t *reasons = json_object_get(document, "reasons"), *reason;
    prose_add(out, "", 0,
              g_strdup_printf("%s took %s %s than %s%s.%s", member_text(document, "run"),
                              format_seconds(fabs(difference_s)).text,
                              difference_s < 0 ? "less" : "longer",
                              member_flag(document, "scaled") ? "a perfect speed-up of " : "",
                              member_text(document, "against"),
                              json_array_size(reasons) ? "" : " No one cause stands out."));
    g_string_append(out, json_array_size(reasons) ? "\n" : "");
    size_t i;
    json_array_foreach (reasons, i, reason)
        prose_add_cost(out, ns_of(member_number(reason, "difference_s")), ns_of(difference_s),
                       g_strdup(member_text(reason, "evidence")));
    printf("%s\n", out->str);
    print_runs(json_object_get(document, "runs"));
}
