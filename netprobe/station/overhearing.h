/* Listens all the time for switches' LLDP and CDP frames: they come only twice a minute. */
#pragma once

#include "netprobe/announcement.h"

#include <event2/event.h>

typedef struct Overhearing Overhearing;

/* Takes CAP_NET_RAW, but only during this call. Returns NULL without it. */
Overhearing *overhearing_start(struct event_base *loop);
void overhearing_stop(Overhearing *overhearing);

/* What is announced on an interface. NULL if nothing is, or if several switches are heard. */
const Announcement *overhearing_on(const Overhearing *overhearing, int interface);
