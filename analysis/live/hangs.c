/* Each cause in turn is looked for among the tasks that are stuck, and then taken as mended. Those
 * that could then get further were waiting because of it. */
#include "analysis/live/hangs.h"

#include "analysis/prose.h"

enum { MOST_FINDINGS = 8, MOST_DETAILS = 12 };

typedef struct {
    Waits *waits;
    const Look *look;
    json_t *findings;
    bool *is_able, *may_be_able; /* the second with the benefit of every doubt */
    GArray *cycle;
} Inquiry;

static bool is_stuck(const Inquiry *inquiry, int task)
{
    return inquiry->waits->standings[task] == STANDING_WAITING && !inquiry->is_able[task];
}

static bool is_unmet(const Inquiry *inquiry, const Demand *demand)
{
    return !waits_can_meet(inquiry->waits, demand, inquiry->is_able);
}

static GArray *just(int first, int second)
{
    return g_array_append_vals(ARRAY_OF(int), (int[]){first, second},
                               second == NOBODY || second == first ? 1 : 2);
}

/* `victim` is one that is stuck because of these tasks. Takes `evidence`. */
static json_t *conclude(Inquiry *inquiry, const char *cause, const GArray *tasks, int victim,
                        char *evidence)
{
    json_t *finding = live_finding(inquiry->findings, cause, tasks, evidence);
    g_autofree bool *was_able = g_memdup2(inquiry->is_able, inquiry->look->tasks->len);
    ARRAY_EACH (const int, task, tasks)
        inquiry->is_able[*task] = true;
    inquiry->is_able[victim] = true;
    const Mismatch *mismatch =
        waits_mismatch(inquiry->waits, victim); /* it holds up all who meet */
    for (int i = 0; mismatch && i < look_count(inquiry->look); i++)
        inquiry->is_able[i] |=
            is_stuck(inquiry, i) && waits_mismatch(inquiry->waits, i) == mismatch;
    waits_spread(inquiry->waits, inquiry->is_able, false);
    for (int i = 0; i < look_count(inquiry->look); i++)
        if (inquiry->is_able[i] && !was_able[i] && inquiry->waits->standings[i] == STANDING_WAITING)
            json_array_append_new(json_object_get(finding, "waiting_tasks"), json_integer(i));
    json_object_set_new(finding, "certain", json_boolean(!inquiry->may_be_able[victim]));
    return finding;
}

static void tell_of(const Inquiry *inquiry, json_t *finding, int task)
{
    if (json_array_size(json_object_get(finding, "details")) < MOST_DETAILS)
        live_finding_add_detail(finding, live_task_text(inquiry->waits, task));
}

/* Those among a demand's company that have this standing and are not mended yet. */
static GArray *those_who_are(const Inquiry *inquiry, const Demand *demand, Standing standing)
{
    GArray *tasks = ARRAY_OF(int);
    ARRAY_EACH (const int, other, demand->company->tasks)
        if (inquiry->waits->standings[*other] == standing && !inquiry->is_able[*other])
            g_array_append_val(tasks, *other);
    return tasks;
}

static void blame_the_dead(Inquiry *inquiry, int task, const Demand *demand)
{
    g_autoptr(GArray) dead = those_who_are(inquiry, demand, STANDING_DEAD);
    if (!dead->len)
        return;
    g_autofree char *names = words_for_tasks(dead);
    json_t *finding = conclude(inquiry, "dead-task", dead, task,
                               g_strdup_printf("%s died, and task %d still waits for %s.", names,
                                               task, dead->len == 1 ? "it" : "them"));
    ARRAY_EACH (const int, other, dead)
        tell_of(inquiry, finding, *other);
    live_finding_add_detail(finding, live_task_text(inquiry->waits, task));
}

