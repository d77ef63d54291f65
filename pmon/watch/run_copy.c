#include "pmon/watch/run_copy.h"

#include "analysis/live/status_document.h"
#include "common/files.h"
#include "netprobe/link_load.h"
#include "netprobe/remote/meter.h"
#include "pmon/launch/gather.h"
#include "pmon/launch/inbox.h"

static void add_hosts(const Watcher *watcher, Run *run)
{
    const Client *client = watcher->daemons.client;
    const char *own_instance = client ? member_text(client_hello(client), "instance") : "";
    run_add_host(run, g_get_host_name());
    POINTERS_EACH (const RunDaemon, daemon, watcher->daemons.all) {
        if (daemon->host == NOBODY || daemon->is_retired)
            continue;
        const char *id = snapshot_host(watcher->snapshot, daemon->host)->id;
        bool is_here = !daemon->address || g_strcmp0(daemon->instance, own_instance) == 0;
        int index = is_here ? 0 : run_add_host(run, id);
        RunHost *host = ARRAY_AT(RunHost, run->hosts, index);
        g_free(host->id);
        g_free(host->address);
        host->id = g_strdup(id);
        host->address = g_strdup(is_here ? "" : daemon->address);
    }
}

/* Its clock readings and its log of the links hold only where it was started. */
static void borrow_from(Run *original, Run *run)
{
    run->started_s = original->started_s;
    run->is_summary = original->is_summary;
    run->keeps_sources = original->keeps_sources;
    run->topology = g_steal_pointer(&original->topology);
    if (g_strcmp0(original->home, g_get_host_name()) != 0)
        return;
    ARRAY_EACH (const RunHost, known, original->hosts)
        ARRAY_EACH (const RunHost, host, run->hosts)
            if (g_str_equal(known->id, host->id))
                g_array_append_vals(host->fixes, known->fixes->data, known->fixes->len);
    g_autofree char *from = g_build_filename(original->path, LINK_LOAD_FILE, NULL),
                    *to = g_build_filename(run->path, LINK_LOAD_FILE, NULL), *log = NULL;
    size_t size;
    if (g_file_get_contents(from, &log, &size, NULL))
        g_file_set_contents(to, log, (gssize)size, NULL);
}

/* The events alone do not tell a hang from a long wait, nor a dead task from one that goes on. */
static bool keep_status(const json_t *status, const Run *run, GError **error)
{
    g_autoptr(json_t) kept = json_copy((json_t *)status);
    json_t *hangs = json_array();
    MEMBERS_EACH (finding, status, "findings")
        if (finding_may_be_hang(finding))
            json_array_append(hangs, (json_t *)finding);
    json_object_set_new(kept, "findings", hangs);
    g_autofree char *path = g_build_filename(run->path, RUN_LAST_SNAPSHOT, NULL);
    return document_write(kept, path, error);
}

/* Of the streams that no daemon holds. Through a network file system, a busy thread looks idle. */
static GHashTable *list_alive(const Watcher *watcher)
{
    GHashTable *alive_ns = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter files;
    g_hash_table_iter_init(&files, watcher->files);
    for (void *path, *reader; g_hash_table_iter_next(&files, &path, &reader);) {
        ThreadSnapshot *thread = ((BoardReader *)reader)->thread;
        if (thread->is_live && !thread->may_be_stale && !thread->may_have_died)
            g_hash_table_insert(alive_ns, path, &thread->now_ns);
    }
    return alive_ns;
}

bool run_copy_write(const Watcher *watcher, const json_t *status, const char *path, GError **error)
{
    const Target *target = watcher->target;
    g_autoptr(Run) original = target->path ? run_reopen(target->path, NULL) : NULL;
    g_autoptr(Run) run = run_create(path, original ? original->command : NULL, error);
    if (!run)
        return false;
    run->id = g_strdup(target->id);
    run->is_snapshot = true;
    run_add_note(run, status_is(status, "ended")
                          ? "This is a snapshot of a job that had no task running. If 'pmon run' "
                            "was killed, 'pmon gather' completes the job's run."
                          : "This is a snapshot of a job that was still running.");
    add_hosts(watcher, run);
    if (original)
        borrow_from(original, run);
    g_autoptr(HostTable) table = host_table_resume(run, client_connect(NULL), NULL);
    if (!original && table->client)
        run->topology = topology_from_pmond(table->client, NULL);
    g_autoptr(GHashTable) alive_ns = list_alive(watcher);
    table->alive_ns = alive_ns;
    table->owner = target->owner;
    if (original) {
        g_free(table->inbox);
        table->inbox = g_build_filename(target->path, RUN_INBOX, NULL);
    }
    host_table_await_tasks(table, 0);
    if (keep_status(status, run, error) && gather(table, error) &&
        (run_has_tasks(run) ||
         FAIL(error, "no task of %s has recorded anything yet", target->name)))
        return true;
    directory_remove(path);
    return false;
}
