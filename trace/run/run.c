#include "trace/run/run.h"

#include "common/search.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "pmon-run"
#define SOURCES "sources.json"
#define STREAMS "streams"

enum { RUN_VERSION = 1 };

static void host_clear(void *data)
{
    RunHost *host = data;
    g_free(host->id);
    g_free(host->address);
    g_array_unref(host->fixes);
}

static void stream_clear(void *stream)
{
    g_free(((RunStream *)stream)->file);
    g_free(((RunStream *)stream)->origin);
}

Run *run_new(const char *path)
{
    Run *run = g_new(Run, 1);
    *run = (Run){.path = g_strdup(path),
                 .command_s = NAN,
                 .exit_status = -1,
                 .hosts = ARRAY_OWNING(RunHost, host_clear),
                 .streams = ARRAY_OWNING(RunStream, stream_clear),
                 .notes = g_ptr_array_new_with_free_func(g_free),
                 .sites = json_object(),
                 .users = json_object(),
                 .globals = json_object(),
                 .origins = g_hash_table_new(g_str_hash, g_str_equal)};
    return run;
}

void run_free(Run *run)
{
    g_free(run->path);
    g_free(run->id);
    g_free(run->home);
    g_free(run->source);
    g_free(run->slurm_job_id);
    g_free(run->home_addresses);
    json_decref(run->sites);
    g_hash_table_unref(run->origins);
    g_strfreev(run->command);
    g_array_unref(run->hosts);
    g_array_unref(run->streams);
    g_ptr_array_unref(run->notes);
    json_decref(run->users);
    json_decref(run->globals);
    g_clear_pointer(&run->topology, topology_free);
    g_free(run);
}

static json_t *host_to_json(const RunHost *host)
{
    json_t *fixes = json_array();
    ARRAY_EACH (const ClockFix, fix, host->fixes)
        json_array_append_new(
            fixes, json_pack("{sI sI so}", "host_ns", (json_int_t)fix->host_ns, "offset_ns",
                             (json_int_t)fix->offset_ns, "error_ns",
                             fix->error_ns < 0 ? json_null() : json_integer(fix->error_ns)));
    return json_pack("{so so ss*}", "id", json_text(host->id), "clock", fixes, "address",
                     host->address);
}

static bool write_manifest(const Run *run, GError **error)
{
    json_t *hosts = json_array(), *streams = json_array();
    ARRAY_EACH (const RunHost, host, run->hosts)
        json_array_append_new(hosts, host_to_json(host));
    ARRAY_EACH (const RunStream, stream, run->streams)
        json_array_append_new(streams, json_pack("{ss si ss*}", "file", stream->file, "host",
                                                 stream->host, "origin", stream->origin));
    g_autoptr(json_t) manifest = document_new(FORMAT, RUN_VERSION);
    json_object_set_new(manifest, "command_s", json_measure(run->command_s));
    json_object_update_new(
        manifest,
        json_pack("{so so so sb sb so so sO so}", "command", json_from_strv(run->command),
                  "started_s", json_measure(run->started_s), "exit_status",
                  run->exit_status < 0 ? json_null() : json_integer(run->exit_status), "finished",
                  run->is_finished, "lost_streams", run->lost_streams, "hosts", hosts, "streams",
                  streams, "users", run->users, "notes", json_from_strings(run->notes)));
    json_object_update_new(manifest, json_pack("{sb sO sb so so sb si sO}", "lost_for_good",
                                               run->lost_for_good, "globals", run->globals,
                                               "keeps_sources", run->keeps_sources, "id",
                                               json_text(run->id), "home", json_text(run->home),
                                               "interrupted", run->was_interrupted, "passing_notes",
                                               (int)run->passing_notes, "sites", run->sites));
    json_object_update_new(manifest,
                           json_pack("{so so sb so sb}", "slurm_job_id",
                                     json_text(run->slurm_job_id), "source", json_text(run->source),
                                     "summary", run->is_summary, "home_addresses",
                                     json_text(run->home_addresses), "snapshot", run->is_snapshot));
    g_autofree char *path = g_build_filename(run->path, RUN_MANIFEST, NULL);
    return document_write(manifest, path, error);
}

