#include "analysis/explain/pricing.h"

#include "analysis/explain/victims.h"

/* Each takes a replay. */
enum { MAX_CANDIDATES = 64 };

/* A replay takes out only the time that was seen. A fault also costs what no counter shows: cold
 * caches, starved kernel threads, TCP's slow start. This share covers that for nine in ten of the
 * development programs' runs (bench/field). */
static const double unseen_share = 0.25;

Finding finding_new(const Baseline *baseline, int index)
{
    const Culprit *culprit = baseline_culprit(baseline, index);
    return (Finding){.culprit = index,
                     .from_ns = MAX(culprit->from_ns, 0),
                     .to_ns = culprit->to_ns,
                     .victims = ARRAY_OF(int),
                     .wait_states = ARRAY_OF(WaitState),
                     .waiters = ARRAY_OF(int),
                     .wait_site = NOBODY,
                     .spare_host = NOBODY};
}

void finding_clear(void *data)
{
    Finding *finding = data;
    g_array_unref(finding->victims);
    g_array_unref(finding->wait_states);
    g_array_unref(finding->waiters);
}

/* The same cause on several hosts, such as a cron job, holds up whichever task is last. */
static void add_groups(Baseline *baseline)
{
    g_autoptr(GHashTable) first_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0, count = (int)baseline->culprits->len; i < count; i++) {
        Culprit member = *baseline_culprit(baseline, i);
        if (!cause_is_on_host(member.cause) || member.taken_ns < noise_ns(baseline->trace) / 2)
            continue;
        char *key = g_strdup_printf("%s %d %u %s", member.cause->name, member.step, member.uid,
                                    member.name ? member.name : "");
        int first = GPOINTER_TO_INT(g_hash_table_lookup(first_of, key)) - 1;
        g_hash_table_insert(first_of, key, GINT_TO_POINTER(1 + (first == NOBODY ? i : first)));
        if (first == NOBODY)
            continue;
        int group = baseline_culprit(baseline, first)->group;
        group =
            group != NOBODY ? group : baseline_add_culprit(baseline, member.cause, NOBODY, NOBODY);
        baseline_culprit(baseline, first)->group = baseline_culprit(baseline, i)->group = group;
    }
    ARRAY_EACH (const Culprit, member, baseline->culprits) {
        if (member->group == NOBODY)
            continue;
        Culprit *group = baseline_culprit(baseline, member->group);
        culprit_charge(group, member->from_ns, member->to_ns, member->taken_ns);
        group->name = member->name;
        group->uid = member->uid;
        group->is_monitor = member->is_monitor;
        group->count += member->count;
        group->own_ns += member->own_ns;
        group->children_ns += member->children_ns;
        if (member->pids)
            group->pids = g_array_append_vals(group->pids ? group->pids : ARRAY_OF(int),
                                              member->pids->data, member->pids->len);
    }
}

static int compare_taken(const void *first, const void *second, void *baseline)
{
    const Culprit *a = baseline_culprit(baseline, ((const Finding *)first)->culprit),
                  *b = baseline_culprit(baseline, ((const Finding *)second)->culprit);
    return culprit_is_on_map(a) != culprit_is_on_map(b)
               ? COMPARE(culprit_is_on_map(b), culprit_is_on_map(a))
               : COMPARE(b->taken_ns, a->taken_ns);
}

/* A culprit cannot cost more than it took. */
GArray *pricing_list_candidates(Baseline *baseline)
{
    add_groups(baseline);
    GArray *candidates = ARRAY_OF(Finding);
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        if (baseline_culprit(baseline, i)->taken_ns < noise_ns(baseline->trace) &&
            !culprit_is_on_map(baseline_culprit(baseline, i)))
            continue;
        Finding finding = finding_new(baseline, i);
        g_array_append_val(candidates, finding);
    }
    g_array_sort_with_data(candidates, compare_taken, (void *)baseline);
    for (guint i = MAX_CANDIDATES; i < candidates->len; i++)
        finding_clear(ARRAY_AT(Finding, candidates, i));
    return g_array_set_size(candidates, MIN(candidates->len, MAX_CANDIDATES));
}

static int64_t saved_ns(const Baseline *baseline, const bool *is_removed, double doubt)
{
    g_auto(Replay) without =
        baseline_replay_without(baseline, is_removed, (Conditions){.doubt = doubt});
    return baseline->unchanged.wall_ns - without.wall_ns;
}

/* Time that nothing accounts for may be a culprit's too: on its hosts, or for a link anywhere. */
static bool add_unknowns(const Baseline *baseline, bool is_anywhere, bool *is_removed)
{
    g_autofree bool *has_host = g_new0(bool, baseline->trace->hosts->len);
    int64_t unknown_ns = 0;
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        if (is_removed[i] && baseline_culprit(baseline, i)->host != NOBODY)
            has_host[baseline_culprit(baseline, i)->host] = true;
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        const Culprit *culprit = baseline_culprit(baseline, i);
        if (!is_removed[i] && culprit->cause->is_unknown &&
            (is_anywhere || culprit->host == NOBODY || has_host[culprit->host])) {
            is_removed[i] = true;
            unknown_ns += culprit->taken_ns;
        }
    }
    return unknown_ns >= noise_ns(baseline->trace) / 2;
}

