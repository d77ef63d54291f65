/* How `pmon run` tells a process to record, and how the process hands its stream to pmond. */
#pragma once

#include <fnmatch.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TRACE_LIBRARY "libpmon-trace.so"
#define ENTER_LIBRARY "libpmon-enter.so"

#define ENV_RUN_DIRECTORY "PMON_RUN_DIR" /* of pmond's sockets, if the user has moved them */
#define ENV_RUN_ID "PMON_TRACE_ID"
#define ENV_RUN_HOME "PMON_TRACE_HOME"   /* the addresses of the host that runs `pmon run` */
#define ENV_RUN_INBOX "PMON_TRACE_INBOX" /* where streams go from a host that has no pmond */

#define ENV_RUN_PRELOAD "PMON_TRACE_PRELOAD"   /* what takes ENTER_LIBRARY's place in a container */
#define ENV_RUN_LAUNCHER "PMON_TRACE_LAUNCHER" /* the pid of `pmon run` */
#define ENV_RUN_MAX_BYTES "PMON_TRACE_MAX_BYTES" /* of each stream; 0 for the usual */
/* Any of "sample", "counters", "memory", "summary", and WITH_LAST and its nanoseconds. */
#define ENV_RUN_WITH "PMON_TRACE_WITH"
#define WITH_LAST "last:" /* Open MPI would not pass on a value with "=" in it */
#define DEFAULT_MAX_BYTES (UINT64_C(1) << 30)

#define STREAM_FILE_PREFIX "stream."
#define SAMPLES_FILE_PREFIX "samples."

/* For a host with no pmond. It lies beside the trace library. Its arguments are the pid of the
 * process that starts it, that of `pmon run`, and what stands for the host: pmond's `scope`, or "".
 */
#define SAMPLER_PROGRAM "pmon-sampler"
#define ENV_SCOPE "PMON_SCOPE"
enum { SAMPLER_LISTENER_FD = 3, SAMPLER_STREAM_FD = 4 };

/* Where they go if it cannot see the inbox either. The run's id follows. */
#define STRAY_DIRECTORY "/var/tmp/pmon-"

/* What must reach every task of the job. */
#define ENV_TO_EXPORT                                                                              \
    "LD_PRELOAD", "ASAN_OPTIONS", ENV_RUN_ID, ENV_RUN_HOME, ENV_RUN_INBOX, ENV_RUN_MAX_BYTES,      \
        ENV_RUN_WITH, ENV_RUN_DIRECTORY, ENV_RUN_LAUNCHER, ENV_SCOPE

/* The libraries of `pmon run`, which are at the end of LD_PRELOAD's `list`; or NULL. */
static inline char *preload_own_part(char *list)
{
    char *own = list ? strstr(list, TRACE_LIBRARY) : NULL;
    while (own && own > list && !strchr(": ", own[-1]))
        own--;
    return own;
}

/* Whether a program of that name starts an MPI job's ranks. */
static inline bool is_launcher_name(const char *name)
{
    const char *const patterns[] = {"mpirun*", "mpiexec*", "orterun", "prterun", "srun"};
    for (unsigned i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Or is a runtime's daemon, or pmon's own. */
static inline bool is_plumbing_name(const char *name)
{
    const char *const patterns[] = {"orted", "prte*", "hydra_*", "pmi_proxy", "pvm",
                                    "pvmd*", "ssh",   "slurm*",  "pmon*"};
    for (unsigned i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return is_launcher_name(name);
}

/* Any other program with no PVM or MPI is recorded once it has worked for so long. */
enum { LEAST_WORK_NS = 100000000 };

#define ATTACH_SOCKET_NAME "trace.sock"

enum { ATTACH_VERSION = 1, RUN_ID_LENGTH = 32 };

/* One SOCK_SEQPACKET message that carries the stream's descriptor. The connection stays open while
 * the thread lives. The reply is one byte, with the descriptor of the run's budget if the stream
 * was taken. No thread waits for it, so a stuck daemon cannot hold up the job. */
typedef struct {
    uint32_t version;
    char run_id[RUN_ID_LENGTH + 4];
    char home[472]; /* separated by commas */
} AttachRequest;

/* Files there are memory, which the kernel cannot take back. */
static inline bool is_in_memory(uint32_t type)
{
    return type == TMPFS_MAGIC || type == RAMFS_MAGIC;
}

/* A stream must be on one of these: reading from a network's or a user's file system could block
 * the daemon. `type` is from statfs. */
static inline bool is_local_file_system(uint32_t type)
{
    const uint32_t zfs = 0x2fc12fc1, bcachefs = 0xca451a4e;
    const uint32_t local[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
        TMPFS_MAGIC,      RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC, zfs,
        bcachefs};
    for (unsigned i = 0; i < sizeof local / sizeof *local; i++)
        if (type == local[i])
            return true;
    return false;
}
