#include "pmon/what_if/answer.h"

#include "analysis/prose.h"
#include "common/table.h"

#include <math.h>
#include <stdio.h>

static json_t *sweep_to_json(const Sweep *sweep)
{
    json_t *points = json_array();
    ARRAY_EACH (const SweepPoint, point, sweep->points)
        json_array_append_new(
            points,
            json_pack("{so so so so sb}", sweep->parameter->key, json_measure(point->value),
                      "predicted_s", json_seconds(point->outcome.wall_ns), "utilisation",
                      json_measure(point->outcome.utilisation), "waiting_s",
                      json_measure(point->outcome.waiting_ns / 1e9), "safe", point->is_safe));
    return points;
}

json_t *answer_to_json(const Answer *answer)
{
    const Prediction *prediction = answer->prediction;
    json_t *document = document_new("pmon-predict", 1);
    json_object_update_new(
        document,
        json_pack("{so so so so so so so sb so so so*}", "measured_s",
                  json_seconds(answer->trace->wall_ns), "replayed_s",
                  json_seconds(prediction->replayed.wall_ns), "predicted_s",
                  json_seconds(prediction->predicted.wall_ns), "utilisation",
                  json_measure(prediction->predicted.utilisation), "waiting_s",
                  json_measure(prediction->predicted.waiting_ns / 1e9), "replayed_utilisation",
                  json_measure(prediction->replayed.utilisation), "replayed_waiting_s",
                  json_measure(prediction->replayed.waiting_ns / 1e9), "safe",
                  !prediction->warnings->len, "warnings", json_from_strings(prediction->warnings),
                  "placement", json_from_strings(prediction->hosts), "sweep",
                  answer->sweep ? sweep_to_json(answer->sweep) : NULL));
    if (answer->as_placed)
        json_object_set_new(document, "as_placed_s",
                            answer->as_placed->wall_ns ? json_seconds(answer->as_placed->wall_ns)
                                                       : json_null());
    return document;
}

static char *headline(const Answer *answer)
{
    g_autofree char *took = prose_for_run(answer->trace);
    int64_t predicted_ns = answer->prediction->predicted.wall_ns;
    double change = (double)predicted_ns / (double)MAX(answer->prediction->replayed.wall_ns, 1) - 1;
    if (answer->sweep)
        return g_steal_pointer(&took);
    if (answer->as_placed && answer->as_placed->wall_ns)
        return g_strdup_printf("%s On the same hosts, as they are loaded now, it would take %s. "
                               "With the best placement found it would take %s.",
                               took, format_ns(answer->as_placed->wall_ns).text,
                               format_ns(predicted_ns).text);
    if (fabs(change) < 0.005)
        return g_strdup_printf("%s It would take about the same, %s.", took,
                               format_ns(predicted_ns).text);
    return change > 1
               ? g_strdup_printf("%s It would take %s, %.1f times as long.", took,
                                 format_ns(predicted_ns).text, change + 1)
               : g_strdup_printf("%s It would take %s, %s %s.", took, format_ns(predicted_ns).text,
                                 format_percent(fabs(change)).text, change < 0 ? "less" : "more");
}

GString *answer_in_brief(const Answer *answer)
{
    GString *out = g_string_new(NULL);
    prose_add(out, "", 0, headline(answer));
    POINTERS_EACH (const char, warning, answer->prediction->warnings)
        prose_add(out, "Unsafe:", 8, g_strdup(warning));
    return out;
}

static void add_row(Table *table, const char *name, const Outcome *outcome, bool is_safe)
{
    table_cells(table, name, format_ns(outcome->wall_ns).text,
                format_percent(outcome->utilisation).text,
                format_seconds(outcome->waiting_ns / 1e9).text, is_safe ? "" : "unsafe", NULL);
}

void answer_print(const Answer *answer)
{
    g_autoptr(GString) brief = answer_in_brief(answer);
    printf("%s\n", brief->str);
    g_autoptr(Table) table = table_new("lrrrl");
    table_cells(table, answer->sweep ? answer->sweep->parameter->title : "", "time", "utilisation",
                "waiting", "", NULL);
    add_row(table, "unchanged", &answer->prediction->replayed, true);
    if (!answer->sweep)
        add_row(table, "predicted", &answer->prediction->predicted, true);
    for (guint i = 0; answer->sweep && i < answer->sweep->points->len; i++) {
        const SweepPoint *point = ARRAY_AT(SweepPoint, answer->sweep->points, i);
        add_row(table, answer->sweep->parameter->format(point->value).text, &point->outcome,
                point->is_safe);
    }
    table_print(table);
}
