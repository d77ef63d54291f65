#include "pmond/job_requests.h"

#include "trace/format/records.h"

#include <math.h>

enum { MOST_PARTS = 200 };

static bool hides_others(const Request *request)
{
    return !request->requester.sees_all && monitor_hidepid(request->components->monitor).hides;
}

static JobQuery query_of(const Request *request)
{
    const json_t *head = request->head;
    process_watch_store_jobs(request->components->monitor->processes);
    return (JobQuery){member_text(head, "job"),
                      !request->requester.sees_all                    ? request->requester.uid
                      : json_is_integer(json_object_get(head, "uid")) ? member_integer(head, "uid")
                                                                      : -1,
                      fmax(member_number(head, "from_s"), 0),
                      fmin(member_number(head, "to_s"), 1e12),
                      member_flag(head, "programs"),
                      hides_others(request)};
}

/* Leaves of other users' processes what /proc would show. */
static void mask(const Request *request, const json_t *about, const char *list)
{
    if (!hides_others(request))
        return;
    MEMBERS_EACH (loss, about, list)
        if (member_text(loss, "process") && member_integer(loss, "uid") != request->requester.uid)
            json_object_update_new((json_t *)loss,
                                   json_pack("{sn sI}", "process", "uid", (json_int_t)UID_HIDDEN));
}

static void refuse_unread(Request *request)
{
    request_refuse(request, "its record of jobs cannot be read. Its log says why.");
}

void handle_jobs_read(Request *request)
{
    ProcessWatch *watch = request->components->monitor->processes;
    JobQuery query = query_of(request);
    json_t *parts = job_store_read(watch->store, &query, MOST_PARTS), *part;
    size_t i;
    json_array_foreach (parts, i, part) {
        mask(request, part, "losses");
        /* One that was stored while it ran was cut short, if the daemon stopped meanwhile. */
        bool is_running = process_watch_is_running(watch, member_integer(part, "key"));
        json_object_set_new(part, "cut_short",
                            json_boolean(member_flag(part, "running") && !is_running));
        json_object_set_new(part, "running", json_boolean(is_running));
    }
    if (parts)
        request_reply(request, json_pack("{so sb sb}", "parts", parts, "has_more",
                                         json_array_size(parts) == MOST_PARTS, "sees_all",
                                         request->requester.sees_all));
    else
        refuse_unread(request);
}

void handle_jobs_harm(Request *request)
{
    JobQuery query = query_of(request);
    query.id = NULL;
    query.takes_programs = false;
    json_t *harm = job_store_harm(request->components->monitor->processes->store, &query);
    mask(request, harm, "culprits");
    mask(request, harm, "losses");
    json_object_set_new(harm, "sees_all", json_boolean(request->requester.sees_all));
    if (harm)
        request_reply(request, harm);
    else
        refuse_unread(request);
}
