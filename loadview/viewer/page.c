#include "loadview/viewer/page.h"

#include "common/cli.h"
#include "loadview/panels/cluster.h"
#include "loadview/panels/shifts.h"
#include "loadview/viewer/constants.h"
#include "loadview/viewer/facts.h"
#include "loadview/viewer/files.h"
#include "loadview/viewer/slice.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

enum {
    BYTES_PER_INTERVAL = 7, /* about, in the finished page */
    LEAST_COLUMNS = 8,
    MOST_COLUMNS = 1 << 22,
    SERVED_COLUMNS = 200000, /* of all tracks, before any detail is asked for */
};

static const char *text_of(const char *name)
{
    const WebFile *file = web_files;
    while (!g_str_equal(file->name, name))
        file++;
    return file->text;
}

/* Comments and indentation would take a third of the room, which a small page needs for its data.
 */
static json_t *address_of_script(const char *text)
{
    g_autoptr(GRegex) idle =
        g_regex_new("^ *(//.*\\n)?|/\\*\\*(?s:.*?)\\*/", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GString) code = g_string_new(text);
    g_string_replace(code, " from \"./", " from \"pmon/", 0);
    g_autofree char *bare = g_regex_replace_literal(idle, code->str, -1, 0, "", 0, NULL),
                    *escaped = g_uri_escape_string(bare, " !$&'()*+,/:;=>@[]`{|}", FALSE);
    return json_sprintf("data:text/javascript;charset=utf-8,%s", escaped);
}

/* A module with no address of its own cannot import a relative one, so the map names them all. */
static char *import_map(void)
{
    g_autoptr(json_t) imports = json_object();
    for (const WebFile *file = web_files; file->name; file++) {
        g_autofree char *name = g_strconcat("pmon/", file->name, NULL);
        if (g_str_has_suffix(name, ".js"))
            json_object_set_new(imports, name, address_of_script(file->text));
    }
    g_autoptr(json_t) map = json_pack("{sO}", "imports", imports);
    return json_dumps(map, JSON_COMPACT);
}

static json_t *wire_to_json(Wire wire)
{
    return json_pack("[[ff][ff][ff]]", round(wire.start.x), round(wire.start.y), round(wire.bend.x),
                     round(wire.bend.y), round(wire.end.x), round(wire.end.y));
}

static json_t *map_to_json(const Topology *topology)
{
    g_autoptr(Layout) layout = cluster_lay_out(topology, (Box){0, 0, 400, 440});
    json_t *nodes = json_array(), *cables = json_array();
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        const Place *place = &layout->places[node];
        bool hangs = place->uplink >= 0 && !cluster_is_cable(layout, place->uplink);
        json_array_append_new(
            nodes,
            json_pack("{s[ffff] si si sb so}", "box", round(place->box.x), round(place->box.y),
                      round(place->box.width), round(place->box.height), "parent",
                      hangs ? place->parent : -1, "uplink", hangs ? place->uplink : -1, "folded",
                      layout_is_folded(layout, node), "wire",
                      wire_to_json(hangs ? layout_wire(layout, place->uplink) : (Wire){0})));
    }
    for (int link = 0; link < (int)topology->links->len; link++)
        if (cluster_is_cable(layout, link))
            json_array_append_new(cables, json_pack("{si so}", "uplink", link, "wire",
                                                    wire_to_json(layout_wire(layout, link))));
    return json_pack("{sf sf so so}", "width", layout->width, "height", layout->height, "nodes",
                     nodes, "cables", cables);
}

static json_t *names_with_visibility(const Selection *selection, Visibility visibility)
{
    json_t *names = json_array();
    for (int part = 0; part < PART_COUNT; part++)
        if (selection->parts[part] == visibility)
            json_array_append_new(names, json_string(part_names[part]));
    for (int site = 0; site < (int)selection->index->sites->len; site++)
        if (selection->sites[site] == visibility)
            json_array_append_new(names,
                                  json_sprintf("=%s", index_site(selection->index, site)->name));
    return names;
}

/* People pass a page on, so each file has only the lines around its sites. The others are empty. */
static json_t *excerpts_of(const Selection *selection)
{
    g_autoptr(json_t) texts = run_read_sources(selection->index->path);
    json_t *excerpts = json_object(), *text;
    const char *file;
    json_object_foreach (texts, file, text) {
        g_auto(GStrv) lines =
            g_strsplit(json_is_string(text) ? json_string_value(text) : "", "\n", -1);
        int count = (int)g_strv_length(lines), last = 0;
        g_autofree bool *is_shown = g_new0(bool, (size_t)count + 1);
        for (int i = 0; i < (int)selection->index->sites->len; i++) {
            const IndexSite *site = index_site(selection->index, i);
            if (g_strcmp0(site->file, file) != 0 || selection->sites[i] == VISIBILITY_HIDDEN ||
                site->line > count)
                continue;
            for (int line = MAX(site->line - CONTEXT_LINES, 1);
                 line <= MIN(site->line + CONTEXT_LINES, count); line++)
                is_shown[line] = true;
            last = MAX(last, MIN(site->line + CONTEXT_LINES, count));
        }
        g_autoptr(GString) excerpt = g_string_new(NULL);
        for (int line = 1; line <= last; line++)
            g_string_append_printf(excerpt, "%s%s", line > 1 ? "\n" : "",
                                   is_shown[line] ? lines[line - 1] : "");
        if (last)
            json_object_set_new(excerpts, file, json_text(excerpt->str));
    }
    return excerpts;
}

