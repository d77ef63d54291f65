#include "analysis/prose.h"

#include "common/text.h"
#include "common/units.h"

enum { TEXT_WIDTH = 96, MAX_LISTED_TASKS = 8 };

char *words_for_numbers(const char *noun, const GArray *tasks)
{
    if (tasks->len > MAX_LISTED_TASKS)
        return g_strdup_printf("%u %ss", tasks->len, noun);
    GString *out = g_string_append(g_string_new(noun), plural(tasks->len));
    for (guint i = 0; i < tasks->len; i++)
        g_string_append_printf(out, "%s%d",
                               i == 0               ? " "
                               : i + 1 < tasks->len ? ", "
                                                    : " and ",
                               *ARRAY_AT(int, tasks, i));
    return g_string_free(out, FALSE);
}

char *prose_for_run(const Trace *trace)
{
    guint count = (guint)trace_listed_count(trace);
    return g_strdup_printf("%s took %s on %u %s%s%s.", trace->name, format_ns(trace->wall_ns).text,
                           count, trace_task_noun(trace), plural(count),
                           trace->is_cut_short ? ", as far as it was recorded" : "");
}

void prose_add(GString *out, const char *margin, int indent, char *text)
{
    if (!text)
        return;
    g_autofree char *printable = text_printable(text);
    g_string_append_printf(out, "%s%*s", margin, MAX(indent - text_columns(margin), 0), "");
    text_append_wrapped(out, printable, indent, TEXT_WIDTH);
    g_free(text);
}

void prose_add_cost(GString *out, int64_t cost_ns, int64_t whole_ns, char *text)
{
    g_autofree char *seconds =
        g_strconcat(cost_ns < 0 ? "-" : "", format_ns(ABS(cost_ns)).text, NULL);
    g_autofree char *margin =
        g_strdup_printf("%*s%s %5s", MAX(9 - text_columns(seconds), 0), "", seconds,
                        cost_ns < 0 || cost_ns > whole_ns + whole_ns / 20
                            ? ""
                            : format_percent((double)cost_ns / (double)MAX(whole_ns, 1)).text);
    prose_add(out, margin, PROSE_INDENT, text);
}
