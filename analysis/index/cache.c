#include "analysis/index/cache.h"

#include "analysis/index/metadata.h"
#include "common/files.h"
#include "common/parallel.h"
#include "netprobe/link_load.h"
#include "trace/run/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX_MAGIC "PMONIDX"

/* An index of another version is made anew, as is one whose run has changed. */
enum { INDEX_VERSION = 8, KEPT_FROM_EVENTS = 200000, FINGERPRINT_BYTES = 32 };

typedef struct {
    char magic[8];
    uint64_t version;
    uint8_t fingerprint[FINGERPRINT_BYTES];
    Extent metadata, roots;
} Header;

static void add_size(GChecksum *sum, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    struct stat status;
    int64_t size = stat(path, &status) == 0 ? status.st_size : -1;
    g_checksum_update(sum, (const guchar *)&size, sizeof size);
}

/* It holds when a run is copied, as times of change would not. */
static Header header_for(const Run *run)
{
    Header header = {INDEX_MAGIC, .version = INDEX_VERSION};
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)PACKAGE_VERSION, -1);
    for (const char *const *name = (const char *[]){RUN_MANIFEST, RUN_TOPOLOGY, NULL}; *name;
         name++) {
        g_autofree char *path = g_build_filename(run->path, *name, NULL), *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL))
            g_checksum_update(sum, (const guchar *)text, -1);
    }
    add_size(sum, run->path, LINK_LOAD_FILE);
    ARRAY_EACH (const RunStream, stream, run->streams)
        add_size(sum, run->path, stream->file);
    g_checksum_get_digest(sum, header.fingerprint, &(gsize){FINGERPRINT_BYTES});
    return header;
}

/* Takes the descriptor. Returns NULL unless the file is a sound index of the run as it is. */
static RunIndex *load(const Run *run, int fd)
{
    g_autoptr(RunIndex) index = index_new(run->path, fd);
    Header found, wanted = header_for(run);
    struct stat status;
    if (fstat(fd, &status) != 0 || pread(fd, &found, sizeof found, 0) != sizeof found ||
        memcmp(&found, &wanted, offsetof(Header, metadata)) != 0)
        return NULL;
    index->chunk_file.end = (uint64_t)status.st_size;
    size_t size;
    g_autofree char *text = chunk_file_get(&index->chunk_file, found.metadata, &size);
    if (!text || !metadata_read(index, text, size))
        return NULL;
    index->roots = chunk_file_get(&index->chunk_file, found.roots, &size);
    return size == sizeof(Tile) * track_slot(TRACK_TRAFFIC, index->topology->links->len,
                                             index->tasks->len, index->hosts->len)
               ? g_steal_pointer(&index)
               : NULL;
}

/* The longest jobs come first. */
static void build(void *data, int job)
{
    IndexBuilder *builder = data;
    int tasks = trace_task_count(builder->trace),
        first_worker = 2 * tasks + 2 + (int)builder->trace->hosts->len;
    if (job == 0)
        build_critical_path_tracks(builder);
    else if (job <= tasks)
        build_call_track(builder, job - 1);
    else if (job <= 2 * tasks)
        build_other_task_tracks(builder, job - tasks - 1);
    else if (job == 2 * tasks + 1)
        build_link_tracks(builder);
    else if (job < first_worker)
        build_host_track(builder, job - 2 * tasks - 2);
    else
        build_worker_tracks(builder, job - first_worker);
}

static bool write_index(const Explanation *explanation, int fd)
{
    const Trace *trace = explanation->trace;
    g_autoptr(GArray) workers = list_workers(trace);
    guint links;
    g_autofree int *link_places = place_used_links(explanation_model(explanation), &links);
    size_t count =
        track_slot(TRACK_TRAFFIC, links, trace->tasks->len + workers->len, trace->hosts->len);
    g_autofree Tile *roots = g_new0(Tile, count);
    g_autofree int *depths = g_new0(int, trace->tasks->len);
    ChunkFile chunk_file = {.fd = fd, .end = sizeof(Header)};
    IndexBuilder builder = {trace,
                            explanation,
                            &chunk_file,
                            roots,
                            depths,
                            .call_paths = ORDERED_MAP_OF(KnownCallPath),
                            .workers = workers,
                            .link_places = link_places};
    G_GNUC_UNUSED g_autoptr(Progress) progress = progress_begin("indexing", 3 * trace->event_count);
    parallel_each(2 * trace_task_count(trace) + (int)(trace->hosts->len + workers->len) + 2, build,
                  &builder);
    g_autoptr(json_t) metadata = metadata_to_json(&builder);
    ordered_map_clear(&builder.call_paths);
    g_autofree char *text = json_dumps(metadata, JSON_COMPACT);
    Header header = header_for(trace->run);
    header.metadata = chunk_file_put(&chunk_file, text, strlen(text));
    header.roots = chunk_file_put(&chunk_file, roots, count * sizeof *roots);
    errno = chunk_file.write_errno;
    return !errno && pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

bool index_is_worth_keeping(const Trace *trace)
{
    return trace->event_count >= KEPT_FROM_EVENTS && !trace->is_damaged;
}

/* It has no name until it is whole, so an interruption leaves nothing behind. */
static int keep_index(const Explanation *explanation)
{
    const char *run = explanation->trace->run->path;
    g_autofree char *path = g_build_filename(run, INDEX_FILE, NULL);
    int fd = open(run, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0) { /* as on NFS */
        g_autoptr(Output) output = output_open(path, NULL);
        return output && write_index(explanation, fileno(output->stream)) &&
                       output_commit(output, NULL)
                   ? open(path, O_RDONLY | O_CLOEXEC)
                   : -1;
    }
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", fd);
    if (!write_index(explanation, fd))
        fd_close(&fd);
    else if (unlink(path) == 0 || errno == ENOENT)
        linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
    return fd;
}

RunIndex *index_make(const Explanation *explanation, GError **error)
{
    const Trace *trace = explanation->trace;
    int fd = index_is_worth_keeping(trace) ? keep_index(explanation) : -1;
    if (fd < 0 &&
        ((fd = memfd_create(INDEX_FILE, MFD_CLOEXEC)) < 0 || !write_index(explanation, fd))) {
        error_set_errno(error, "cannot index %s", trace->run->path);
        fd_close(&fd);
        return NULL;
    }
    RunIndex *index = load(trace->run, fd);
    if (!index)
        error_set(error, "%s changed while it was indexed", trace->run->path);
    return index;
}

RunIndex *index_open(const char *path, GError **error)
{
    g_autoptr(Run) run = run_open(path, error);
    if (!run)
        return NULL;
    g_autofree char *file = g_build_filename(path, INDEX_FILE, NULL);
    int fd = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    RunIndex *index = fd >= 0 ? load(run, fd) : NULL;
    if (index)
        return index;
    g_autoptr(Trace) trace = trace_load(path, error);
    g_autoptr(Explanation) explanation = trace ? explain(trace) : NULL;
    return trace ? index_make(explanation, error) : NULL;
}
