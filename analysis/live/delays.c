#include "analysis/live/delays.h"

#include "analysis/live/pulse.h"
#include "analysis/prose.h"

enum { MOST_DETAILS = 4 };

typedef enum {
    DELAY_NONE,
    DELAY_UNSEEN,
    DELAY_STOPPED,
    DELAY_STARVED,
    DELAY_SLOW,
    DELAY_TRANSFER,
    DELAY_COUNT
} Delay;

static bool is_starved(const Sighting *task)
{
    return task->pace.delay_share > 0.5 ||
           (task->pace.major_faults_per_s > 20 && task->pace.cpu_share < 0.5);
}

static bool awaits_only_transfers(const Waits *waits, int task)
{
    guint met = 0;
    ARRAY_EACH (const Demand, demand, waits->demands[task])
        met += demand->is_met;
    return met == waits->demands[task]->len ||
           (met && look_task(waits->look, task)->head.glance.call_flags & CALL_TAKES_ANY);
}

static Delay delay_of(const Waits *waits, int task, bool is_awaited)
{
    const Sighting *sighting = look_task(waits->look, task);
    switch (waits->standings[task]) {
    case STANDING_UNKNOWN:
        return is_awaited || !sighting->is_unseen ? DELAY_UNSEEN : DELAY_NONE;
    case STANDING_HELD:
        return DELAY_STOPPED;
    case STANDING_QUIET:
        return !is_awaited ? DELAY_NONE : is_starved(sighting) ? DELAY_STARVED : DELAY_SLOW;
    case STANDING_WAITING:
        return awaits_only_transfers(waits, task) ? DELAY_TRANSFER : DELAY_NONE;
    default:
        return DELAY_NONE;
    }
}

static bool has_waited_long(const Waits *waits, int task)
{
    return waits->standings[task] == STANDING_WAITING ||
           (waits->standings[task] == STANDING_FINISHED &&
            sighting_quiet_s(look_task(waits->look, task)) >= waits->look->patience_s);
}

static bool *find_awaited(const Waits *waits)
{
    bool *is_awaited = g_new0(bool, look_count(waits->look) + 1);
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (int task = 0; task < look_count(waits->look); task++)
        ARRAY_EACH (const Demand, demand, waits->demands[task])
            if (has_waited_long(waits, task) && !demand->is_met &&
                g_hash_table_add(done, demand->company))
                ARRAY_EACH (const int, other, demand->company->tasks)
                    is_awaited[*other] = true;
    return is_awaited;
}

static GArray *waiters_for(const Waits *waits, const Delay *delays, Delay delay)
{
    GArray *waiters = ARRAY_OF(int);
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    for (int task = 0; task < look_count(waits->look); task++) {
        bool waits_for_one = false;
        ARRAY_EACH (const Demand, demand, waits->demands[task]) {
            if (!g_hash_table_contains(verdicts, demand->company)) {
                bool has_one = delay == DELAY_UNSEEN && demand->company->is_open;
                ARRAY_EACH (const int, other, demand->company->tasks)
                    has_one |= delays[*other] == delay;
                g_hash_table_insert(verdicts, demand->company, GINT_TO_POINTER(has_one));
            }
            waits_for_one |= !demand->is_met && g_hash_table_lookup(verdicts, demand->company);
        }
        if (waits_for_one && has_waited_long(waits, task))
            g_array_append_val(waiters, task);
    }
    return waiters;
}

static const LookHost *first_lost_host(const Look *look, guint *count)
{
    const LookHost *first = NULL;
    ARRAY_EACH (const LookHost, host, look->hosts)
        if (host->failure && !(*count)++)
            first = host;
    return first;
}

