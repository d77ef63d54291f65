#include "tests/fuzz/targets.h"

#include "common/files.h"
#include "common/hostlist.h"
#include "common/wire.h"
#include "configview/layout.h"
#include "configview/slurm.h"
#include "loadmon/jobs/job_cgroup.h"
#include "netprobe/announcement.h"
#include "netprobe/import/import.h"
#include "netprobe/paths.h"
#include "netprobe/prober/packet.h"
#include "pmond/config.h"
#include "trace/convert/import/import.h"
#include "trace/instrument/source.h"

#include <string.h>

const char *fuzz_source_tree(void)
{
    static char *path;
    return path ? path : (path = g_canonicalize_filename(__FILE__ "/../../..", NULL));
}

const char *fuzz_file(const char *name, const void *bytes, size_t size)
{
    g_assert_true(file_write(name, size ? (const void *)bytes : "", size, NULL));
    return name;
}

static bool wire(const uint8_t *bytes, size_t size)
{
    g_auto(Message) message = {0}, again = {0};
    if (!message_decode(bytes, size, &message))
        return false;
    g_autoptr(GByteArray) frame = message_encode(&message);
    g_assert_true(
        message_decode(frame->data + WIRE_LENGTH_BYTES, frame->len - WIRE_LENGTH_BYTES, &again));
    return true;
}

static bool probe(const uint8_t *bytes, size_t size)
{
    const uint8_t secret[PROBE_SECRET_BYTES] = {0};
    uint8_t signed_bytes[PROBE_HEADER_BYTES];
    ProbeHeader header = {0}, again;
    bool is_accepted = probe_header_read(bytes, size, secret, &header);
    probe_header_write(&header, secret, signed_bytes);
    g_assert_true(probe_header_read(signed_bytes, sizeof signed_bytes, secret, &again));
    g_assert_true(again.sent_ns == header.sent_ns && again.probe == header.probe);
    return is_accepted;
}

static bool is_text(const Announcement *heard)
{
    g_assert_true(g_utf8_validate(heard->chassis, -1, NULL) &&
                  g_utf8_validate(heard->name, -1, NULL) && g_utf8_validate(heard->port, -1, NULL));
    return true;
}

static bool lldp(const uint8_t *bytes, size_t size)
{
    Announcement heard;
    return announcement_from_lldp(bytes, size, &heard) && is_text(&heard);
}

static bool cdp(const uint8_t *bytes, size_t size)
{
    Announcement heard;
    return announcement_from_cdp(bytes, size, &heard) && is_text(&heard);
}

static bool topology(const uint8_t *bytes, size_t size)
{
    g_autoptr(Topology) map = topology_read(fuzz_file("topology.json", bytes, size), NULL);
    if (!map)
        return false;
    g_autoptr(json_t) document = topology_to_json(map);
    g_autoptr(Topology) again = topology_from_json(document, "again", NULL);
    g_assert_true(again && again->links->len == map->links->len);
    layout_free(layout_new(map, &(LayoutSizes){80, 50, 60, 40, 30, 90, 3, size % 2, 1, NULL}));
    G_GNUC_UNUSED g_autoptr(GString) for_slurm = slurm_text(map, size % 2, NULL);
    return true;
}

static bool fabric(const uint8_t *bytes, size_t size)
{
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Topology) map = import_map((char *[]){(char *)fuzz_file("fabric", bytes, size), NULL},
                                         NETWORK_INFINIBAND, remarks, NULL);
    if (!map)
        return false;
    g_autoptr(json_t) document = topology_to_json(map);
    g_autoptr(Topology) again = topology_from_json(document, "again", NULL);
    g_assert_true(again && again->links->len == map->links->len);
    g_autoptr(Paths) paths = paths_new(map);
    g_array_unref(paths_between(paths, 0, (int)(size % map->nodes->len)));
    layout_free(layout_new(map, &(LayoutSizes){80, 50, 60, 40, 30, 90, 3, false, 2, NULL}));
    G_GNUC_UNUSED g_autoptr(GString) for_slurm = slurm_text(map, size % 2, NULL);
    return true;
}

static bool hosts(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_strndup((const char *)bytes, size);
    g_auto(GStrv) listed = hostlist_parse(text ? text : "", NULL),
                  read = hostlist_read(fuzz_file("hosts", bytes, size), NULL);
    if (listed && *listed) {
        g_autofree char *ranges = hostlist_format(listed);
        g_auto(GStrv) again = hostlist_parse(ranges, NULL);
        g_assert_true(again && g_strv_length(again) == g_strv_length(listed));
    }
    return listed || read;
}

