#include "trace/record/writer/sampler_link.h"

#include "trace/format/attach.h"
#include "trace/format/records.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 16 << 10 };

static struct {
    struct sockaddr_un address;
    char program[PATH_MAX], launcher[16], scope[16];
} settings;

void sampler_link_configure(const char *run_id)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    settings.address.sun_family = AF_UNIX;
    snprintf(settings.address.sun_path + 1, sizeof settings.address.sun_path - 1, "pmon-%x-%.*s",
             record_hash(host, strlen(host)), RUN_ID_LENGTH, run_id);
    const char *launcher = secure_getenv(ENV_RUN_LAUNCHER), *scope = secure_getenv(ENV_SCOPE);
    snprintf(settings.launcher, sizeof settings.launcher, "%s", launcher ? launcher : "");
    snprintf(settings.scope, sizeof settings.scope, "%s", scope ? scope : "");
    Dl_info own;
    const char *end = dladdr(&settings, &own) ? strrchr(own.dli_fname, '/') : NULL;
    if (end)
        snprintf(settings.program, sizeof settings.program, "%.*s/" SAMPLER_PROGRAM,
                 (int)(end - own.dli_fname), own.dli_fname);
}

typedef struct {
    int listener, file;
    char **words;
    char *stack;
} Start;

/* This shares the job's memory until the exec, so it makes only system calls. */
static int become_sampler(void *data)
{
    const Start *start = data;
    const int above = SAMPLER_STREAM_FD + 1;
    int listener = fcntl(start->listener, F_DUPFD, above),
        file = fcntl(start->file, F_DUPFD, above),
        nothing = fcntl((int)syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR), F_DUPFD, above);
    for (int fd = 0; fd <= SAMPLER_STREAM_FD; fd++)
        if (syscall(SYS_dup3,
                    fd == SAMPLER_LISTENER_FD ? listener
                    : fd == SAMPLER_STREAM_FD ? file
                                              : nothing,
                    fd, 0) < 0)
            syscall(SYS_close, fd);
    setsid();
    return (int)syscall(SYS_execve, start->words[0], start->words, (char *[]){NULL});
}

/* It ends at once, so the sampler is no child of the job's, for it to wait for or to hear of. */
static int start_and_end(void *start)
{
    return clone(become_sampler, ((Start *)start)->stack, CLONE_VM | CLONE_VFORK | SIGCHLD, start) <
           0;
}

static void spawn(int listener, int file)
{
    _Alignas(16) char stacks[2 * STACK_BYTES];
    char starter[16];
    snprintf(starter, sizeof starter, "%d", getpid());
    Start start = {listener, file,
                   (char *[]){settings.program, starter, settings.launcher, settings.scope, NULL},
                   stacks + STACK_BYTES};
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(start_and_end, stacks + sizeof stacks, CLONE_VM | CLONE_VFORK, &start);
    if (child > 0)
        waitpid(child, NULL, __WCLONE);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void sampler_link_start(int (*create_file)(void))
{
    /* The sampler would become its child after all. */
    int adopts_orphans = getpid() == 1;
    if (adopts_orphans || (prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans) == 0 && adopts_orphans))
        return;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return;
    int file = access(settings.program, X_OK) == 0 &&
                       bind(listener, (struct sockaddr *)&settings.address,
                            sizeof settings.address) == 0 &&
                       listen(listener, SOMAXCONN) == 0
                   ? create_file()
                   : -1;
    if (file >= 0) {
        spawn(listener, file);
        close(file);
    }
    close(listener);
}

Descriptor sampler_link_call(void)
{
    Descriptor sampler =
        descriptor_adopt(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    struct ucred owner;
    if (sampler.fd < 0 ||
        connect(sampler.fd, (struct sockaddr *)&settings.address, sizeof settings.address) != 0 ||
        getsockopt(sampler.fd, SOL_SOCKET, SO_PEERCRED, &owner, &(socklen_t){sizeof owner}) != 0 ||
        owner.uid != geteuid())
        descriptor_close(&sampler);
    return sampler;
}