/* A page is passed around, and needs none of the map's addresses or forwarding tables. */
static json_t *metadata_for_page(const RunIndex *index)
{
    json_t *metadata = json_copy(index->metadata), *nodes = json_array(), *links = json_array();
    const json_t *topology = json_object_get(metadata, "topology");
    MEMBERS_EACH (node, topology, "nodes")
        json_array_append_new(nodes, json_pack("{sO? sO?}", "id", json_object_get(node, "id"),
                                               "kind", json_object_get(node, "kind")));
    MEMBERS_EACH (link, topology, "links")
        json_array_append_new(links,
                              json_pack("{sO? sO?}", "id", json_object_get(link, "id"),
                                        "capacity_bps", json_object_get(link, "capacity_bps")));
    json_object_set_new(metadata, "topology", json_pack("{so so}", "nodes", nodes, "links", links));
    return metadata;
}

static char *head_of_data(const Selection *selection)
{
    json_t *tasks = json_array(), *shifts = json_object();
    ARRAY_EACH (const int, task, selection->tasks) {
        char id[16];
        g_snprintf(id, sizeof id, "%d", *task);
        json_array_append_new(tasks, json_integer(*task));
        if (selection->task_shift_ns[*task])
            json_object_set_new(shifts, id, json_integer(selection->task_shift_ns[*task]));
    }
    json_t *host_shifts = json_array();
    for (guint host = 0; host < selection->index->hosts->len; host++)
        json_array_append_new(host_shifts, json_integer(selection->host_shift_ns[host]));
    json_t *link_shifts = json_array();
    for (int link = 0; selection->has_shift && link < (int)selection->index->topology->links->len;
         link++)
        json_array_append_new(link_shifts, json_integer(link_shift_ns(selection, link)));
    g_autoptr(json_t) head = json_pack(
        "{so so so so s{so so so so si so so}}", "facts", facts_for_page(selection->index),
        "metadata", metadata_for_page(selection->index), "map",
        map_to_json(selection->index->topology), "sources",
        selection->omits_source ? json_object() : excerpts_of(selection), "selection", "tasks",
        tasks, "shifts", shifts, "host_shifts", host_shifts, "link_shifts", link_shifts, "rows",
        (int)selection->rows, "hidden", names_with_visibility(selection, VISIBILITY_HIDDEN),
        "highlighted", names_with_visibility(selection, VISIBILITY_HIGHLIGHTED));
    return json_dumps(head, JSON_COMPACT);
}

/* The run's own texts are only ever inside the packed data, so none can end a script. */
static char *pack_data(const Selection *selection, const char *head, const Slice *slice,
                       bool *is_reduced)
{
    g_autoptr(GString) data = g_string_new_len(head, (gssize)strlen(head) - 1);
    *is_reduced = slice_append(g_string_append(data, ",\"slice\":"), selection, slice);
    g_string_append_c(data, '}');
    uLongf size = compressBound(data->len);
    g_autofree Bytef *packed = g_malloc(size);
    compress2(packed, &size, (const Bytef *)data->str, data->len, 4);
    return g_base64_encode(packed, size);
}

GString *page_with(const char *data)
{
    g_autofree char *imports = import_map(), *constants = constants_for_scripts(),
                    *colours = constants_for_style();
    GString *page = g_string_new(text_of("index.html"));
    g_string_replace(page, "/* COLOURS */", colours, 1);
    g_string_replace(page, "<!-- CONSTANTS -->", constants, 1);
    g_string_replace(page, "/* STYLE */", text_of("style.css"), 1);
    g_string_replace(page, "{ \"imports\": {} }", imports, 1);
    g_string_replace(page, "<!-- DATA -->", data, 1);
    return page;
}

static Slice slice_within(const Selection *selection, double intervals)
{
    double tasks = selection->tasks->len, tracks = 10 * tasks + 6.0 * selection->index->hosts->len;
    ARRAY_EACH (const int, task, selection->tasks)
        tracks += 4 * index_task(selection->index, *task)->workers;
    return (Slice){selection->from_ns,
                   selection->to_ns,
                   (int)CLAMP(intervals / tracks, LEAST_COLUMNS, MOST_COLUMNS),
                   (guint)(intervals / tasks / 2),
                   true,
                   selection->tasks,
                   true};
}

char *page_data_for_server(const Selection *selection)
{
    g_autofree char *head = head_of_data(selection);
    Slice slice = slice_within(selection, SERVED_COLUMNS);
    slice.columns = MIN(slice.columns, 2048);
    slice.most_exact = MIN(slice.most_exact, 4096);
    return pack_data(selection, head, &slice, &(bool){0});
}

bool page_write_file(const Selection *selection, size_t max_bytes, const char *path, GError **error)
{
    g_autofree char *head = head_of_data(selection);
    for (double intervals = (double)max_bytes / BYTES_PER_INTERVAL;;) {
        Slice slice = slice_within(selection, intervals);
        bool is_reduced;
        g_autofree char *data = pack_data(selection, head, &slice, &is_reduced);
        g_autoptr(GString) page = page_with(data);
        if (page->len > max_bytes && (slice.columns > LEAST_COLUMNS || slice.most_exact)) {
            intervals *= fmin(0.9 * (double)max_bytes / (double)page->len, 0.5);
            continue;
        }
        if (page->len > max_bytes)
            return FAIL(
                error,
                "even with no detail, %s would have %s. Raise --max-size, or choose fewer tasks.",
                path, format_bytes((double)page->len).text);
        if (is_reduced)
            cli_say("%s is reduced to stay under %s: it merges what is shorter than %s. "
                    "--serve has all the detail.",
                    path, format_bytes((double)max_bytes).text,
                    format_ns(slice_bin_ns(&slice)).text);
        return index_check(selection->index, error) &&
               (!cli_interruption() || FAIL(error, "interrupted; %s was not written", path)) &&
               file_write(path, page->str, page->len, error);
    }
}
