#include "pmon/untraced/records.h"

#include "analysis/untraced/diagnosis.h"
#include "analysis/untraced/links.h"
#include "analysis/untraced/ports.h"
#include "common/cli.h"
#include "common/times.h"
#include "loadmon/link_history.h"
#include "pmon/untraced/slurm.h"

#include <math.h>
#include <pwd.h>

JobRecords *job_records_ask(HostOptions *chosen, json_t *request, GError **error)
{
    g_autoptr(json_t) own_request = request, parts = json_array();
    g_autoptr(JobRecords) records = g_new0(JobRecords, 1);
    if (!chosen->list && !chosen->file)
        chosen->list = slurm_ask_hosts();
    if (!(records->fleet = fleet_open(chosen, true, error)))
        return NULL;
    records->silent = json_array();
    g_autoptr(json_t) replies = fleet_ask_all(records->fleet, request, records->silent);
    if (!json_object_size(replies))
        return FAIL_NULL(error, "no host gave its record of jobs");
    const char *host;
    json_t *reply;
    json_object_foreach (replies, host, reply) {
        records->has_more |= member_flag(reply, "has_more");
        records->sees_all |= member_flag(reply, "sees_all");
        MEMBERS_EACH (part, reply, "parts")
            if (member_text(part, "program") &&
                json_object_set_new((json_t *)part, "host", json_text(host)) == 0)
                json_array_append(parts, (json_t *)part);
    }
    records->groups = untraced_group_parts(parts);
    records->map_document = fleet_map(records->fleet->client);
    records->map =
        records->map_document ? topology_from_json(records->map_document, "the map", NULL) : NULL;
    return g_steal_pointer(&records);
}

void job_records_free(JobRecords *records)
{
    g_clear_pointer(&records->fleet, fleet_free);
    json_decref(records->groups);
    json_decref(records->silent);
    json_decref(records->map_document);
    g_clear_pointer(&records->map, topology_free);
    g_free(records);
}

/* A dead host's links would be waited for again. */
static void spare_silent(const JobRecords *records, json_t *wanted)
{
    MEMBERS_EACH (link, records->map_document, "links")
        for (size_t i = 0; i < json_array_size(records->silent); i++)
            if (json_equal(json_array_get(records->silent, i), json_object_get(link, "watcher")))
                json_object_del(wanted, member_text(link, "id"));
}

json_t *job_records_diagnose(const JobRecords *records, UntracedJob *job)
{
    untraced_choose_network(job, records->map);
    g_autoptr(json_t) wanted = job->rdma_bytes > 0 ? NULL : untraced_links_of(job);
    spare_silent(records, wanted);
    double margin_s = fmax(UNTRACED_MARGIN_S, (job->to_s - job->from_s) / 20);
    g_autoptr(json_t) links =
        wanted ? link_history_read(records->fleet->client, records->map_document, wanted,
                                   (int64_t)fmax(job->from_s - margin_s, 0),
                                   (int64_t)(job->to_s + margin_s))
               : NULL;
    job->links = links;
    json_t *diagnosis = untraced_diagnose(job);
    job->links = NULL;
    return diagnosis;
}

static bool set_time(json_t *request, const char *option, const char *key, const char *text,
                     GError **error)
{
    int64_t time_s;
    return !text ||
           (cli_option_is(option, parse_date(text, (int64_t)clock_wall_s(), &time_s, error),
                          error) &&
            json_object_set_new(request, key, json_integer(time_s)) == 0);
}

bool job_request_narrow(json_t *request, const char *from, const char *to, const char *user,
                        GError **error)
{
    if (!set_time(request, "from", "from_s", from, error) ||
        !set_time(request, "to", "to_s", to, error))
        return false;
    if (member_number(request, "from_s") >= member_number(request, "to_s"))
        return FAIL(error, "--from is not before --to");
    const struct passwd *known = user ? getpwnam(user) : NULL;
    guint64 uid = known ? known->pw_uid : 0;
    if (user && !known && !g_ascii_string_to_unsigned(user, 10, 0, UINT32_MAX, &uid, NULL))
        return FAIL(error, "--user: there is no user \"%s\"", user);
    return !user || json_object_set_new(request, "uid", json_integer((json_int_t)uid)) == 0;
}
