#include "loadview/query/selection.h"

#include "common/cli.h"
#include "common/hostlist.h"
#include "common/text.h"

#include <math.h>
#include <string.h>

const char *const row_kind_names[] = {"task", "thread", "host", "cpu", NULL};
const char *const part_names[] = {"computing", "off-cpu",  "taken",      "sending", "file",
                                  "starting",  "other",    "collective", "held-up", "waiting",
                                  "asleep",    "messages", "path",       "load",    "findings",
                                  "regions",   NULL};

void selection_options_clear(SelectionOptions *options)
{
    char *all[] = {options->from,  options->to,        options->tasks, options->hosts,
                   options->calls, options->rows,      options->sort,  options->shift,
                   options->hide,  options->highlight, options->of,    options->measure};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
}

int choose_among(const char *option, const char *word, const char *const *names, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], word) == 0)
            return i;
        g_string_append_printf(list, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
    }
    error_set(error, "%s: there is no \"%s\"; choose %s", option, word, list->str);
    return NOBODY;
}

static bool read_window(Selection *selection, const SelectionOptions *options, GError **error)
{
    double from_s = 0, to_s = 0;
    if ((options->from &&
         !cli_option_is("from", parse_seconds(options->from, &from_s, error), error)) ||
        (options->to && !cli_option_is("to", parse_seconds(options->to, &to_s, error), error)))
        return false;
    selection->from_ns = ns_of(fmin(from_s, 1e9));
    selection->to_ns = ns_of(fmin(to_s, 1e9));
    return (from_s >= 0 &&
            (!options->to || selection->to_ns - selection->from_ns >= LEAST_WINDOW_NS)) ||
           FAIL(error, "times count from the start of the run, and --to must come after --from");
}

static bool read_options(Selection *selection, const SelectionOptions *options, GError **error)
{
    static const char *const subjects[] = {"calls", "messages", NULL};
    const char *states[STATE_COUNT + 1] = {NULL};
    memcpy(states, part_names, STATE_COUNT * sizeof *states);
    int kind = 0, subject = NOBODY;
    selection->sort_state = NOBODY;
    if (!read_window(selection, options, error) ||
        (options->rows &&
         (kind = choose_among("--rows", options->rows, row_kind_names, error)) < 0) ||
        (options->of && (subject = choose_among("--of", options->of, subjects, error)) < 0) ||
        (options->sort &&
         (selection->sort_state = choose_among("--sort", options->sort, states, error)) < 0))
        return false;
    selection->rows = kind;
    selection->subject = options->calls && subject < 0 ? OF_CALLS : subject + 1;
    selection->is_solid = options->is_solid;
    selection->omits_source = options->omits_source;
    return true;
}

bool selection_check(const SelectionOptions *options, GError **error)
{
    return read_options(&(Selection){0}, options, error);
}

static int find_host(const RunIndex *index, const char *name)
{
    for (int host = 0; host < (int)index->hosts->len; host++)
        if (g_str_equal(index_host(index, host)->id, name))
            return host;
    return NOBODY;
}

static int compare_host_names(const void *a, const void *b, void *index)
{
    return text_compare_natural(index_host(index, *(const int *)a)->id,
                                index_host(index, *(const int *)b)->id);
}

static GArray *all_below(guint count)
{
    GArray *indices = ARRAY_OF(int);
    for (int i = 0; i < (int)count; i++)
        g_array_append_val(indices, i);
    return indices;
}

static GArray *hosts_by_name(const RunIndex *index)
{
    GArray *hosts = all_below(index->hosts->len);
    g_array_sort_with_data(hosts, compare_host_names, (void *)index);
    return hosts;
}

typedef struct {
    const RunIndex *index;
    const int *rank; /* of each host, from 1; 0 if it is left out */
} Ranking;

static int rank_of(const Ranking *ranking, int task)
{
    return ranking->rank[index_task(ranking->index, task)->host];
}

static int compare_ranks(const void *a, const void *b, void *ranking)
{
    return COMPARE(rank_of(ranking, *(const int *)a), rank_of(ranking, *(const int *)b));
}

