/* Calls to other daemons, over connections that are kept for a while. */
#pragma once

#include "pmond/request.h"

typedef struct Peers Peers;

/* A reply always comes, perhaps at once. If the peer could not be asked, it has an "error". */
typedef void PeerCallback(Message *reply, void *data);

Peers *peers_new(Daemon *daemon);
void peers_free(Peers *peers);

/* Takes `head`. Until the peer has proved that it holds the key, it is sent only the handshake,
 * and only ever on pmond's own port. */
void peers_call(Peers *peers, const char *address, json_t *head, PeerCallback *callback,
                void *data);

/* Passes a local user's request on to the daemon that its "via" names. */
void peers_relay(Request *request);

/* After a reload: ends connections that the new keys or settings no longer allow. */
void peers_review(Peers *peers);