Run *run_create_in(const char *path, char *const *command, GError **error)
{
    g_autofree char *streams = g_build_filename(path, STREAMS, NULL);
    if (mkdir(streams, 0777) != 0)
        return FAIL_ERRNO_NULL(error, "cannot create the run %s", path);
    g_autoptr(Run) run = run_new(path);
    run->command = g_strdupv((char **)command);
    run->started_s = clock_wall_s();
    return write_manifest(run, error) ? g_steal_pointer(&run) : NULL;
}

Run *run_create(const char *path, char *const *command, GError **error)
{
    if (mkdir(path, 0777) == 0)
        return run_create_in(path, command, error);
    return errno == EEXIST
               ? FAIL_NULL(
                     error,
                     "%s exists, and a run is never overwritten. Choose another name with -o.",
                     path)
               : FAIL_ERRNO_NULL(error, "cannot create the run %s", path);
}

int run_add_host(Run *run, const char *id)
{
    RunHost host = {g_strdup(id), ARRAY_OF(ClockFix), NULL};
    g_array_append_val(run->hosts, host);
    return (int)run->hosts->len - 1;
}

/* Takes its texts. */
static void list_stream(Run *run, RunStream stream)
{
    g_array_append_val(run->streams, stream);
    if (stream.origin)
        g_hash_table_insert(run->origins, stream.origin, GUINT_TO_POINTER(run->streams->len));
}

StreamWriter *run_add_stream(Run *run, int host, const StreamHeader *header, GError **error)
{
    g_autofree char *identity = stream_identity(header),
                    *origin = g_strdup_printf("%d %s", host, identity);
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(run->origins, origin));
    if (!known)
        list_stream(run,
                    (RunStream){g_strdup_printf(STREAMS "/%u.%s", run->streams->len,
                                                header->kind == STREAM_HOST ? "load" : "events"),
                                host, g_steal_pointer(&origin)});
    const RunStream *stream =
        ARRAY_AT(RunStream, run->streams, (known ? known : run->streams->len) - 1);
    g_autofree char *path = g_build_filename(run->path, stream->file, NULL);
    return stream_writer_open(path, header, error);
}

void run_forget_streams(Run *run)
{
    ARRAY_EACH (const RunStream, stream, run->streams) {
        g_autofree char *path = g_build_filename(run->path, stream->file, NULL);
        unlink(path);
    }
    g_hash_table_remove_all(run->origins);
    g_array_set_size(run->streams, 0);
    json_object_clear(run->sites);
    run->is_finished = false;
}

bool run_has_tasks(const Run *run)
{
    ARRAY_EACH (const RunStream, stream, run->streams)
        if (g_str_has_suffix(stream->file, ".events"))
            return true;
    return false;
}

char *run_site_module(const SiteRecord *site)
{
    size_t at = offsetof(SiteRecord, module);
    return g_strndup((const char *)site + at, (size_t)site->head.words * RECORD_WORD - at);
}

char *run_code_key(const char *module, uint64_t address, uint64_t caller)
{
    g_autofree char *valid = g_utf8_make_valid(module, -1);
    return g_strdup_printf("%s %" G_GINT64_MODIFIER "x %" G_GINT64_MODIFIER "x", valid, address,
                           caller);
}

char *run_site_key(const SiteRecord *site)
{
    g_autofree char *module = run_site_module(site);
    return run_code_key(module, site->address, site->caller);
}

char *run_site_source(const json_t *about)
{
    const char *file = member_text(about, "file"), *function = member_text(about, "function");
    if (!file)
        return function ? g_strndup(function, 1 + strcspn(function + !!*function, "("))
                        : g_strdup(member_text(about, "module"));
    return g_strdup_printf("%s:%" G_GINT64_FORMAT,
                           strrchr(file, '/') ? strrchr(file, '/') + 1 : file,
                           member_integer(about, "line"));
}

char *run_block_path(const BlockRecord *block)
{
    size_t at = offsetof(BlockRecord, name);
    const char *name = (const char *)block + at;
    return g_utf8_make_valid(name,
                             (gssize)strnlen(name, (size_t)block->head.words * RECORD_WORD - at));
}

