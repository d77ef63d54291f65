#include "trace/convert/import/import.h"

#include "common/files.h"
#include "common/parallel.h"
#include "trace/convert/import/collectives.h"
#include "trace/convert/import/readers.h"
#include "trace/convert/import/sensors.h"

#include <string.h>
#include <sys/stat.h>

static char *anchor_in(const char *directory, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    g_autofree char *anchor = NULL;
    int count = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, ".otf2") && !count++)
            anchor = g_build_filename(directory, name, NULL);
    if (count != 1)
        error_set(error, "%s is a directory with %s .otf2 file. Name the trace's own file",
                  directory, count ? "more than one" : "no");
    return count == 1 ? g_steal_pointer(&anchor) : NULL;
}

static SddfMap *own_mapping(const char *name, GError **error)
{
    g_autofree char *file = g_strconcat(name, ".sddf-map", NULL),
                    *path = strchr(name, '/') ? NULL : own_file_path(file);
    return sddf_map_read(path ? path : name, error);
}

static SddfMap *mapping_for(const char *path, const char *beginning, const char *chosen,
                            GError **error)
{
    if (chosen)
        return g_file_test(chosen, G_FILE_TEST_IS_REGULAR) ? sddf_map_read(chosen, error)
                                                           : own_mapping(chosen, error);
    for (const char *const *name = (const char *const[]){"pmon", "pvm", NULL}; *name; name++) {
        g_autoptr(SddfMap) map = own_mapping(*name, error);
        if (!map || (map->detect && strcasestr(beginning, map->detect)))
            return g_steal_pointer(&map);
    }
    error_set(error,
              "%s is SDDF, but neither pmon's nor PVM's. --mapping FILE says what its records "
              "mean; see docs/converting.md",
              path);
    return NULL;
}

/* What comes first, of the lines that only one of the formats has. */
static char format_of(const char *beginning)
{
    g_autoptr(GRegex) telling =
        g_regex_new("(*ANYCRLF)^\\s*(?:(%\\s*EventDef)|SDDFA|#\\s*\\d+\\s*:\\s*(?://|\"|$))",
                    G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(telling, beginning, 0, &match))
        return 0;
    return g_match_info_get_match_count(match) > 1 ? 'p' : 's';
}

static bool read_file(const char *path, const ImportOptions *options, Builder *builder,
                      GError **error)
{
    struct stat status = {0};
    stat(path, &status);
    G_GNUC_UNUSED g_autoptr(Progress) progress =
        progress_begin("reading", (uint64_t)status.st_size);
    g_autoptr(Lines) lines = lines_open(path, error);
    if (!lines)
        return false;
    const char *beginning = lines_peek(lines);
    if (g_str_has_prefix(beginning, "\x03\x42OTF2") || g_str_has_prefix(beginning, "\x03\x23OTF2"))
#ifdef HAVE_OTF2
        return read_otf2(path, builder, error);
#else
        return FAIL(error, "%s is OTF2, but this pmon was built without libotf2", path);
#endif
    char format = format_of(beginning);
    if (!format)
        return FAIL(error, "%s is %s", path,
                    !status.st_size && !*beginning ? "empty"
                    : g_str_has_prefix(beginning, "SDDFB")
                        ? "binary SDDF, and only the ASCII form is read"
                        : "not a trace that pmon reads: it begins neither as OTF2's anchor file, "
                          "nor as Pajé, nor as SDDF");
    if (format == 'p')
        return read_paje(lines, options->unit_s, builder, error);
    g_autoptr(SddfMap) map = mapping_for(path, beginning, options->mapping, error);
    return map && read_sddf(lines, map, builder, error);
}

bool import_read(const char *path, const ImportOptions *options, Builder *builder, GError **error)
{
    g_autoptr(GError) fault = NULL; /* the readers look at it */
    g_autofree char *file =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? anchor_in(path, &fault) : g_strdup(path);
    if (!file || !read_file(file, options, builder, &fault))
        return FAIL(error, "%s", fault ? fault->message : file);
    if (builder_is_sound(builder)) {
        sensors_hand_over(builder);
        collectives_infer(builder);
    }
    if (!builder_check(builder, &fault))
        return FAIL(error, "%s: %s", file, fault->message);
    int64_t from_ns, to_ns;
    builder_span(builder, &from_ns, &to_ns);
    /* Times that count from 1970. */
    builder->knows_epoch |=
        from_ns > 500000000 * NS_PER_S && from_ns <= to_ns && !builder->epoch_ns;
    return true;
}

void import_place(Builder *builder, char *const *hosts)
{
    uint64_t count = 0, rank = 0;
    builder_sort_tasks(builder);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    POINTERS_EACH (Track, task, builder->tasks)
        if (track_is_kept(task))
            g_ptr_array_add(kept, task);
    Track *const *tasks = (Track *const *)kept->pdata;
    for (guint i = 0; i < kept->len; i++)
        count += !i || tasks[i]->process != tasks[i - 1]->process;
    for (guint i = 0, host_count = g_strv_length((char **)hosts); i < kept->len; i++) {
        rank += i && tasks[i]->process != tasks[i - 1]->process;
        tasks[i]->host =
            builder_host(builder, hosts[count <= host_count ? rank : rank * host_count / count]);
    }
}
