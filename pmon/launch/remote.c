#include "pmon/launch/remote.h"

#include "pmon/launch/job.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AT_ONCE = 16 };

const char *remote_shell(void)
{
    const char *own = g_getenv("PMON_RSH"), *pvms = g_getenv("PVM_RSH");
    return own && *own ? own : pvms && *pvms ? pvms : NULL;
}

static void errand_clear(void *data)
{
    Errand *errand = data;
    g_free(errand->script);
    fd_close(&errand->output);
}

GArray *errands_new(void)
{
    GArray *errands = ARRAY_OF(Errand);
    g_array_set_clear_func(errands, errand_clear);
    return errands;
}

Errand *errands_add(GArray *errands, const char *host, char *script)
{
    return ARRAY_AT(Errand, g_array_append_vals(errands, &(Errand){host, script, -1, false}, 1),
                    errands->len - 1);
}

static void restore_signals(void *unused)
{
    job_restore_signals();
}

static GPid start(Errand *errand)
{
    const char *const here[] = {"sh", "-c", errand->script, NULL};
    const char *const own[] = {remote_shell(), errand->host, errand->script, NULL};
    const char *const ssh[] = {
        "ssh", "-oBatchMode=yes", "-oConnectTimeout=10", "--", errand->host, errand->script, NULL};
    errand->output = errand->output < 0 ? memfd_create("output", MFD_CLOEXEC) : errand->output;
    GPid pid;
    return errand->output >= 0 &&
                   g_spawn_async_with_fds(NULL,
                                          (char **)(!errand->host ? here
                                                    : own[0]      ? own
                                                                  : ssh),
                                          NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                          restore_signals, NULL, &pid, -1, errand->output, -1, NULL)
               ? pid
               : -1;
}

void errands_run(GArray *errands)
{
    GPid pids[AT_ONCE];
    for (guint i = 0; i < errands->len + AT_ONCE; i++) {
        GPid *pid = &pids[i % AT_ONCE];
        if (i >= AT_ONCE) {
            Errand *oldest = ARRAY_AT(Errand, errands, i - AT_ONCE);
            int status;
            oldest->has_succeeded = *pid > 0 && waitpid(*pid, &status, 0) == *pid && status == 0;
            if (oldest->output >= 0 && lseek(oldest->output, 0, SEEK_END) == 0)
                fd_close(&oldest->output);
            else if (oldest->output >= 0)
                lseek(oldest->output, 0, SEEK_SET);
        }
        *pid = i < errands->len ? start(ARRAY_AT(Errand, errands, i)) : -1;
    }
}
