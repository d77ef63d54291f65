#include "pmond/runs.h"

#include "common/unix_socket.h"
#include "pmond/spool.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    REPORTED_EVERY_S = 60, /* in case the daemon at home was restarted */
    MAX_STREAMS_PER_USER = 8192,
    MAX_HOME_ADDRESSES = 8,
    /* Counted from the last task's end or the last question about the run. */
    SAMPLED_FOR_S = 15,
    KEPT_FOR_S = 24 * 3600,
    MAX_REASONS_KEPT = 4096,
};

/* A little short of five of the host's steps. */
static const int64_t probes_step_ns = 230 * NS_PER_MS;

struct Runs {
    Daemon *daemon;
    Monitor *monitor;
    Peers *peers;
    GHashTable *by_key; /* "uid/id", so a user can only ever name their own */
    GPtrArray *all;
    GHashTable *dropped;     /* such a key to why */
    ProcessTable *processes; /* while any run is sampled */
    struct event *tending;
    FdStore fd_store;
    ProbeBudget probe_budget;
};

static bool was_active_within(const HeldRun *run, int seconds)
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
    HeldRun *run = g_hash_table_lookup(report->runs->by_key, report->key);
    if (run && !member_text(reply->head, "error"))
        run->report_due_ns = clock_now_ns() + REPORTED_EVERY_S * NS_PER_S;
    g_free(report->key);
    g_free(report);
}

/* This is how `pmon run` learns the job's hosts, whatever started the tasks. It is repeated until
 * it gets through. */
static void report_home(Runs *runs, HeldRun *run)
{
    const Daemon *daemon = runs->daemon;
    if (run->path || !run->attachment.home[0] || clock_now_ns() < run->report_due_ns)
        return;
    bool is_first = !run->report_due_ns;
    run->report_due_ns = clock_now_ns() + NS_PER_S;
    g_auto(GStrv) addresses = g_strsplit(run->attachment.home, ",", -1);
    for (int i = 0; i < MAX_HOME_ADDRESSES && addresses[i]; i++)
        peers_call(runs->peers, addresses[i],
                   json_pack("{ss sb so sI so ss}", "op", "run.join", "is_first", is_first, "run",
                             json_text(run->attachment.run_id), "uid", (json_int_t)run->job.uid,
                             "host", json_text(daemon->config->name), "instance", daemon->instance),
                   on_reported, g_memdup2(&(Report){runs, g_strdup(run->key)}, sizeof(Report)));
}

static void record_network(HeldRun *run, const Sample *sample, const Sample *rates)
{
    POINTERS_EACH (HeldStream, stream, run->unpacked)
        if (stream->life >= 0 && host_stream_wants_sockets(&run->samples, sample))
            socket_sampler_read_board(run->samples.sockets, stream->fd, &stream->sockets_serial);
    g_autoptr(GArray) peers = host_stream_add_network(&run->samples, sample, rates);
    ARRAY_EACH (const SocketsRecord, peer, peers)
        route_probes_note_sockets(run->probes, peer);
    if (sample->clock_ns >= run->probes_due_ns || !run->live_streams) {
        run->probes_due_ns = sample->clock_ns + probes_step_ns;
        route_probes_settle(run->probes, sample->clock_ns, run->samples.records);
    }
    if (!run->live_streams || run->samples.header.flags & STREAM_CUT_SHORT)
        route_probes_aim(run->probes, NULL);
}

static void on_load(void *data, const HostLoad *load, const Sample *rates)
{
    Runs *runs = data;
    process_table_scan_lightly(runs->processes, host_load_busy_ns(load));
    bool is_wanted = false, is_full = true;
    POINTERS_EACH (HeldRun, run, runs->all) {
        if (was_active_within(run, SAMPLED_FOR_S)) {
            run->job.is_running = run->live_streams > 0;
            is_full &= host_stream_add(&run->samples, load, runs->processes, &run->job,
                                       monitor_hidepid(runs->monitor));
            record_network(run, runs->monitor->latest, rates);
            host_stream_commit(&run->samples, rates->clock_ns, !run->job.is_running);
            report_home(runs, run);
            is_wanted = true;
        }
    }
    runs->monitor->pace.is_backed_off = is_full;
    pace_end(&runs->monitor->pace, runs->processes->spent_ns);
    if (!is_wanted) {
        monitor_listen(runs->monitor, NULL, NULL);
        g_clear_pointer(&runs->processes, process_table_free);
    }
}