static char *round_text(const Look *look, const Mismatch *mismatch, int side)
{
    const Round *round = mismatch->rounds[side], *other = mismatch->rounds[!side];
    const CallSite *site = sighting_site(look_task(look, mismatch->tasks[side]), round->site);
    g_autofree char *name = live_task_name(look, mismatch->tasks[side]),
                    *call = live_site_name(site);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s called %s", name, call);
    if (!g_str_equal(site->call,
                     sighting_site(look_task(look, mismatch->tasks[!side]), other->site)->call))
        return g_string_free(text, FALSE);
    if (round->root != other->root)
        g_string_append_printf(text, " with %s %d",
                               g_str_equal(site->call, "pvm_barrier") ? "count" : "root",
                               round->root);
    else
        g_string_append_printf(text, " with %" G_GUINT64_FORMAT " bytes", round->bytes);
    return g_string_free(text, FALSE);
}

static void blame_mismatch(Inquiry *inquiry, int task, const Demand *demand)
{
    const Mismatch *mismatch = waits_mismatch(inquiry->waits, task);
    if (!mismatch)
        return;
    g_autoptr(GArray) pair = just(mismatch->tasks[0], mismatch->tasks[1]);
    g_autofree char *names = words_for_tasks(pair);
    json_t *finding = conclude(inquiry, "mismatched-collective", pair, task,
                               g_strdup_printf("%s differ in their collective number %u.", names,
                                               mismatch->rounds[0]->sequence));
    for (int side = 0; side < 2; side++)
        live_finding_add_detail(finding, round_text(inquiry->look, mismatch, side));
    tell_of(inquiry, finding, task);
}

typedef enum { MISS_NONE, MISS_OF_SENDER, MISS_OF_CONTEXT, MISS_OF_TAG } Miss;

static Miss miss_of(const Inquiry *inquiry, int task, const Wish *wish, const Parcel *parcel)
{
    const Mail *mail = &inquiry->waits->mail;
    bool has_sender = wish->peer == ANY || mail_peer(mail, task, wish->peer) == parcel->from,
         has_tag = tags_agree(wish->tag, parcel->tag),
         has_context = wish->context == parcel->context;
    if (!parcel_pending(parcel) || has_sender + has_tag + has_context != 2 ||
        mail_is_expected(mail, parcel))
        return MISS_NONE;
    return !has_tag ? MISS_OF_TAG : !has_context ? MISS_OF_CONTEXT : MISS_OF_SENDER;
}

/* The unreceived message that comes nearest to a wish, or NULL. */
static const Parcel *nearest_miss(const Inquiry *inquiry, int task, const Wish *wish, Miss *miss)
{
    const Parcel *nearest = NULL;
    *miss = MISS_NONE;
    PARCELS_EACH(parcel, &inquiry->waits->mail, inquiry->waits->mail.leader[task])
    {
        Miss own = wish->kind == WISH_RECEIVE ? miss_of(inquiry, task, wish, parcel) : MISS_NONE;
        if (own > *miss || (own && own == *miss && !parcel->received)) {
            *miss = own;
            nearest = parcel;
        }
    }
    return nearest;
}

static void tell_of_miss(const Inquiry *inquiry, json_t *finding, int task, const Wish *wish)
{
    static const char *const reasons[] = {[MISS_OF_SENDER] = "right tag, wrong sender",
                                          [MISS_OF_CONTEXT] =
                                              "right sender and tag, wrong communicator or context",
                                          [MISS_OF_TAG] = "right sender, wrong tag"};
    Miss miss;
    const Parcel *parcel = nearest_miss(inquiry, task, wish, &miss);
    if (!parcel)
        return;
    g_autofree char *name = live_task_name(inquiry->look, parcel->from),
                    *site = live_site_name(parcel->site);
    live_finding_add_detail(finding, g_strdup_printf("near miss: %s sent task %d tag %d in %s (%s)",
                                                     name, task, parcel->tag, site, reasons[miss]));
    json_object_set_new(finding, "near_miss",
                        json_pack("{si si si so}", "from", parcel->from, "to", task, "tag",
                                  parcel->tag, "source", json_text(parcel->site->source)));
}

