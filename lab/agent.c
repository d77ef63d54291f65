#include "lab/agent.h"

#include "common/files.h"
#include "common/unix_socket.h"
#include "lab/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A call passes the three standard streams, and a file that holds the directory, the command and
 * the environment as a GVariant. Then each byte from the caller is a signal, and the one byte back
 * is the exit status. */
enum { CALL_DESCRIPTORS = 4 };

static int open_socket(const char *node, struct sockaddr_un *address)
{
    g_autofree char *path = lab_path(node, "agent");
    *address = unix_address(path);
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

int agent_listen(const char *node, GError **error)
{
    struct sockaddr_un address;
    int fd = open_socket(node, &address);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(fd, SOMAXCONN) != 0) {
        error_set_errno(error, "cannot listen on %s", address.sun_path);
        fd_close(&fd);
    }
    return fd;
}

G_NORETURN static void become_command(const int *descriptors, char *const *overrides)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(descriptors[fd], fd);
    GMappedFile *file = g_mapped_file_new_from_fd(descriptors[3], FALSE, NULL);
    char *directory, **command;
    g_variant_get(g_variant_new_from_bytes(G_VARIANT_TYPE("(ayaayaay)"),
                                           g_mapped_file_get_bytes(file), FALSE),
                  "(^ay^aay^aay)", &directory, &command, &environ);
    for (; *overrides; overrides++)
        putenv(*overrides);
    g_autofree char *path = g_strdup_printf("%s:%s:/usr/sbin:/sbin", g_getenv("PMON_LAB_BIN"),
                                            g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin:/bin");
    g_setenv("PATH", path, TRUE);
    if (chdir(directory) != 0 && chdir("/") != 0)
        _exit(126);
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(command[0], command);
    fprintf(stderr, "pmon lab exec: cannot run %s: %s\n", command[0], g_strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

static int block_signals(const int *numbers, size_t count)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < count; i++)
        sigaddset(&signals, numbers[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int supervise(pid_t child, int caller, int child_signals)
{
    struct pollfd watched[] = {{caller, POLLIN, 0}, {child_signals, POLLIN, 0}};
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        uint8_t number = SIGKILL; /* if the caller has gone */
        poll(watched, 2, -1);
        if (watched[1].revents &&
            read(child_signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) < 0)
            break;
        if (watched[0].revents && read(caller, &number, 1) <= 0)
            watched[0].fd = -1;
        if (watched[0].revents)
            kill(-child, number);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

G_NORETURN static void serve_call(int caller, char *const *overrides)
{
    int descriptors[CALL_DESCRIPTORS];
    if (unix_receive(caller, &(char){0}, 1, descriptors, CALL_DESCRIPTORS) != 1 ||
        descriptors[CALL_DESCRIPTORS - 1] < 0)
        _exit(EXIT_FAILURE);
    signal(SIGCHLD, SIG_DFL);
    int child_signals = block_signals((int[]){SIGCHLD}, 1);
    pid_t child = fork();
    if (child < 0)
        _exit(EXIT_FAILURE);
    setpgid(child, 0); /* in both, so that it is done before either goes on */
    if (child == 0)
        become_command(descriptors, overrides);
    for (int i = 0; i < CALL_DESCRIPTORS; i++)
        close(descriptors[i]);
    send(caller, &(uint8_t){(uint8_t)supervise(child, caller, child_signals)}, 1, MSG_NOSIGNAL);
    _exit(EXIT_SUCCESS);
}

void agent_serve(int listener, char *const *overrides)
{
    signal(SIGCHLD, SIG_IGN); /* so that orphans are reaped */
    for (;;) {
        AUTO_FD int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (caller >= 0 && fork() == 0)
            serve_call(caller, overrides);
    }
}

static bool send_call(int agent, char *const *command, const int *streams)
{
    g_autofree char *directory = g_get_current_dir();
    g_autoptr(GVariant) call =
        g_variant_ref_sink(g_variant_new("(^ay^aay^aay)", directory, command, environ));
    AUTO_FD int file = memfd_create("call", MFD_CLOEXEC);
    /* The kernel counts all that this user has in flight, on any socket, against our own limit. */
    allow_many_descriptors();
    const int descriptors[CALL_DESCRIPTORS] = {streams[0], streams[1], streams[2], file};
    return write(file, g_variant_get_data(call), g_variant_get_size(call)) > 0 &&
           unix_send(agent, "", 1, descriptors, CALL_DESCRIPTORS);
}

static int call_agent(const char *node, char *const *command, const int *streams, int signals,
                      GError **error)
{
    struct sockaddr_un address;
    AUTO_FD int agent = open_socket(node, &address);
    if (agent < 0 || connect(agent, (struct sockaddr *)&address, sizeof address) != 0 ||
        !send_call(agent, command, streams)) {
        error_set_errno(error, "cannot reach %s in the lab", node);
        return -1;
    }
    struct pollfd watched[] = {{agent, POLLIN, 0}, {signals, POLLIN, 0}};
    while (poll(watched, 2, -1) < 0 || !watched[0].revents) {
        struct signalfd_siginfo signal;
        if (watched[1].revents && read(signals, &signal, sizeof signal) > 0)
            send(agent, &(uint8_t){(uint8_t)signal.ssi_signo}, 1, MSG_NOSIGNAL);
    }
    uint8_t status;
    if (read(agent, &status, 1) == 1)
        return status;
    error_set(error, "the lab went down while %s was running", command[0]);
    return -1;
}

int agent_run(const char *node, char *const *command, GError **error)
{
    static const int relayed[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH, SIGUSR1, SIGUSR2};
    AUTO_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int streams[3];
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        streams[fd] = fcntl(fd, F_GETFD) < 0 ? nothing : fd;
    AUTO_FD int signals = block_signals(relayed, G_N_ELEMENTS(relayed));
    return call_agent(node, command, streams, signals, error);
}

bool agent_run_script(const char *node, const char *script, GError **error)
{
    AUTO_FD int input = memfd_create("script", MFD_CLOEXEC);
    AUTO_FD int output = memfd_create("output", MFD_CLOEXEC);
    if (pwrite(input, script, strlen(script), 0) < 0)
        return FAIL_ERRNO(error, "cannot write a script");
    int status =
        call_agent(node, (char *[]){"sh", NULL}, (int[]){input, output, output}, -1, error);
    if (status <= 0)
        return status == 0;
    char said[1000] = "";
    if (pread(output, said, sizeof said - 1, 0) <= 0)
        g_snprintf(said, sizeof said, "a command failed with status %d", status);
    return FAIL(error, "on %s: %s", strcmp(node, LAB_SWITCHES) == 0 ? "the switches" : node,
                g_strdelimit(g_strstrip(said), "\n", ' '));
}
