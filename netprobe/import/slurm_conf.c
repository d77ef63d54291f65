#include "netprobe/import/slurm_conf.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "common/text_file.h"

#include <string.h>

enum { MOST_BYTES = 16 << 20 };

/* A switch may be named before its own line, so the file is read twice. */
typedef struct {
    Topology *map;
    NetworkKind network;
    bool knows_switches;
    GString *continued; /* the lines so far that ended in a backslash */
} Reader;

bool slurm_conf_begins_with(const char *line)
{
    return g_regex_match_simple("^(SwitchName|BlockName|BlockSizes)\\s*=", line, G_REGEX_CASELESS,
                                0);
}

static bool add_child(const Reader *reader, int parent, const char *name, NodeKind kind,
                      GError **error)
{
    Topology *map = reader->map;
    int child = topology_find(map, name);
    if (child < 0 && kind == NODE_SWITCH)
        return FAIL(error, "no line has SwitchName=%s", name);
    child = child < 0 ? topology_add_node(map, name, NODE_HOST) : child;
    if (topology_node(map, child)->kind != kind)
        return FAIL(error, "\"%s\" is the name of both a node and a switch", name);
    if (child == parent)
        return FAIL(error, "\"%s\" is below itself", name);
    if (MAX(map->links->len, map->nodes->len) >= TOPOLOGY_MAX_NODES)
        return FAIL(error, "more than the limit of %d nodes or links", TOPOLOGY_MAX_NODES);
    if (topology_find_link(map, child, parent) < 0) {
        int index = topology_add_link(map, NULL, child, parent);
        topology_link(map, index)->network = reader->network;
        topology_link(map, index)->evidence = g_strsplit("topology.conf", " ", 1);
    }
    return true;
}

static bool add_children(const Reader *reader, int parent, const char *list, NodeKind kind,
                         GError **error)
{
    g_auto(GStrv) names = hostlist_parse(list, error);
    for (char **name = names; name && *name; name++)
        if (!add_child(reader, parent, *name, kind, error))
            return false;
    return names != NULL;
}

static bool name_switch(const Reader *reader, const char *name, int *node, GError **error)
{
    *node = topology_find(reader->map, name);
    if (!reader->knows_switches && (*node >= 0 || !*name))
        return FAIL(error, "SwitchName=%s needs a name that no other line has", name);
    *node = *node < 0 ? topology_add_node(reader->map, name, NODE_SWITCH) : *node;
    return true;
}

/* LinkSpeed has no unit, and Slurm does not use it. */
static bool take_setting(const Reader *reader, char *word, int *node, GError **error)
{
    char *value = strchr(word, '=');
    if (!value)
        return FAIL(error, "\"%s\" is not NAME=VALUE", word);
    *value++ = '\0';
    g_strstrip(g_strdelimit(value, "\"", ' '));
    bool has_hosts = g_ascii_strcasecmp(word, "Nodes") == 0;
    if (*node < 0)
        return g_ascii_strcasecmp(word, "SwitchName") == 0
                   ? name_switch(reader, value, node, error)
                   : FAIL(error,
                          "a line must begin with SwitchName. Only topology/tree lists switches");
    if (has_hosts || g_ascii_strcasecmp(word, "Switches") == 0)
        return !reader->knows_switches ||
               add_children(reader, *node, value, has_hosts ? NODE_HOST : NODE_SWITCH, error);
    return g_ascii_strcasecmp(word, "LinkSpeed") == 0 ||
           FAIL(error, "\"%s\" is not Nodes, Switches or LinkSpeed", word);
}

static bool take_line(void *data, const char *line, GError **error)
{
    const Reader *reader = data;
    g_autofree char *own = g_strchomp(g_strndup(line, strcspn(line, "#")));
    bool goes_on = g_str_has_suffix(own, "\\");
    g_string_append_len(reader->continued, own, (gssize)strlen(own) - goes_on);
    if (goes_on)
        return true;
    g_auto(GStrv) words = text_words(reader->continued->str);
    g_string_truncate(reader->continued, 0);
    int node = -1;
    for (char **word = words; *word; word++)
        if (!take_setting(reader, *word, &node, error))
            return false;
    return true;
}

Topology *slurm_conf_read(const char *path, NetworkKind network, GError **error)
{
    g_autofree char *text = text_read_file(path, MOST_BYTES, error);
    g_autoptr(Topology) map = topology_new();
    g_autoptr(GString) continued = g_string_new(NULL);
    for (int pass = 0; text && pass < 2; pass++) {
        if (!text_parse_lines(text, path, take_line, &(Reader){map, network, pass > 0, continued},
                              error))
            return NULL;
        if (continued->len)
            return FAIL_NULL(error, "%s ends in a backslash", path);
    }
    if (text && !topology_count(map, NODE_HOST))
        return FAIL_NULL(error, "%s: no switch has Nodes", path);
    return text ? g_steal_pointer(&map) : NULL;
}
