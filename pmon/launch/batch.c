#include "pmon/launch/batch.h"

#include "common/hostlist.h"

#include <string.h>

const char *batch_job_id(void)
{
    const char *id = g_getenv("SLURM_JOB_ID");
    return id && *id && !id[strspn(id, "0123456789")] ? id : NULL;
}

GStrv batch_hosts(void)
{
    g_autoptr(GError) error = NULL;
    const char *list = batch_job_id() ? g_getenv("SLURM_JOB_NODELIST") : NULL;
    GStrv hosts = list ? hostlist_parse(list, &error) : NULL;
    if (error) /* the tasks' own hosts are still found */
        cli_say("SLURM_JOB_NODELIST: %s", error->message);
    return hosts ? hosts : g_new0(char *, 1);
}

GStrv batch_export(GStrv environment, const char *name)
{
    const char *before = g_environ_getenv(environment, "SLURM_EXPORT_ENV");
    if (!before || g_ascii_strcasecmp(before, "ALL") == 0)
        return environment;
    g_autofree char *after = !*before || g_ascii_strcasecmp(before, "NONE") == 0
                                 ? g_strdup(name)
                                 : g_strconcat(before, ",", name, NULL);
    return g_environ_setenv(environment, "SLURM_EXPORT_ENV", after, TRUE);
}