static bool choose_tasks(Selection *selection, const SelectionOptions *options, GError **error)
{
    const RunIndex *index = selection->index;
    g_autoptr(GArray) tasks = options->tasks
                                  ? parse_indices(options->tasks, (int)index->task_count, error)
                                  : all_below(index->task_count);
    if (!cli_option_is("task", tasks, error))
        return false;
    g_auto(GStrv) names = options->hosts ? hostlist_parse(options->hosts, error) : NULL;
    if (options->hosts && !cli_option_is("host", names, error))
        return false;
    g_autofree int *rank = g_new0(int, index->hosts->len);
    g_autoptr(GArray) hosts = hosts_by_name(index);
    for (int i = 0; names ? names[i] != NULL : i < (int)hosts->len; i++) {
        int host = names ? find_host(index, names[i]) : *ARRAY_AT(int, hosts, i);
        if (host != NOBODY)
            rank[host] = i + 1;
    }
    Ranking ranking = {index, rank};
    ARRAY_EACH (const int, task, tasks)
        if ((selection->has_task[*task] = rank_of(&ranking, *task) > 0))
            g_array_append_val(selection->tasks, *task);
    if (names || !options->tasks)
        g_array_sort_with_data(selection->tasks, compare_ranks, &ranking);
    selection->has_all_hosts = !names && !options->tasks;
    return selection->tasks->len || FAIL(error, "--host: no such task ran on %s", options->hosts);
}

static bool add_shift(Selection *selection, char *item, GError **error)
{
    const RunIndex *index = selection->index;
    char *time = strrchr(item, '=');
    double seconds;
    if (!time)
        return FAIL(error, "\"%s\" is not TASK=TIME or HOST=TIME", item);
    *time++ = '\0';
    if (!parse_seconds(g_strstrip(time), &seconds, error))
        return false;
    int64_t shift_ns = ns_of(fmin(fmax(seconds, -1e8), 1e8));
    int host = find_host(index, g_strstrip(item));
    g_autoptr(GArray) tasks = host == NOBODY ? parse_indices(item, (int)index->task_count, NULL)
                                             : all_below(index->tasks->len);
    if (!tasks)
        return FAIL(error, "the run has no task or host \"%s\"", item);
    if (host != NOBODY)
        selection->host_shift_ns[host] = shift_ns;
    ARRAY_EACH (const int, task, tasks)
        if (host == NOBODY || index_task(index, *task)->host == host)
            selection->task_shift_ns[*task] = shift_ns;
    for (guint i = index->task_count; i < index->tasks->len; i++)
        selection->task_shift_ns[i] = selection->task_shift_ns[index_task(index, i)->leader];
    return true;
}