static bool was_ever_sent(const Inquiry *inquiry, int task, const Wish *wish, int sender)
{
    PARCELS_EACH(parcel, &inquiry->waits->mail, inquiry->waits->mail.leader[task])
    if (parcel->from == sender && parcel->context == wish->context &&
        tags_agree(wish->tag, parcel->tag))
        return parcel->sent > 0;
    return false;
}

static void blame_receive(Inquiry *inquiry, int task, const Demand *demand, int sender)
{
    g_autoptr(GArray) tasks = just(task, sender);
    g_autofree char *wish = live_wish_text(inquiry->waits, task, demand->wish);
    json_t *finding =
        conclude(inquiry, "unmatched-receive", tasks, task,
                 g_strdup_printf("no send matches the receive of task %d: %s.", task, wish));
    tell_of(inquiry, finding, task);
    tell_of_miss(inquiry, finding, task, demand->wish);
    if (sender != NOBODY && sender != task)
        tell_of(inquiry, finding, sender);
}

/* Two tags that have both been passed between them before are out of order, not wrong. */
static void blame_near_miss(Inquiry *inquiry, int task, const Demand *demand)
{
    Miss miss;
    const Parcel *parcel = nearest_miss(inquiry, task, demand->wish, &miss);
    if (miss > MISS_OF_SENDER &&
        sighting_call(look_task(inquiry->look, task))->activity != ACTIVITY_COLLECTIVE &&
        !(parcel->received && was_ever_sent(inquiry, task, demand->wish, parcel->from)))
        blame_receive(inquiry, task, demand, parcel->from);
}

static bool is_collective(const Inquiry *inquiry, int task, const Demand *demand)
{
    return wish_is_meeting(demand->wish) ||
           sighting_call(look_task(inquiry->look, task))->activity == ACTIVITY_COLLECTIVE;
}

static void blame_skippers(Inquiry *inquiry, int task, const GArray *skippers)
{
    g_autofree char *names = skippers->len ? words_for_tasks(skippers) : NULL,
                    *site = live_site_name(sighting_call(look_task(inquiry->look, task)));
    json_t *finding = conclude(
        inquiry, "skipped-collective", skippers, task,
        names ? g_strdup_printf("%s did not call %s.", names, site)
              : g_strdup_printf("the call of %s waits for more tasks than the job has.", site));
    tell_of(inquiry, finding, task);
    ARRAY_EACH (const int, other, skippers)
        tell_of(inquiry, finding, *other);
}

/* Even if all that are left did their part, it would not be enough. */
static void blame_the_finished(Inquiry *inquiry, int task, const Demand *demand)
{
    int left = 0;
    ARRAY_EACH (const int, other, demand->company->tasks)
        if ((left += inquiry->waits->standings[*other] != STANDING_FINISHED &&
                     (*other != task || demand->wish->peer != ANY)) >= demand->quorum)
            return;
    g_autoptr(GArray) finished = those_who_are(inquiry, demand, STANDING_FINISHED);
    int peer = demand->wish->peer == ANY || !finished->len ? NOBODY : *ARRAY_AT(int, finished, 0);
    if (is_collective(inquiry, task, demand)) {
        blame_skippers(inquiry, task, finished);
    } else if (demand->wish->kind == WISH_RECEIVE) {
        blame_receive(inquiry, task, demand, peer);
    } else {
        g_autoptr(GArray) tasks = just(task, peer);
        json_t *finding =
            conclude(inquiry, "unmatched-send", tasks, task,
                     g_strdup_printf("no receive matches the send of task %d, with tag %d.", task,
                                     demand->wish->tag));
        ARRAY_EACH (const int, each, tasks)
            tell_of(inquiry, finding, *each);
    }
}

