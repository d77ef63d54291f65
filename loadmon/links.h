/* Network interfaces, their counters and their speeds, through libnl. */
#pragma once

#include "loadmon/sample.h"

typedef struct Links Links;

Links *links_open(GError **error);
void links_close(Links *links);

/* Adds a part for each interface. If the kernel does not answer, there are none. */
void links_sample(Links *links, Sample *sample);
