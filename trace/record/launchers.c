/* Helps a launcher, into which the library is preloaded too, to pass it on to the tasks. */
#include "trace/format/attach.h"
#include "trace/record/containers.h"
#include "trace/record/writer/old_glibc.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

/* Where an option sets LD_PRELOAD for the tasks, its value begins; else NULL. */
static const char *preload_in(const char *before, const char *word)
{
    static const char *const takes_setting[] = {"-x", "--x", "-genv", "-env", "--export", NULL};
    const char *setting = strstr(word, PRELOAD "=");
    if (strcmp(before, PRELOAD) == 0)
        return word;
    if (setting && (is_among(before, takes_setting) || strncmp(word, "--export=", 9) == 0))
        return setting + sizeof PRELOAD;
    return NULL;
}

static void keep_preload(int count, char **words)
{
    const char *own = preload_own_part(getenv(PRELOAD));
    for (int i = 2; own && i < count + 1; i++) {
        const char *word = words[i - 1], *value = preload_in(words[i - 2], word);
        bool is_pair = value == word;
        if (!value || strstr(value, TRACE_LIBRARY) ||
            (is_pair &&
             !(i > 2 && is_among(words[i - 3], (const char *[]){"-genv", "-env", NULL}))))
            continue;
        int length = (int)((size_t)(value - word) + strcspn(value, ","));
        char *longer;
        if (asprintf(&longer, "%.*s:%s%s", length, word, own, word + length) > 0)
            words[i - 1] = longer;
    }
}

static bool is_program_in(const char *directory, size_t length, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%.*s/%s", (int)length, directory, name);
    return status_at(AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

/* The words from the first that could name the job's program are not the launcher's. */
static int count_own_words(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        bool is_option = words[i][0] == '-';
        if (!is_option &&
            (words[i - 1][0] != '-' || is_program_in(".", words[i][0] != '/', words[i])))
            return i;
        for (const char *rest = getenv("PATH"); !is_option && rest && *rest; rest += *rest == ':') {
            size_t length = strcspn(rest, ":");
            if (is_program_in(rest, length, words[i]))
                return i;
            rest += length;
        }
    }
    return count;
}

/* Unless its list begins with ALL, srun gives the tasks only the variables in it. */
static void extend_export(int count, char **words)
{
    static const char *const names[] = {ENV_TO_EXPORT};
    for (int i = 1; i < count; i++) {
        const char *prefix = strncmp(words[i], "--export=", 9) == 0 ? "--export=" : "",
                   *list = words[i] + strlen(prefix);
        if ((!*prefix && strcmp(words[i - 1], "--export") != 0) || strcasecmp(list, "ALL") == 0 ||
            strncasecmp(list, "ALL,", 4) == 0)
            continue;
        list = strcasecmp(list, "NONE") == 0 ? "" : list;
        for (size_t name = 0; name < sizeof names / sizeof *names; name++) {
            char *longer;
            if (strstr(list, names[name]) ||
                asprintf(&longer, "%s%s%s%s", prefix, list, *list ? "," : "", names[name]) < 0)
                continue;
            words[i] = longer;
            list = longer + strlen(prefix);
        }
        return;
    }
}

/* Open MPI 5 reads only this list, which Open MPI 4 refuses beside -x. It takes a value with "=" in
 * it only if that is written out. */
static void list_for_open_mpi_5(void)
{
    static const char *const names[] = {ENV_TO_EXPORT};
    const char *const list_name = "OMPI_MCA_mca_base_env_list";
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *list = getenv(list_name), *value = getenv(names[i]);
        char *longer;
        if (!value || strchr(value, ';') || (list && strstr(list, names[i])) ||
            asprintf(&longer, "%s%s%s=%s", list ? list : "", list ? ";" : "", names[i], value) < 0)
            continue;
        setenv(list_name, longer, 1);
        free(longer);
    }
}

static void on_load(int count, char **words)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    const char *name = path && strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (!name || !secure_getenv(ENV_RUN_ID))
        return;
    if (is_among(name, (const char *[]){"apptainer", "singularity", NULL}))
        containers_enter(count, words);
    if (!is_launcher_name(name))
        return;
    if (strcmp(name, "srun") == 0) {
        count = count_own_words(count, words);
        extend_export(count, words);
    }
    keep_preload(count, words);
    if (strcmp(name, "prterun") == 0)
        list_for_open_mpi_5();
}

/* glibc passes the program's own arguments. Constructors lose them when LTO joins them into one.
 * Were it const, the link would find two kinds of section under one name. */
__attribute__((section(".init_array"), used)) static void (*at_load)(int, char **) = on_load;
