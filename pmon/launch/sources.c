#include "pmon/launch/sources.h"

#include "common/text_file.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum { MAX_FILE_BYTES = 2 << 20, MAX_TEXT_BYTES = 16 << 20, MAX_GLOBALS = 100000 };

struct Sources {
    Run *run;
    GHashTable *files; /* a path to its File */
    json_t *texts;
    size_t text_bytes;
    bool is_private; /* not everybody can read one of the originals */
    char *program;   /* of the last stream that named one */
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
    Sources sources = {run, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free),
                       run_read_sources(run->path), .text_bytes = 0};
    return g_memdup2(&sources, sizeof sources);
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->files);
    json_decref(sources->texts);
    g_free(sources->program);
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

/* An access list could shut some out, whatever the mode says. */
static bool is_open_to_all(const char *path, mode_t needed)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & needed) == needed &&
           getxattr(path, "system.posix_acl_access", NULL, 0) <= 0 &&
           getxattr(path, "system.nfs4_acl", NULL, 0) <= 0;
}

static bool can_all_read(const char *file)
{
    g_autofree char *path = realpath(file, NULL);
    bool is_open = path && is_open_to_all(path, S_IRGRP | S_IROTH);
    for (char *slash; is_open && (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        is_open = is_open_to_all(path, S_IXGRP | S_IXOTH);
    }
    return is_open;
}

/* A file that is newer than the program may have other lines than it was built from. */
static void keep_text(Sources *sources, const char *program, const char *file,
                      const char *directory)
{
    g_autofree char *path =
        g_canonicalize_filename(file, directory && *directory == '/' ? directory : "/");
    struct stat source, built;
    if (json_object_get(sources->texts, file) || stat(path, &source) != 0 ||
        stat(program, &built) != 0 || !S_ISREG(source.st_mode) ||
        source.st_mtime > built.st_mtime ||
        sources->text_bytes + (size_t)source.st_size > MAX_TEXT_BYTES)
        return;
    g_autofree char *text = text_read_file(path, MAX_FILE_BYTES, NULL);
    if (!text || json_object_set_new(sources->texts, file, json_text(text)) != 0)
        return;
    sources->text_bytes += strlen(text);
    sources->is_private |= !can_all_read(path);
}

bool sources_save(const Sources *sources, GError **error)
{
    return run_write_sources(sources->run, sources->texts, sources->is_private, error);
}

/* As its author wrote it: without what Fortran adds, or the compiler for a copy or a static. */
static json_t *plain_name(const char *symbol, bool is_fortran)
{
    if (!symbol)
        return json_null();
    void *library = g_str_has_prefix(symbol, "_Z") ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*demangle)(const char *, char *, size_t *, int *) =
        library ? dlsym(library, "__cxa_demangle") : NULL;
    g_autofree char *demangled = demangle ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    if (demangled)
        return json_text(demangled);
    const char *module = strstr(symbol, "_MOD_");
    g_autofree char *name = g_strdup(module ? module + strlen("_MOD_") : symbol);
    name[strcspn(name, ".@")] = '\0';
    if (is_fortran && !module && g_str_has_suffix(name, "_"))
        name[strlen(name) - 1] = '\0';
    return json_text(g_str_equal(name, "MAIN_") ? "main program" : name);
}

static bool is_systems(const char *file)
{
    return file && (g_str_has_prefix(file, "/usr/include/") || strstr(file, "/include/c++/"));
}

static Dwarf_Word number_in(Dwarf_Die *scope, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(scope, name, &attribute), &number) == 0 ? number : 0;
}

/* From a system header's code that was inlined, to the line that used it. */
static const char *leave_headers(Dwfl_Module *module, Dwarf_Addr address, const char *file,
                                 int *line)
{
    Dwarf_Addr bias;
    Dwarf_Files *files;
    Dwarf_Die *unit = is_systems(file) ? dwfl_module_addrdie(module, address, &bias) : NULL;
    g_autofree Dwarf_Die *innermost = NULL, *scopes = NULL;
    int count = unit && dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
                        dwarf_getscopes(unit, address - bias, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    for (int i = 0; i < count && is_systems(file); i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        file = dwarf_filesrc(files, number_in(&scopes[i], DW_AT_call_file), NULL, NULL);
        *line = (int)number_in(&scopes[i], DW_AT_call_line);
    }
    return file;
}

static void resolve(Sources *sources, const char *path, uint64_t after, uint64_t caller)
{
    g_autofree char *key = run_code_key(path, after, caller);
    Dwfl_Module *module =
        after && !json_object_get(sources->run->sites, key) ? module_at(sources, path) : NULL;
    if (!module)
        return;
    Dwarf_Addr address = after - 1; /* inside the call, not after it */
    const char *function = dwfl_module_addrname(module, address);
    if (caller && function && g_str_has_prefix(function, "pvmf")) {
        address = caller - 1;
        function = dwfl_module_addrname(module, address);
    }
    int number = 0;
    Dwfl_Line *line = dwfl_module_getsrc(module, address);
    const char *file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    file = leave_headers(module, address, file, &number);
    if (file && sources->run->keeps_sources)
        keep_text(sources, path, file, dwfl_line_comp_dir(line));
    bool is_fortran =
        file && g_regex_match_simple("\\.f(or|\\d\\d)?$", file, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    g_autofree char *base = g_path_get_basename(path);
    json_object_set_new(sources->run->sites, key,
                        json_pack("{so so so so}", "module", json_text(base), "function",
                                  plain_name(function, is_fortran), "file", json_text(file), "line",
                                  file ? json_integer(number) : json_null()));
}

/* The tracer has found the line already. A script is its own program. */
static void resolve_script(Sources *sources, const char *path, const SiteRecord *site)
{
    size_t at = offsetof(SiteRecord, module) + strlen(path) + 1,
           size = (size_t)site->head.words * RECORD_WORD;
    g_autofree char *key = run_site_key(site),
                    *function = g_strndup((const char *)site + MIN(at, size), size - MIN(at, size));
    if (sources->run->keeps_sources)
        keep_text(sources, path, path, NULL);
    json_object_set_new(sources->run->sites, key,
                        json_pack("{so so si}", "function", json_text(function), "file",
                                  json_text(path), "line", (int)MIN(site->address, INT_MAX)));
}

void sources_resolve(Sources *sources, const SiteRecord *site)
{
    g_autofree char *path = run_site_module(site);
    if (site->kind == SITE_SCRIPT_CALL || site->kind == SITE_SCRIPT_CODE)
        resolve_script(sources, path, site);
    else
        resolve(sources, path, site->address, site->caller);
}

static json_t *list_globals(Dwfl_Module *module)
{
    json_t *globals = json_array();
    for (int i = 1;
         module && i < dwfl_module_getsymtab(module) && json_array_size(globals) < MAX_GLOBALS;
         i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size)
            json_array_append_new(globals, json_pack("{so sI sI}", "name", plain_name(name, false),
                                                     "address", (json_int_t)address, "bytes",
                                                     (json_int_t)symbol.st_size));
    }
    return globals;
}

void sources_resolve_block(Sources *sources, const BlockRecord *block)
{
    if (block->head.subject == BLOCK_HEAP && sources->program)
        resolve(sources, sources->program, block->offset, 0);
    if (block->head.subject != BLOCK_PROGRAM)
        return;
    g_free(sources->program);
    sources->program = run_block_path(block);
    if (!json_object_get(sources->run->globals, sources->program))
        json_object_set_new(sources->run->globals, sources->program,
                            list_globals(module_at(sources, sources->program)));
}
