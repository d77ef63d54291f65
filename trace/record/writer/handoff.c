#include "trace/record/writer/handoff.h"

#include "trace/record/writer/budget.h"
#include "trace/record/writer/keep_errno.h"
#include "trace/record/writer/old_glibc.h"
#include "trace/record/writer/sampler_link.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_SAMPLER_RESTARTS = 16 };

/* All ranks together record so much, unless that leaves one less than the second. */
static const uint64_t usual_run_bytes = 2 * DEFAULT_MAX_BYTES, least_share_bytes = 4 << 20;

static const int64_t sampler_check_ns = 250000000;

/* Copied at the start, since programs may clear their environment. */
static struct {
    AttachRequest request;
    char inbox[PATH_MAX], run_directory[PATH_MAX], temporary[PATH_MAX];
    uint64_t max_bytes;
    bool has_usual_size;
} settings;

static void copy_variable(char *to, size_t size, const char *name, const char *fallback)
{
    const char *value = secure_getenv(name);
    snprintf(to, size, "%s", value && *value ? value : fallback);
}

bool handoff_configure(void)
{
    settings.request.version = ATTACH_VERSION;
    copy_variable(settings.request.run_id, sizeof settings.request.run_id, ENV_RUN_ID, "");
    copy_variable(settings.request.home, sizeof settings.request.home, ENV_RUN_HOME, "");
    copy_variable(settings.inbox, sizeof settings.inbox, ENV_RUN_INBOX, "");
    copy_variable(settings.run_directory, sizeof settings.run_directory, ENV_RUN_DIRECTORY,
                  "/run/pmon");
    copy_variable(settings.temporary, sizeof settings.temporary, "TMPDIR", "/var/tmp");
    char limit[24];
    copy_variable(limit, sizeof limit, ENV_RUN_MAX_BYTES, "");
    settings.max_bytes = strtoull(limit, NULL, 10);
    if ((settings.has_usual_size = !settings.max_bytes))
        settings.max_bytes = DEFAULT_MAX_BYTES;
    if (settings.request.run_id[0])
        sampler_link_configure(settings.request.run_id);
    return settings.request.run_id[0] != '\0';
}

static int create_in(const char *directory, const char *prefix, bool keeps_name)
{
    char path[PATH_MAX];
    if (!*directory ||
        snprintf(path, sizeof path, "%s/%sXXXXXX", directory, prefix) >= (int)sizeof path)
        return -1;
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && !keeps_name)
        unlink(path);
    return fd;
}

static void share_budget_in(const char *directory)
{
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];
    gethostname(host, HOST_NAME_MAX);
    struct rlimit limit;
    if (budget_is_shared() || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        limit.rlim_cur < sizeof(Budget) ||
        snprintf(path, sizeof path, "%s/" BUDGET_FILE_PREFIX "%s", directory, host) >=
            (int)sizeof path)
        return;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && posix_fallocate(fd, 0, sizeof(Budget)) != 0) {
        close(fd);
        return;
    }
    posix_fadvise(fd, 0, sizeof(Budget), POSIX_FADV_WILLNEED); /* spares the job a major fault */
    budget_adopt(fd);
}

static int keep_in(const char *directory, bool is_thread)
{
    int fd = create_in(directory, is_thread ? STREAM_FILE_PREFIX : SAMPLES_FILE_PREFIX, true);
    if (fd >= 0 && is_thread)
        share_budget_in(directory);
    return fd;
}