json_t *run_read_sources(const char *path)
{
    g_autofree char *file = g_build_filename(path, SOURCES, NULL);
    g_autoptr(json_t) document = document_read(file, "pmon-sources", 1, NULL);
    json_t *files = json_object_get(document, "files");
    return json_is_object(files) ? json_incref(files) : json_object();
}

bool run_write_sources(const Run *run, json_t *files, bool is_private, GError **error)
{
    g_autofree char *file = g_build_filename(run->path, SOURCES, NULL);
    g_autoptr(json_t) document = document_new("pmon-sources", 1);
    json_object_set(document, "files", files);
    if (!json_object_size(files))
        return true;
    /* A file that is replaced keeps its mode. */
    AUTO_FD int empty = is_private ? open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (is_private && (empty < 0 || fchmod(empty, 0600) != 0))
        return FAIL_ERRNO(error, "cannot write %s", file);
    return document_write(document, file, error);
}

void run_add_note(Run *run, const char *format, ...)
{
    g_ptr_array_add(run->notes, FORMATTED(format));
}

bool run_save(const Run *run, GError **error)
{
    g_autofree char *path = g_build_filename(run->path, RUN_TOPOLOGY, NULL);
    g_autoptr(json_t) topology =
        run->topology && access(path, F_OK) != 0 ? topology_to_json(run->topology) : NULL;
    return (!topology || document_write(topology, path, error)) && write_manifest(run, error);
}

bool run_finish(Run *run, GError **error)
{
    run->is_finished = true;
    return run_save(run, error);
}

static bool read_host(Run *run, const json_t *object, GError **error)
{
    const json_t *item;
    size_t i;
    if (!member_text(object, "id"))
        return FAIL(error, "a host has no \"id\"");
    int index = run_add_host(run, member_text(object, "id"));
    ARRAY_AT(RunHost, run->hosts, index)->address = g_strdup(member_text(object, "address"));
    GArray *fixes = ARRAY_AT(RunHost, run->hosts, index)->fixes;
    json_array_foreach (json_object_get(object, "clock"), i, item) {
        ClockFix fix = {member_integer(item, "host_ns"), member_integer(item, "offset_ns"),
                        isnan(member_number(item, "error_ns")) ? -1
                                                               : member_integer(item, "error_ns")};
        if (fix.host_ns < (i ? ARRAY_AT(ClockFix, fixes, i - 1)->host_ns + 1 : 0) ||
            fix.host_ns >= TIME_LIMIT_NS || fix.offset_ns <= -TIME_LIMIT_NS ||
            fix.offset_ns >= TIME_LIMIT_NS)
            return FAIL(error, "clock[%zu] of %s is out of order or range", i,
                        member_text(object, "id"));
        g_array_append_val(fixes, fix);
    }
    return true;
}

static bool read_stream(Run *run, const json_t *object, GError **error)
{
    const char *file = member_text(object, "file");
    int64_t host = member_integer(object, "host");
    if (!file || file[0] == '/' || strstr(file, "..") || host < 0 || host >= run->hosts->len)
        return FAIL(error,
                    "streams[%u] needs a \"file\" inside the run and the index of a \"host\"",
                    run->streams->len);
    list_stream(run,
                (RunStream){g_strdup(file), (int)host, g_strdup(member_text(object, "origin"))});
    return true;
}

