/* A thread's stream: a mapped file that records are stored into, with no lock or system call.
 * It takes space a little at a time. Whatever goes wrong, less is recorded and the job goes on. */
#pragma once

#include "trace/format/board.h"
#include "trace/format/codes.h"
#include "trace/record/writer/attributes.h"
#include "trace/record/writer/descriptor.h"

#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_RECORD_OFFSET = STREAM_HEADER_BYTES + sizeof(Board),
    BOARD_PAGE_BYTES = 4096, /* the least that a page can be */
    BOARD_PAGES = FIRST_RECORD_OFFSET / BOARD_PAGE_BYTES + 1,
};

typedef struct {
    StreamHeader *header; /* NULL if it is not open; the board follows it */
    /* The mapped part of the file, or NULL once records are lost. At `end` it takes stock. */
    uint8_t *window, *next, *end;
    uint64_t window_offset, window_bytes, claimed_end; /* in the file */
    uint64_t room;                                     /* for the records that it keeps */
    uint64_t dropped_end;                              /* of the hole before them, in the file */
    uint64_t overdraft;
    int64_t last_ns;
    uint32_t generation; /* a record may be updated in place only while this stays the same */
    bool is_last;        /* there will be no other window, so only totals should be written */
    bool is_rolling;     /* it drops its own old records, so pmond must not pack them */
    uint64_t *alert;     /* is set to UINT64_MAX each time that it takes stock */
    uint8_t backed[BOARD_PAGES / 8 + 1]; /* a bit for each page of the board that has space */
    Descriptor file;
} Stream;

/* What the header has from the first, in case the thread is killed at once. */
typedef struct {
    int64_t start_ns;
    uint32_t flags;
} Opening;

/* Takes the descriptor of an empty file. */
bool stream_open(Stream *stream, int fd, Opening opening, uint64_t max_bytes);

/* Unmaps and closes without writing, so a forked child can use it too. */
void stream_close(Stream *stream);

/* Makes room for another record. Returns false, for good, if there is none. */
SELDOM bool stream_advance(Stream *stream);

/* The board is a sparse file too. Call this before a part of it is first read or written. Returns
 * false if there is no space for it. */
SELDOM bool stream_back(Stream *stream, const void *part, size_t size);

/* After the last record: gives back the space beyond it. */
void stream_finish(Stream *stream);

/* Frees the disk of the records before this offset among them, which makes room for more. */
void stream_drop_before(Stream *stream, uint64_t byte);

static inline uint64_t stream_size(const Stream *stream)
{
    return atomic_load_explicit(&stream->header->record_bytes, memory_order_relaxed);
}

/* Of the records that it has not dropped. */
static inline uint64_t stream_kept_bytes(const Stream *stream)
{
    uint64_t end = FIRST_RECORD_OFFSET + stream_size(stream);
    return end > stream->dropped_end ? end - stream->dropped_end : 0;
}

INLINE bool stream_has_room(Stream *stream, size_t size)
{
    return __builtin_expect((uintptr_t)stream->next + size <= (uintptr_t)stream->end, 1) ||
           stream_advance(stream);
}

/* Makes the record at `next` count. */
INLINE void stream_commit(Stream *stream, size_t size)
{
    stream->next += size;
    /* Or the runtime's next atomic instruction would wait for this store's cache miss. */
    __builtin_prefetch(stream->next + 256, 1);
    atomic_thread_fence(memory_order_release);
    *(uint64_t *)&stream->header->record_bytes += size; /* no other thread writes it */
}

/* Makes room for a whole record. The file has zeros wherever nothing was written. */
INLINE bool stream_align(Stream *stream, size_t size)
{
    if (!stream_has_room(stream, size + RECORD_WORD))
        return false;
    stream_commit(stream, -(uintptr_t)stream->next % RECORD_WORD);
    return true;
}

/* Writes a time record, unless it would go back. */
SELDOM void stream_set_time(Stream *stream, int64_t time_ns);

/* `record` begins with a head. A time of 0 means that of the record before. */
INLINE void stream_write(Stream *stream, const void *record, size_t size, int64_t time_ns)
{
    uint64_t elapsed_ns =
        __builtin_constant_p(time_ns) && !time_ns ? 0 : (uint64_t)(time_ns - stream->last_ns);
    if (__builtin_expect(elapsed_ns > UINT32_MAX, 0)) {
        stream_set_time(stream, time_ns);
        elapsed_ns = 0;
    }
    stream->last_ns += (int64_t)elapsed_ns;
    if (!stream_align(stream, size))
        return;
    RecordHead *head = (RecordHead *)(void *)stream->next;
    memcpy(head, record, size);
    head->elapsed_ns = (uint32_t)elapsed_ns;
    stream_commit(stream, size);
}

/* Returns false, and writes nothing, if whole records must be written instead. `posted` is only for
 * CODE_COMPLETED. */
INLINE bool stream_write_code(Stream *stream, Code code, uint64_t fields, uint32_t posted,
                              int64_t time_ns)
{
    int64_t elapsed_ns = time_ns - stream->last_ns;
    uint8_t *at = stream->next;
    if (__builtin_expect(!is_whole_grains(elapsed_ns, CODE_TIME_BITS) ||
                             (uintptr_t)at + CODE_MOST_BYTES + 1 > (uintptr_t)stream->end,
                         0))
        return false;
    stream->last_ns = time_ns;
    memcpy(at, &(uint64_t){code | (uint64_t)elapsed_ns / GRAIN_NS << 8 | fields << 24}, 8);
    if (code == CODE_COMPLETED)
        memcpy(at + CODE_MOST_BYTES - CODE_POSTED_BITS / 8, &posted, sizeof posted);
    stream_commit(stream, code_size(code));
    return true;
}

/* glibc has gettid only from 2.30. */
static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}