/* For a stream that no pmond holds. */
static int create_to_keep(bool is_thread)
{
    int fd = keep_in(settings.inbox, is_thread);
    char stray[sizeof STRAY_DIRECTORY + sizeof settings.request.run_id];
    snprintf(stray, sizeof stray, STRAY_DIRECTORY "%s", settings.request.run_id);
    struct stat status;
    if (fd >= 0 || (mkdir(stray, 0700) != 0 &&
                    (status_at(AT_FDCWD, stray, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
                     !S_ISDIR(status.st_mode) || status.st_uid != geteuid())))
        return fd;
    return keep_in(stray, is_thread);
}

static int create_for_samples(void)
{
    return create_to_keep(false);
}

void handoff_leave_word(uint32_t flags)
{
    StreamHeader header = {STREAM_MAGIC, STREAM_VERSION, STREAM_THREAD,
                           .flags = STREAM_ENDED | STREAM_CLOSED | flags};
    int fd = create_to_keep(true);
    __attribute__((unused)) ssize_t written = write(fd, &header, sizeof header);
    close(fd);
}

static bool open_in(const char *directory, bool may_pin, Stream *stream, Opening opening)
{
    struct statfs system;
    return statfs(directory, &system) == 0 && is_local_file_system((uint32_t)system.f_type) &&
           (may_pin || !is_in_memory((uint32_t)system.f_type)) &&
           stream_open(stream, create_in(directory, STREAM_FILE_PREFIX, false), opening,
                       settings.max_bytes);
}

/* Where the administrator says; else on a disk, and in memory only if there is none. */
static bool open_local(Stream *stream, const LoadPage *page, Opening opening)
{
    char chosen[sizeof page->spool_directory + 1] = "";
    if (page)
        memcpy(chosen, page->spool_directory, sizeof page->spool_directory);
    if (open_in(chosen, true, stream, opening))
        return true;
    const char *const directories[] = {settings.temporary, "/var/tmp", "/tmp", "/dev/shm"};
    for (int may_pin = 0; may_pin < 2; may_pin++)
        for (size_t i = 0; i < sizeof directories / sizeof *directories; i++)
            if (open_in(directories[i], may_pin, stream, opening))
                return true;
    return false;
}

static Descriptor call_daemon(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    Descriptor daemon =
        descriptor_adopt(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s/" ATTACH_SOCKET_NAME,
                 settings.run_directory) >= (int)sizeof address.sun_path ||
        daemon.fd < 0 || connect(daemon.fd, (struct sockaddr *)&address, sizeof address) != 0)
        descriptor_close(&daemon);
    return daemon;
}

static bool hand_over(const Stream *stream, const Descriptor *daemon)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {
        NULL,           0, &(struct iovec){&settings.request, sizeof settings.request}, 1, control,
        sizeof control, 0};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &stream->file.fd, sizeof(int));
    return daemon->fd >= 0 && sendmsg(daemon->fd, &message, MSG_NOSIGNAL) > 0;
}

void handoff_ensure_sampling(void)
{
    char path[sizeof settings.run_directory + sizeof ATTACH_SOCKET_NAME + 1];
    snprintf(path, sizeof path, "%s/" ATTACH_SOCKET_NAME, settings.run_directory);
    if (!settings.request.home[0] || access(path, W_OK) != 0)
        sampler_link_start(create_for_samples);
}

static void tell_sampler(const Stream *stream, Handoff *handoff)
{
    sampler_link_start(create_for_samples);
    handoff->connection = sampler_link_call();
    hand_over(stream, &handoff->connection);
}

bool handoff_open(Stream *stream, Handoff *handoff, const LoadPage *page, Opening opening)
{
    /* With no home to report to, a pmond here would keep the stream where nobody asks for it. */
    *handoff =
        (Handoff){.connection = settings.request.home[0] ? call_daemon() : (Descriptor){.fd = -1}};
    if (handoff->connection.fd >= 0 && open_local(stream, page, opening)) {
        if ((handoff->has_daemon = hand_over(stream, &handoff->connection)))
            return true;
        stream_close(stream);
    }
    descriptor_close(&handoff->connection);
    if (!stream_open(stream, create_to_keep(true), opening, settings.max_bytes))
        return false;
    tell_sampler(stream, handoff);
    return true;
}

void handoff_share_room(Stream *stream, int ranks)
{
    uint64_t share = usual_run_bytes / (uint64_t)(ranks > 1 ? ranks : 1);
    share = share > least_share_bytes ? share : least_share_bytes;
    if (settings.has_usual_size && share < stream->room)
        stream->room = share - STREAM_HEADER_BYTES;
}

