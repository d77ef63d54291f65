#include "loadmon/suspects.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "common/times.h"
#include "loadmon/fleet.h"
#include "trace/format/records.h"

#include <math.h>
#include <time.h>

enum { LEAST_DAYS = 3, MINUTES_A_DAY = 1440, ABOUT_MINUTES = 20 };

/* Every host takes moments from a job now and then. */
static const double least_s = 1;

/* What one job lost to a suspect. */
typedef struct {
    double sum_s, most_s; /* over its hosts; on one */
    int hosts;
    const char *host; /* the last, with so much */
    double host_s;
} Harm;

/* A process wherever it ran; or else a cause on one link or one host. */
typedef struct {
    const char *cause, *process;
    const json_t *about, *link;
    GPtrArray *hosts;
    double jobs, lost_s; /* summed over those */
    GHashTable *harms;   /* by job */
    GArray *starts_s;
} Suspect;

static void suspect_free(Suspect *suspect)
{
    g_ptr_array_unref(suspect->hosts);
    g_hash_table_unref(suspect->harms);
    g_array_unref(suspect->starts_s);
    g_free(suspect);
}

typedef struct {
    GHashTable *suspects;
    GHashTable *spread; /* how many hosts each job had */
    const json_t *links;
} Ranking;

/* The host's own, or else the only one. */
static const json_t *sick_link_of(const json_t *links, const char *host)
{
    for (size_t i = 0; i < json_array_size(links); i++)
        MEMBERS_EACH (end, json_array_get(links, i), "hosts")
            if (g_strcmp0(json_string_value(end), host) == 0)
                return json_array_get(links, i);
    return json_array_size(links) == 1 ? json_array_get(links, 0) : NULL;
}

/* NULL for a job's own doing. */
static Suspect *suspect_for(const Ranking *ranking, const char *host, const json_t *row,
                            const json_t *link)
{
    const char *cause = member_text(row, "cause"), *process = member_text(row, "process");
    if (!cause ||
        g_strv_contains((const char *[]){"binding", "oversubscription", "file-io", NULL}, cause))
        return NULL;
    link = link || !g_str_equal(cause, "packet-loss") ? link : sick_link_of(ranking->links, host);
    g_autofree char *key =
        link      ? g_strdup_printf("link %s", member_text(link, "link"))
        : process ? g_strdup_printf("process %s %.0f %s", cause, member_number(row, "uid"), process)
                  : g_strdup_printf("host %s %s", cause, host);
    Suspect *suspect = g_hash_table_lookup(ranking->suspects, key);
    if (suspect)
        return suspect;
    suspect =
        g_memdup2(&(Suspect){cause, process, row, link, g_ptr_array_new(),
                             .harms = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                             ARRAY_OF(double)},
                  sizeof *suspect);
    g_hash_table_insert(ranking->suspects, g_steal_pointer(&key), suspect);
    return suspect;
}

/* A host only counts what it sent again, which any link on the way may have dropped. */
static bool is_by_resends(const Suspect *suspect)
{
    return g_str_equal(suspect->cause, "packet-loss");
}

static int spread_of(const Ranking *ranking, const char *job)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(ranking->spread, job));
}

static void add_host(const Ranking *ranking, const char *host, const json_t *reply)
{
    MEMBERS_EACH (row, reply, "culprits") {
        Suspect *suspect = suspect_for(ranking, host, row, NULL);
        if (!suspect)
            continue;
        suspect->jobs += member_number(row, "jobs");
        suspect->lost_s += member_number(row, "lost_s");
        if (!g_ptr_array_find(suspect->hosts, host, NULL))
            g_ptr_array_add(suspect->hosts, (void *)host);
    }
    MEMBERS_EACH (row, reply, "losses") {
        Suspect *suspect = member_text(row, "id") ? suspect_for(ranking, host, row, NULL) : NULL;
        if (!suspect || !g_ptr_array_find(suspect->hosts, host, NULL))
            continue;
        Harm *harm = g_hash_table_lookup(suspect->harms, member_text(row, "id"));
        if (!harm)
            g_hash_table_insert(suspect->harms, (void *)member_text(row, "id"),
                                harm = g_new0(Harm, 1));
        harm->hosts += harm->host != host;
        harm->host_s = (harm->host == host ? harm->host_s : 0) + member_number(row, "lost_s");
        harm->host = host;
        harm->sum_s += member_number(row, "lost_s");
        harm->most_s = fmax(harm->most_s, harm->host_s);
        g_array_append_vals(suspect->starts_s, &(double){member_number(row, "from_s")}, 1);
    }
}

/* A job that lost time on several hosts is taken to have lost it at once. One on a single host lost
 * none to resends. Returns in how many jobs only one of several hosts suffered. */
static int count_each_job_once(const Ranking *ranking, Suspect *suspect)
{
    int alone = 0;
    bool by_resends = is_by_resends(suspect);
    GHashTableIter harms;
    g_hash_table_iter_init(&harms, suspect->harms);
    for (void *job, *value; g_hash_table_iter_next(&harms, &job, &value);) {
        const Harm *harm = value;
        bool is_spared = by_resends && spread_of(ranking, job) == 1;
        suspect->jobs -= harm->hosts - !is_spared;
        suspect->lost_s -= is_spared ? harm->sum_s : by_resends ? 0 : harm->sum_s - harm->most_s;
        alone += !by_resends && harm->hosts == 1 && spread_of(ranking, job) > 1;
    }
    return alone;
}