int64_t pricing_unknown_waits_ns(const Trace *trace)
{
    int64_t most_ns = 0;
    ARRAY_EACH (const Task, task, trace->tasks) {
        int64_t sum_ns = 0;
        for (const Event *event = task_event(task, 1);
             trace->lacks_waits && event <= task_end(task); event++)
            if (event->place && trace_site_region(trace, event_site(event))->is_unmodelled)
                sum_ns += event->time_ns - event[-1].time_ns;
        most_ns = MAX(most_ns, sum_ns);
    }
    return most_ns;
}

/* Others may have waited there for the task that lost most, so no slack can be assumed. */
static int64_t add_unknown_waits(const Baseline *baseline, const bool *is_removed, int64_t saved_ns)
{
    int64_t waits_ns = pricing_unknown_waits_ns(baseline->trace), most_ns = 0;
    for (int task = 0; waits_ns && task < trace_task_count(baseline->trace); task++) {
        int64_t taken_ns = 0;
        ARRAY_EACH (const Delay, delay, &baseline->model->delays.of_task[task])
            taken_ns += is_removed[delay->source] ? delay->taken_ns : 0;
        most_ns = MAX(most_ns, taken_ns);
    }
    return CLAMP(most_ns, saved_ns, saved_ns + waits_ns);
}

void pricing_examine(const Baseline *baseline, Finding *finding)
{
    const Cause *cause = baseline_culprit(baseline, finding->culprit)->cause;
    g_autofree bool *is_removed = g_new0(bool, baseline->culprits->len);
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        is_removed[i] = culprit_covers(baseline, finding->culprit, i);
    g_auto(Replay) without = baseline_replay_without(baseline, is_removed, (Conditions){0});
    int64_t replayed_ns = MAX(baseline->unchanged.wall_ns - without.wall_ns, 0);
    finding->lost_ns = add_unknown_waits(baseline, is_removed, replayed_ns);
    finding->lost_low_ns = finding->lost_ns > replayed_ns ? MAX(replayed_ns, 1) : 0;
    if (cause_is_on_host(cause))
        victims_find(baseline, finding);
    if (finding->lost_ns < noise_ns(baseline->trace))
        return;
    waiters_find(baseline->trace, &without, finding);
    side_table_clear(&without.times);
    bool is_link = cause_is_on_link(cause);
    if (is_link)
        finding->lost_low_ns = saved_ns(baseline, is_removed, 1);
    if (add_unknowns(baseline, is_link, is_removed) || is_link)
        finding->lost_high_ns = saved_ns(baseline, is_removed, -1);
    pricing_add_spread(baseline, finding);
}

/* Errors that are independent add as squares. So do those of the parts of a run, of which only the
 * part in which the culprit acted bears on its cost. */
void pricing_add_spread(const Baseline *baseline, Finding *finding)
{
    double lost_ns = (double)finding->lost_ns, wall_ns = (double)baseline->trace->wall_ns,
           part = CLAMP((double)(finding->to_ns - finding->from_ns) / fmax(wall_ns, 1), 0, 1),
           spread_ns = hypot(RERUN_SPREAD * sqrt(part) * (wall_ns - lost_ns),
                             (double)baseline->unchanged.wall_ns - wall_ns),
           below_ns = finding->lost_low_ns ? fmax(lost_ns - (double)finding->lost_low_ns, 0) : 0,
           above_ns = fmax((double)finding->lost_high_ns - lost_ns, 0) +
                      (cause_is_own(baseline_culprit(baseline, finding->culprit)->cause)
                           ? 0
                           : unseen_share * lost_ns);
    finding->lost_low_ns = (int64_t)fmax(lost_ns - hypot(below_ns, spread_ns), 0);
    finding->lost_high_ns =
        (int64_t)fmax(fmin(lost_ns + hypot(above_ns, spread_ns), wall_ns), lost_ns);
}

/* A group counts if it cost clearly more than any one of its members. */
static bool group_counts(const Baseline *baseline, const GArray *candidates, int group)
{
    int64_t all_ns = 0, most_ns = 0;
    ARRAY_EACH (const Finding, other, candidates) {
        all_ns = other->culprit == group ? other->lost_ns : all_ns;
        if (baseline_culprit(baseline, other->culprit)->group == group)
            most_ns = MAX(most_ns, other->lost_ns);
    }
    return all_ns - most_ns >= MAX(noise_ns(baseline->trace), all_ns / 5);
}

bool pricing_is_superseded(const Baseline *baseline, const GArray *candidates,
                           const Finding *finding)
{
    const Culprit *culprit = baseline_culprit(baseline, finding->culprit);
    if (culprit->group != NOBODY)
        return group_counts(baseline, candidates, culprit->group);
    return cause_is_on_host(culprit->cause) && culprit->host == NOBODY &&
           !group_counts(baseline, candidates, finding->culprit);
}
