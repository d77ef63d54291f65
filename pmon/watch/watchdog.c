#include "pmon/watch/watchdog.h"

#include "analysis/live/status.h"
#include "common/cli.h"
#include "pmon/watch/processes.h"

#include <math.h>
#include <signal.h>

enum { GRACE_S = 5 };

struct Watchdog {
    Watcher *watcher;
    bool kills;
    char *told; /* the headline of the hang that it last said */
    int64_t due_ns;
    int signals_sent;
};

Watchdog *watchdog_new(const char *run_path, double patience_s, bool kills)
{
    Watchdog watchdog = {watcher_open(run_path, patience_s, NULL), kills, NULL, 0, 0};
    if (watchdog.watcher)
        watchdog.watcher->timeout_s = 1;
    return watchdog.watcher ? g_memdup2(&watchdog, sizeof watchdog) : NULL;
}

void watchdog_free(Watchdog *watchdog)
{
    watcher_free(watchdog->watcher);
    g_free(watchdog->told);
    g_free(watchdog);
}

/* Keeps only the findings that somebody waits for. Returns whether there are any. */
static bool keep_waits(json_t *status)
{
    json_t *findings = json_object_get(status, "findings");
    for (size_t i = json_array_size(findings); i--;) {
        const json_t *finding = json_array_get(findings, i);
        if (!json_array_size(json_object_get(finding, "waiting_tasks")) &&
            g_strcmp0(member_text(finding, "cause"), "slow-transfer") != 0)
            json_array_remove(findings, i);
    }
    return json_array_size(findings) > 0;
}

static void save(const char *run_path, const json_t *status)
{
    g_autofree char *path = g_build_filename(run_path, RUN_LAST_SNAPSHOT, NULL);
    g_autoptr(GError) error = NULL;
    if (access(path, F_OK) != 0 && !document_write(status, path, &error))
        cli_say("%s", error->message);
}

/* A launcher ends its own ranks, but nobody would end the tasks that PVM's daemons started. */
static void end_job(Watchdog *watchdog, const Job *job)
{
    const Snapshot *snapshot = watchdog->watcher->snapshot;
    bool is_first = !watchdog->signals_sent++;
    g_autoptr(GArray) tasks = ARRAY_OF(int);
    for (int i = 0; i < snapshot_task_count(snapshot); i++)
        if (!is_first || snapshot_task(snapshot, i)->head.header.runtime == RUNTIME_PVM)
            g_array_append_val(tasks, i);
    g_autoptr(GError) error = NULL;
    if (!signal_tasks(watchdog->watcher, tasks, is_first ? "TERM" : "KILL", &error))
        cli_say("%s", error->message);
    kill(job->pid, is_first ? SIGTERM : SIGKILL);
    watchdog->due_ns = clock_now_ns() + GRACE_S * NS_PER_S;
}

void watchdog_update(Watchdog *watchdog, const Job *job)
{
    if (clock_now_ns() < watchdog->due_ns)
        return;
    g_autoptr(json_t) status = watcher_status(watchdog->watcher, false);
    watchdog->due_ns =
        clock_now_ns() + ns_of(fmin(watchdog->watcher->snapshot->patience_s / 4, 15));
    if (watchdog->signals_sent) {
        end_job(watchdog, job);
        return;
    }
    const json_t *findings = json_object_get(status, "findings"),
                 *first = keep_waits(status) ? json_array_get(findings, 0) : NULL;
    const char *headline = finding_may_be_hang(first) ? member_text(first, "evidence") : NULL;
    bool kills = false;
    for (size_t i = 0; i < json_array_size(findings); i++)
        kills |= watchdog->kills && member_flag(json_array_get(findings, i), "certain");
    if (kills || (headline && g_strcmp0(headline, watchdog->told) != 0)) {
        g_autoptr(GString) text = g_string_new(NULL);
        status_append_findings(text, findings);
        cli_say(kills                           ? "the job hangs, and is being killed."
                : member_flag(first, "certain") ? "the job hangs."
                                                : "the job seems to hang.");
        fputs(text->str, stderr);
    }
    g_free(watchdog->told);
    watchdog->told = g_strdup(headline);
    if (kills) {
        save(watchdog->watcher->target->path, status);
        end_job(watchdog, job);
    }
}

void keep_last_snapshot(const char *run_path)
{
    g_autoptr(Watcher) watcher = watcher_open(run_path, 1, NULL);
    if (!watcher)
        return;
    watcher->timeout_s = WIRE_PEER_TIMEOUT_S + 1;
    watcher_refresh(watcher, false);
    if (!watcher->snapshot->has_lists)
        return;
    snapshot_rewind(watcher->snapshot);
    g_autoptr(json_t) status = status_of(watcher->snapshot, true);
    if (!status_is(status, "running") && keep_waits(status))
        save(run_path, status);
}
