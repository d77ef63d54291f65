/* Everything that pmond can be asked, and who may ask it. See docs/protocol.md. */
#pragma once

#include "pmond/request.h"

typedef struct {
    RequestHandler *handle;
    int cost; /* against the user's budget */
} Operation;

/* For a request that is unknown or not allowed, the handler refuses it. */
Operation operation_for(const Request *request);
