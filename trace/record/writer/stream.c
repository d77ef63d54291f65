#include "trace/record/writer/stream.h"

#include "trace/record/writer/budget.h"
#include "trace/record/writer/clock.h"
#include "trace/record/writer/keep_errno.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* from Linux 5.14; older kernels refuse it */
#endif

enum {
    /* One window at a time keeps the job's memory from growing. */
    MOST_WINDOW_BYTES = 1 << 20,
    FIRST_WINDOW_PAGES = 4,
    LEAST_WINDOW_PAGES = 8,
    /* Of what is left of the budget, so that as many threads can each take a window at once. */
    WINDOW_PARTS = 128,
    /* At the end of a window, for the last records if no other can be had. */
    RESERVE_BYTES = 4096,
    NEGLIGIBLE_PARTS = 8192, /* of the budget */
    STOCKTAKINGS = 64,       /* at least, before a stream is full */
};

static uint64_t page_bytes(void)
{
    return (uint64_t)getpagesize();
}

static uint64_t page_floor(uint64_t offset)
{
    return offset / page_bytes() * page_bytes();
}

static uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Space is claimed first: a store into a hole on a full disk would be a SIGBUS, and growing past
 * the limit on file size a SIGXFSZ. */
static bool claim(Stream *stream, uint64_t from, uint64_t to)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || to > limit.rlim_cur ||
        !descriptor_is_ours(&stream->file) ||
        !budget_claim(stream->file.fd, to - from, &stream->overdraft))
        return false;
    if (posix_fallocate(stream->file.fd, (off_t)from, (off_t)(to - from)) == 0)
        return true;
    budget_release(to - from);
    return false;
}

/* Else the first store into each page would count as a major fault of the job's. */
static void read_into_cache(const Stream *stream, uint64_t from, uint64_t to)
{
    posix_fadvise(stream->file.fd, (off_t)from, (off_t)(to - from), POSIX_FADV_WILLNEED);
}

static bool back_pages(Stream *stream, uint64_t from, uint64_t to)
{
    for (uint64_t at = page_floor(from); at < to; at += page_bytes()) {
        uint64_t page = at / BOARD_PAGE_BYTES;
        if (stream->backed[page / 8] >> page % 8 & 1)
            continue;
        if (!claim(stream, at, at + page_bytes()))
            return false;
        read_into_cache(stream, at, at + page_bytes());
        stream->backed[page / 8] |= (uint8_t)(1U << page % 8);
    }
    return true;
}

bool stream_back(Stream *stream, const void *part, size_t size)
{
    KEEP_ERRNO;
    uint64_t from = (uint64_t)((const char *)part - (const char *)stream->header);
    return back_pages(stream, from, from + size);
}

static uint64_t position_of(const Stream *stream)
{
    return stream->window_offset + (uint64_t)(stream->next - stream->window);
}

/* One write gets the pages in large pieces and reads none, in half the time that faults take. */
static void fill_cache(const Stream *stream, uint64_t from, uint64_t to)
{
    static char zeros[MOST_WINDOW_BYTES];
    syscall(SYS_pwrite64, stream->file.fd, zeros, least_of(to - from, sizeof zeros), from);
}

/* Leaves the window as it is if there is no space for another. */
static bool move_window(Stream *stream, uint64_t position, uint64_t size)
{
    uint64_t offset = page_floor(position), end = offset + size;
    if (end > stream->claimed_end) {
        if (!claim(stream, stream->claimed_end, end))
            return false;
        if (stream->window)
            fill_cache(stream, stream->claimed_end, end);
        else
            read_into_cache(stream, stream->claimed_end, end);
        stream->claimed_end = end;
    }
    uint8_t *window =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, stream->file.fd, (off_t)offset);
    if (window == MAP_FAILED)
        return false;
    if (stream->window) {
        munmap(stream->window, stream->window_bytes);
        /* One fault for each page would cost more than the records. A short stream is spared it. */
        madvise(window, size, MADV_POPULATE_WRITE);
    }
    stream->generation++;
    stream->window = window;
    stream->window_offset = offset;
    stream->window_bytes = size;
    stream->next = window + (position - offset);
    return true;
}

/* It grows with the stream, and shrinks with what is left of the budget. */
static uint64_t next_window_bytes(const Stream *stream)
{
    uint64_t all = budget_bytes(budget_get(), NULL),
             left = all - least_of(budget_used_bytes(budget_get()), all),
             size = page_floor(
                 least_of(least_of(stream_size(stream), left / WINDOW_PARTS), MOST_WINDOW_BYTES));
    return size > LEAST_WINDOW_PAGES * page_bytes() ? size : LEAST_WINDOW_PAGES * page_bytes();
}

static void set_end(Stream *stream)
{
    uint8_t *last = stream->window + stream->window_bytes;
    uint64_t step = stream->room / STOCKTAKINGS + RECORD_MAX_BYTES + RECORD_WORD;
    stream->end =
        stream->is_last
            ? last
            : stream->next + least_of(step, (uint64_t)(last - RESERVE_BYTES - stream->next));
}

