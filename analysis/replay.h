/* Plays a run again under changed conditions, through its messages, barriers and spawns. */
#pragma once

#include "trace/run/retime.h"

typedef struct {
    const MomentTable *saved_ns; /* how much shorter each interval's own work is; may be NULL */
    bool has_ideal_network;      /* messages and barriers take no time */
} Conditions;

/* With nothing changed, every moment keeps its time, but for those inside a polling loop. */
MomentTable *replay(const Trace *trace, const Conditions *conditions);

/* When the last task ends. */
int64_t replay_wall_ns(const Trace *trace, const MomentTable *times);
