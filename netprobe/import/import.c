#include "netprobe/import/import.h"

#include "common/text.h"
#include "common/text_file.h"
#include "netprobe/import/ib_tools.h"
#include "netprobe/import/slurm_conf.h"
#include "netprobe/parts.h"

#include <string.h>

enum { MOST_DEPTH = 4 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(IbSubnet, ib_subnet_free)

typedef struct {
    Topology *map;
    IbSubnet *subnet;
    NetworkKind network;
} Import;

/* Takes `other`, which is NULL after an error. */
static bool join(const Import *import, Topology *other, const char *source, GError **error)
{
    g_autoptr(Topology) own = other;
    for (NetworkKind kind = 0; own && kind < NETWORK_KINDS; kind++)
        if (topology_has_network(import->map, kind) && topology_has_network(own, kind))
            return FAIL(error, "%s is a second map of %s. Give one for each network", source,
                        network_names[kind]);
    if (own)
        topology_join(import->map, own);
    return own != NULL;
}

/* The first line that is no comment says what kind of file it is. */
static bool read_file(const Import *import, const char *path, GError **error)
{
    g_autoptr(Lines) lines = lines_open(path, error);
    g_autoptr(IbReader) reader = ib_reader_new(import->subnet);
    g_autoptr(GError) failure = NULL;
    bool has_begun = false;
    for (const char *raw; lines && (raw = lines_next(lines, &failure));) {
        g_autofree char *line = g_strstrip(text_to_utf8(raw));
        if (!has_begun && (*line == '{' || slurm_conf_begins_with(line)) &&
            !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return FAIL(error, "%s is a pipe. Save a map or a topology.conf in a file first", path);
        if (!has_begun && *line == '{')
            return join(import, topology_read(path, error), path, error);
        if (!has_begun && slurm_conf_begins_with(line))
            return join(import, slurm_conf_read(path, import->network, error), path, error);
        has_begun |= *line && *line != '#';
        if (!ib_reader_take(reader, line, &failure))
            return lines_fail(lines, error, "%s", failure->message);
    }
    if (!lines || failure)
        return lines && FAIL(error, "%s", failure->message);
    if (!has_begun)
        return FAIL(error, "%s is empty", path);
    return ib_reader_finish(reader, &failure) || FAIL(error, "%s: %s", path, failure->message);
}

static bool read_path(const Import *import, const char *path, int depth, GError **error)
{
    g_autoptr(GDir) listing = depth < MOST_DEPTH ? g_dir_open(path, 0, NULL) : NULL;
    if (!listing)
        return read_file(import, path, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (*name != '.')
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    text_sort_natural((char **)paths->pdata, paths->len);
    POINTERS_EACH (const char, each, paths)
        if (!read_path(import, each, depth + 1, error))
            return false;
    return true;
}

Topology *import_map(char *const *paths, NetworkKind network, GPtrArray *remarks, GError **error)
{
    g_autoptr(Topology) map = topology_new();
    g_autoptr(IbSubnet) subnet = ib_subnet_new();
    Import import = {map, subnet, network};
    for (char *const *path = paths; *path; path++)
        if (!read_path(&import, *path, 0, error))
            return NULL;
    if (ib_subnet_has_only_routes(subnet))
        return FAIL_NULL(error, "route tables need ibnetdiscover's output beside them");
    Topology *discovered = ib_subnet_to_topology(subnet, remarks);
    if (discovered && !join(&import, discovered, "ibnetdiscover's output", error))
        return NULL;
    if (!map->links->len)
        return FAIL_NULL(error, "%s%s no cable", paths[0],
                         paths[1] ? " and the rest list" : " lists");
    return g_steal_pointer(&map);
}

static bool take_line(void *reader, const char *line, GError **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(line));
    return ib_reader_take(reader, stripped, error);
}

/* They are in sbin, which a user's path may lack. */
static bool read_tool(IbSubnet *subnet, const char *name, const char *option, GError **error)
{
    g_autofree char *found = g_find_program_in_path(name),
                    *usual = g_build_filename("/usr/sbin", name, NULL), *said = NULL,
                    *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char *[]){found ? found : usual, (char *)option, NULL}, NULL, 0, NULL,
                      NULL, &said, &complaint, &status, NULL))
        return FAIL(error, "cannot run %s, of the package infiniband-diags", name);
    if (status) {
        const char *last = strrchr(g_strchomp(complaint), '\n');
        return FAIL(error,
                    "%s failed. It needs an InfiniBand port, and as a rule root. It said: %s", name,
                    last ? last + 1 : complaint);
    }
    g_autofree char *text = text_to_utf8(said);
    g_autoptr(IbReader) reader = ib_reader_new(subnet);
    return text_parse_lines(text, name, take_line, reader, error) &&
           ib_reader_finish(reader, error);
}

Topology *import_discovered(GPtrArray *remarks, GError **error)
{
    g_autoptr(IbSubnet) subnet = ib_subnet_new();
    g_autoptr(GError) failure = NULL;
    if (!read_tool(subnet, "ibnetdiscover", NULL, error))
        return NULL;
    if (!read_tool(subnet, "dump_fts", "--no_dests", &failure))
        g_ptr_array_add(remarks, g_strdup(failure->message));
    Topology *map = ib_subnet_to_topology(subnet, remarks);
    return map ? map : FAIL_NULL(error, "ibnetdiscover found no cable");
}
