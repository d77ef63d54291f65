#include "pmon/watch/watcher.h"

#include "analysis/live/status.h"
#include "pmon/launch/inbox.h"
#include "pmon/watch/lists.h"
#include "trace/format/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

Watcher *watcher_open(const char *name, double patience_s, GError **error)
{
    Target *target = target_find(name, error);
    if (!target)
        return NULL;
    Snapshot *snapshot = snapshot_new(patience_s);
    Run *run = run_new("");
    Watcher watcher = {
        target,
        snapshot,
        daemons_open(target, snapshot),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)board_reader_free),
        g_hash_table_new(NULL, NULL),
        run,
        sources_new(run),
        .timeout_s = 3 * WIRE_PEER_TIMEOUT_S};
    return g_memdup2(&watcher, sizeof watcher);
}

void watcher_free(Watcher *watcher)
{
    daemons_close(&watcher->daemons);
    g_hash_table_unref(watcher->files);
    g_hash_table_unref(watcher->readers);
    sources_free(watcher->sources);
    run_free(watcher->run);
    snapshot_free(watcher->snapshot);
    target_free(watcher->target);
    g_free(watcher);
}

static void read_manifest(Watcher *watcher)
{
    Target *target = watcher->target;
    g_autofree char *path =
        target->path ? g_build_filename(target->path, RUN_MANIFEST, NULL) : NULL;
    struct stat status;
    watcher->is_over |= path && stat(path, &status) != 0;
    if (!path || watcher->is_over)
        return;
    g_autoptr(Run) run = run_reopen(target->path, NULL);
    if (!run)
        return;
    if (!target->id) { /* it had only just been made */
        target->id = g_strdup(run->id);
        target->home_addresses = g_strdup(run->home_addresses);
    }
    watcher->has_exited = run->exit_status >= 0;
    watcher->is_over = run->is_finished || g_strcmp0(target->id, run->id) != 0;
    daemons_learn(&watcher->daemons, run);
}

/* `pmon run` holds the run's lock, and notes the exit status when its command ends. */
static bool command_goes_on(const Watcher *watcher)
{
    const char *path = watcher->target->path;
    AUTO_FD int fd = path && !watcher->has_exited ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void add_file(Watcher *watcher, const char *path)
{
    AUTO_FD int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    BoardHead head;
    struct stat status;
    struct statfs system;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != watcher->target->owner ||
        !board_read_head(fd, &head))
        return;
    head.header.host[sizeof head.header.host - 1] = '\0';
    BoardReader *reader = board_reader_new(host_named(watcher->snapshot, head.header.host));
    reader->is_here = g_str_equal(head.header.host, g_get_host_name());
    reader->thread->pid = head.header.pid;
    reader->thread->may_be_stale =
        !reader->is_here &&
        (fstatfs(fd, &system) != 0 || !is_local_file_system((uint32_t)system.f_type));
    reader->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    g_hash_table_insert(watcher->files, g_strdup(path), reader);
}

static void read_file(void *path, void *value, void *unused)
{
    BoardReader *reader = value;
    BoardHead head;
    if (!(reader->is_fresh = board_read_head(reader->fd, &head)))
        return;
    ThreadStat thread_stat = reader->is_here ? thread_stat_read(head.header.pid, head.header.thread)
                                             : (ThreadStat){.run_delay_ns = -1};
    int64_t now_ns =
        reader->is_here
            ? clock_now_ns()
            : (int64_t)((uint64_t)g_get_real_time() * 1000 - (uint64_t)head.header.wall_offset_ns);
    board_reader_update(reader, &head, now_ns, !reader->is_here || thread_stat.state, thread_stat);
}

static void read_files(Watcher *watcher)
{
    const Target *target = watcher->target;
    g_autofree char *inbox = target->path ? g_build_filename(target->path, RUN_INBOX, NULL) : NULL,
                    *strays = g_strconcat(STRAY_DIRECTORY, target->id, NULL);
    g_autoptr(GPtrArray) paths = inbox_list(strays);
    if (inbox)
        g_ptr_array_extend_and_steal(paths, inbox_list(inbox));
    POINTERS_EACH (const char, path, paths)
        if (!g_hash_table_contains(watcher->files, path))
            add_file(watcher, path);
    g_hash_table_foreach(watcher->files, read_file, NULL);
}

static void admit(Watcher *watcher, GHashTable *seen, BoardReader *reader)
{
    const StreamHeader *header = &reader->thread->head.header;
    if (!stream_has_board(header) || header->flags & STREAM_UNASKED ||
        !g_hash_table_add(seen, g_strdup_printf("%s %d %" G_GINT64_FORMAT, header->host,
                                                header->thread, header->start_ns)))
        return;
    g_ptr_array_add(watcher->snapshot->tasks, reader->thread);
    g_hash_table_insert(watcher->readers, reader->thread, reader);
}

