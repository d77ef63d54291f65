#include "loadmon/command/series.h"

#define DEFAULT_SERIES                                                                             \
    "cpu.busy,memory.used,paging.major_faults,disk.read,disk.write,network.rx,network.tx"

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

GArray *series_parse(char *const *arguments, GError **error)
{
    g_autofree char *text =
        arguments[0] ? g_strjoinv(",", (char **)arguments) : g_strdup(DEFAULT_SERIES);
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
