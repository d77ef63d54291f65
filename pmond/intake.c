#include "pmond/intake.h"

#include "pmond/listener.h"
#include "pmond/runs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_WAITING = 1024, PATIENCE_S = 30 };

struct Intake {
    Daemon *daemon;
    struct evconnlistener *listener;
    GQueue waiting; /* Arrival, oldest first */
};

/* A process that has connected and not spoken yet. */
typedef struct {
    Intake *intake;
    int connection;
    struct event *readable;
    GList place;
} Arrival;

static void arrival_free(Arrival *arrival)
{
    g_queue_unlink(&arrival->intake->waiting, &arrival->place);
    event_free(arrival->readable);
    fd_close(&arrival->connection);
    g_free(arrival);
}

static void close_now(void *fd_plus_one, void *unused)
{
    close(GPOINTER_TO_INT(fd_plus_one) - 1);
}

/* Even closing can block, on a socket that lingers or a user's own file system. */
static void discard(int *fd)
{
    static GThreadPool *closers;
    if (*fd < 0)
        return;
    closers = closers ? closers : g_thread_pool_new(close_now, NULL, 4, FALSE, NULL);
    g_thread_pool_push(closers, GINT_TO_POINTER(*fd + 1), NULL);
    *fd = -1;
}

/* Returns the descriptor that came with a well-formed request, or -1. */
static int receive(int connection, AttachRequest *request)
{
    int fds[2] = {-1, -1}; /* the control buffer's padding has room for a second */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    struct msghdr message = {
        NULL, 0, &(struct iovec){request, sizeof *request}, 1, control, sizeof control, 0};
    ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = size >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(rights), MIN(rights->cmsg_len - CMSG_LEN(0), sizeof fds));
    discard(&fds[1]);
    if (size != sizeof *request || request->version != ATTACH_VERSION)
        discard(&fds[0]);
    request->run_id[RUN_ID_LENGTH] = request->home[sizeof request->home - 1] = '\0';
    return fds[0];
}

/* Reading a pipe, a device or a user's own file system could block the daemon for ever. */
static bool is_plain_file(int fd)
{
    struct statx status;
    struct statfs system;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_NLINK, &status) ==
               0 &&
           S_ISREG(status.stx_mode) && status.stx_nlink == 0 &&
           (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR && fstatfs(fd, &system) == 0 &&
           is_local_file_system((uint32_t)system.f_type);
}

static void on_readable(int connection, short what, void *data)
{
    Arrival *arrival = data;
    AttachRequest request;
    struct ucred user;
    int stream = what & EV_READ ? receive(connection, &request) : -1;
    if (stream >= 0 && is_plain_file(stream) &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &user, &(socklen_t){sizeof user}) == 0 &&
        runs_attach(arrival->intake->daemon->runs, &request, &user, stream, connection))
        arrival->connection = -1;
    else
        discard(&stream);
    arrival_free(arrival);
}

static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *from, int size,
                      void *data)
{
    Intake *intake = data;
    if (intake->waiting.length == MAX_WAITING) { /* the oldest has its turn now or never */
        Arrival *oldest = g_queue_peek_head(&intake->waiting);
        on_readable(oldest->connection, EV_READ, oldest);
    }
    Arrival *arrival = g_new(Arrival, 1);
    *arrival = (Arrival){intake,
                         fd,
                         event_new(intake->daemon->loop, fd, EV_READ, on_readable, arrival),
                         {.data = arrival}};
    g_queue_push_tail_link(&intake->waiting, &arrival->place);
    timer_start(arrival->readable, PATIENCE_S);
}

Intake *intake_new(Daemon *daemon, GError **error)
{
    g_autofree Intake *intake = g_new0(Intake, 1);
    intake->daemon = daemon;
    intake->listener =
        listener_local(daemon->loop, ATTACH_SOCKET_NAME, SOCK_SEQPACKET, on_accept, intake, error);
    return intake->listener ? g_steal_pointer(&intake) : NULL;
}

void intake_free(Intake *intake)
{
    evconnlistener_free(intake->listener);
    while (intake->waiting.length)
        arrival_free(g_queue_peek_head(&intake->waiting));
    g_free(intake);
}