static void take_reply(Stream *stream, const Descriptor *daemon)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {NULL,           0, &(struct iovec){&(char){0}, 1}, 1, control,
                             sizeof control, 0};
    if (!descriptor_is_ours(daemon) ||
        recvmsg(daemon->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != 1)
        return;
    int fd = -1;
    if (CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    else if (!(message.msg_flags & MSG_CTRUNC))
        stream->header->flags |= STREAM_REFUSED;
    budget_adopt(fd);
}

static bool has_hung_up(const Descriptor *connection)
{
    return descriptor_is_ours(connection) &&
           poll(&(struct pollfd){connection->fd, POLLRDHUP, 0}, 1, 0) > 0;
}

void handoff_listen(Stream *stream, Handoff *handoff, int64_t now_ns)
{
    KEEP_ERRNO;
    if (handoff->has_daemon && !budget_is_shared())
        take_reply(stream, &handoff->connection);
    if (handoff->has_daemon || now_ns < handoff->check_due_ns ||
        handoff->restarts == MOST_SAMPLER_RESTARTS)
        return;
    handoff->check_due_ns = now_ns + sampler_check_ns;
    if ((handoff->connection.fd < 0 || has_hung_up(&handoff->connection)) &&
        descriptor_is_ours(&stream->file)) {
        descriptor_close(&handoff->connection);
        handoff->restarts++;
        tell_sampler(stream, handoff);
    }
}

/* Holes stay holes. */
static void copy_span(int to, int from, off_t start, off_t end)
{
    while ((start = lseek(from, start, SEEK_DATA)) >= 0 && start < end) {
        off_t hole = lseek(from, start, SEEK_HOLE), stop = hole > start && hole < end ? hole : end;
        lseek(to, start, SEEK_SET);
        while (start < stop)
            if (sendfile(to, from, &start, (size_t)(stop - start)) <= 0)
                return;
    }
}

static void copy_to_inbox(const Stream *stream)
{
    const BoardState *state = (const BoardState *)(const void *)(stream->header + 1);
    off_t size = (off_t)(FIRST_RECORD_OFFSET + stream_size(stream));
    /* If pmond has packed a part of it, only the next pmond can put the two together. */
    off_t first = (off_t)(FIRST_RECORD_OFFSET + state->first_byte);
    bool is_whole = first == size || lseek(stream->file.fd, first, SEEK_HOLE) >= size;
    struct rlimit limit;
    int copy = is_whole && getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size <= limit.rlim_cur
                   ? create_to_keep(true)
                   : -1;
    if (copy < 0)
        return;
    copy_span(copy, stream->file.fd, 0, FIRST_RECORD_OFFSET);
    copy_span(copy, stream->file.fd, first, size);
    close(copy);
}

void handoff_rescue(Stream *stream, Handoff *handoff)
{
    Descriptor *daemon = &handoff->connection;
    if (!handoff->has_daemon)
        return;
    take_reply(stream, daemon);
    bool is_refused = stream->header->flags & STREAM_REFUSED;
    if (!descriptor_is_ours(daemon) || (!is_refused && !has_hung_up(daemon)) ||
        !descriptor_is_ours(&stream->file))
        return;
    descriptor_close(daemon);
    if (!is_refused)
        *daemon = call_daemon();
    if (!hand_over(stream, daemon))
        copy_to_inbox(stream);
}

const LoadPage *handoff_map_load_page(void)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/" LOAD_PAGE_NAME, settings.run_directory) >=
        (int)sizeof path)
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    void *page = status_of(fd, &status) == 0 && status.st_size >= LOAD_PAGE_BYTES
                     ? mmap(NULL, LOAD_PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    close(fd);
    if (page != MAP_FAILED && memcmp(page, LOAD_PAGE_MAGIC, sizeof LOAD_PAGE_MAGIC) == 0)
        return page;
    if (page != MAP_FAILED)
        munmap(page, LOAD_PAGE_BYTES);
    return NULL;
}
