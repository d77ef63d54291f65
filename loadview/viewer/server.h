/* Serves the viewer on loopback. Every address begins with a secret token. */
#pragma once

#include "loadview/viewer/feed.h"

/* Prints the address, and returns when it is interrupted. Port 0 is any free one. It serves either
 * the selection or the feed; the other is NULL. */
MUST_CHECK bool server_run(const Selection *selection, Feed *feed, int port, GError **error);