void runs_keep_active(Runs *runs, HeldRun *run)
{
    run->active_ns = clock_now_ns();
    if (runs->processes)
        return;
    runs->processes = process_table_new(runs->daemon->config->root);
    process_table_scan(runs->processes);
    monitor_listen(runs->monitor, on_load, runs);
}

const GPtrArray *runs_list(const Runs *runs)
{
    return runs->all;
}

void runs_close(Runs *runs, HeldRun *run, const char *why)
{
    if (g_hash_table_size(runs->dropped) >= MAX_REASONS_KEPT)
        g_hash_table_remove_all(runs->dropped);
    if (why) {
        g_hash_table_insert(runs->dropped, g_strdup(run->key), (char *)why);
        g_message("the run %s of user %u was dropped %s.", run->attachment.run_id, run->job.uid,
                  why);
    }
    held_run_store(run, FD_DROP_RUN, 0, -1);
    g_hash_table_remove(runs->by_key, run->key);
    g_ptr_array_remove(runs->all, run);
    if (!runs->all->len)
        fd_store_stop(&runs->fd_store);
}

static void on_tending(int fd, short what, void *data)
{
    Runs *runs = data;
    const Config *config = runs->daemon->config;
    double rest_s = spool_tend(runs->all, config);
    for (guint i = runs->all->len; i-- > 0;)
        if (!was_active_within(runs->all->pdata[i], KEPT_FOR_S))
            runs_close(runs, runs->all->pdata[i], "after a day");
    for (HeldRun *victim;
         rest_s > 0 && (victim = spool_choose_victim(runs->all, config,
                                                     clock_now_ns() - SAMPLED_FOR_S * NS_PER_S));)
        runs_close(runs, victim, "for lack of space");
    if (runs->all->len)
        timer_start(runs->tending, rest_s);
}

Runs *runs_new(Daemon *daemon, Monitor *monitor, Peers *peers)
{
    Runs *runs = g_new(Runs, 1);
    *runs = (Runs){.daemon = daemon,
                   .monitor = monitor,
                   .peers = peers,
                   .by_key = g_hash_table_new(g_str_hash, g_str_equal),
                   .all = g_ptr_array_new_with_free_func(held_run_free),
                   .dropped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   .tending = evtimer_new(daemon->loop, on_tending, runs),
                   .fd_store = NO_FD_STORE,
                   .probe_budget = {daemon, .peers = peers}};
    return runs;
}

void runs_free(Runs *runs)
{
    g_hash_table_unref(runs->by_key);
    g_hash_table_unref(runs->dropped);
    g_ptr_array_unref(runs->all);
    g_clear_pointer(&runs->processes, process_table_free);
    event_free(runs->tending);
    fd_close(&runs->fd_store.connection);
    g_free(runs);
}

static char *key_of(uid_t uid, const char *id)
{
    return g_strdup_printf("%u/%.*s", uid, RUN_ID_LENGTH, id ? id : "");
}

HeldRun *runs_find(const Runs *runs, uid_t uid, const char *id)
{
    g_autofree char *key = key_of(uid, id);
    return g_hash_table_lookup(runs->by_key, key);
}

const char *runs_why_dropped(const Runs *runs, uid_t uid, const char *id)
{
    g_autofree char *key = key_of(uid, id);
    return g_hash_table_lookup(runs->dropped, key);
}

typedef struct {
    guint runs, own_files, all_files;
    HeldRun *idlest; /* of the user's runs that have no task; or NULL */
} Usage;

static Usage usage_of(const Runs *runs, uid_t uid)
{
    Usage usage = {0};
    POINTERS_EACH (HeldRun, run, runs->all) {
        usage.all_files += run->unpacked->len;
        if (run->job.uid != uid)
            continue;
        usage.runs++;
        usage.own_files += run->unpacked->len;
        if (!was_active_within(run, SAMPLED_FOR_S) &&
            (!usage.idlest || run->active_ns < usage.idlest->active_ns))
            usage.idlest = run;
    }
    return usage;
}