static GStrv split_list(const char *list)
{
    GStrv items = g_strsplit(list ? list : "", ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

static bool choose_shifts(Selection *selection, const char *list, GError **error)
{
    g_auto(GStrv) items = split_list(list);
    selection->has_shift = *items != NULL;
    for (char **item = items; *item; item++) {
        if (!add_shift(selection, *item, error)) {
            g_prefix_error(error, "--shift: ");
            return false;
        }
    }
    return true;
}

static GArray *find_sites(const RunIndex *index, const char *pattern)
{
    GArray *sites = ARRAY_OF(int);
    g_autofree char *wanted = g_ascii_strdown(pattern, -1);
    for (int site = 0; site < (int)index->sites->len; site++) {
        g_autofree char *name = g_ascii_strdown(index_site(index, site)->name, -1);
        if (g_pattern_match_simple(wanted, name))
            g_array_append_val(sites, site);
    }
    return sites;
}

static bool choose_visibility(Selection *selection, const char *list, Visibility visibility,
                              GError **error)
{
    g_auto(GStrv) items = split_list(list);
    for (char **item = items; *item; item++) {
        g_autoptr(GError) fault = NULL;
        int part = choose_among(visibility == VISIBILITY_HIDDEN ? "--hide" : "--highlight", *item,
                                part_names, &fault);
        g_autoptr(GArray) sites = find_sites(selection->index, *item);
        if (part != NOBODY)
            selection->parts[part] = visibility;
        else if (!sites->len)
            return FAIL(error, "%s, or a call or region of the run", fault->message);
        ARRAY_EACH (const int, site, sites)
            selection->sites[*site] = visibility;
        selection->has_highlight |= visibility == VISIBILITY_HIGHLIGHTED;
    }
    return true;
}

static bool choose_calls(Selection *selection, const char *list, GError **error)
{
    g_auto(GStrv) items = split_list(list);
    bool has_all = !*items;
    memset(selection->has_place, has_all, selection->index->sites->len + 1);
    for (char **item = items; *item; item++) {
        g_autoptr(GArray) sites = find_sites(selection->index, *item);
        if (!sites->len)
            return FAIL(error, "--call: the run has no call or region \"%s\"", *item);
        ARRAY_EACH (const int, site, sites)
            selection->has_place[*site + 1] = true;
    }
    return true;
}

Selection *selection_new(RunIndex *index, const SelectionOptions *options, GError **error)
{
    g_autoptr(Selection) selection = g_new(Selection, 1);
    *selection = (Selection){.index = index,
                             .tasks = ARRAY_OF(int),
                             .has_task = g_new0(bool, index->tasks->len),
                             .has_place = g_new0(bool, index->sites->len + 1),
                             .task_shift_ns = g_new0(int64_t, index->tasks->len),
                             .host_shift_ns = g_new0(int64_t, index->hosts->len),
                             .sites = g_new0(Visibility, index->sites->len + 1),
                             .measures = split_list(options->measure)};
    if (!read_options(selection, options, error))
        return NULL;
    if (selection->from_ns > 0 && selection->from_ns >= index->wall_ns) {
        error_set(error, "--from is past the end of the run, which took %s",
                  format_ns(index->wall_ns).text);
        return NULL;
    }
    if (!options->to)
        selection->to_ns = MAX(index->wall_ns, selection->from_ns + LEAST_WINDOW_NS);
    bool is_sound =
        choose_tasks(selection, options, error) &&
        choose_shifts(selection, options->shift, error) &&
        choose_visibility(selection, options->hide, VISIBILITY_HIDDEN, error) &&
        choose_visibility(selection, options->highlight, VISIBILITY_HIGHLIGHTED, error) &&
        choose_calls(selection, options->calls, error);
    return is_sound ? g_steal_pointer(&selection) : NULL;
}

void selection_free(Selection *selection)
{
    void *all[] = {selection->has_task, selection->has_place, selection->task_shift_ns,
                   selection->host_shift_ns, selection->sites};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
    g_array_unref(selection->tasks);
    g_strfreev(selection->measures);
    g_free(selection);
}

GArray *selection_hosts(const Selection *selection)
{
    GArray *hosts = ARRAY_OF(int);
    g_autofree bool *is_listed = g_new0(bool, selection->index->hosts->len);
    ARRAY_EACH (const int, task, selection->tasks) {
        int host = index_task(selection->index, *task)->host;
        if (!is_listed[host])
            g_array_append_val(hosts, host);
        is_listed[host] = true;
    }
    g_autoptr(GArray) all = hosts_by_name(selection->index);
    ARRAY_EACH (const int, host, all)
        if (selection->has_all_hosts && !is_listed[*host])
            g_array_append_val(hosts, *host);
    return hosts;
}

GPtrArray *selection_tasks_by_host(const Selection *selection)
{
    GPtrArray *of_host = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (of_host->len < selection->index->hosts->len)
        g_ptr_array_add(of_host, ARRAY_OF(int));
    ARRAY_EACH (const int, task, selection->tasks)
        g_array_append_val(of_host->pdata[index_task(selection->index, *task)->host], *task);
    return of_host;
}

bool selection_blames(const Selection *selection, int host)
{
    ARRAY_EACH (const IndexFinding, finding, selection->index->findings)
        if (index_finding_blames(finding, host))
            return selection_shows(selection, PART_FINDINGS);
    return false;
}

ShortText selection_format_time(const Selection *selection, int64_t time_ns)
{
    double unit = selection->to_ns < NS_PER_S ? 1e-3 : 1,
           window = seconds_of(selection->to_ns - selection->from_ns) / unit;
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%.*f %s", (int)fmax(ceil(-log10(window / 30)), 0),
               seconds_of(time_ns) / unit, unit < 1 ? "ms" : "s");
    return out;
}

bool selection_is_whole(const Selection *selection)
{
    const RunIndex *index = selection->index;
    return selection->tasks->len == index->task_count && selection->from_ns <= 0 &&
           selection->to_ns == index->wall_ns;
}

double selection_computing_share(const Selection *selection, double in_part)
{
    const RunIndex *index = selection->index;
    return selection_is_whole(selection)
               ? member_number(json_object_get(index_diagnosis(index), "time"), "compute_s") /
                     seconds_of(MAX(index->wall_ns, 1))
               : in_part;
}

char *selection_words(const Selection *selection)
{
    const RunIndex *index = selection->index;
    GString *out = g_string_new(index->name);
    g_string_append(out, ": ");
    if (selection->tasks->len < index->task_count)
        g_string_append_printf(out, "%u of its ", selection->tasks->len);
    g_string_append_printf(out, "%u %s%s", index->task_count, index_noun(index),
                           plural(index->task_count));
    if (selection->from_ns > 0 || selection->to_ns < index->wall_ns)
        g_string_append_printf(out, ", from %s to %s of %s.",
                               selection_format_time(selection, selection->from_ns).text,
                               selection_format_time(selection, selection->to_ns).text,
                               format_ns(index->wall_ns).text);
    else
        g_string_append_printf(out, ", over the whole run of %s.", format_ns(index->wall_ns).text);
    if (index->problems->len)
        g_string_append_printf(out, " %s", (char *)index->problems->pdata[0]);
    return g_string_free(out, FALSE);
}
