/* pmon-sampler: samples a host that has no pmond, for one run. The trace library starts it, with a
 * socket on which the job's threads announce themselves and a file for the samples. Each sample is
 * stored at once, so nothing is lost when a batch system kills it along with the job. */
#include "common/files.h"
#include "common/unix_socket.h"
#include "loadmon/host_stream.h"
#include "loadmon/pace.h"
#include "loadmon/rates.h"
#include "loadmon/sampler.h"
#include "pmon/sampler/pinger.h"
#include "trace/format/attach.h"
#include "trace/format/board_file.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Between two steps of a job. */
static const int64_t linger_ns = NS_PER_S;

/* A thread of the job, which lives while its connection is open. */
typedef struct {
    int connection, stream; /* the second is -1 until it has spoken */
    uint32_t sockets_serial;
} Thread;

typedef struct {
    Sampler *sampler;
    Sample *latest;
    ProcessTable *processes;
    JobProcesses job;
    HostStream stream;
    Pinger *pinger;
    Pace pace;
    Hidepid hidepid;
    GArray *threads;
    pid_t starter;
    int64_t needed_ns;
} JobSampler;

static void thread_clear(void *data)
{
    fd_close(&((Thread *)data)->connection);
    fd_close(&((Thread *)data)->stream);
}

static void accept_threads(JobSampler *self)
{
    struct ucred user;
    for (int fd;
         (fd = accept4(SAMPLER_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;)
        if (unix_peer(fd, &user) && user.uid == self->job.uid)
            g_array_append_vals(self->threads, &(Thread){fd, -1, 0}, 1);
        else
            close(fd);
}

/* Returns false once it has gone. */
static bool hear(JobSampler *self, Thread *thread)
{
    AttachRequest request;
    struct ucred user;
    int stream;
    ssize_t size = unix_receive(thread->connection, &request, sizeof request, &stream, 1);
    if (size > 0 && thread->stream < 0 && unix_peer(thread->connection, &user)) {
        g_hash_table_add(self->job.tasks, GINT_TO_POINTER(user.pid));
        thread->stream = stream;
    } else {
        fd_close(&stream);
    }
    if (size > 0 || (size < 0 && errno == EAGAIN))
        return true;
    board_note_gone(thread->stream, clock_now_ns());
    return false;
}

static void hear_threads(JobSampler *self, int patience_ms)
{
    accept_threads(self);
    g_autofree struct pollfd *news = g_new(struct pollfd, self->threads->len + 1);
    for (guint i = 0; i < self->threads->len; i++)
        news[i] = (struct pollfd){ARRAY_AT(Thread, self->threads, i)->connection, POLLIN, 0};
    poll(news, self->threads->len, patience_ms);
    for (guint i = self->threads->len; i-- > 0;)
        if (news[i].revents && !hear(self, ARRAY_AT(Thread, self->threads, i)))
            g_array_remove_index_fast(self->threads, i);
    self->job.is_running = self->threads->len > 0;
}

static void take_sample(JobSampler *self)
{
    pace_begin(&self->pace);
    hear_threads(self, 0);
    g_autoptr(Sample) previous = self->latest,
                      rates = rates_between(previous, self->latest = sampler_take(self->sampler));
    HostLoad load = host_load(rates);
    process_table_scan_lightly(self->processes, host_load_busy_ns(&load));
    self->pace.is_backed_off =
        host_stream_add(&self->stream, &load, self->processes, &self->job, self->hidepid);
    ARRAY_EACH (Thread, thread, self->threads)
        if (thread->stream >= 0 && host_stream_wants_sockets(&self->stream, self->latest))
            socket_sampler_read_board(self->stream.sockets, thread->stream,
                                      &thread->sockets_serial);
    g_autoptr(GArray) peers = host_stream_add_network(&self->stream, self->latest, rates);
    bool is_last = !self->job.is_running && g_hash_table_size(self->job.tasks);
    pinger_aim(self->pinger, peers);
    pinger_settle(self->pinger, self->latest->clock_ns, is_last, self->stream.records);
    host_stream_commit(&self->stream, self->latest->clock_ns, is_last);
    pace_end(&self->pace, self->processes->spent_ns);
}

/* Its file loses its name when the run is gathered, though the job may have left a daemon behind.
 */
static bool is_needed(JobSampler *self)
{
    struct stat file;
    if (self->job.is_running || kill(self->starter, 0) == 0)
        self->needed_ns = clock_now_ns();
    return clock_now_ns() - self->needed_ns < linger_ns &&
           !(self->stream.header.flags & STREAM_CUT_SHORT) && fstat(self->stream.fd, &file) == 0 &&
           file.st_nlink > 0;
}

/* The end of the last thread wakes it, since the run may be gathered at once. */
static void rest(JobSampler *self)
{
    int64_t due_ns = self->latest->clock_ns + ns_of(pace_interval_s(&self->pace));
    for (bool has_ended = false; !has_ended && clock_now_ns() < due_ns;) {
        bool was_running = self->job.is_running;
        int64_t until_ns = was_running ? MIN(pinger_send(self->pinger), due_ns) : due_ns;
        hear_threads(self, (int)MAX((until_ns - clock_now_ns()) / NS_PER_MS + 1, 0));
        has_ended = was_running && !self->job.is_running;
    }
    g_usleep((gulong)MAX(self->latest->clock_ns + 20 * NS_PER_MS - clock_now_ns(), 0) / 1000);
}

/* It has inherited a rank's CPU, and its signals and limits. */
static void leave_the_job_alone(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(1, sizeof cpus, &cpus) != 0 ||
        sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        sched_setaffinity(0, sizeof cpus, memset(&cpus, 0xff, sizeof cpus));
    fd_close_from(SAMPLER_STREAM_FD + 1);
    /* A batch system may send these to every process of a job that then goes on. */
    const int ignored[] = {SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGXFSZ, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    allow_many_descriptors();
}

int main(int argc, char **argv)
{
    Scope scope = SCOPE_HOST;
    if (argc != 4 || (*argv[3] && !scope_parse(argv[3], &scope, NULL))) {
        g_printerr("pmon-sampler is started by the jobs that 'pmon run' traces.\n");
        return 2;
    }
    leave_the_job_alone();
    g_autoptr(Sampler) sampler = chdir("/") == 0 ? sampler_new("/", scope, NULL, NULL) : NULL;
    if (!sampler)
        return EXIT_FAILURE;
    g_autoptr(ProcessTable) processes = process_table_new("/");
    g_autoptr(GHashTable) tasks = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) threads = ARRAY_OWNING(Thread, thread_clear);
    g_autoptr(Pinger) pinger = pinger_new();
    JobSampler self = {
        sampler,
        .processes = processes,
        .job = {geteuid(), .tasks = tasks, .sees_all = true}, /* that /proc shows it */
        .hidepid = hidepid_read("/"),
        .pinger = pinger,
        .threads = threads,
        .starter = (pid_t)strtol(argv[1], NULL, 10),
        .needed_ns = clock_now_ns()};
    host_stream_open(&self.stream, SAMPLER_STREAM_FD, g_get_host_name(), "/", geteuid(), NULL);
    self.latest = sampler_take(sampler);
    process_table_scan(processes);
    /* On another host than that of `pmon run`, its pid is a stranger's. */
    pid_t launcher = (pid_t)strtol(argv[2], NULL, 10);
    self.job.launcher = process_table_is_above(processes, launcher, self.starter) ? launcher : 0;
    while (is_needed(&self)) {
        rest(&self);
        take_sample(&self);
    }
    host_stream_close(&self.stream);
    sample_unref(self.latest);
    return EXIT_SUCCESS;
}
