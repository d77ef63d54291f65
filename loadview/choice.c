#include "loadview/choice.h"

#include "common/cli.h"
#include "common/hostlist.h"
#include "common/text.h"

#include <math.h>
#include <string.h>

enum { LEAST_WINDOW_NS = 100 };

const char *const part_names[] = {"computing",  "off-cpu",  "taken",   "sending",  "other",
                                  "collective", "held-up",  "waiting", "messages", "path",
                                  "load",       "findings", "regions", NULL};

void choice_options_clear(ChoiceOptions *options)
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

static bool read_window(Choice *choice, const ChoiceOptions *options, GError **error)
{
    double from_s = 0, to_s = 0;
    if ((options->from &&
         !cli_option_is("from", parse_seconds(options->from, &from_s, error), error)) ||
        (options->to && !cli_option_is("to", parse_seconds(options->to, &to_s, error), error)))
        return false;
    choice->from_ns = ns_of(fmin(from_s, 1e9));
    choice->to_ns = ns_of(fmin(to_s, 1e9));
    return (from_s >= 0 && (!options->to || choice->to_ns - choice->from_ns >= LEAST_WINDOW_NS)) ||
           FAIL(error, "times count from the start of the run, and --to must come after --from");
}

static bool read_words(Choice *choice, const ChoiceOptions *options, GError **error)
{
    static const char *const rows[] = {"task", "thread", "host", "cpu", NULL};
    static const char *const subjects[] = {"calls", "messages", NULL};
    const char *states[STATE_COUNT + 1] = {NULL};
    memcpy(states, part_names, STATE_COUNT * sizeof *states);
    int kind = 0, subject = NOBODY;
    choice->sort_state = NOBODY;
    if (!read_window(choice, options, error) ||
        (options->rows && (kind = choose_among("--rows", options->rows, rows, error)) < 0) ||
        (options->of && (subject = choose_among("--of", options->of, subjects, error)) < 0) ||
        (options->sort &&
         (choice->sort_state = choose_among("--sort", options->sort, states, error)) < 0))
        return false;
    choice->rows = kind;
    choice->subject = options->calls && subject < 0 ? OF_CALLS : subject + 1;
    choice->is_solid = options->is_solid;
    return true;
}

bool choice_check(const ChoiceOptions *options, GError **error)
{
    return read_words(&(Choice){0}, options, error);
}

static int find_host(const Atlas *atlas, const char *name)
{
    for (int host = 0; host < (int)atlas->hosts->len; host++)
        if (g_str_equal(atlas_host(atlas, host)->id, name))
            return host;
    return NOBODY;
}

static int compare_host_names(const void *a, const void *b, void *atlas)
{
    return text_compare_natural(atlas_host(atlas, *(const int *)a)->id,
                                atlas_host(atlas, *(const int *)b)->id);
}

static GArray *all_below(guint count)
{
    GArray *indices = ARRAY_OF(int);
    for (int i = 0; i < (int)count; i++)
        g_array_append_val(indices, i);
    return indices;
}

static GArray *hosts_by_name(const Atlas *atlas)
{
    GArray *hosts = all_below(atlas->hosts->len);
    g_array_sort_with_data(hosts, compare_host_names, (void *)atlas);
    return hosts;
}

typedef struct {
    const Atlas *atlas;
    const int *rank; /* of each host, from 1; 0 if it is left out */
} Ranking;

static int rank_of(const Ranking *ranking, int task)
{
    return ranking->rank[atlas_task(ranking->atlas, task)->host];
}

static int compare_ranks(const void *a, const void *b, void *ranking)
{
    return COMPARE(rank_of(ranking, *(const int *)a), rank_of(ranking, *(const int *)b));
}