/* `samples` is the file of an earlier daemon, or -1. */
static HeldRun *add_run(Runs *runs, uid_t uid, const char *id, int samples)
{
    const Config *config = runs->daemon->config;
    HeldRun *run = g_new(HeldRun, 1);
    *run = (HeldRun){.key = key_of(uid, id),
                     .job = {uid, 0, g_hash_table_new(NULL, NULL), .sees_all = uid == 0},
                     .streams = g_ptr_array_new_with_free_func(held_stream_free),
                     .unpacked = g_ptr_array_new(),
                     .archive.fd = -1,
                     .budget_fd = -1,
                     .joined = json_object(),
                     .active_ns = clock_now_ns(),
                     .fd_store = &runs->fd_store};
    g_strlcpy(run->attachment.run_id, id, RUN_ID_LENGTH + 1);
    host_stream_open(&run->samples,
                     samples < 0 ? archive_create(config->state_directory).fd : samples,
                     config->name, config->root, uid, &config->listen);
    run->probes = route_probes_new(&runs->probe_budget);
    g_hash_table_insert(runs->by_key, run->key, run);
    g_ptr_array_add(runs->all, run);
    if (runs->all->len == 1)
        timer_start(runs->tending, 0);
    return run;
}

HeldRun *runs_find_or_add(Runs *runs, uid_t uid, const char *id)
{
    HeldRun *run = runs_find(runs, uid, id);
    if (run || !id)
        return run;
    Usage usage = usage_of(runs, uid);
    if (usage.runs >= MAX_RUNS_PER_USER && !usage.idlest)
        return NULL;
    if (usage.runs >= MAX_RUNS_PER_USER)
        runs_close(runs, usage.idlest, "to make way for a newer one, at the user's limit of runs");
    run = add_run(runs, uid, id, -1);
    if (run->samples.fd >= 0)
        held_run_store(run, FD_SAMPLES, 0, run->samples.fd);
    return run;
}

static void inherit_stream(Runs *runs, HeldRun *run, const FdLabel *label, int fd)
{
    run->attachment = label->attachment;
    BoardHead head;
    bool may_live =
        board_read_head(fd, &head) && !head.state.gone_ns && !(head.header.flags & STREAM_CLOSED);
    held_run_hold(run, label->pid, fd, may_live ? (int)syscall(SYS_pidfd_open, label->pid, 0) : -1,
                  runs->daemon->loop);
}

static void inherit(void *runs, const FdLabel *label, int fd)
{
    const char *id = label->attachment.run_id;
    HeldRun *run = runs_find(runs, label->uid, id);
    run = run ? run : add_run(runs, label->uid, id, label->kind == FD_SAMPLES ? fd : -1);
    runs_keep_active(runs, run);
    if (label->kind == FD_STREAM)
        inherit_stream(runs, run, label, fd);
    else if (label->kind == FD_BUDGET)
        held_run_map_budget(run, fd);
    else if (label->kind == FD_ARCHIVE)
        held_run_inherit_archive(run, fd);
    else if (fd != run->samples.fd)
        close(fd);
}

void runs_inherit(Runs *runs)
{
    runs->fd_store = fd_store_inherit(inherit, runs);
}

static bool has_room(const Runs *runs, uid_t uid)
{
    /* Each stream takes two descriptors, and half of all stay free for everything else. */
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    Usage usage = usage_of(runs, uid);
    return usage.own_files < MAX_STREAMS_PER_USER && usage.all_files < descriptors.rlim_cur / 4;
}

bool runs_attach(Runs *runs, const AttachRequest *request, const struct ucred *user, int fd,
                 int connection)
{
    HeldRun *run =
        has_room(runs, user->uid) ? runs_find_or_add(runs, user->uid, request->run_id) : NULL;
    if (run && !run->budget)
        held_run_map_budget(run, -1);
    if (!run || !run->budget) {
        unix_send(connection, "", 1, NULL, 0);
        return false;
    }
    run->attachment = *request;
    run->job.sees_all = config_shows_all(runs->daemon->config, connection, user);
    if (!run->live_streams) {
        spool_allow(run, runs->all, runs->daemon->config);
        timer_start(runs->tending, 0);
    }
    unix_send(connection, "", 1, &run->budget_fd, 1);
    if (held_run_hold(run, user->pid, fd, connection, runs->daemon->loop))
        held_run_store(run, FD_STREAM, user->pid, fd);
    runs_keep_active(runs, run);
    report_home(runs, run);
    return true;
}
