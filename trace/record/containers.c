#include "trace/record/containers.h"

#include "trace/format/attach.h"
#include "trace/record/writer/handoff.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Two words in a row that are no options end the tool's own. The rest are the program's. */
static bool has_word(int count, char **words, const char *pattern)
{
    for (int i = 1; i < count && (i < 3 || *words[i - 1] == '-' || *words[i - 2] == '-'); i++)
        if (fnmatch(pattern, words[i], FNM_EXTMATCH) == 0)
            return true;
    return false;
}

/* Apptainer takes Singularity's variables where its own are not set, and complains if both are. */
static void append(const char *tool, const char *suffix, char separator, const char *item)
{
    char name[64], other[64], *longer;
    snprintf(name, sizeof name, "%s%s", tool, suffix);
    snprintf(other, sizeof other, "SINGULARITY%s", suffix);
    const char *before = getenv(name) ? getenv(name) : getenv(other);
    if ((before && *before && separator ? asprintf(&longer, "%s%c%s", before, separator, item)
                                        : asprintf(&longer, "%s", item)) < 0)
        return;
    unsetenv(other);
    setenv(name, longer, 1);
    free(longer);
}

/* Binding what is not there would stop the container. `real` is its name in there. */
static bool bind_in(const char *tool, const char *path, char real[PATH_MAX])
{
    if (!path || !realpath(path, real) || strpbrk(real, ",: $`\\\"'"))
        return false;
    append(tool, "_BIND", ',', real);
    return true;
}

/* --cleanenv drops all others. */
static void pass_on(const char *tool, const char *name, const char *value)
{
    char suffix[48];
    snprintf(suffix, sizeof suffix, "ENV_%s", name);
    if (value)
        append(tool, suffix, '\0', value);
}

static bool prepare(const char *tool, const char *own, bool evaluates)
{
    static const char *const names[] = {ENV_RUN_ID,   ENV_RUN_HOME,     ENV_RUN_MAX_BYTES,
                                        ENV_RUN_WITH, ENV_RUN_LAUNCHER, ENV_SCOPE};
    char path[PATH_MAX], real[PATH_MAX], preload[PATH_MAX + 64];
    Dl_info library;
    if (!dladdr(names, &library) || !strrchr(library.dli_fname, '/'))
        return false;
    snprintf(path, sizeof path, "%.*s", (int)(strrchr(library.dli_fname, '/') - library.dli_fname),
             library.dli_fname);
    if (!bind_in(tool, path, real))
        return false;
    /* The tool expands this in the container, so that the image's own preloads stay. */
    snprintf(preload, sizeof preload, "%s%s/" ENTER_LIBRARY,
             evaluates && !getenv("APPTAINERENV_LD_PRELOAD") && !getenv("SINGULARITYENV_LD_PRELOAD")
                 ? "${LD_PRELOAD:+$LD_PRELOAD:}"
                 : "",
             real);
    append(tool, "ENV_LD_PRELOAD", ':', preload);
    pass_on(tool, ENV_RUN_PRELOAD, own);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        pass_on(tool, names[i], getenv(names[i]));
    snprintf(path, sizeof path, STRAY_DIRECTORY "%s", getenv(ENV_RUN_ID));
    if (bind_in(tool, getenv(ENV_RUN_INBOX), real) || bind_in(tool, path, real))
        pass_on(tool, ENV_RUN_INBOX, real);
    if (bind_in(tool, getenv(ENV_RUN_DIRECTORY) ? getenv(ENV_RUN_DIRECTORY) : "/run/pmon", real))
        pass_on(tool, ENV_RUN_DIRECTORY, real);
    return true;
}

void containers_enter(int count, char **words)
{
    char program[PATH_MAX] = "", *list = getenv("LD_PRELOAD"), *own = preload_own_part(list);
    if (!own || !has_word(count, words, "@(exec|run|shell)") ||
        readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return;
    const char *name = strrchr(program, '/') + 1,
               *tool = strcmp(name, "apptainer") == 0     ? "APPTAINER"
                       : strcmp(name, "singularity") == 0 ? "SINGULARITY"
                                                          : NULL;
    if (!tool || !handoff_configure())
        return;
    handoff_ensure_sampling(); /* from here, since the sampler needs the host's libraries */
    /* Nothing can be bound into an instance that runs already, nor where an image has no place. */
    if (has_word(count, words, "@(instance://*|--writable|-w)") ||
        !prepare(tool, own, !has_word(count, words, "--@(no-eval|compat|oci)")))
        handoff_leave_word(STREAM_UNBOUND);
    own[own > list ? -1 : 0] = '\0';
    if (!*list)
        unsetenv("LD_PRELOAD");
    /* A program in Go reads its environment from where the kernel put it. */
    execv(program, words);
}
