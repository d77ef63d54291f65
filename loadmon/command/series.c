#include "loadmon/command/series.h"

#include "common/times.h"
#include "loadmon/rrd_file.h"

#include <math.h>
#include <string.h>

enum { MAX_SERIES = 64 };

static bool refuse_subject(const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (SubjectId id = 0; id < SUBJECT_COUNT; id++)
        if (subjects[id].kept_count)
            g_string_append_printf(known, " %s%s", subjects[id].name,
                                   subjects[id].list_name ? ":NAME" : "");
    return FAIL(error, "there is no history of \"%s\". There is:%s", name, known->str);
}

static bool refuse_field(const Subject *subject, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (int i = 0; i < subject->kept_count; i++)
        g_string_append_printf(known, " %s", subject->fields[i].name);
    return FAIL(error, "%s has no \"%s\". It has:%s", subject->name, name, known->str);
}

static bool add_series(GArray *list, const char *text, GError **error)
{
    g_auto(GStrv) measure_and_part = g_strsplit(text, ":", 2);
    g_auto(GStrv) names = g_strsplit(measure_and_part[0], ".", 2);
    const char *part = measure_and_part[1] ? measure_and_part[1] : "";
    int id = subject_find(names[0]);
    if (id < 0 || !subjects[id].kept_count || !subjects[id].list_name != !*part)
        return refuse_subject(text, error);
    const Subject *subject = &subjects[id];
    int field = names[1] ? field_find(subject, names[1]) : -1;
    if (names[1] && (field < 0 || field >= subject->kept_count))
        return refuse_field(subject, names[1], error);
    for (int i = MAX(field, 0); i < (names[1] ? field + 1 : subject->kept_count); i++) {
        Series series = {(SubjectId)id, "", &subject->fields[i]};
        g_strlcpy(series.part, part, sizeof series.part);
        g_array_append_val(list, series);
    }
    return list->len <= MAX_SERIES || FAIL(error, "more than the limit of %d series", MAX_SERIES);
}

GArray *series_parse(const char *text, GError **error)
{
    g_autoptr(GArray) list = ARRAY_OF(Series);
    g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);
    for (char **word = words; *word; word++)
        if (**word && !add_series(list, *word, error))
            return NULL;
    return list->len || refuse_subject(text, error) ? g_steal_pointer(&list) : NULL;
}

char *series_name(const Series *series)
{
    return g_strdup_printf("%s.%s%s%s", subjects[series->subject].name, series->field->name,
                           *series->part ? ":" : "", series->part);
}

char *series_key(const Series *series)
{
    g_autofree char *key =
        g_strdup_printf("%s_%s%s%s", subjects[series->subject].name, series->part,
                        *series->part ? "_" : "", field_rate_key(series->field).text);
    return g_utf8_make_valid(key, -1);
}

static int64_t round_step(int64_t least_s, int64_t kept_s)
{
    static const int64_t steps[] = {1,   2,    5,    10,   15,   30,    60,    120,  300,
                                    600, 1200, 1800, 3600, 7200, 14400, 28800, 43200};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (steps[i] >= least_s && steps[i] % kept_s == 0)
            return steps[i];
    return (least_s + 86399) / 86400 * 86400;
}

bool span_take(SpanOptions *options, const char *default_from, size_t most_points, Span *span,
               GError **error)
{
    g_autofree char *from = g_steal_pointer(&options->from), *to = g_steal_pointer(&options->to),
                    *step = g_steal_pointer(&options->step);
    int64_t now_s = (int64_t)clock_wall_s();
    double step_s = 0;
    /* The default start is counted back from the end that was asked for. */
    if (!parse_moment(to ? to : "now", now_s, &span->to_s, error) ||
        !parse_moment(from ? from : default_from, from ? now_s : span->to_s, &span->from_s,
                      error) ||
        (step && !parse_seconds(step, &step_s, error)))
        return false;
    if (span->from_s >= span->to_s)
        return FAIL(error, "%s is not before %s", format_moment(span->from_s).text,
                    format_moment(span->to_s).text);
    if (step && (step_s < 1 || step_s != floor(step_s)))
        return FAIL(error, "the step is a whole number of seconds");
    span->step_s = step ? (int64_t)step_s
                        : round_step((span->to_s - span->from_s - 1) / (int64_t)most_points + 1,
                                     rrd_step_at_age(now_s - span->from_s));
    span->from_s -= span->from_s % span->step_s;
    span->points = (size_t)((span->to_s - span->from_s - 1) / span->step_s + 1);
    span->to_s = span_time_s(span, span->points - 1);
    return span->points <= RRD_MAX_POINTS ||
           FAIL(error, "that is %zu points, and the limit is %d. Take a longer --step.",
                span->points, RRD_MAX_POINTS);
}
