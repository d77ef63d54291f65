/* Talks to a pmond as a client might, well or badly. It only ever calls loopback.
 *
 *   JSON...           sends each request to the local socket, and prints the replies
 *   flood N JSON      sends one request N times, and prints how many were refused
 *   burst N JSON      sends them all before it reads, and prints the replies
 *   idle N PORT       holds N silent connections until its input ends
 *   crowd N WHERE     the same, but first prints how many were kept. WHERE is "local", a PORT,
 *                     or PORT:KEY to prove the key
 *   deaf N JSON       sends one request up to N times and reads nothing; prints how many went
 *   garbage N PORT    sends N connections' worth of noise, to the port and both sockets
 *   replay PORT KEY   makes a good request, then plays it again; prints what was answered
 *   announce N WHERE  announces a request of N bytes; prints whether the connection ended
 *   streams N RUN     offers N streams
 *   attach RUN FD     offers one of its descriptors as a stream
 *   notices N PATH    prints the next N things that a daemon tells systemd
 */
#include "common/address.h"
#include "common/client.h"
#include "common/files.h"
#include "common/session.h"
#include "trace/format/attach.h"

#include <fcntl.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static int dial(const char *port)
{
    Address address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (!address_parse_endpoint("127.0.0.1", number(port), &address, NULL) ||
        connect(fd, &address.any, address_size(&address)) != 0)
        g_error("cannot connect");
    return fd;
}

static int dial_local(const char *name, int type)
{
    g_autofree char *path = run_directory_path(name);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int fd = socket(AF_UNIX, type, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        g_error("cannot connect");
    return fd;
}

static int ask(char **requests, int copies)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_connect(&error);
    if (!client) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    int refused = 0;
    for (; *requests; requests++) {
        g_autoptr(GArray) calls = calls_new();
        for (int i = 0; i < copies; i++)
            calls_add(calls, NULL, NULL, json_loads(*requests, 0, NULL));
        client_call_all(client, calls);
        ARRAY_EACH (const Call, call, calls) {
            refused += call->failure != NULL;
            if (copies == 1 && call->failure)
                puts(call->failure);
            else if (copies == 1)
                document_print(call->reply.head);
        }
    }
    return copies > 1 ? printf("%d\n", refused) < 0 : refused > 0;
}

static int hold_on(void)
{
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}

static int stay_idle(int count, const char *port)
{
    for (int i = 0; i < count; i++)
        dial(port);
    puts("connected");
    return hold_on();
}

static int send_garbage(int count, const char *port)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < count; i++) {
        AUTO_FD int fd = i % 3 == 0   ? dial(port)
                         : i % 3 == 1 ? dial_local(WIRE_SOCKET_NAME, SOCK_STREAM)
                                      : dial_local(ATTACH_SOCKET_NAME, SOCK_SEQPACKET);
        uint8_t noise[600];
        for (size_t at = 0; at < sizeof noise; at++)
            noise[at] = (uint8_t)g_rand_int(random);
        size_t size = (size_t)g_rand_int_range(random, 0, sizeof noise);
        if (i % 2) { /* plausible lengths, which the rest belies or falls short of */
            wire_put_length(noise, size + (size_t)g_rand_int_range(random, -4, 2));
            wire_put_length(noise + WIRE_LENGTH_BYTES, size / 2);
        }
        send(fd, noise, size, MSG_NOSIGNAL);
    }
    return 0;
}

static bool is_answered(int fd, const GByteArray *bytes)
{
    uint8_t reply[4096];
    send(fd, bytes->data, bytes->len, MSG_NOSIGNAL);
    return recv(fd, reply, sizeof reply, 0) > 0;
}

static int greet(const char *port, const Session *session, uint8_t *welcome)
{
    int fd = dial(port);
    send(fd, session->hello, sizeof session->hello, MSG_NOSIGNAL);
    recv(fd, welcome, SESSION_WELCOME_BYTES, MSG_WAITALL);
    return fd;
}

static int replay(const char *port, const char *key_path)
{
    Keyring keyring;
    Session session;
    uint8_t welcome[SESSION_WELCOME_BYTES];
    if (!keyring_read(key_path, &keyring, NULL))
        return 1;
    session_begin(&session, &keyring);
    AUTO_FD int first = greet(port, &session, welcome);
    if (!session_confirm(&session, &keyring, welcome))
        return puts("wrong key") < 0;
    g_autoptr(GByteArray) all = g_byte_array_set_size(g_byte_array_new(), WIRE_LENGTH_BYTES);
    g_auto(Message) message = {json_pack("{ss s{si}}", "op", "clock", "as", "uid", 1), NULL};
    g_autoptr(GByteArray) request = message_encode(&message);
    session_seal(&session, all);
    session_seal(&session, request);
    printf("original %d",
           is_answered(first, g_byte_array_append(all, request->data, request->len)));
    printf(", in the same session %d", is_answered(first, request));
    AUTO_FD int second = greet(port, &session, welcome);
    printf(", in a new session %d\n", is_answered(second, all));
    return 0;
}

static GByteArray *frame_of(const char *json)
{
    g_auto(Message) message = {json_loads(json, 0, NULL), NULL};
    return message_encode(&message);
}

