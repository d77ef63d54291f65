#include "netprobe/import/descriptions.h"

#include <glib.h>

/* Each pattern is compiled once. NULL if it does not match. */
static GMatchInfo *match_once(GRegex **regex, const char *pattern, const char *text)
{
    *regex = *regex ? *regex : g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(*regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

/* rdma-ndd writes the host's name and the device's. Until it has, there is the product's name. */
char *description_host(const char *description, char **adapter)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) match = match_once(
        &regex, "^(?!localhost\\b|MT\\d{4})([a-z0-9][\\w-]*)[\\w.-]*(?:\\s+([a-z][\\w-]*\\d))?$",
        description);
    if (adapter)
        *adapter =
            match && g_match_info_get_match_count(match) > 2 ? g_match_info_fetch(match, 2) : NULL;
    return match ? g_match_info_fetch(match, 1) : NULL;
}

bool description_is_of_switch(const char *description)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) match = match_once(&regex, "Aggregation\\s+Node", description);
    return match != NULL;
}

/* Mellanox writes "MF0;NAME:MODEL/U1", with L01 or S01 for U1 in a director's chips. QLogic writes
 * "MODEL GUID=0x… L101". */
char *description_switch(const char *description)
{
    static GRegex *mellanox, *qlogic;
    g_autoptr(GMatchInfo) managed = match_once(&mellanox, "^MF\\d+;([^:]+):[^/]*((?:/[LS]\\d+)?)",
                                               description),
                          chip = match_once(&qlogic, "GUID=0x[0-9a-f]+\\s+(.+)", description);
    char *name = managed ? g_match_info_expand_references(managed, "\\1\\2", NULL)
                 : chip  ? g_match_info_fetch(chip, 1)
                         : g_strdup(description);
    return g_strdelimit(name, " \t/,", '-');
}
