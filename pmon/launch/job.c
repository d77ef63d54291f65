#include "pmon/launch/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int relayed_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

static sigset_t awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(relayed_signals); i++)
        sigaddset(&signals, relayed_signals[i]);
    return signals;
}

/* Nothing tells a signal to our process group, which the job gets anyway, from one to us alone.
 * But only the first reaches another member of the group. The witness ends when we do. */
static int start_witness(void)
{
    int ends[2];
    pid_t witness = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (witness != 0) {
        if (witness > 0)
            close(ends[1]);
        return witness > 0 ? ends[0] : -1;
    }
    prctl(PR_SET_NAME, "witness");
    dup2(ends[1], STDIN_FILENO);
    fd_close_from(STDOUT_FILENO);
    /* Asked about a signal, it answers whether that one is pending here, and takes it. */
    for (uint8_t number; read(STDIN_FILENO, &number, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        send(STDIN_FILENO,
             &(uint8_t){sigtimedwait(&asked, NULL, &(struct timespec){0, 20 * NS_PER_MS}) > 0}, 1,
             MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool reached_whole_group(const Job *job, int number)
{
    uint8_t answer = 0;
    return send(job->witness, &(uint8_t){(uint8_t)number}, 1, MSG_NOSIGNAL) == 1 &&
           read(job->witness, &answer, 1) == 1 && answer;
}

void job_restore_signals(void)
{
    sigset_t awaited = awaited_signals();
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
}

bool job_start(Job *job, char *const *command, char *const *environment, GError **error)
{
    /* They stay blocked to the end, so that a second Ctrl-C cannot lose the trace. */
    sigset_t awaited = awaited_signals(), before;
    sigprocmask(SIG_BLOCK, &awaited, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    int report[2], cause = 0;
    int64_t begun_ns = clock_now_ns();
    *job = (Job){.pid = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1,
                 .status = W_EXITCODE(126, 0),
                 .has_ended = true,
                 .begun_ns = begun_ns};
    if (job->pid < 0)
        return FAIL_ERRNO(error, "cannot run %s", command[0]);
    if (job->pid == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvpe(command[0], command, environment);
        cause = errno;
        _exit(write(report[1], &cause, sizeof cause) > 0 && cause == ENOENT ? 127 : 126);
    }
    close(report[1]);
    signal(SIGPIPE, SIG_IGN); /* nobody need read our messages */
    job->witness = start_witness();
    job->has_ended = read(report[0], &cause, sizeof cause) > 0;
    close(report[0]);
    if (job->has_ended)
        waitpid(job->pid, &job->status, 0);
    return !job->has_ended || FAIL(error, "cannot run %s: %s", command[0], g_strerror(cause));
}

bool job_wait(Job *job, int timeout_ms)
{
    sigset_t awaited = awaited_signals();
    int number = sigtimedwait(&awaited, NULL,
                              &(struct timespec){timeout_ms / 1000, timeout_ms % 1000 * NS_PER_MS});
    if (number > 0 && number != SIGCHLD && !reached_whole_group(job, number))
        kill(job->pid, number);
    job->ran_ns = clock_now_ns() - job->begun_ns;
    return job->has_ended = waitpid(job->pid, &job->status, WNOHANG) != 0;
}

int job_exit_status(const Job *job)
{
    return WIFSIGNALED(job->status) ? 128 + WTERMSIG(job->status) : WEXITSTATUS(job->status);
}

void job_mimic_death(const Job *job)
{
    if (!WIFSIGNALED(job->status))
        return;
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(job->status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the job's core file is the one to keep */
    signal(WTERMSIG(job->status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(job->status));
}
