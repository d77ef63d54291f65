#include "pmond/runs.h"

#include "pmond/host_stream.h"
#include "pmond/monitor.h"
#include "pmond/peers.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_RUNS_PER_USER = 64,
    MAX_STREAMS_PER_USER = 8192,
    MAX_HOME_ADDRESSES = 8,
    /* Counted from the last task's end or the last question about the run. */
    SAMPLED_FOR_S = 15,
    KEPT_FOR_S = 24 * 3600,
};

typedef struct Run Run;

typedef struct {
    Run *run;
    int fd, connection; /* the connection is -1 once the thread has gone */
    struct event *gone;
} Stream;

struct Run {
    char *key;
    JobProcesses job;
    GPtrArray *streams;
    int live_streams;
    HostStream samples;
    json_t *joined; /* at the run's home: each other daemon's instance to its name and address */
    bool is_known_at_home;
    AttachRequest attachment; /* says where home is */
    int64_t active_ns, reported_ns;
};

struct Runs {
    Daemon *daemon;
    GHashTable *by_key;      /* "uid/id", so a user can only ever name their own */
    ProcessTable *processes; /* while any run is sampled */
    struct event *sweep;
};

static void stream_free(void *data)
{
    Stream *stream = data;
    event_free(stream->gone);
    fd_close(&stream->fd);
    fd_close(&stream->connection);
    g_free(stream);
}

static void run_free(void *data)
{
    Run *run = data;
    g_ptr_array_unref(run->streams);
    g_hash_table_unref(run->job.tasks);
    host_stream_close(&run->samples);
    json_decref(run->joined);
    g_free(run->key);
    g_free(run);
}

static bool was_active_within(const Run *run, int seconds)
{
    return run->live_streams || clock_now_ns() - run->active_ns < seconds * NS_PER_S;
}

typedef struct {
    Runs *runs;
    char *key; /* the run may be closed before the reply comes */
} Report;

static void on_reported(Message *reply, void *data)
{
    Report *report = data;
    Run *run = g_hash_table_lookup(report->runs->by_key, report->key);
    if (run && !member_text(reply->head, "error"))
        run->is_known_at_home = true;
    g_free(report->key);
    g_free(report);
}

/* This is how `pmon run` learns the job's hosts, whatever started the tasks. It is repeated until
 * it gets through. */
static void report_home(Runs *runs, Run *run)
{
    const Daemon *daemon = runs->daemon;
    if (run->is_known_at_home || !run->attachment.home[0] ||
        (run->reported_ns && clock_now_ns() - run->reported_ns < NS_PER_S))
        return;
    run->reported_ns = clock_now_ns();
    g_auto(GStrv) addresses = g_strsplit(run->attachment.home, ",", -1);
    for (int i = 0; i < MAX_HOME_ADDRESSES && addresses[i]; i++)
        peers_call(daemon->peers, addresses[i],
                   json_pack("{ss so sI so ss}", "op", "run.join", "run",
                             json_text(run->attachment.run_id), "uid", (json_int_t)run->job.uid,
                             "host", json_text(daemon->config->name), "instance", daemon->instance),
                   on_reported, g_memdup2(&(Report){runs, g_strdup(run->key)}, sizeof(Report)));
}

static void on_load(void *data, const HostLoad *load, int64_t clock_ns)
{
    Runs *runs = data;
    process_table_scan_lightly(runs->processes);
    bool is_wanted = false, is_full = true;
    g_autoptr(GList) all = g_hash_table_get_values(runs->by_key);
    for (const GList *each = all; each; each = each->next) {
        Run *run = each->data;
        if (was_active_within(run, SAMPLED_FOR_S)) {
            is_full &= host_stream_add(&run->samples, load, clock_ns, runs->processes, &run->job);
            report_home(runs, run);
            is_wanted = true;
        }
    }
    runs->daemon->monitor->is_sparing = is_full;
    if (!is_wanted) {
        monitor_listen(runs->daemon->monitor, NULL, NULL);
        g_clear_pointer(&runs->processes, process_table_free);
    }
}

static void keep_active(Runs *runs, Run *run)
{
    run->active_ns = clock_now_ns();
    if (runs->processes)
        return;
    runs->processes = process_table_new(runs->daemon->config->root);
    process_table_scan(runs->processes);
    monitor_listen(runs->daemon->monitor, on_load, runs);
}

static gboolean is_forgotten(void *key, void *run, void *data)
{
    return !was_active_within(run, KEPT_FOR_S);
}

static void on_sweep(int fd, short what, void *data)
{
    g_hash_table_foreach_remove(((Runs *)data)->by_key, is_forgotten, NULL);
}

Runs *runs_new(Daemon *daemon)
{
    Runs *runs = g_new(Runs, 1);
    *runs = (Runs){daemon, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, run_free), NULL,
                   event_new(daemon->loop, -1, EV_PERSIST, on_sweep, runs)};
    timer_start(runs->sweep, KEPT_FOR_S / 4.0);
    return runs;
}

void runs_free(Runs *runs)
{
    g_hash_table_unref(runs->by_key);
    g_clear_pointer(&runs->processes, process_table_free);
    event_free(runs->sweep);
    g_free(runs);
}

static char *key_of(uid_t uid, const char *id)
{
    return g_strdup_printf("%u/%.*s", uid, RUN_ID_LENGTH, id ? id : "");
}

static Run *find(const Runs *runs, uid_t uid, const char *id)
{
    g_autofree char *key = key_of(uid, id);
    return g_hash_table_lookup(runs->by_key, key);
}

typedef struct {
    guint runs, own_streams, all_streams;
} Holdings;

