#include "analysis/live/words.h"

#include "analysis/prose.h"
#include "common/units.h"

enum { MOST_WISHES_TOLD = 3 };

char *live_task_name(const Look *look, int task)
{
    const Sighting *sighting = look_task(look, task);
    GString *name = g_string_new(NULL);
    g_string_printf(name, "task %d", task);
    if (sighting->job && sighting->head.header.task != task)
        g_string_append_printf(name, " (rank %d)", sighting->head.header.task);
    else if (!sighting->job && sighting->is_unseen)
        g_string_append_printf(name, " (t%x)", sighting->head.header.task);
    if (sighting->host != NOBODY)
        g_string_append_printf(name, " on %s", look_host(look, sighting->host)->id);
    return g_string_free(name, FALSE);
}

char *live_site_name(const CallSite *site)
{
    return g_strjoin(" at ", site->call, site->source, NULL);
}

static char *peer_name(const Waits *waits, int task, int32_t id)
{
    int peer = id < 0 ? NOBODY : mail_peer(&waits->mail, task, id);
    return peer != NOBODY ? g_strdup_printf("task %d", peer)
                          : g_strdup(id == ANY ? "any task" : "a task that is not seen");
}

char *live_wish_text(const Waits *waits, int task, const Wish *wish)
{
    if (wish_is_meeting(wish)) {
        ARRAY_EACH (const Demand, demand, waits->demands[task])
            if (demand->wish == wish && demand->company->tasks->len && !demand->is_met)
                return words_for_tasks(demand->company->tasks);
        return g_strdup("the other members");
    }
    g_autofree char *peer = peer_name(waits, task, wish->peer),
                    *tag =
                        wish->tag < 0 ? g_strdup("any tag") : g_strdup_printf("tag %d", wish->tag);
    return wish->kind == WISH_RECEIVE
               ? g_strdup_printf("%s from %s", tag, peer)
               : g_strdup_printf("%s to receive its %s with %s", peer,
                                 format_bytes((double)wish->bytes).text, tag);
}

static void append_wishes(GString *text, const Waits *waits, int task)
{
    const Glance *glance = &look_task(waits->look, task)->head.glance;
    int unmet = 0, told = 0;
    ARRAY_EACH (const Demand, demand, waits->demands[task])
        unmet += !demand->is_met;
    ARRAY_EACH (const Demand, demand, waits->demands[task]) {
        if ((unmet && demand->is_met) || told++ >= MOST_WISHES_TOLD)
            continue;
        g_autofree char *wish = live_wish_text(waits, task, demand->wish);
        g_string_append_printf(text, "%s for %s",
                               told == 1                             ? ""
                               : glance->call_flags & CALL_TAKES_ANY ? ", or"
                                                                     : ", and",
                               wish);
    }
    if (told > MOST_WISHES_TOLD || glance->call_flags & CALL_WISHES_MORE)
        g_string_append(text, ", among others");
}

static void append_work(GString *text, const Sighting *sighting, const char *site)
{
    Short quiet = format_seconds(sighting_quiet_s(sighting));
    if (sighting->head.glance.posture == POSTURE_CALL) {
        g_string_append_printf(text, " has been in %s for %s", site, quiet.text);
        return;
    }
    g_string_append_printf(text, " has %s for %s",
                           sighting->pace.cpu_share < 0.02 && sighting->state == 'S' ? "been asleep"
                           : sighting->pace.cpu_share < 0.5 && sighting->state == 'D'
                               ? "been waiting for a disk"
                           : sighting->pace.cpu_share >= 0 ? "been computing"
                                                           : "made no call",
                           quiet.text);
    if (sighting->head.glance.site != NO_SITE)
        g_string_append_printf(text, ", since %s", site);
}

char *live_task_text(const Waits *waits, int task)
{
    const Sighting *sighting = look_task(waits->look, task);
    const Glance *glance = &sighting->head.glance;
    GString *text = g_string_new(NULL);
    g_autofree char *name = live_task_name(waits->look, task),
                    *site = live_site_name(sighting_call(sighting));
    g_autofree char *place =
        glance->site == NO_SITE
            ? g_strdup("before its first call")
            : g_strconcat(glance->posture == POSTURE_CALL ? "in " : "after ", site, NULL);
    Standing standing = waits->standings[task];
    g_string_append(text, name);
    if (standing == STANDING_UNKNOWN)
        g_string_append(text, " cannot be seen");
    else if (standing == STANDING_FINISHED && glance->posture == POSTURE_CALL && sighting->is_live)
        g_string_append_printf(text, " has gone on to %s", site);
    else if (standing == STANDING_FINISHED)
        g_string_append(text, " has finished");
    else if (standing == STANDING_DEAD)
        g_string_append_printf(text, " died %s", place);
    else if (glance->posture == POSTURE_BREAK)
        g_string_append_printf(text, " is at a break before %s", site);
    else if (standing == STANDING_HELD)
        g_string_append_printf(text, " is stopped %s", place);
    else if (standing == STANDING_QUIET || !waits->demands[task]->len)
        append_work(text, sighting, site);
    else {
        g_string_append_printf(text, " has %s %s in %s",
                               glance->posture == POSTURE_POLL ? "polled" : "waited",
                               format_seconds(sighting_quiet_s(sighting)).text, site);
        append_wishes(text, waits, task);
    }
    return g_string_free(text, FALSE);
}

json_t *live_finding(json_t *findings, const char *cause, const GArray *tasks, char *evidence)
{
    g_autofree char *sentence = evidence ? as_opening(evidence) : NULL;
    json_t *finding = json_pack("{ss sb so s[] sn sn so s[]}", "cause", cause, "certain", false,
                                "tasks", json_from_integers(tasks), "waiting_tasks", "host",
                                "process", "evidence", json_text(sentence), "details");
    json_array_append_new(findings, finding);
    return finding;
}

void live_finding_add_detail(json_t *finding, char *text)
{
    json_array_append_new(json_object_get(finding, "details"), json_text(text));
    g_free(text);
}