static bool read_manifest(Run *run, const json_t *manifest, GError **error)
{
    const json_t *item;
    size_t i;
    json_array_foreach (json_object_get(manifest, "hosts"), i, item)
        if (!read_host(run, item, error))
            return false;
    json_array_foreach (json_object_get(manifest, "streams"), i, item)
        if (!read_stream(run, item, error))
            return false;
    const char *id = member_text(manifest, "id");
    /* It goes into a command for ssh. */
    run->id = id && *id && !id[strspn(id, "0123456789abcdef")] ? g_strdup(id) : NULL;
    run->home = g_strdup(member_text(manifest, "home"));
    run->home_addresses = g_strdup(member_text(manifest, "home_addresses"));
    run->slurm_job_id = g_strdup(member_text(manifest, "slurm_job_id"));
    run->source = g_strdup(member_text(manifest, "source"));
    run->is_summary = member_flag(manifest, "summary");
    run->is_snapshot = member_flag(manifest, "snapshot");
    run->keeps_sources = member_flag(manifest, "keeps_sources");
    run->was_interrupted = member_flag(manifest, "interrupted");
    run->passing_notes = (guint)CLAMP(member_integer(manifest, "passing_notes"), 0,
                                      (int64_t)json_array_size(json_object_get(manifest, "notes")));
    json_object_update(run->sites, json_object_get(manifest, "sites"));
    json_object_update(run->globals, json_object_get(manifest, "globals"));
    run->is_finished = member_flag(manifest, "finished");
    run->lost_streams = member_flag(manifest, "lost_streams");
    run->lost_for_good = member_flag(manifest, "lost_for_good");
    run->started_s = member_number(manifest, "started_s");
    run->command_s = member_number(manifest, "command_s");
    run->exit_status = isnan(member_number(manifest, "exit_status"))
                           ? -1
                           : (int)member_integer(manifest, "exit_status");
    json_object_update(run->users, json_object_get(manifest, "users"));
    return member_strv(manifest, "command", &run->command, error) &&
           member_strings(manifest, "notes", run->notes, error);
}

Run *run_reopen(const char *path, GError **error)
{
    g_autofree char *manifest_path = g_build_filename(path, RUN_MANIFEST, NULL);
    g_autofree char *topology_path = g_build_filename(path, RUN_TOPOLOGY, NULL);
    if (access(manifest_path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
        if (access(path, F_OK) == 0)
            error_set(error, "%s is not a run: a run is a directory with a " RUN_MANIFEST, path);
        else
            error_set(error, "there is no run %s. 'pmon run -o %s -- COMMAND' records one.", path,
                      path);
        return NULL;
    }
    g_autoptr(json_t) manifest = document_read(manifest_path, FORMAT, RUN_VERSION, error);
    if (!manifest)
        return NULL;
    g_autoptr(Run) run = run_new(path);
    if (!read_manifest(run, manifest, error)) {
        g_prefix_error(error, "%s: ", manifest_path);
        return NULL;
    }
    if (access(topology_path, F_OK) == 0 && !(run->topology = topology_read(topology_path, error)))
        return NULL;
    return g_steal_pointer(&run);
}

Run *run_open(const char *path, GError **error)
{
    g_autoptr(Run) run = run_reopen(path, error);
    if (!run || run->is_finished)
        return g_steal_pointer(&run);
    if (run->exit_status >= 0)
        return FAIL_NULL(
            error,
            "%s/%s: the job has ended, but its run is not gathered. %s%s'pmon gather %s' "
            "tries again.",
            path, RUN_MANIFEST,
            run->passing_notes ? (char *)run->notes->pdata[run->notes->len - 1] : "",
            run->passing_notes ? " " : "", path);
    error_set(error,
              "%s/%s: the run is unfinished: its job is still going, or 'pmon run' was killed. "
              "'pmon watch %s' shows a job that is going, and 'pmon gather %s' finishes the run of "
              "one that is not.",
              path, RUN_MANIFEST, path, path);
    return NULL;
}

StreamReader *run_read_stream(const Run *run, const RunStream *stream, GError **error)
{
    g_autofree char *path = g_build_filename(run->path, stream->file, NULL);
    return stream_reader_open(path, error);
}

ClockLine run_clock_line(const RunHost *host, int64_t host_ns)
{
    const ClockFix *fixes = (const ClockFix *)(void *)host->fixes->data;
    guint after = first_after(host->fixes, host_ns), count = host->fixes->len;
    ClockLine line = {after ? fixes[after - 1].host_ns : 0,
                      after < count ? fixes[after].host_ns : INT64_MAX,
                      count ? fixes[after ? after - 1 : 0].offset_ns : 0, 0};
    if (after && after < count)
        line.drift =
            (double)(fixes[after].offset_ns - line.offset_ns) / (double)(line.to_ns - line.from_ns);
    return line;
}

int64_t run_align(const RunHost *host, int64_t host_ns)
{
    ClockLine line = run_clock_line(host, host_ns);
    return clock_line_align(&line, host_ns);
}
