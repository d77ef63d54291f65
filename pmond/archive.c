#include "pmond/archive.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

Archive archive_create(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "run.XXXXXX", NULL);
    Archive archive = {.fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600)};
    if (archive.fd >= 0)
        unlink(path);
    return archive;
}

/* A daemon that was killed may have left half a chunk. */
Archive archive_inherit(int fd, GArray *chunks)
{
    Archive archive = {.fd = fd};
    struct stat status = {0};
    fstat(fd, &status);
    for (Chunk chunk; pread(fd, &chunk, sizeof chunk, (off_t)archive.size) == sizeof chunk &&
                      chunk.place == archive.size + sizeof chunk &&
                      chunk.place + chunk.packed_size <= (uint64_t)status.st_size;
         archive.size = chunk.place + chunk.packed_size)
        g_array_append_val(chunks, chunk);
    return archive;
}

void archive_close(Archive *archive)
{
    fd_close(&archive->fd);
    g_clear_pointer(&archive->unpacked, g_bytes_unref);
}

bool archive_add(Archive *archive, Chunk *chunk, const void *bytes)
{
    size_t room = ZSTD_compressBound(chunk->size);
    g_autofree uint8_t *packed = g_malloc(sizeof *chunk + room);
    /* The quickest level, since the job may want every CPU. */
    size_t size = ZSTD_compress(packed + sizeof *chunk, room, bytes, chunk->size, 1);
    if (ZSTD_isError(size))
        return false;
    chunk->place = archive->size + sizeof *chunk;
    chunk->packed_size = (uint32_t)size;
    memcpy(packed, chunk, sizeof *chunk);
    if (pwrite(archive->fd, packed, sizeof *chunk + size, (off_t)archive->size) !=
        (ssize_t)(sizeof *chunk + size)) {
        G_GNUC_UNUSED int ignored = ftruncate(archive->fd, (off_t)archive->size);
        return false;
    }
    archive->size = chunk->place + size;
    return true;
}

static bool unpack(Archive *archive, const Chunk *chunk)
{
    if (archive->unpacked && archive->unpacked_place == chunk->place)
        return true;
    g_autofree void *packed = g_malloc(chunk->packed_size), *bytes = g_malloc(chunk->size);
    if (pread(archive->fd, packed, chunk->packed_size, (off_t)chunk->place) != chunk->packed_size ||
        ZSTD_decompress(bytes, chunk->size, packed, chunk->packed_size) != chunk->size)
        return false;
    g_clear_pointer(&archive->unpacked, g_bytes_unref);
    archive->unpacked = g_bytes_new_take(g_steal_pointer(&bytes), chunk->size);
    archive->unpacked_place = chunk->place;
    return true;
}

bool archive_read(Archive *archive, const Chunk *chunk, uint8_t *bytes, size_t size,
                  uint64_t offset)
{
    uint64_t from = MAX(offset, chunk->offset),
             to = MIN(offset + size, chunk->offset + chunk->size);
    if (from >= to)
        return true;
    if (!unpack(archive, chunk))
        return false;
    memcpy(bytes + (from - offset),
           (const uint8_t *)g_bytes_get_data(archive->unpacked, NULL) + (from - chunk->offset),
           to - from);
    return true;
}