/* Returns once the daemon has dealt with it, unless it is a stranger's. */
static int join(const char *where)
{
    g_autoptr(GByteArray) request = frame_of("{\"op\": \"clock\", \"as\": {\"uid\": 1}}");
    const char *key_path = strchr(where, ':');
    Keyring keyring;
    Session session;
    uint8_t welcome[SESSION_WELCOME_BYTES];
    if (strcmp(where, "local") == 0) {
        int fd = dial_local(WIRE_SOCKET_NAME, SOCK_STREAM);
        is_answered(fd, request);
        return fd;
    }
    if (!key_path)
        return dial(where);
    if (!keyring_read(key_path + 1, &keyring, NULL))
        g_error("no key");
    session_begin(&session, &keyring);
    int fd = greet(where, &session, welcome);
    if (!session_confirm(&session, &keyring, welcome))
        g_error("wrong key");
    g_autoptr(GByteArray) all = g_byte_array_set_size(g_byte_array_new(), WIRE_LENGTH_BYTES);
    session_seal(&session, all);
    session_seal(&session, request);
    is_answered(fd, g_byte_array_append(all, request->data, request->len));
    return fd;
}

static bool has_ended(int fd, int patience_ms)
{
    return poll(&(struct pollfd){fd, POLLRDHUP, 0}, 1, patience_ms) > 0;
}

static int crowd(int count, const char *where)
{
    g_autofree int *fds = g_new(int, count);
    for (int i = 0; i < count; i++)
        fds[i] = join(where);
    if (number(where)) /* callers are taken in turn, so an answer to one more follows them all */
        close(greet(where, &(Session){0}, (uint8_t[SESSION_WELCOME_BYTES]){0}));
    int kept = 0;
    for (int i = 0; i < count; i++)
        kept += !has_ended(fds[i], 0);
    printf("%d\n", kept);
    return hold_on();
}

static int announce(int size, const char *where)
{
    AUTO_FD int fd = join(where);
    uint8_t length[WIRE_LENGTH_BYTES];
    wire_put_length(length, (size_t)size);
    send(fd, length, sizeof length, MSG_NOSIGNAL);
    return puts(has_ended(fd, 2000) ? "ended" : "open") < 0;
}

static int stay_deaf(int count, const char *json)
{
    AUTO_FD int fd = dial_local(WIRE_SOCKET_NAME, SOCK_STREAM);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){2, 0}, sizeof(struct timeval));
    g_autoptr(GByteArray) request = frame_of(json);
    int sent = 0;
    while (sent < count && send(fd, request->data, request->len, MSG_NOSIGNAL) == request->len)
        sent++;
    return printf("%d\n", sent) < 0;
}

static int burst(int count, const char *json)
{
    AUTO_FD int fd = dial_local(WIRE_SOCKET_NAME, SOCK_STREAM);
    g_autoptr(GByteArray) request = frame_of(json);
    for (int i = 0; i < count; i++)
        send(fd, request->data, request->len, MSG_NOSIGNAL);
    for (int i = 0; i < count; i++) {
        uint8_t bytes[4096];
        if (recv(fd, bytes, WIRE_LENGTH_BYTES, MSG_WAITALL) != WIRE_LENGTH_BYTES)
            return 1;
        ssize_t size = recv(fd, bytes, MIN(wire_get_length(bytes), sizeof bytes), MSG_WAITALL);
        g_auto(Message) reply = {0};
        if (size < 0 || !message_decode(bytes, (size_t)size, &reply))
            return 1;
        document_print(reply.head);
    }
    return 0;
}

static int attach(const char *run, int stream)
{
    AttachRequest request = {.version = ATTACH_VERSION};
    g_strlcpy(request.run_id, run, sizeof request.run_id);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof stream)] = {0};
    struct msghdr message = {
        NULL, 0, &(struct iovec){&request, sizeof request}, 1, control, sizeof control, 0};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof stream), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control + CMSG_LEN(0), &stream, sizeof stream);
    return sendmsg(dial_local(ATTACH_SOCKET_NAME, SOCK_SEQPACKET), &message, 0) < 0;
}

static int attach_many(int count, const char *run)
{
    for (int i = 0; i < count; i++) {
        AUTO_FD int stream = open(".", O_TMPFILE | O_RDWR, 0600);
        if (attach(run, stream) != 0)
            return 1;
    }
    return hold_on();
}

static int print_notices(int count, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return 1;
    for (char notice[256]; count-- > 0; fflush(stdout))
        printf("%.*s\n", (int)recv(fd, notice, sizeof notice, 0), notice);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2 || sodium_init() < 0)
        return 2;
    if (argv[1][0] == '{')
        return ask(argv + 1, 1);
    if (argc != 4)
        return 2;
    allow_many_descriptors();
    if (!strcmp(argv[1], "flood"))
        return ask(argv + 3, number(argv[2]));
    if (!strcmp(argv[1], "attach"))
        return attach(argv[2], number(argv[3]));
    if (!strcmp(argv[1], "replay"))
        return replay(argv[2], argv[3]);
    static const struct {
        const char *name;
        int (*run)(int count, const char *word);
    } counted[] = {{"notices", print_notices}, {"idle", stay_idle},    {"garbage", send_garbage},
                   {"crowd", crowd},           {"announce", announce}, {"deaf", stay_deaf},
                   {"streams", attach_many},   {"burst", burst}};
    for (size_t i = 0; i < G_N_ELEMENTS(counted); i++)
        if (!strcmp(argv[1], counted[i].name))
            return counted[i].run(number(argv[2]), argv[3]);
    return 2;
}