static bool choose_tasks(Choice *choice, const ChoiceOptions *options, GError **error)
{
    const Atlas *atlas = choice->atlas;
    g_autoptr(GArray) tasks = options->tasks
                                  ? parse_indices(options->tasks, (int)atlas->tasks->len, error)
                                  : all_below(atlas->tasks->len);
    if (!cli_option_is("task", tasks, error))
        return false;
    g_auto(GStrv) names = options->hosts ? hostlist_parse(options->hosts, error) : NULL;
    if (options->hosts && !cli_option_is("host", names, error))
        return false;
    g_autofree int *rank = g_new0(int, atlas->hosts->len);
    g_autoptr(GArray) hosts = hosts_by_name(atlas);
    for (int i = 0; names ? names[i] != NULL : i < (int)hosts->len; i++) {
        int host = names ? find_host(atlas, names[i]) : *ARRAY_AT(int, hosts, i);
        if (host != NOBODY)
            rank[host] = i + 1;
    }
    Ranking ranking = {atlas, rank};
    ARRAY_EACH (const int, task, tasks)
        if ((choice->has_task[*task] = rank_of(&ranking, *task) > 0))
            g_array_append_val(choice->tasks, *task);
    if (names || !options->tasks)
        g_array_sort_with_data(choice->tasks, compare_ranks, &ranking);
    choice->has_all_hosts = !names && !options->tasks;
    return choice->tasks->len || FAIL(error, "--host: no such task ran on %s", options->hosts);
}

static bool add_shift(Choice *choice, char *item, GError **error)
{
    const Atlas *atlas = choice->atlas;
    char *time = strrchr(item, '=');
    double seconds;
    if (!time)
        return FAIL(error, "\"%s\" is not TASK=TIME or HOST=TIME", item);
    *time++ = '\0';
    if (!parse_seconds(g_strstrip(time), &seconds, error))
        return false;
    int64_t shift_ns = ns_of(fmin(fmax(seconds, -1e8), 1e8));
    int host = find_host(atlas, g_strstrip(item));
    g_autoptr(GArray) tasks = host == NOBODY ? parse_indices(item, (int)atlas->tasks->len, NULL)
                                             : all_below(atlas->tasks->len);
    if (!tasks)
        return FAIL(error, "the run has no task or host \"%s\"", item);
    if (host != NOBODY)
        choice->host_shift_ns[host] = shift_ns;
    ARRAY_EACH (const int, task, tasks)
        if (host == NOBODY || atlas_task(atlas, *task)->host == host)
            choice->task_shift_ns[*task] = shift_ns;
    return true;
}

