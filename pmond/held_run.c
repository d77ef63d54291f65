#include "pmond/held_run.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

void held_run_store(const HeldRun *run, FdKind kind, int pid, int fd)
{
    fd_store_send(run->fd_store, &(FdLabel){kind, run->job.uid, pid, run->attachment}, fd);
}

static void stop_following(HeldStream *stream)
{
    stream->run->live_streams -= stream->life >= 0;
    stream->gone_ns = clock_now_ns();
    g_clear_pointer(&stream->gone, event_free);
    fd_close(&stream->life);
}

static void on_thread_gone(int fd, short what, void *data)
{
    HeldStream *stream = data;
    stop_following(stream);
    stream->run->active_ns = stream->gone_ns;
    board_note_gone(stream->fd, stream->gone_ns);
}

static void follow(HeldStream *stream, int life, struct event_base *loop)
{
    stop_following(stream);
    if ((stream->life = life) < 0)
        return;
    stream->gone = event_new(loop, life, EV_READ, on_thread_gone, stream);
    event_add(stream->gone, NULL);
    stream->run->live_streams++;
}

/* The one with that key, if a part of it is in the archive; or else a new one. */
static HeldStream *stream_for(HeldRun *run, StreamKey key)
{
    for (guint i = run->archive.fd < 0 ? 0 : run->streams->len; i-- > 0;) {
        HeldStream *known = run->streams->pdata[i];
        if (known->chunks->len && memcmp(&known->key, &key, sizeof key) == 0)
            return known;
    }
    HeldStream *stream = held_stream_new(run, key);
    g_ptr_array_add(run->streams, stream);
    g_hash_table_add(run->job.tasks, GINT_TO_POINTER(key.pid));
    return stream;
}

HeldStream *held_run_hold(HeldRun *run, int pid, int fd, int life, struct event_base *loop)
{
    struct stat status = {0};
    fstat(fd, &status);
    POINTERS_EACH (HeldStream, known, run->unpacked) {
        if (known->inode == status.st_ino && known->key.pid == pid) {
            close(fd);
            follow(known, life, loop);
            return NULL;
        }
    }
    HeldStream *stream = stream_for(run, held_stream_key(fd, pid));
    if (stream->size || stream->fd >= 0) {
        close(fd);
        fd_close(&life);
        return NULL;
    }
    stream->fd = fd;
    stream->inode = status.st_ino;
    g_ptr_array_add(run->unpacked, stream);
    follow(stream, life, loop);
    return stream;
}

/* Sealed, so that its user cannot shrink it under the daemon. */
static int create_budget(void)
{
    int fd = memfd_create("pmon-budget", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && (posix_fallocate(fd, 0, sizeof(Budget)) != 0 ||
                    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0))
        fd_close(&fd);
    return fd;
}

void held_run_map_budget(HeldRun *run, int fd)
{
    bool is_new = fd < 0;
    fd = is_new ? create_budget() : fd;
    Budget *budget = run->budget || fd < 0
                         ? MAP_FAILED
                         : mmap(NULL, sizeof *budget, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (budget == MAP_FAILED) {
        fd_close(&fd);
        return;
    }
    run->budget = budget;
    run->budget_fd = fd;
    if (is_new)
        held_run_store(run, FD_BUDGET, 0, fd);
}

/* The fd store passes files on in the order that it got them, so some streams have come before. */
void held_run_inherit_archive(HeldRun *run, int fd)
{
    g_autoptr(GArray) chunks = ARRAY_OF(Chunk);
    archive_close(&run->archive);
    run->archive = archive_inherit(fd, chunks);
    ARRAY_EACH (const Chunk, chunk, chunks) {
        HeldStream *stream = NULL;
        POINTERS_EACH (HeldStream, known, run->unpacked)
            stream = memcmp(&known->key, &chunk->stream, sizeof known->key) == 0 ? known : stream;
        held_stream_add_chunk(stream ? stream : stream_for(run, chunk->stream), &run->archive,
                              chunk);
    }
}

Packing held_run_pack(HeldRun *run, HeldStream *stream, const char *directory)
{
    if (run->archive.fd < 0) {
        if ((run->archive = archive_create(directory)).fd < 0)
            return PACKING_FAILED;
        held_run_store(run, FD_ARCHIVE, 0, run->archive.fd);
    }
    Packing packing = stream->size ? PACKED_ALL : held_stream_pack(stream, &run->archive);
    if (packing == PACKED_ALL) {
        stop_following(stream);
        held_run_store(run, FD_DROP_STREAM, stream->key.pid, stream->fd);
        fd_close(&stream->fd);
        g_ptr_array_remove(run->unpacked, stream);
    }
    return packing;
}

uint64_t held_run_unpacked_bytes(const HeldRun *run)
{
    uint64_t bytes = 0;
    POINTERS_EACH (const HeldStream, stream, run->unpacked)
        bytes += held_stream_file_bytes(stream);
    return bytes;
}

uint64_t held_run_stored_bytes(const HeldRun *run)
{
    return run->archive.size + run->samples.header.record_bytes;
}

void held_run_free(void *data)
{
    HeldRun *run = data;
    g_ptr_array_unref(run->unpacked);
    g_ptr_array_unref(run->streams);
    g_hash_table_unref(run->job.tasks);
    archive_close(&run->archive);
    if (run->budget)
        munmap(run->budget, sizeof *run->budget);
    fd_close(&run->budget_fd);
    route_probes_free(run->probes);
    host_stream_close(&run->samples);
    json_decref(run->joined);
    g_free(run->key);
    g_free(run->path);
    g_free(run);
}
