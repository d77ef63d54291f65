#include "pmond/keeper.h"

#include "common/files.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_NAME "keeper.sock"

enum { WAITS_FOR_S = 3600, PATIENCE_S = 2, DAEMON_FD = 3, LISTENER_FD };

typedef struct {
    Keepsake keepsake;
    int fd;
} Held;

static bool send_keepsake(int connection, const Keepsake *keepsake, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {NULL, 0,       &(struct iovec){(void *)keepsake, sizeof *keepsake},
                             1,    control, sizeof control,
                             0};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    message.msg_controllen = fd < 0 ? 0 : sizeof control;
    return sendmsg(connection, &message, MSG_NOSIGNAL) > 0;
}

static bool receive_keepsake(int connection, Held *held)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof held->fd)];
    struct msghdr message = {NULL, 0,       &(struct iovec){&held->keepsake, sizeof held->keepsake},
                             1,    control, sizeof control,
                             0};
    held->fd = -1;
    if (recvmsg(connection, &message, MSG_CMSG_CLOEXEC) != sizeof held->keepsake)
        return false;
    if (CMSG_FIRSTHDR(&message))
        memcpy(&held->fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof held->fd);
    return true;
}

static struct sockaddr_un own_address(void)
{
    g_autofree char *path = run_directory_path(SOCKET_NAME);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return address;
}

static bool is_own_user(int connection)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

/* So that a stuck keeper cannot hold up the daemon. */
static void limit_patience(int connection)
{
    struct timeval limit = {PATIENCE_S, 0};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

static void drop_run(GArray *all, const Keepsake *of_run)
{
    guint kept = 0;
    ARRAY_EACH (const Held, held, all) {
        if (held->keepsake.uid == of_run->uid &&
            g_str_equal(held->keepsake.attachment.run_id, of_run->attachment.run_id))
            close(held->fd);
        else
            *ARRAY_AT(Held, all, kept++) = *held;
    }
    g_array_set_size(all, kept);
}

static void serve_daemon(int daemon, GArray *all)
{
    for (Held held; receive_keepsake(daemon, &held);) {
        if (held.keepsake.kind == KEEP_NO_LONGER)
            drop_run(all, &held.keepsake);
        else if (held.fd >= 0)
            g_array_append_val(all, held);
    }
    close(daemon);
}

/* Gives up if its socket is removed, as then no daemon could find it. */
static int await_daemon(const char *path, ino_t own_socket)
{
    struct stat status;
    for (int i = 0; i < WAITS_FOR_S && stat(path, &status) == 0 && status.st_ino == own_socket;
         i++) {
        int daemon = poll(&(struct pollfd){LISTENER_FD, POLLIN, 0}, 1, 1000) > 0
                         ? accept(LISTENER_FD, NULL, NULL)
                         : -1;
        if (daemon >= 0 && is_own_user(daemon))
            return daemon;
        fd_close(&daemon);
    }
    return -1;
}

static void keep(const char *path)
{
    g_autoptr(GArray) all = ARRAY_OF(Held);
    struct stat own = {0};
    stat(path, &own);
    for (int daemon = DAEMON_FD;;) {
        serve_daemon(daemon, all);
        if (!all->len || (daemon = await_daemon(path, own.st_ino)) < 0)
            return;
        ARRAY_EACH (const Held, held, all)
            send_keepsake(daemon, &held->keepsake, held->fd);
        send_keepsake(daemon, &(Keepsake){.kind = KEEP_NO_MORE}, -1);
    }
}

/* It must outlive a signal to the daemon's group, and keep no pipe, port or lock open. */
static void detach(int daemon, int listener)
{
    setsid();
    prctl(PR_SET_NAME, "pmon-keeper");
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_IGN);
    int nothing = open("/dev/null", O_RDWR), kept[] = {nothing, nothing, nothing, daemon, listener};
    for (int fd = 0; fd <= LISTENER_FD; fd++)
        kept[fd] = fcntl(kept[fd], F_DUPFD, LISTENER_FD + 1);
    for (int fd = 0; fd <= LISTENER_FD; fd++)
        dup2(kept[fd], fd);
    closefrom(LISTENER_FD + 1);
}

static Keeper start(void)
{
    struct sockaddr_un address = own_address();
    unlink(address.sun_path);
    AUTO_FD int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int ends[2];
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, 0600) != 0 || listen(listener, 1) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NO_KEEPER;
    pid_t child = fork();
    if (child == 0) {
        detach(ends[1], listener);
        keep(address.sun_path);
        _exit(0);
    }
    close(ends[1]);
    limit_patience(ends[0]);
    return (Keeper){ends[0], MAX(child, 0)};
}

Keeper keeper_inherit(Heir *heir, void *data)
{
    struct sockaddr_un address = own_address();
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    limit_patience(connection);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) != 0 ||
        !is_own_user(connection)) {
        fd_close(&connection);
        return NO_KEEPER;
    }
    for (Held held; receive_keepsake(connection, &held) && held.keepsake.kind != KEEP_NO_MORE;)
        if (held.fd >= 0)
            heir(data, &held.keepsake, held.fd);
    return (Keeper){connection, 0};
}

void keeper_tell(Keeper *keeper, const Keepsake *keepsake, int fd)
{
    if (keeper->connection < 0 && fd >= 0)
        *keeper = start();
    if (keeper->connection >= 0 && !send_keepsake(keeper->connection, keepsake, fd))
        keeper_dismiss(keeper);
}

void keeper_dismiss(Keeper *keeper)
{
    if (keeper->connection >= 0)
        unlink(own_address().sun_path);
    fd_close(&keeper->connection);
    if (keeper->pid && kill(keeper->pid, SIGKILL) == 0)
        waitpid(keeper->pid, NULL, 0);
    *keeper = NO_KEEPER;
}
