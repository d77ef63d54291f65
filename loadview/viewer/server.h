/* Serves the viewer on loopback. Every address begins with a secret token. */
#pragma once

#include "loadview/choice.h"

/* Prints the address, and returns when it is interrupted. Port 0 is any free one. */
MUST_CHECK bool server_run(const Choice *choice, bool has_source, int port, GError **error);