/* The minute of the day at which most of its losses began, on several days; or -1. */
static int find_habit(const GArray *starts_s)
{
    int count[MINUTES_A_DAY] = {0}, best = 0, most = 0;
    g_autoptr(GHashTable) days = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const double, start_s, starts_s) {
        struct tm local;
        if (!(*start_s > 0 && *start_s < 1e11) || !localtime_r(&(time_t){(time_t)*start_s}, &local))
            continue;
        count[60 * local.tm_hour + local.tm_min]++;
        g_hash_table_add(days, GINT_TO_POINTER(local.tm_yday + 1));
    }
    for (int minute = 0; minute < MINUTES_A_DAY; minute++) {
        int near = 0;
        for (int i = 0; count[minute] && i < ABOUT_MINUTES; i++)
            near += count[(minute + i) % MINUTES_A_DAY];
        best = near > most ? minute : best;
        most = MAX(most, near);
    }
    return g_hash_table_size(days) >= LEAST_DAYS && 2 * (guint)most > starts_s->len ? best : -1;
}

static void append_subject(GString *out, const Suspect *suspect, const char *hosts)
{
    static const char *const nameless[][2] = {
        {"cpu-throttle", "A CPU quota"}, {"cpu-steal", "The hypervisor"},
        {"suspended", "Suspensions"},    {"paging", "Paging"},
        {"packet-loss", "Lost packets"}, {"unexplained", "Unexplained waits for a CPU"}};
    const char *subject = "Another user's process";
    for (size_t i = 0; i < G_N_ELEMENTS(nameless); i++)
        subject = g_str_equal(nameless[i][0], suspect->cause) ? nameless[i][1] : subject;
    g_autofree char *user = suspect->process ? process_user(suspect->about) : NULL;
    const json_t *link = suspect->link;
    if (link)
        g_string_append_printf(
            out, "The link %s %s %s of its packets %s %s%s%s. That", member_text(link, "link"),
            member_flag(link, "goes_on") ? "has lost" : "lost",
            format_small_percent(member_number(link, "loss")).text,
            member_flag(link, "goes_on") ? "since" : "from",
            format_date((int64_t)member_number(link, "from_s")).text,
            member_flag(link, "goes_on") ? "" : " to ",
            member_flag(link, "goes_on") ? ""
                                         : format_date((int64_t)member_number(link, "to_s")).text);
    else if (suspect->process)
        g_string_append_printf(out, "“%s” (user %s)", suspect->process, user);
    else
        g_string_append(out, subject);
    if (suspect->jobs > 0)
        g_string_append_printf(out, " took %s from %.0f job%s on %s",
                               format_seconds(suspect->lost_s).text, suspect->jobs,
                               plural((uint64_t)suspect->jobs), hosts);
    else
        g_string_append(out, " cost no job on record any time");
}

static json_t *suspect_to_json(const Ranking *ranking, Suspect *suspect)
{
    int alone = count_each_job_once(ranking, suspect), habit = find_habit(suspect->starts_s);
    if (!suspect->link && !(suspect->jobs > 0 && suspect->lost_s >= least_s))
        return NULL;
    guint count = suspect->hosts->len;
    text_sort_natural((char **)suspect->hosts->pdata, count);
    json_t *names = json_from_strings(suspect->hosts);
    g_ptr_array_add(suspect->hosts, NULL);
    g_autofree char *hosts = count > 4 ? g_strdup_printf("%u hosts", count)
                                       : hostlist_format((char **)suspect->hosts->pdata),
                    *user = suspect->process ? process_user(suspect->about) : NULL;
    g_autoptr(GString) evidence = g_string_new(NULL);
    append_subject(evidence, suspect, hosts);
    if (habit >= 0)
        g_string_append_printf(evidence, ", on several days at %02d:%02d", habit / 60, habit % 60);
    g_string_append_c(evidence, '.');
    if (is_by_resends(suspect) && !suspect->link)
        g_string_append(evidence, " They were sent from there. Which link lost them is unknown.");
    if (alone && count == 1)
        g_string_append_printf(evidence, " The other hosts of %d job%s were spared.", alone,
                               plural((uint64_t)alone));
    const char *host = count == 1 && !is_by_resends(suspect) ? suspect->hosts->pdata[0] : NULL;
    return json_pack("{so so so so so so sI so so}", "cause", json_text(suspect->cause), "host",
                     json_text(host), "hosts", names, "link",
                     json_text(member_text(suspect->link, "link")), "process",
                     json_text(suspect->process), "user", json_text(user), "jobs",
                     (json_int_t)fmax(suspect->jobs, 0), "lost_s",
                     json_measure(fmax(suspect->lost_s, 0)), "evidence", json_text(evidence->str));
}

json_t *suspects_rank(const json_t *harms, const json_t *links)
{
    g_autoptr(GHashTable) suspects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                           (GDestroyNotify)suspect_free),
                          spread = g_hash_table_new(g_str_hash, g_str_equal);
    Ranking ranking = {suspects, spread, links};
    const char *host;
    json_t *reply;
    json_object_foreach ((json_t *)harms, host, reply) {
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        MEMBERS_EACH (job, reply, "jobs")
            if (member_text(job, "id") && g_hash_table_add(seen, (void *)member_text(job, "id")))
                g_hash_table_insert(
                    spread, (void *)member_text(job, "id"),
                    GINT_TO_POINTER(spread_of(&ranking, member_text(job, "id")) + 1));
        add_host(&ranking, host, reply);
    }
    g_autoptr(json_t) lossy = json_pack("{ss}", "cause", "packet-loss");
    for (size_t i = 0; i < json_array_size(links); i++)
        suspect_for(&ranking, NULL, lossy, json_array_get(links, i));
    GPtrArray *rows = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, suspects);
    for (void *suspect; g_hash_table_iter_next(&each, NULL, &suspect);) {
        json_t *row = suspect_to_json(&ranking, suspect);
        if (row)
            g_ptr_array_add(rows, row);
    }
    return json_sorted_rows(rows, "lost_s");
}
