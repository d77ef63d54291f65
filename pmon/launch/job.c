#include "pmon/launch/job.h"

#include "common/cli.h"
#include "common/files.h"
#include "pmon/launch/batch.h"
#include "trace/format/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libpmon-trace.so"

static const int relayed_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

static char *library_directory(GError **error)
{
    g_autofree char *path = own_file_path(LIBRARY);
    if (!path)
        error_set(error, "cannot find " LIBRARY " in %s. Was pmon installed whole?", PKGLIBDIR);
    return path ? g_path_get_dirname(path) : NULL;
}

static GStrv append_to(GStrv environment, const char *name, const char *separator, const char *item)
{
    const char *before = g_environ_getenv(environment, name);
    g_autofree char *value =
        before && *before ? g_strconcat(before, separator, item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, name, value, TRUE);
}

/* MPICH passes the whole environment on. Open MPI's documented list may not be combined
 * with a user's own -x; this is the one that its -x options in tuning files go to. */
static GStrv export_to_tasks(GStrv environment, const char *name)
{
    return append_to(append_to(batch_export(environment, name), "PVM_EXPORT", ":", name),
                     "OMPI_MCA_mca_base_env_list_internal", ";", name);
}

GStrv job_environment(const TraceSettings *settings, GError **error)
{
    g_autofree char *directory = library_directory(error);
    if (!directory)
        return NULL;
    GStrv environment = g_get_environ();
    /* LD_PRELOAD cannot hold a space, but the search path can. */
    bool has_space = strchr(directory, ' ') != NULL;
    g_autofree char *library =
        has_space ? g_strdup(LIBRARY) : g_build_filename(directory, LIBRARY, NULL);
    if (has_space)
        environment = export_to_tasks(append_to(environment, "LD_LIBRARY_PATH", ":", directory),
                                      "LD_LIBRARY_PATH");
    environment = append_to(environment, "LD_PRELOAD", ":", library);
    g_autofree char *allocators =
        g_build_filename(has_space ? "" : directory, "libpmon-memory.so", NULL);
    g_autofree char *signals =
        g_build_filename(has_space ? "" : directory, "libpmon-signals.so", NULL);
    if (strstr(settings->with, "memory") || strstr(settings->with, "sample"))
        environment = append_to(environment, "LD_PRELOAD", ":", signals);
    if (strstr(settings->with, "memory"))
        environment = append_to(environment, "LD_PRELOAD", ":", allocators);
    environment = g_environ_setenv(environment, ENV_RUN_WITH, settings->with, TRUE);
    /* Or a program built with AddressSanitizer would refuse to start behind our library. */
    environment = append_to(environment, "ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    environment = g_environ_setenv(environment, ENV_RUN_ID, settings->run_id, TRUE);
    environment = g_environ_setenv(environment, ENV_RUN_HOME, settings->home, TRUE);
    environment = g_environ_setenv(environment, ENV_RUN_INBOX, settings->inbox, TRUE);
    const char *const exported[] = {ENV_TO_EXPORT};
    g_autofree char *limit = g_strdup_printf("%.0f", settings->max_bytes);
    environment = g_environ_setenv(environment, ENV_RUN_MAX_BYTES, limit, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(exported); i++)
        environment = export_to_tasks(environment, exported[i]);
    return environment;
}

void job_explain_silence(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    AUTO_FD int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ElfW(Ehdr) file;
    ElfW(Phdr) part;
    if (fd < 0 || read(fd, &file, sizeof file) != sizeof file ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phentsize != sizeof part)
        return;
    for (size_t i = 0; i < file.e_phnum; i++)
        if (pread(fd, &part, sizeof part, (off_t)(file.e_phoff + i * sizeof part)) != sizeof part ||
            part.p_type == PT_INTERP)
            return;
    cli_say("%s is linked statically, so it cannot be traced. Link it with the shared PVM or MPI "
            "library.",
            program);
}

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
    closefrom(STDOUT_FILENO);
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
    *job = (Job){.pid = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1,
                 .status = W_EXITCODE(126, 0),
                 .has_ended = true};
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
