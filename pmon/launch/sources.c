#include "pmon/launch/sources.h"

#include <elfutils/libdwfl.h>
#include <string.h>

struct Sources {
    Run *run;
    GHashTable *files; /* a path to its File */
};

typedef struct {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if it cannot be read */
} File;

static void file_free(void *file)
{
    dwfl_end(((File *)file)->session);
    g_free(file);
}

Sources *sources_new(Run *run)
{
    g_unsetenv("DEBUGINFOD_URLS"); /* or libdw would ask a server about every library */
    Sources sources = {run, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free)};
    return g_memdup2(&sources, sizeof sources);
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->files);
    g_free(sources);
}

static Dwfl_Module *module_at(Sources *sources, const char *path)
{
    static const Dwfl_Callbacks finders = {.find_elf = dwfl_build_id_find_elf,
                                           .find_debuginfo = dwfl_standard_find_debuginfo};
    File *file = g_hash_table_lookup(sources->files, path);
    if (!file) {
        file = g_new0(File, 1);
        file->session = dwfl_begin(&finders);
        if (file->session && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            file->module = dwfl_report_elf(file->session, path, path, -1, 0, true);
            dwfl_report_end(file->session, NULL, NULL);
        }
        g_hash_table_insert(sources->files, g_strdup(path), file);
    }
    return file->module;
}

void sources_resolve(Sources *sources, const SiteRecord *site)
{
    g_autofree char *key = run_site_key(site), *path = run_site_module(site);
    Dwfl_Module *module = site->address && !json_object_get(sources->run->sites, key)
                              ? module_at(sources, path)
                              : NULL;
    if (!module)
        return;
    Dwarf_Addr address = site->address - 1; /* inside the call, not after it */
    const char *function = dwfl_module_addrname(module, address);
    if (site->caller && function && g_str_has_prefix(function, "pvmf")) {
        address = site->caller - 1;
        function = dwfl_module_addrname(module, address);
    }
    int number = 0;
    Dwfl_Line *line = dwfl_module_getsrc(module, address);
    const char *file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    json_object_set_new(sources->run->sites, key,
                        json_pack("{so so so}", "function", json_text(function), "file",
                                  json_text(file), "line",
                                  file ? json_integer(number) : json_null()));
}
