#include "trace/run/filter.h"

#include "common/cli.h"
#include "common/hostlist.h"
#include "common/units.h"

#include <string.h>

void filter_options_clear(FilterOptions *options)
{
    char *all[] = {options->from,  options->to,    options->tasks,
                   options->hosts, options->calls, options->tag};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
}

static bool choose_times(Filter *filter, const Trace *trace, const FilterOptions *options,
                         GError **error)
{
    double from_s = 0, to_s = 0;
    if ((options->from &&
         !cli_option_is("from", parse_seconds(options->from, &from_s, error), error)) ||
        (options->to && !cli_option_is("to", parse_seconds(options->to, &to_s, error), error)))
        return false;
    if (from_s > 0 && from_s >= seconds_of(trace->wall_ns))
        return FAIL(error, "--from is past the end of the run, which took %s",
                    format_ns(trace->wall_ns).text);
    if (options->to && to_s <= from_s)
        return FAIL(error, "--to must be later than --from");
    filter->from_ns = ns_of(from_s);
    filter->to_ns = options->to && to_s < seconds_of(trace->wall_ns) ? ns_of(to_s) : trace->wall_ns;
    return true;
}

static bool choose_tasks(Filter *filter, const Trace *trace, const char *list, GError **error)
{
    g_autoptr(GArray) tasks = parse_indices(list, trace_task_count(trace), error);
    if (!cli_option_is("task", tasks, error))
        return false;
    ARRAY_EACH (const int, task, tasks)
        filter->has_task[*task] = true;
    return true;
}

static bool choose_hosts(Filter *filter, const Trace *trace, const char *list, GError **error)
{
    g_auto(GStrv) names = hostlist_parse(list, error);
    if (!cli_option_is("host", names, error))
        return false;
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = names; *name; name++)
        g_hash_table_add(chosen, *name);
    bool has_any = false;
    for (int task = 0; task < trace_task_count(trace); task++)
        has_any |= filter->has_task[task] &=
            g_hash_table_contains(chosen, trace_host(trace, trace_task(trace, task)->host)->id);
    return has_any || FAIL(error, "--host: no such task ran on %s", list);
}

static bool choose_calls(Filter *filter, const Trace *trace, const char *list, GError **error)
{
    g_auto(GStrv) patterns = g_strsplit(list, ",", -1);
    for (char **pattern = patterns; *pattern; pattern++) {
        g_autofree char *wanted = g_ascii_strdown(g_strstrip(*pattern), -1);
        bool is_found = false;
        for (int site = 0; site < (int)trace->sites->len; site++) {
            g_autofree char *name = g_ascii_strdown(trace_site_region(trace, site)->name, -1);
            if (g_pattern_match_simple(wanted, name))
                is_found = filter->has_place[site + 1] = true;
        }
        if (!is_found)
            return FAIL(error,
                        "--call: the run has no call or region \"%s\". '--by call' lists them.",
                        *pattern);
    }
    return true;
}

Filter *filter_new(const Trace *trace, const FilterOptions *options, GError **error)
{
    g_autoptr(Filter) filter = g_new(Filter, 1);
    *filter = (Filter){
        0, 0, g_new(bool, trace->tasks->len), g_new(bool, trace->sites->len + 1), ANY, false};
    memset(filter->has_task, !options->tasks, trace->tasks->len);
    memset(filter->has_place, !options->calls, trace->sites->len + 1);
    if (options->tag &&
        !cli_option_is("tag", parse_integer(options->tag, 0, INT_MAX, &filter->tag, error), error))
        return NULL;
    bool is_sound = choose_times(filter, trace, options, error) &&
                    (!options->tasks || choose_tasks(filter, trace, options->tasks, error)) &&
                    (!options->hosts || choose_hosts(filter, trace, options->hosts, error)) &&
                    (!options->calls || choose_calls(filter, trace, options->calls, error));
    return is_sound ? g_steal_pointer(&filter) : NULL;
}

void filter_free(Filter *filter)
{
    g_free(filter->has_task);
    g_free(filter->has_place);
    g_free(filter);
}