static GStrv split_list(const char *list)
{
    GStrv items = g_strsplit(list ? list : "", ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

static bool choose_shifts(Choice *choice, const char *list, GError **error)
{
    g_auto(GStrv) items = split_list(list);
    for (char **item = items; *item; item++) {
        if (!add_shift(choice, *item, error)) {
            g_prefix_error(error, "--shift: ");
            return false;
        }
    }
    return true;
}

static GArray *find_sites(const Atlas *atlas, const char *pattern)
{
    GArray *sites = ARRAY_OF(int);
    g_autofree char *wanted = g_ascii_strdown(pattern, -1);
    for (int site = 0; site < (int)atlas->sites->len; site++) {
        g_autofree char *name = g_ascii_strdown(atlas_site(atlas, site)->name, -1);
        if (g_pattern_match_simple(wanted, name))
            g_array_append_val(sites, site);
    }
    return sites;
}

static bool choose_looks(Choice *choice, const char *list, Look look, GError **error)
{
    g_auto(GStrv) items = split_list(list);
    for (char **item = items; *item; item++) {
        g_autoptr(GError) fault = NULL;
        int part =
            choose_among(look == LOOK_HIDDEN ? "--hide" : "--highlight", *item, part_names, &fault);
        g_autoptr(GArray) sites = find_sites(choice->atlas, *item);
        if (part != NOBODY)
            choice->parts[part] = look;
        else if (!sites->len)
            return FAIL(error, "%s, or a call or region of the run", fault->message);
        ARRAY_EACH (const int, site, sites)
            choice->sites[*site] = look;
        choice->has_highlight |= look == LOOK_HIGHLIGHTED;
    }
    return true;
}

static bool choose_calls(Choice *choice, const char *list, GError **error)
{
    g_auto(GStrv) items = split_list(list);
    bool has_all = !*items;
    memset(choice->has_place, has_all, choice->atlas->sites->len + 1);
    for (char **item = items; *item; item++) {
        g_autoptr(GArray) sites = find_sites(choice->atlas, *item);
        if (!sites->len)
            return FAIL(error, "--call: the run has no call or region \"%s\"", *item);
        ARRAY_EACH (const int, site, sites)
            choice->has_place[*site + 1] = true;
    }
    return true;
}

Choice *choice_new(Atlas *atlas, const ChoiceOptions *options, GError **error)
{
    g_autoptr(Choice) choice = g_new(Choice, 1);
    *choice = (Choice){.atlas = atlas,
                       .tasks = ARRAY_OF(int),
                       .has_task = g_new0(bool, atlas->tasks->len),
                       .has_place = g_new0(bool, atlas->sites->len + 1),
                       .task_shift_ns = g_new0(int64_t, atlas->tasks->len),
                       .host_shift_ns = g_new0(int64_t, atlas->hosts->len),
                       .sites = g_new0(Look, atlas->sites->len + 1),
                       .measures = split_list(options->measure)};
    if (!read_words(choice, options, error))
        return NULL;
    if (choice->from_ns > 0 && choice->from_ns >= atlas->wall_ns) {
        error_set(error, "--from is past the end of the run, which took %s",
                  format_ns(atlas->wall_ns).text);
        return NULL;
    }
    if (!options->to)
        choice->to_ns = MAX(atlas->wall_ns, choice->from_ns + LEAST_WINDOW_NS);
    bool is_sound = choose_tasks(choice, options, error) &&
                    choose_shifts(choice, options->shift, error) &&
                    choose_looks(choice, options->hide, LOOK_HIDDEN, error) &&
                    choose_looks(choice, options->highlight, LOOK_HIGHLIGHTED, error) &&
                    choose_calls(choice, options->calls, error);
    return is_sound ? g_steal_pointer(&choice) : NULL;
}

void choice_free(Choice *choice)
{
    void *all[] = {choice->has_task, choice->has_place, choice->task_shift_ns,
                   choice->host_shift_ns, choice->sites};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
    g_array_unref(choice->tasks);
    g_strfreev(choice->measures);
    g_free(choice);
}

GArray *choice_hosts(const Choice *choice)
{
    GArray *hosts = ARRAY_OF(int);
    g_autofree bool *is_listed = g_new0(bool, choice->atlas->hosts->len);
    ARRAY_EACH (const int, task, choice->tasks) {
        int host = atlas_task(choice->atlas, *task)->host;
        if (!is_listed[host])
            g_array_append_val(hosts, host);
        is_listed[host] = true;
    }
    g_autoptr(GArray) all = hosts_by_name(choice->atlas);
    ARRAY_EACH (const int, host, all)
        if (choice->has_all_hosts && !is_listed[*host])
            g_array_append_val(hosts, *host);
    return hosts;
}

GPtrArray *choice_tasks_by_host(const Choice *choice)
{
    GPtrArray *of_host = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (of_host->len < choice->atlas->hosts->len)
        g_ptr_array_add(of_host, ARRAY_OF(int));
    ARRAY_EACH (const int, task, choice->tasks)
        g_array_append_val(of_host->pdata[atlas_task(choice->atlas, *task)->host], *task);
    return of_host;
}

bool choice_blames(const Choice *choice, int host)
{
    ARRAY_EACH (const AtlasFinding, finding, choice->atlas->findings)
        if (finding->host == host)
            return choice_shows(choice, PART_FINDINGS);
    return false;
}

Short choice_format_time(const Choice *choice, int64_t time_ns)
{
    double unit = choice->to_ns < NS_PER_S ? 1e-3 : 1,
           window = seconds_of(choice->to_ns - choice->from_ns) / unit;
    Short out;
    g_snprintf(out.text, sizeof out.text, "%.*f %s", (int)fmax(ceil(-log10(window / 30)), 0),
               seconds_of(time_ns) / unit, unit < 1 ? "ms" : "s");
    return out;
}

char *choice_words(const Choice *choice)
{
    const Atlas *atlas = choice->atlas;
    GString *out = g_string_new(atlas->name);
    g_string_append(out, ": ");
    if (choice->tasks->len < atlas->tasks->len)
        g_string_append_printf(out, "%u of its ", choice->tasks->len);
    g_string_append_printf(out, "%u task%s", atlas->tasks->len, plural(atlas->tasks->len));
    if (choice->from_ns > 0 || choice->to_ns < atlas->wall_ns)
        g_string_append_printf(
            out, ", from %s to %s of %s.", choice_format_time(choice, choice->from_ns).text,
            choice_format_time(choice, choice->to_ns).text, format_ns(atlas->wall_ns).text);
    else
        g_string_append_printf(out, ", over the whole run of %s.", format_ns(atlas->wall_ns).text);
    if (atlas->problems->len)
        g_string_append_printf(out, " %s", (char *)atlas->problems->pdata[0]);
    return g_string_free(out, FALSE);
}
