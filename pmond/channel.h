/* A connection that carries messages: plain to a local user, encrypted to another daemon. */
#pragma once

#include "common/session.h"
#include "common/wire.h"
#include "pmond/daemon.h"

typedef enum { CHANNEL_LOCAL, CHANNEL_ACCEPTED, CHANNEL_DIALLED } ChannelRole;
typedef enum { CHANNEL_DROPPED, CHANNEL_WRONG_KEY } ChannelEnd;

typedef struct Channel Channel;

typedef struct {
    void (*proved)(void *owner); /* the other daemon holds the key */
    void (*message)(void *owner, Message *message);
    void (*ended)(void *owner,
                  ChannelEnd why); /* the last call; the owner then drops its reference */
} ChannelEvents;

/* Takes the descriptor. A dialled one may still be connecting. */
Channel *channel_new(Daemon *daemon, int fd, ChannelRole role, size_t max_frame,
                     const ChannelEvents *events, void *owner);
Channel *channel_ref(Channel *channel);
void channel_unref(Channel *channel);

/* Between daemons, only after `proved`. On an ended channel it does nothing. */
void channel_send(Channel *channel, const Message *message);

/* Ends the channel after so many seconds of silence; 0 for never. */
void channel_set_timeout(Channel *channel, int seconds);

void channel_end(Channel *channel, ChannelEnd why);

/* Whether it rests on a key that has been retired. */
bool channel_key_is_stale(const Channel *channel);