/* A thread that lost its daemon may have left a copy of its stream, which is then the newer. */
static void read_heads(Watcher *watcher)
{
    snapshot_forget_tasks(watcher->snapshot);
    g_hash_table_remove_all(watcher->readers);
    daemons_ask(&watcher->daemons, watcher->timeout_s);
    read_files(watcher);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GList) files = g_hash_table_get_values(watcher->files);
    for (const GList *each = files; each; each = each->next)
        admit(watcher, seen, each->data);
    POINTERS_EACH (const RunDaemon, daemon, watcher->daemons.all)
        POINTERS_EACH (BoardReader, reader, daemon->readers)
            admit(watcher, seen, reader);
}

static bool has_long_wait(const Snapshot *snapshot)
{
    POINTERS_EACH (const ThreadSnapshot, task, snapshot->tasks)
        if (thread_operation_count(task) && !(task->head.header.flags & STREAM_ENDED) &&
            thread_quiet_s(task) >= snapshot->patience_s / 2)
            return true;
    return false;
}

/* Hosts that are containers see each other's tasks, and take them for outsiders. */
static void drop_own_outsiders(Snapshot *snapshot)
{
    g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    POINTERS_EACH (const ThreadSnapshot, task, snapshot->tasks) {
        g_autofree char *name = g_path_get_basename(task->head.header.program);
        g_hash_table_add(own, g_strdup_printf("%d %.15s", task->pid, name));
    }
    ARRAY_EACH (SnapshotHost, host, snapshot->hosts) {
        for (guint i = host->outsiders->len; i--;) {
            const Outsider *outsider = ARRAY_AT(Outsider, host->outsiders, i);
            g_autofree char *key = g_strdup_printf("%d %s", outsider->pid, outsider->name);
            if (g_hash_table_contains(own, key))
                g_array_remove_index_fast(host->outsiders, i);
        }
    }
}

/* The heads are read before the lists and again after them. The tasks that are the same both times
 * all stood so at one instant. */
void watcher_refresh(Watcher *watcher, bool wants_lists)
{
    Snapshot *snapshot = watcher->snapshot;
    read_manifest(watcher);
    if (watcher->is_over || !watcher->target->id)
        return;
    read_heads(watcher);
    if ((snapshot->has_lists = wants_lists || has_long_wait(snapshot))) {
        lists_read(&watcher->daemons, watcher->readers);
        read_heads(watcher);
    }
    bool has_unended = false;
    POINTERS_EACH (ThreadSnapshot, task, snapshot->tasks) {
        const BoardReader *reader = g_hash_table_lookup(watcher->readers, task);
        task->is_consistent = reader->is_fresh && board_reader_is_current(reader);
        has_unended |= !(task->head.header.flags & STREAM_ENDED);
    }
    if (has_unended)
        lists_name_sites(&watcher->daemons, watcher->readers, watcher->sources, watcher->run);
    drop_own_outsiders(snapshot);
    snapshot_order_tasks(snapshot);
    watcher->is_over = watcher->daemons.is_closed;
}

BoardReader *watcher_reader(const Watcher *watcher, int task)
{
    return g_hash_table_lookup(watcher->readers, snapshot_task(watcher->snapshot, task));
}

/* The headers of its streams tell who took part. */
static json_t *status_of_gathered(const char *path)
{
    g_autoptr(Snapshot) snapshot = snapshot_new(1);
    g_autoptr(GPtrArray) tasks =
        g_ptr_array_new_with_free_func((GDestroyNotify)thread_snapshot_free);
    g_autoptr(Run) run = path ? run_reopen(path, NULL) : NULL;
    for (guint i = 0; run && i < run->streams->len; i++) {
        const RunStream *stream = ARRAY_AT(RunStream, run->streams, i);
        g_autoptr(StreamReader) stream_reader = run_read_stream(run, stream, NULL);
        if (!stream_reader || stream_reader_header(stream_reader)->kind != STREAM_THREAD ||
            stream_reader_header(stream_reader)->flags & STREAM_UNASKED)
            continue;
        ThreadSnapshot *task = thread_snapshot_new(
            host_named(snapshot, ARRAY_AT(RunHost, run->hosts, stream->host)->id));
        memcpy(&task->head.header, stream_reader_header(stream_reader), sizeof task->head.header);
        task->pid = task->head.header.pid;
        g_ptr_array_add(tasks, task);
        g_ptr_array_add(snapshot->tasks, task);
    }
    snapshot_order_tasks(snapshot);
    return status_of(snapshot, false);
}

json_t *watcher_status(Watcher *watcher, bool has_pending)
{
    const char *path = watcher->target->path;
    watcher_refresh(watcher, has_pending);
    json_t *status = !watcher->is_over ? status_of(watcher->snapshot, has_pending)
                     : path            ? status_read_last(path)
                                       : NULL;
    status = status ? status : status_of_gathered(path);
    if (watcher->is_over)
        json_object_set_new(status, "state", json_string("ended"));
    else if (status_is(status, "ended") && command_goes_on(watcher))
        json_object_set_new(status, "state", json_string("running")); /* between two steps */
    json_object_set_new(status, "run", json_text(watcher->target->name));
    return status;
}
