#include "pmon/resume.h"

#include "common/cli.h"
#include "common/kernel.h"
#include "pmon/launch/gather.h"
#include "pmon/launch/job.h"
#include "pmon/watch/watchdog.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int resume_lock(const char *path, bool waits)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some network file systems lock no directory. That is no reason to refuse. */
    if (fd >= 0 && flock(fd, LOCK_EX | (waits ? 0 : LOCK_NB)) != 0 && errno == EWOULDBLOCK)
        fd_close(&fd);
    return fd;
}

static bool is_at_home(const Run *run)
{
    return g_strcmp0(run->home, g_get_host_name()) == 0;
}

static HostTable *reopen(Run *run, char *const *hosts, GError **error)
{
    if (!run->id) {
        error_set(error, "%s was not recorded by this 'pmon run', and cannot be gathered again",
                  run->path);
        return NULL;
    }
    g_autoptr(HostTable) table = host_table_resume(run, client_connect(NULL), hosts);
    return is_at_home(run) || host_table_reach_home(table, error) ? g_steal_pointer(&table) : NULL;
}

static bool gather_locked(const char *path, char *const *hosts, GError **error)
{
    g_autoptr(Run) run = run_reopen(path, error);
    g_autoptr(HostTable) table = run ? reopen(run, hosts, error) : NULL;
    if (!table)
        return false;
    if (host_table_is_away(table) && !run->is_finished) { /* a lock may not reach so far */
        host_table_await_tasks(table, 0);
        ARRAY_EACH (const HostEntry, entry, table->entries)
            if (entry->live)
                return FAIL(error, "%s is still being recorded", path);
    }
    if (!run->is_finished && run->exit_status < 0) {
        keep_last_snapshot(path);
        run->was_interrupted = true;
        run_add_note(
            run,
            "'pmon run' was killed before the job had ended, so the job's exit status is unknown.");
    }
    host_table_await_tasks(table, 0);
    return gather(table, error);
}

bool resume_gathering(const char *path, char *const *hosts, GError **error)
{
    g_autoptr(Run) run = run_reopen(path, error);
    AUTO_FD int lock = run ? resume_lock(path, run->is_finished) : -1;
    if (run && lock < 0)
        return FAIL(error, "%s is still being recorded", path);
    return run && gather_locked(path, hosts, error);
}

static void resume_if_abandoned(const char *path)
{
    g_autoptr(Run) run = run_reopen(path, NULL);
    /* Once the job has ended, whoever holds the lock is gathering. */
    AUTO_FD int lock = run && !run->is_finished ? resume_lock(path, run->exit_status >= 0) : -1;
    g_autoptr(Run) later = lock >= 0 ? run_reopen(path, NULL) : NULL;
    if (later && later->is_finished)
        return;
    g_autoptr(GError) error = NULL;
    if (lock >= 0 && !is_at_home(run))
        cli_say("If its job has ended, fetch its streams with: pmon gather %s", path);
    else if (lock >= 0 && !gather_locked(path, NULL, &error))
        cli_say("%s", error->message);
}

Trace *resume_and_open(const char *path)
{
    resume_if_abandoned(path);
    return open_and_report(path);
}

static void guard(const char *path, const char *link, int job)
{
    if (job >= 0)
        poll(&(struct pollfd){job, POLLIN, 0}, 1, -1);
    keep_last_snapshot(path);
    g_autoptr(Run) run = run_reopen(path, NULL);
    g_autoptr(HostTable) table = run ? reopen(run, NULL, NULL) : NULL;
    if (table)
        host_table_await_tasks(table, INFINITY);
    if (link)
        unlink(link);
    AUTO_FD int lock = resume_lock(path, true);
    _exit(lock < 0 || !gather_locked(path, NULL, NULL));
}

int resume_start_guardian(const char *path, const char *link, pid_t job)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    AUTO_FD int watched = (int)syscall(SYS_pidfd_open, job, 0);
    if (fork() != 0) {
        close(ends[1]);
        return ends[0];
    }
    /* It must outlive a signal to the job's group, and keep no pipe and no lock open. */
    setsid();
    prctl(PR_SET_NAME, "pmon-guardian");
    job_restore_signals();
    int kept[] = {ends[1], open("/dev/null", O_WRONLY), -1, watched};
    for (int fd = 0; fd < 4; fd++)
        kept[fd] = fcntl(fd == STDERR_FILENO ? kept[STDOUT_FILENO] : kept[fd], F_DUPFD, 4);
    for (int fd = 0; fd < 4; fd++)
        if (dup2(kept[fd], fd) < 0)
            close(fd);
    fd_close_from(4);
    if (read(STDIN_FILENO, &(char){0}, 1) == 0)
        guard(path, link, watched < 0 ? -1 : 3);
    _exit(0);
}

void resume_stand_down(int guardian)
{
    if (guardian >= 0)
        send(guardian, "", 1, MSG_NOSIGNAL);
    fd_close(&guardian);
}
