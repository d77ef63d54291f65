#include "trace/run/columns.h"

#include "common/varint.h"
#include "trace/format/records.h"

#include <string.h>

enum { KIND_BYTES = offsetof(RecordHead, elapsed_ns), HALVES = RECORD_WORD / sizeof(uint32_t) };

/* Only so much of each record's body is compared, which covers all the frequent ones. */
enum { COMPARED_HALVES = 12, POSTED_HALF = offsetof(PostedRecord, posted_ns) / 4 - HALVES };

typedef struct {
    uint32_t last[UINT8_MAX + 1][COMPARED_HALVES];
    /* Of the last few entries into calls, and the present; their lower halves. */
    uint32_t now_ns, entries_ns[32], entry_count;
} History;

static void pass_time(History *history, const RecordHead *head, const uint32_t *body)
{
    history->now_ns =
        head->type == RECORD_TIME && head->words > 1 ? body[0] : history->now_ns + head->elapsed_ns;
    if (head->type == RECORD_CALL)
        history->entries_ns[history->entry_count++ % G_N_ELEMENTS(history->entries_ns)] =
            history->now_ns;
}

/* The time at which a request began is mostly that of a recent call, which is stored in its place.
 */
static bool is_posted_time(const RecordHead *head, unsigned half)
{
    return half == POSTED_HALF && (head->type == RECORD_RECEIVE || head->type == RECORD_SENT);
}

static uint32_t entry_ns(const History *history, uint32_t calls_ago)
{
    return history
        ->entries_ns[(history->entry_count - calls_ago) % G_N_ELEMENTS(history->entries_ns)];
}

static uint8_t *put_posted_time(uint8_t *at, const History *history, uint32_t posted_ns)
{
    for (uint32_t calls_ago = 1; calls_ago <= G_N_ELEMENTS(history->entries_ns); calls_ago++)
        if (entry_ns(history, calls_ago) == posted_ns)
            return varint_put(at, calls_ago);
    return varint_put(varint_put(at, 0), history->now_ns - posted_ns);
}

static uint32_t take_posted_time(const uint8_t **at, const uint8_t *end, const History *history)
{
    uint32_t calls_ago = (uint32_t)varint_take(at, end);
    return calls_ago ? entry_ns(history, calls_ago)
                     : history->now_ns - (uint32_t)varint_take(at, end);
}

size_t columns_split(const uint8_t *records, size_t size, uint8_t *columns)
{
    g_autofree History *history = g_new0(History, 1);
    g_autofree uint8_t *times = g_malloc(columns_room(size)),
                       *bodies = g_malloc(columns_room(size));
    uint8_t *kind = columns + 2 * sizeof(uint32_t), *time = times, *body = bodies;
    uint32_t count = 0;
    for (const uint8_t *at = records; at < records + size; count++) {
        const RecordHead *head = (const void *)at;
        const uint32_t *halves = (const void *)(head + 1);
        uint32_t *last = history->last[head->type];
        kind = mempcpy(kind, head, KIND_BYTES);
        time = varint_put(time, head->elapsed_ns);
        for (unsigned i = 0; i < (head->words - 1U) * HALVES; i++) {
            uint32_t change = halves[i] - (i < COMPARED_HALVES ? last[i] : 0);
            body = is_posted_time(head, i) ? put_posted_time(body, history, halves[i])
                                           : varint_put(body, zigzag((uint64_t)(int32_t)change));
            if (i < COMPARED_HALVES)
                last[i] = halves[i];
        }
        pass_time(history, head, halves);
        at += (size_t)head->words * RECORD_WORD;
    }
    memcpy(columns, (uint32_t[]){count, (uint32_t)(time - times)}, 2 * sizeof(uint32_t));
    return (size_t)((uint8_t *)mempcpy(mempcpy(kind, times, (size_t)(time - times)), bodies,
                                       (size_t)(body - bodies)) -
                    columns);
}

bool columns_join(const uint8_t *columns, size_t column_bytes, uint8_t *records, size_t size)
{
    uint32_t sizes[2];
    if (column_bytes < sizeof sizes)
        return false;
    memcpy(sizes, columns, sizeof sizes);
    if ((uint64_t)sizes[0] * KIND_BYTES + sizes[1] > column_bytes - sizeof sizes)
        return false;
    g_autofree History *history = g_new0(History, 1);
    const uint8_t *kind = columns + sizeof sizes, *time = kind + (size_t)sizes[0] * KIND_BYTES,
                  *body = time + sizes[1], *end = columns + column_bytes;
    for (uint32_t count = 0; count < sizes[0]; count++, kind += KIND_BYTES) {
        RecordHead *head = (void *)records;
        size_t bytes = (size_t)kind[offsetof(RecordHead, words)] * RECORD_WORD;
        if (!bytes || bytes > size)
            return false;
        memcpy(head, kind, KIND_BYTES);
        head->elapsed_ns = (uint32_t)varint_take(&time, end);
        uint32_t *halves = (void *)(head + 1), *last = history->last[head->type];
        for (unsigned i = 0; i < (head->words - 1U) * HALVES; i++) {
            if (body == end)
                return false;
            halves[i] = is_posted_time(head, i) ? take_posted_time(&body, end, history)
                                                : (uint32_t)unzigzag(varint_take(&body, end)) +
                                                      (i < COMPARED_HALVES ? last[i] : 0);
            if (i < COMPARED_HALVES)
                last[i] = halves[i];
        }
        pass_time(history, head, halves);
        records += bytes;
        size -= bytes;
    }
    return !size && body == end;
}
