/* The requests that send probes within a mapping, and the one for this host's traffic. */
#pragma once

#include "pmond/request.h"

RequestHandler handle_probe_train, handle_probe_arrivals, handle_probe_ping, handle_probe_trace,
    handle_probe_frame, handle_probe_heard, handle_traffic_read;