static json_t *tell_of_unseen(const Look *look, const GArray *tasks, json_t *findings)
{
    guint count = 0;
    const LookHost *lost = first_lost_host(look, &count);
    g_autofree char *names = words_for_tasks(tasks);
    if (!lost)
        return live_finding(findings, "unseen-task", tasks,
                            g_strdup_printf("the job waits for %s, of which nothing is known. Is "
                                            "pmond running on all its hosts?",
                                            names));
    json_t *finding = live_finding(
        findings, "lost-host", tasks,
        count == 1
            ? g_strdup_printf("host %s does not answer: it, its link or its pmond is down.",
                              lost->id)
            : g_strdup_printf(
                  "host %s and %u more do not answer: they, their links or their pmonds are down.",
                  lost->id, count - 1));
    json_object_set_new(finding, "host", json_text(lost->id));
    return finding;
}

static json_t *tell_of_starved(const Look *look, const GArray *tasks, json_t *findings)
{
    const Sighting *first = look_task(look, *ARRAY_AT(int, tasks, 0));
    Outsider hog = pulse_busiest_outsider(look, first->host);
    g_autofree char *names = words_for_tasks(tasks),
                    *reason = !(first->pace.delay_share > 0.5) ? g_strdup("it is paging")
                              : hog.processes ? g_strdup_printf("“%s” takes the CPU", hog.name)
                                              : g_strdup("it has too little CPU time");
    json_t *finding =
        live_finding(findings, "starved-task", tasks,
                     g_strdup_printf("the job waits for %s, starved on %s: %s.", names,
                                     look_host(look, first->host)->id, reason));
    json_object_set_new(finding, "host", json_text(look_host(look, first->host)->id));
    json_object_set_new(
        finding, "process",
        json_text(hog.processes && first->pace.delay_share > 0.5 ? hog.name : NULL));
    return finding;
}

static json_t *tell_of(const Look *look, Delay delay, const GArray *tasks, json_t *findings)
{
    g_autofree char *names = words_for_tasks(tasks);
    bool is_one = tasks->len == 1;
    switch (delay) {
    case DELAY_UNSEEN:
        return tell_of_unseen(look, tasks, findings);
    case DELAY_STOPPED:
        return live_finding(findings, "stopped-task", tasks,
                            g_strdup_printf("%s %s stopped.", names, is_one ? "is" : "are"));
    case DELAY_STARVED:
        return tell_of_starved(look, tasks, findings);
    case DELAY_SLOW:
        return live_finding(findings, "slow-task", tasks,
                            g_strdup_printf("the job waits for %s, which %s %s.", names,
                                            is_one ? "is" : "are",
                                            look_task(look, *ARRAY_AT(int, tasks, 0))->may_have_died
                                                ? "slow or dead"
                                                : "slow but not stuck on any other"));
    default:
        return live_finding(findings, "slow-transfer", tasks,
                            g_strdup_printf("what %s wait%s for is under way, as far as is known: "
                                            "the data is large, or a link is slow or cut.",
                                            names, is_one ? "s" : ""));
    }
}

void delays_find(Waits *waits, json_t *findings)
{
    const Look *look = waits->look;
    g_autofree bool *is_awaited = find_awaited(waits);
    g_autofree Delay *delays = g_new(Delay, look_count(look) + 1);
    for (int task = 0; task < look_count(look); task++)
        delays[task] =
            waits->mail.leader[task] == task ? delay_of(waits, task, is_awaited[task]) : DELAY_NONE;
    for (Delay delay = DELAY_UNSEEN; delay < DELAY_COUNT; delay++) {
        g_autoptr(GArray) tasks = ARRAY_OF(int);
        for (int task = 0; task < look_count(look); task++)
            if (delays[task] == delay)
                g_array_append_val(tasks, task);
        if (!tasks->len && (delay != DELAY_UNSEEN || !first_lost_host(look, &(guint){0})))
            continue;
        json_t *finding = tell_of(look, delay, tasks, findings);
        g_autoptr(GArray) waiters = waiters_for(waits, delays, delay);
        json_object_set_new(finding, "waiting_tasks", json_from_integers(waiters));
        for (guint i = 0; i < MIN(tasks->len, MOST_DETAILS); i++)
            live_finding_add_detail(finding, live_task_text(waits, *ARRAY_AT(int, tasks, i)));
        if (waiters->len)
            live_finding_add_detail(finding, live_task_text(waits, *ARRAY_AT(int, waiters, 0)));
    }
}
