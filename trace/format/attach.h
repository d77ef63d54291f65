/* How `pmon run` tells a process to record, and how the process hands its stream to pmond. */
#pragma once

#include <stdint.h>

#define ENV_RUN_ID "PMON_TRACE_ID"
#define ENV_RUN_HOME "PMON_TRACE_HOME"   /* the addresses of the host that runs `pmon run` */
#define ENV_RUN_INBOX "PMON_TRACE_INBOX" /* where streams go from a host that has no pmond */

/* What must reach every task of the job. */
#define ENV_TO_EXPORT "LD_PRELOAD", ENV_RUN_ID, ENV_RUN_HOME, ENV_RUN_INBOX

#define ATTACH_SOCKET_NAME "trace.sock"

enum { ATTACH_VERSION = 1, RUN_ID_LENGTH = 32 };

/* One SOCK_SEQPACKET message that carries the stream's descriptor. There is no reply, so a
 * stuck daemon cannot hold up the job. The connection stays open while the thread lives. */
typedef struct {
    uint32_t version;
    char run_id[RUN_ID_LENGTH + 4];
    char home[472]; /* separated by commas */
} AttachRequest;
