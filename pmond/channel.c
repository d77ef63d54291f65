#include "pmond/channel.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <netinet/tcp.h>

#ifndef TCP_RTO_MIN_US
#define TCP_RTO_MIN_US 45 /* from Linux 6.15; older kernels refuse it */
#endif

enum {
    FRAMES_PER_TURN = 4,
    PAUSE_AT_OUTPUT_BYTES = 1 << 20,
    MAX_OUTPUT_BYTES = 32 << 20,
};

typedef enum { AWAIT_GREETING, AWAIT_PROOF, OPEN, ENDED } State;

struct Channel {
    Daemon *daemon;
    ChannelRole role;
    State state;
    struct bufferevent *stream;
    struct event *deadline, *resume;
    int timeout_s;
    size_t max_frame;
    Session session;
    const ChannelEvents *events;
    void *owner;
};

Channel *channel_ref(Channel *channel)
{
    return g_rc_box_acquire(channel);
}

void channel_unref(Channel *channel)
{
    g_rc_box_release(channel);
}

void channel_end(Channel *channel, ChannelEnd why)
{
    if (channel->state == ENDED)
        return;
    channel->state = ENDED;
    bufferevent_free(channel->stream);
    event_free(channel->deadline);
    event_free(channel->resume);
    channel->events->ended(channel->owner, why);
}

void channel_set_timeout(Channel *channel, int seconds)
{
    channel->timeout_s = seconds;
    /* The handshake keeps its own deadline, which no trickle of bytes extends. */
    if (channel->state == OPEN && seconds)
        timer_start(channel->deadline, seconds);
    else if (channel->state == OPEN)
        event_del(channel->deadline);
}

bool channel_key_is_stale(const Channel *channel)
{
    return channel->role != CHANNEL_LOCAL && channel->state != AWAIT_GREETING &&
           !session_key_is_current(&channel->session, &channel->daemon->keyring);
}

static size_t output_bytes(const Channel *channel)
{
    return evbuffer_get_length(bufferevent_get_output(channel->stream));
}

static void send_frame(Channel *channel, GByteArray *frame)
{
    if (channel->role != CHANNEL_LOCAL)
        session_seal(&channel->session, frame);
    bufferevent_write(channel->stream, frame->data, frame->len);
    g_byte_array_unref(frame);
}

void channel_send(Channel *channel, const Message *message)
{
    if (channel->state != OPEN)
        return;
    if (output_bytes(channel) >
        MAX_OUTPUT_BYTES) /* nobody reads; end it, but not under the caller */
        event_active(channel->deadline, EV_TIMEOUT, 0);
    else
        send_frame(channel, message_encode(message));
}

static void become_open(Channel *channel)
{
    channel->state = OPEN;
    channel_set_timeout(channel, channel->timeout_s);
    channel->events->proved(channel->owner);
}

static void answer_hello(Channel *channel, const uint8_t *hello)
{
    uint8_t welcome[SESSION_WELCOME_BYTES] = {0};
    if (session_accept(&channel->session, &channel->daemon->keyring, hello, welcome)) {
        bufferevent_write(channel->stream, welcome, sizeof welcome);
        channel->state = AWAIT_PROOF;
        return;
    }
    /* A blank welcome lets the caller tell a wrong key from a dead host. */
    send(bufferevent_getfd(channel->stream), welcome, sizeof welcome, MSG_NOSIGNAL | MSG_DONTWAIT);
    channel_end(channel, CHANNEL_WRONG_KEY);
}

static void answer_welcome(Channel *channel, const uint8_t *welcome)
{
    if (!session_confirm(&channel->session, &channel->daemon->keyring, welcome)) {
        channel_end(channel, CHANNEL_WRONG_KEY);
        return;
    }
    /* Our proof is an empty sealed frame. */
    send_frame(channel, g_byte_array_set_size(g_byte_array_new(), WIRE_LENGTH_BYTES));
    become_open(channel);
}

static bool take_greeting(Channel *channel, struct evbuffer *input)
{
    uint8_t greeting[MAX((int)SESSION_HELLO_BYTES, (int)SESSION_WELCOME_BYTES)];
    size_t size = channel->role == CHANNEL_ACCEPTED ? SESSION_HELLO_BYTES : SESSION_WELCOME_BYTES;
    if (evbuffer_get_length(input) < size)
        return false;
    evbuffer_remove(input, greeting, size);
    (channel->role == CHANNEL_ACCEPTED ? answer_hello : answer_welcome)(channel, greeting);
    return true;
}

