#include "pmon/launch/fetch.h"

#include "pmon/launch/job.h"
#include "trace/format/attach.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AT_ONCE = 16 };

static void restore_signals(void *unused)
{
    job_restore_signals();
}

static GPid start(const char *const *words, int output)
{
    GPid pid;
    return g_spawn_async_with_fds(NULL, (char **)words, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, restore_signals,
                                  NULL, &pid, -1, output < 0 ? STDERR_FILENO : output, -1, NULL)
               ? pid
               : -1;
}

static bool succeeds(GPid pid)
{
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static GPid start_on(const char *host, const char *script, int output)
{
    const char *chosen = g_getenv("PMON_RSH") ? g_getenv("PMON_RSH") : g_getenv("PVM_RSH");
    const char *const own[] = {chosen, host, script, NULL};
    const char *const ssh[] = {"ssh", "-oBatchMode=yes", "-oConnectTimeout=10", "--", host, script,
                               NULL};
    return start(chosen ? own : ssh, output);
}

/* Returns whether the archive held anything. */
static bool unpack(const char *archive, int fd, const char *directory, bool *is_sound)
{
    bool has_streams = *is_sound && lseek(fd, 0, SEEK_END) > 0;
    if (has_streams)
        *is_sound = succeeds(start(
            (const char *[]){"tar", "--force-local", "-xf", archive, "-C", directory, NULL}, -1));
    unlink(archive);
    return has_streams && *is_sound;
}

GPtrArray *fetch_streams(const GPtrArray *hosts, const char *run_id, const char *directory,
                         GPtrArray *failures)
{
    GPtrArray *holders = g_ptr_array_new();
    g_autofree char *script = g_strdup_printf(
        "sh -c 'cd " STRAY_DIRECTORY "%s 2>/dev/null || exit 0; tar -cf - stream.*; [ $? -lt 2 ]'",
        run_id);
    for (guint first = 0; first < hosts->len; first += AT_ONCE) {
        struct {
            char *archive;
            int fd;
            GPid pid;
        } pending[AT_ONCE];
        guint count = MIN(hosts->len - first, AT_ONCE);
        for (guint i = 0; i < count; i++) {
            pending[i].archive = g_build_filename(directory, "archive.XXXXXX", NULL);
            pending[i].fd = g_mkstemp_full(pending[i].archive, O_RDWR | O_CLOEXEC, 0600);
            pending[i].pid =
                pending[i].fd < 0 ? -1 : start_on(hosts->pdata[first + i], script, pending[i].fd);
        }
        for (guint i = 0; i < count; i++) {
            bool is_sound = succeeds(pending[i].pid);
            if (unpack(pending[i].archive, pending[i].fd, directory, &is_sound))
                g_ptr_array_add(holders, hosts->pdata[first + i]);
            if (!is_sound)
                g_ptr_array_add(
                    failures, g_strdup_printf("%s has no pmond, and could not be asked by ssh for "
                                              "its streams.",
                                              (char *)hosts->pdata[first + i]));
            fd_close(&pending[i].fd);
            g_free(pending[i].archive);
        }
    }
    return holders;
}

void fetch_remove_originals(const GPtrArray *hosts, const char *run_id)
{
    g_autofree char *script = g_strdup_printf("rm -rf " STRAY_DIRECTORY "%s", run_id);
    POINTERS_EACH (const char, host, hosts)
        succeeds(start_on(host, script, -1));
}
