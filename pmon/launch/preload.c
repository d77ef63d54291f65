#include "pmon/launch/preload.h"

#include "common/files.h"
#include "pmon/launch/batch.h"
#include "trace/format/attach.h"

#include <string.h>
#include <unistd.h>

static char *library_directory(GError **error)
{
    g_autofree char *path = own_file_path(TRACE_LIBRARY);
    if (!path)
        error_set(error, "cannot find " TRACE_LIBRARY " in %s. Was pmon installed whole?",
                  PKGLIBDIR);
    return path ? g_path_get_dirname(path) : NULL;
}

static GStrv append_to(GStrv environment, const char *name, const char *separator, const char *item)
{
    const char *before = g_environ_getenv(environment, name);
    g_autofree char *value =
        before && *before ? g_strconcat(before, separator, item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, name, value, TRUE);
}

/* MPICH passes the whole environment on. Open MPI 4's documented list may not be combined
 * with a user's own -x; this is the one that its -x options in tuning files go to. For Open MPI 5,
 * see trace/record/launchers.c. */
static GStrv export_to_tasks(GStrv environment, const char *name)
{
    return append_to(append_to(batch_export(environment, name), "PVM_EXPORT", ":", name),
                     "OMPI_MCA_mca_base_env_list_internal", ";", name);
}

GStrv preload_environment(const TraceSettings *settings, GError **error)
{
    g_autofree char *directory = library_directory(error);
    if (!directory)
        return NULL;
    GStrv environment = g_get_environ();
    /* LD_PRELOAD cannot hold a space, but the search path can. */
    bool has_space = strchr(directory, ' ') != NULL;
    g_autofree char *library =
        has_space ? g_strdup(TRACE_LIBRARY) : g_build_filename(directory, TRACE_LIBRARY, NULL);
    if (has_space)
        environment = export_to_tasks(append_to(environment, "LD_LIBRARY_PATH", ":", directory),
                                      "LD_LIBRARY_PATH");
    environment = append_to(environment, "LD_PRELOAD", ":", library);
    g_autofree char *allocators =
        g_build_filename(has_space ? "" : directory, "libpmon-memory.so", NULL);
    g_autofree char *signals =
        g_build_filename(has_space ? "" : directory, "libpmon-signals.so", NULL);
    if (strstr(settings->with, "memory") || strstr(settings->with, "sample"))
        environment = append_to(environment, "LD_PRELOAD", ":", signals);
    if (strstr(settings->with, "memory"))
        environment = append_to(environment, "LD_PRELOAD", ":", allocators);
    environment = g_environ_setenv(environment, ENV_RUN_WITH, settings->with, TRUE);
    /* Or a program built with AddressSanitizer would refuse to start behind our library. */
    environment = append_to(environment, "ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    environment = g_environ_setenv(environment, ENV_RUN_ID, settings->run_id, TRUE);
    environment = g_environ_setenv(environment, ENV_RUN_HOME, settings->home, TRUE);
    environment = g_environ_setenv(environment, ENV_RUN_INBOX, settings->inbox, TRUE);
    const char *const exported[] = {ENV_TO_EXPORT};
    g_autofree char *limit = g_strdup_printf("%.0f", settings->max_bytes);
    environment = g_environ_setenv(environment, ENV_RUN_MAX_BYTES, limit, TRUE);
    g_autofree char *launcher = g_strdup_printf("%d", getpid());
    environment = g_environ_setenv(environment, ENV_RUN_LAUNCHER, launcher, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(exported); i++)
        if (g_environ_getenv(environment, exported[i]))
            environment = export_to_tasks(environment, exported[i]);
    return environment;
}
