#include "pmon/untraced/slurm.h"

#include "common/cli.h"

#include <string.h>
#include <sys/wait.h>

/* Its first line, or NULL. A controller that is down is waited for only once; sacct asks another
 * daemon. */
static char *ask(const char *const *words)
{
    enum { TIMED_OUT = 124 };
    static bool is_down;
    if (is_down && !g_str_equal(words[0], "sacct"))
        return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    STRV_BUILDER_ADD(builder, "timeout", "5", "env", "SLURM_TIME_FORMAT=%s");
    strv_builder_add_all(builder, (char *const *)words);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autofree char *said = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                      NULL, &said, NULL, &status, NULL))
        return NULL;
    if (WEXITSTATUS(status) == TIMED_OUT) {
        cli_say("%s did not answer in 5 s.", words[0]);
        is_down = true;
    }
    return status || !*said ? NULL : g_strndup(said, strcspn(said, "\n"));
}

json_t *slurm_ask_job(const char *id)
{
    enum { ID, HOSTS, START, STATE, CPUS, LABEL, FIELDS };
    if (!g_regex_match_simple("^\\d+([_+]\\d+)?$", id, 0, 0))
        return NULL;
    g_autofree char *line = ask(
        (const char *[]){"squeue", "-h", "-t", "all", "-j", id, "-o", "%A|%N|%S|%T|%C|%i", NULL});
    line = line ? line
                : ask((const char *[]){"sacct", "-nPX", "-j", id, "-o",
                                       "JobIDRaw,NodeList,Start,State,AllocCPUS,JobID", NULL});
    g_auto(GStrv) fields = g_strsplit(line ? line : "", "|", -1);
    if (g_strv_length(fields) != FIELDS)
        return NULL;
    return json_pack(
        "{so so so sf so sf}", "label", json_text(fields[LABEL]), "id", json_text(fields[ID]),
        "hosts", json_text(*fields[HOSTS] && !strchr(fields[HOSTS], ' ') ? fields[HOSTS] : NULL),
        "from_s", g_ascii_strtod(fields[START], NULL), "state", json_text(fields[STATE]), "cpus",
        g_ascii_strtod(fields[CPUS], NULL));
}

char *slurm_ask_hosts(void)
{
    return ask((const char *[]){"sinfo", "-h", "-a", "-o", "%N", NULL});
}