static Holdings holdings_of(const Runs *runs, uid_t uid)
{
    Holdings holdings = {0};
    g_autoptr(GList) all = g_hash_table_get_values(runs->by_key);
    for (const GList *each = all; each; each = each->next) {
        const Run *run = each->data;
        holdings.runs += run->job.uid == uid;
        holdings.own_streams += run->job.uid == uid ? run->streams->len : 0;
        holdings.all_streams += run->streams->len;
    }
    return holdings;
}

static Run *find_or_add(Runs *runs, uid_t uid, const char *id)
{
    Run *run = find(runs, uid, id);
    if (run || !id || holdings_of(runs, uid).runs >= MAX_RUNS_PER_USER)
        return run;
    run = g_new(Run, 1);
    *run = (Run){.key = key_of(uid, id),
                 .job = {uid, 0, g_hash_table_new(NULL, NULL)},
                 .streams = g_ptr_array_new_with_free_func(stream_free),
                 .joined = json_object()};
    host_stream_open(&run->samples, runs->daemon->config->state_directory,
                     runs->daemon->config->name, runs->daemon->config->root);
    g_hash_table_insert(runs->by_key, run->key, run);
    return run;
}

static void on_thread_gone(int fd, short what, void *data)
{
    Stream *stream = data;
    fd_close(&stream->connection);
    stream->run->live_streams--;
    stream->run->active_ns = clock_now_ns();
}

static bool has_room(const Runs *runs, uid_t uid)
{
    /* Each stream takes two descriptors, and half of all stay free for everything else. */
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    Holdings holdings = holdings_of(runs, uid);
    return holdings.own_streams < MAX_STREAMS_PER_USER &&
           holdings.all_streams < descriptors.rlim_cur / 4;
}

bool runs_attach(Runs *runs, const AttachRequest *request, const struct ucred *user, int fd,
                 int connection)
{
    Run *run = has_room(runs, user->uid) ? find_or_add(runs, user->uid, request->run_id) : NULL;
    if (!run)
        return false;
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){run, fd, connection,
                       event_new(runs->daemon->loop, connection, EV_READ, on_thread_gone, stream)};
    event_add(stream->gone, NULL);
    g_ptr_array_add(run->streams, stream);
    g_hash_table_add(run->job.tasks, GINT_TO_POINTER(user->pid));
    run->live_streams++;
    keep_active(runs, run);
    run->attachment = *request;
    report_home(runs, run);
    return true;
}

static Run *run_of(Request *request, uid_t uid)
{
    Run *run = find(request->daemon->runs, uid, member_text(request->head, "run"));
    if (!run)
        request_refuse(request, "it holds no such run of yours. Was it restarted?");
    return run;
}

void handle_run_open(Request *request)
{
    Runs *runs = request->daemon->runs;
    Run *run = find_or_add(runs, request->asker.uid, member_text(request->head, "run"));
    if (!run) {
        request_refuse(request, "you have the limit of %d runs open here.", MAX_RUNS_PER_USER);
        return;
    }
    run->is_known_at_home = true;
    run->job.launcher = request->asker.pid ? request->asker.pid : run->job.launcher;
    keep_active(runs, run);
    request_reply(request, json_pack("{ss so}", "instance", request->daemon->instance, "host",
                                     json_text(request->daemon->config->name)));
}

void handle_run_join(Request *request)
{
    const Run *run = run_of(request, (uid_t)member_integer(request->head, "uid"));
    if (!run)
        return;
    const char *instance = member_text(request->head, "instance");
    if (instance && !json_object_get(run->joined, instance))
        json_object_set_new(run->joined, instance,
                            json_pack("{ss ss}", "host", member_text(request->head, "host"),
                                      "address", address_text(&request->asker.address).text));
    request_reply(request, NULL);
}

void handle_run_status(Request *request)
{
    Run *run = run_of(request, request->asker.uid);
    if (!run)
        return;
    keep_active(request->daemon->runs, run);
    json_int_t spawned = 0, children = 0;
    POINTERS_EACH (const Stream, stream, run->streams) {
        StreamHeader header;
        if (pread(stream->fd, &header, sizeof header, 0) == sizeof header) {
            spawned += header.spawned;
            children += header.parent_task != 0;
        }
    }
    request_reply(request,
                  json_pack("{ss si si sI sI sO}", "instance", request->daemon->instance, "streams",
                            (int)run->streams->len, "live", run->live_streams, "spawned", spawned,
                            "children", children, "joined", run->joined));
}

void handle_run_read(Request *request)
{
    const Run *run = run_of(request, request->asker.uid);
    if (!run)
        return;
    int64_t index = member_integer(request->head, "stream");
    int fd = index == -1                               ? run->samples.fd
             : index >= 0 && index < run->streams->len ? ((Stream *)run->streams->pdata[index])->fd
                                                       : -1;
    g_autofree char *piece = g_malloc(WIRE_PIECE_BYTES);
    size_t wanted = (size_t)CLAMP(member_integer(request->head, "size"), 0, WIRE_PIECE_BYTES);
    ssize_t size = pread(fd, piece, wanted, member_integer(request->head, "offset"));
    if (size < 0) {
        request_refuse(request, "cannot read that stream: %s.",
                       fd < 0 ? "there is none" : g_strerror(errno));
        return;
    }
    g_autoptr(GBytes) body = g_bytes_new_take(g_steal_pointer(&piece), (size_t)size);
    request_reply_with(request, NULL, body);
}

void handle_run_close(Request *request)
{
    const Run *run = run_of(request, request->asker.uid);
    if (!run)
        return;
    g_hash_table_remove(request->daemon->runs->by_key, run->key);
    request_reply(request, NULL);
}