/* One that it is stuck on and that is stuck itself, or NOBODY. A sure message goes first. */
static int next_in_chain(const Inquiry *inquiry, int task, const Demand **chosen)
{
    int next = NOBODY, best = -1;
    ARRAY_EACH (const Demand, demand, inquiry->waits->demands[task]) {
        int merit = 2 * demand->is_sure + (demand->company->tasks->len == 1);
        if (merit <= best || !is_unmet(inquiry, demand))
            continue;
        ARRAY_EACH (const int, other, demand->company->tasks) {
            if (is_stuck(inquiry, *other) && (*other != task || demand->wish->peer != ANY)) {
                next = *other;
                best = merit;
                *chosen = demand;
                break;
            }
        }
    }
    return next;
}

static void blame_cycle(Inquiry *inquiry, const GArray *cycle, const Demand **demands)
{
    int first = *ARRAY_AT(int, cycle, 0), meetings = 0, member = NOBODY;
    bool is_certain = true;
    ARRAY_EACH (const int, task, cycle) {
        is_certain &= !inquiry->may_be_able[*task] && demands[*task]->is_sure;
        meetings += is_collective(inquiry, *task, demands[*task]);
        member = is_collective(inquiry, *task, demands[*task]) ? *task : member;
    }
    if (meetings == 1) {
        g_autoptr(GArray) skippers = those_who_are(inquiry, demands[member], STANDING_WAITING);
        blame_skippers(inquiry, member, skippers);
        return;
    }
    g_autofree char *names = words_for_tasks(cycle);
    json_t *finding = conclude(
        inquiry, is_certain ? "deadlock" : "possible-deadlock", cycle, first,
        g_strdup_printf(is_certain ? "deadlock: %s %s."
                                   : "%s %s, though a poll, a time limit, another thread or a "
                                     "buffer may yet end that.",
                        names, cycle->len == 1 ? "waits for itself" : "wait for each other"));
    json_object_set_new(finding, "certain", json_boolean(is_certain));
    ARRAY_EACH (const int, task, cycle)
        tell_of(inquiry, finding, *task);
    if (cycle->len > MOST_DETAILS)
        live_finding_add_detail(
            finding, g_strdup_printf("and so on, through %u more", cycle->len - MOST_DETAILS));
    if (is_certain && !inquiry->cycle->len)
        g_array_append_vals(inquiry->cycle, cycle->data, cycle->len);
}

static void follow_chain(Inquiry *inquiry, int task, const Demand *unused)
{
    g_autofree const Demand **demands = g_new0(const Demand *, look_count(inquiry->look));
    g_autoptr(GArray) chain = ARRAY_OF(int);
    for (; task != NOBODY && !demands[task]; task = next_in_chain(inquiry, task, &demands[task]))
        g_array_append_val(chain, task);
    if (task == NOBODY)
        return;
    guint lead_in = 0;
    while (*ARRAY_AT(int, chain, lead_in) != task)
        lead_in++;
    blame_cycle(inquiry, g_array_remove_range(chain, 0, lead_in), demands);
}

GArray *hangs_find(Waits *waits, json_t *findings)
{
    static void (*const stages[])(Inquiry *, int, const Demand *) = {
        blame_the_dead, blame_mismatch, blame_near_miss, blame_the_finished, follow_chain};
    g_autofree bool *is_able = waits_able_tasks(waits), *may_be_able = waits_able_tasks(waits);
    waits_spread(waits, may_be_able, true);
    waits_spread(waits, is_able, false);
    Inquiry inquiry = {waits, waits->look, findings, is_able, may_be_able, ARRAY_OF(int)};
    for (size_t stage = 0; stage < G_N_ELEMENTS(stages); stage++)
        for (int task = 0; task < look_count(waits->look); task++)
            ARRAY_EACH (const Demand, demand, waits->demands[task])
                if (json_array_size(findings) < MOST_FINDINGS && is_stuck(&inquiry, task) &&
                    is_unmet(&inquiry, demand))
                    stages[stage](&inquiry, task, demand);
    return inquiry.cycle;
}