static bool take_frame(Channel *channel, struct evbuffer *input)
{
    uint8_t prefix[WIRE_LENGTH_BYTES];
    if (evbuffer_copyout(input, prefix, sizeof prefix) < (ssize_t)sizeof prefix)
        return false;
    size_t size = wire_get_length(prefix);
    if (size > (channel->state == OPEN ? channel->max_frame : SESSION_TAG_BYTES)) {
        channel_end(channel, CHANNEL_DROPPED);
        return false;
    }
    if (evbuffer_get_length(input) < sizeof prefix + size)
        return false;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    evbuffer_drain(input, sizeof prefix);
    evbuffer_remove(input, bytes, size);

    g_auto(Message) message = {0};
    bool is_genuine =
        channel->role == CHANNEL_LOCAL || session_open(&channel->session, bytes, &size);
    if (is_genuine && channel->state == AWAIT_PROOF)
        become_open(channel);
    else if (is_genuine && message_decode(bytes, size, &message))
        channel->events->message(channel->owner, &message);
    else
        channel_end(channel, CHANNEL_DROPPED);
    return true;
}

/* Takes a few frames and yields. While a caller leaves its replies unread, it is not served. */
static void take_turn(Channel *channel)
{
    channel_ref(channel);
    struct evbuffer *input = bufferevent_get_input(channel->stream);
    bool has_more = true, is_paused = false;
    for (int i = 0; i < FRAMES_PER_TURN && has_more && channel->state != ENDED; i++) {
        is_paused =
            channel->role != CHANNEL_DIALLED && output_bytes(channel) > PAUSE_AT_OUTPUT_BYTES;
        has_more = !is_paused &&
                   (channel->state == AWAIT_GREETING ? take_greeting : take_frame)(channel, input);
    }
    if (channel->state != ENDED) {
        (has_more || is_paused ? bufferevent_disable : bufferevent_enable)(channel->stream,
                                                                           EV_READ);
        if (has_more)
            timer_start(channel->resume, 0);
    }
    channel_unref(channel);
}

static void on_input(struct bufferevent *stream, void *data)
{
    Channel *channel = data;
    channel_set_timeout(channel, channel->timeout_s);
    take_turn(channel);
}

static void on_output_drained(struct bufferevent *stream, void *channel)
{
    if (!(bufferevent_get_enabled(stream) & EV_READ))
        take_turn(channel);
}

static void on_resume(int fd, short what, void *channel)
{
    take_turn(channel);
}

static void on_closed(struct bufferevent *stream, short what, void *channel)
{
    channel_end(channel, CHANNEL_DROPPED);
}

static void on_deadline(int fd, short what, void *channel)
{
    channel_end(channel, CHANNEL_DROPPED);
}

Channel *channel_new(Daemon *daemon, int fd, ChannelRole role, size_t max_frame,
                     const ChannelEvents *events, void *owner)
{
    Channel *channel = g_rc_box_new0(Channel);
    *channel = (Channel){.daemon = daemon,
                         .role = role,
                         .state = role == CHANNEL_LOCAL ? OPEN : AWAIT_GREETING,
                         .stream = bufferevent_socket_new(daemon->loop, fd, BEV_OPT_CLOSE_ON_FREE),
                         .deadline = evtimer_new(daemon->loop, on_deadline, channel),
                         .resume = evtimer_new(daemon->loop, on_resume, channel),
                         .max_frame = max_frame,
                         .events = events,
                         .owner = owner};
    bufferevent_setcb(channel->stream, on_input, on_output_drained, on_closed, channel);
    bufferevent_enable(channel->stream, EV_READ);
    if (role != CHANNEL_LOCAL) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        /* A mapping is thousands of short calls, and a lost one would cost 200 ms. */
        setsockopt(fd, IPPROTO_TCP, TCP_RTO_MIN_US, &(int){20000}, sizeof(int));
        timer_start(channel->deadline, WIRE_PEER_TIMEOUT_S);
    }
    if (role == CHANNEL_DIALLED) {
        session_begin(&channel->session, &daemon->keyring);
        bufferevent_write(channel->stream, channel->session.hello, sizeof channel->session.hello);
    }
    return channel;
}