static bool config(const uint8_t *bytes, size_t size)
{
    g_autoptr(Config) read =
        config_load(fuzz_file("pmond.conf", bytes, size), (Override[]){{0}}, NULL);
    return read != NULL;
}

static bool cgroup(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_strndup((const char *)bytes, size);
    g_auto(JobCgroup) found;
    return job_cgroup_parse(text ? text : "", &found);
}

static bool import(const char *path, const char *mapping)
{
    g_autoptr(Run) run = fuzz_begin_run();
    g_autoptr(Builder) builder = builder_new(run->path, NULL);
    return import_read(path, &(ImportOptions){mapping, 1}, builder, NULL) &&
           builder_finish(builder, run, NULL) && fuzz_analyse();
}

static bool paje(const uint8_t *bytes, size_t size)
{
    return import(fuzz_file("foreign", bytes, size), NULL);
}

static bool sddf(const uint8_t *bytes, size_t size)
{
    g_autofree char *mapping =
        g_build_filename(fuzz_source_tree(), "trace/convert/import/pmon.sddf-map", NULL);
    return import(fuzz_file("foreign", bytes, size), mapping);
}

#ifdef HAVE_OTF2
char *fuzz_archive_file(int index)
{
    return index ? g_strdup_printf(FUZZ_ARCHIVE "/traces/%d.%s", (index - 1) / 2,
                                   index % 2 ? "def" : "evt")
                 : g_strdup(FUZZ_ARCHIVE "/traces.def");
}

static bool otf2(const uint8_t *bytes, size_t size)
{
    const size_t separator = strlen(FUZZ_ARCHIVE_SEPARATOR);
    if (!g_file_test(FUZZ_ARCHIVE, G_FILE_TEST_EXISTS))
        g_ptr_array_unref(fuzz_seeds("otf2"));
    directory_remove(FUZZ_ARCHIVE "/traces");
    g_mkdir_with_parents(FUZZ_ARCHIVE "/traces", 0700);
    const uint8_t *end;
    for (int i = 0; size && (end = memmem(bytes, size, FUZZ_ARCHIVE_SEPARATOR, separator)); i++) {
        g_autofree char *name = fuzz_archive_file(i);
        fuzz_file(name, bytes, (size_t)(end - bytes));
        size -= (size_t)(end - bytes) + separator;
        bytes = end + separator;
    }
    return import(FUZZ_ARCHIVE, NULL);
}
#endif

static bool sddf_map(const uint8_t *bytes, size_t size)
{
    static GPtrArray *traces;
    if (!traces) {
        traces = fuzz_seeds("sddf");
        fuzz_file("mapped", g_bytes_get_data(traces->pdata[0], NULL),
                  g_bytes_get_size(traces->pdata[0]));
    }
    return import("mapped", fuzz_file("./mapping", bytes, size));
}

static bool fortran(const uint8_t *bytes, size_t size, Language language)
{
    g_autoptr(Source) source =
        source_read(fuzz_file("source", bytes, size), language, (char *[]){NULL}, NULL);
    if (!source)
        return false;
    ARRAY_EACH (Construct, construct, source->constructs)
        construct->is_chosen = true;
    g_string_free(source_rewrite(source), TRUE);
    return true;
}

static bool fixed_fortran(const uint8_t *bytes, size_t size)
{
    return fortran(bytes, size, LANGUAGE_FIXED_FORTRAN);
}

static bool free_fortran(const uint8_t *bytes, size_t size)
{
    return fortran(bytes, size, LANGUAGE_FREE_FORTRAN);
}

const FuzzTarget fuzz_targets[] = {{"wire", wire},
                                   {"probe", probe},
                                   {"lldp", lldp},
                                   {"cdp", cdp},
                                   {"streams", fuzz_streams},
                                   {"manifest", fuzz_manifest},
                                   {"index-tracks", fuzz_index_tracks},
                                   {"index-names", fuzz_index_names},
                                   {"topology", topology},
                                   {"fabric", fabric},
                                   {"hosts", hosts},
                                   {"config", config},
                                   {"cgroup", cgroup},
                                   {"paje", paje},
#ifdef HAVE_OTF2
                                   {"otf2", otf2},
#endif
                                   {"sddf", sddf},
                                   {"sddf-map", sddf_map},
                                   {"fixed-fortran", fixed_fortran},
                                   {"free-fortran", free_fortran},
                                   {NULL, NULL}};