bool stream_open(Stream *stream, int fd, Opening opening, uint64_t max_bytes)
{
    *stream =
        (Stream){.file = descriptor_adopt(fd),
                 .last_ns = opening.start_ns,
                 .room = max_bytes > STREAM_HEADER_BYTES ? max_bytes - STREAM_HEADER_BYTES : 1,
                 .claimed_end = page_floor(FIRST_RECORD_OFFSET),
                 .dropped_end = FIRST_RECORD_OFFSET};
    if (stream->file.fd < 0)
        return false;
    budget_fit(stream->file.fd, max_bytes);
    /* Reading ahead could join a page that has space to one that has none. */
    posix_fadvise(stream->file.fd, 0, 0, POSIX_FADV_RANDOM);
    void *header =
        back_pages(stream, 0, STREAM_HEADER_BYTES + offsetof(Board, channels[1])) &&
                move_window(stream, FIRST_RECORD_OFFSET, FIRST_WINDOW_PAGES * page_bytes())
            ? mmap(NULL, FIRST_RECORD_OFFSET, PROT_READ | PROT_WRITE, MAP_SHARED, stream->file.fd,
                   0)
            : MAP_FAILED;
    if (header == MAP_FAILED) {
        stream_close(stream);
        return false;
    }
    madvise(header, FIRST_RECORD_OFFSET, MADV_RANDOM);
    set_end(stream);
    stream->header = header;
    *stream->header = (StreamHeader){.magic = STREAM_MAGIC,
                                     .version = STREAM_VERSION,
                                     .kind = STREAM_THREAD,
                                     .start_ns = opening.start_ns,
                                     .flags = opening.flags,
                                     .board_bytes = sizeof(Board),
                                     .pid = getpid(),
                                     .thread = thread_id()};
    gethostname(stream->header->host, sizeof stream->header->host - 1);
    snprintf(stream->header->program, sizeof stream->header->program, "%s",
             program_invocation_short_name);
    return true;
}

static void unmap_window(Stream *stream)
{
    if (stream->window)
        munmap(stream->window, stream->window_bytes);
    stream->window = stream->next = stream->end = NULL;
    stream->generation++;
}

bool stream_advance(Stream *stream)
{
    if (!stream->window)
        return false;
    KEEP_ERRNO;
    if (stream->is_last) {
        unmap_window(stream);
        stream->header->flags |= STREAM_CUT_SHORT;
        return false;
    }
    int64_t began_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    bool is_at_reserve = stream->next + RECORD_MAX_BYTES + RECORD_WORD + RESERVE_BYTES >
                         stream->window + stream->window_bytes;
    stream->is_last =
        (is_at_reserve && !move_window(stream, position_of(stream), next_window_bytes(stream))) ||
        stream_kept_bytes(stream) >= stream->room;
    set_end(stream);
    BoardState *state = (BoardState *)(void *)(stream->header + 1);
    state->window_kib = stream->is_rolling ? 0 : (uint16_t)(stream->window_bytes >> 10);
    atomic_thread_fence(memory_order_release);
    if (stream->alert)
        *stream->alert = UINT64_MAX;
    stream->header->overhead_ns += clock_read_ns(CLOCK_MONOTONIC_RAW) - began_ns;
    return true;
}

void stream_set_time(Stream *stream, int64_t time_ns)
{
    if (time_ns < stream->last_ns || !stream_align(stream, sizeof(TimeRecord)))
        return;
    stream->last_ns = time_ns;
    *(TimeRecord *)(void *)stream->next =
        (TimeRecord){RECORD_HEAD(RECORD_TIME, TimeRecord, 0), time_ns};
    stream_commit(stream, sizeof(TimeRecord));
}

void stream_drop_before(Stream *stream, uint64_t byte)
{
    uint64_t from = page_floor(stream->dropped_end + page_bytes() - 1),
             to = page_floor(FIRST_RECORD_OFFSET + byte);
    if (to > from) {
        if (!descriptor_is_ours(&stream->file) ||
            fallocate(stream->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
                      (off_t)(to - from)) != 0)
            return;
        budget_release(to - from);
        stream->dropped_end = to;
    }
}

void stream_finish(Stream *stream)
{
    uint64_t end = page_floor(FIRST_RECORD_OFFSET + stream_size(stream) + page_bytes() - 1);
    unmap_window(stream);
    /* That takes a millisecond on a disk, which a short thread should not pay for next to nothing.
     */
    if (end + budget_bytes(budget_get(), NULL) / NEGLIGIBLE_PARTS < stream->claimed_end &&
        descriptor_is_ours(&stream->file) && ftruncate(stream->file.fd, (off_t)end) == 0)
        budget_release(stream->claimed_end - end);
}

void stream_close(Stream *stream)
{
    unmap_window(stream);
    if (stream->header)
        munmap(stream->header, FIRST_RECORD_OFFSET);
    descriptor_close(&stream->file);
    *stream = (Stream){.file.fd = -1};
}
