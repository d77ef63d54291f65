#include "analysis/memory/lines.h"

/* A thread that only sets a line up, or reads its result, is not working on it. */
enum { BUSY_IN_A_RECORD = 32, BUSY_IN_ALL = 1000, MOST_LINES = 4000000, MOST_LISTED = 1000 };

typedef struct {
    uint64_t key;
    SharedLine sums;
    int64_t first_ns;
    int writer, last_step;
    guint first_busy; /* plus one */
} Line;

/* One thread's work on one line. */
typedef struct {
    uint64_t key, read, written, references;
    int64_t from_ns, to_ns;
    guint next; /* plus one */
} Busy;

Lines lines_new(MemoryUse *use)
{
    return (Lines){use, ORDERED_MAP_OF(Line), ORDERED_MAP_OF(Busy)};
}

static void add_busy(Lines *lines, Line *line, const LineRecord *record, int task, int64_t time_ns)
{
    Busy *busy = ordered_map_at(
        &lines->busy, key_of_pair((int32_t)(line - ARRAY_AT(Line, lines->lines.rows, 0)), task));
    if (!busy->references) {
        busy->from_ns = time_ns;
        busy->next = line->first_busy;
        line->first_busy = lines->busy.rows->len;
    }
    busy->to_ns = time_ns;
    busy->read |= record->read;
    busy->written |= record->written;
    busy->references += (uint64_t)record->reads + record->writes;
}

void lines_add(Lines *lines, const LineRecord *record, AddressRange range, int task,
               int64_t time_ns, int step)
{
    uint64_t key = record->address / CACHE_LINE_BYTES;
    Line *line = ordered_map_find(&lines->lines, key);
    if (!line && lines->lines.rows->len >= MOST_LINES) {
        lines->use->lacks_lines = true;
        return;
    }
    if (!line)
        *(line = ordered_map_add(&lines->lines, key)) = (Line){
            key,
            {range.object, (int64_t)(record->address - range.start), .tasks = {task, NOBODY}},
            time_ns,
            NOBODY,
            -1,
            0};
    SharedLine *sums = &line->sums;
    if (task != sums->tasks[0]) {
        sums->tasks[1] = task;
        sums->sharing = MAX(sums->sharing, SHARING_READ);
    }
    if (record->writes) {
        sums->sharing =
            line->writer != NOBODY && line->writer != task ? SHARING_WRITTEN : sums->sharing;
        line->writer = task;
    }
    sums->reads += record->reads;
    sums->writes += record->writes;
    sums->takeovers += record->takeovers;
    sums->span_ns = time_ns - line->first_ns;
    lines->use->working_bytes[step] += line->last_step != step ? CACHE_LINE_BYTES : 0;
    line->last_step = step;
    if ((uint64_t)record->reads + record->writes >= BUSY_IN_A_RECORD)
        add_busy(lines, line, record, task, time_ns);
}

/* A record stands for the 10 ms after its time. */
static bool share_falsely(const Busy *a, const Busy *b)
{
    return a->references >= BUSY_IN_ALL && b->references >= BUSY_IN_ALL && a->written &&
           !(a->written & (b->read | b->written)) && !(b->written & a->read) &&
           a->from_ns <= b->to_ns + 10 * NS_PER_MS && b->from_ns <= a->to_ns + 10 * NS_PER_MS;
}

static void look_for_false_sharing(const Lines *lines, Line *line)
{
    const Busy *all = ARRAY_AT(Busy, lines->busy.rows, 0);
    for (guint a = line->first_busy; a; a = all[a - 1].next) {
        for (guint b = line->first_busy; b; b = all[b - 1].next) {
            if (a == b || !share_falsely(&all[a - 1], &all[b - 1]))
                continue;
            line->sums.sharing = SHARING_FALSE;
            line->sums.tasks[0] = MIN((int32_t)all[a - 1].key, (int32_t)all[b - 1].key);
            line->sums.tasks[1] = MAX((int32_t)all[a - 1].key, (int32_t)all[b - 1].key);
            return;
        }
    }
}

static int compare_contested_first(const void *first, const void *second)
{
    const SharedLine *a = first, *b = second;
    return a->sharing != b->sharing ? COMPARE(b->sharing, a->sharing)
                                    : COMPARE(b->takeovers, a->takeovers);
}

static void keep_most_contested(GArray *listed)
{
    g_array_sort(listed, compare_contested_first);
    g_array_set_size(listed, MIN(listed->len, MOST_LISTED));
}

void lines_finish(Lines *lines)
{
    ARRAY_EACH (Line, line, lines->lines.rows) {
        look_for_false_sharing(lines, line);
        DataObject *object = memory_object(lines->use, line->sums.object);
        object->lines[line->sums.sharing]++;
        object->takeovers += line->sums.takeovers;
        object->contested_ns += line->sums.takeovers ? (double)line->sums.span_ns : 0;
        if (line->sums.sharing != SHARING_PRIVATE)
            g_array_append_val(lines->use->lines, line->sums);
        if (lines->use->lines->len > 16 * MOST_LISTED)
            keep_most_contested(lines->use->lines);
    }
    keep_most_contested(lines->use->lines);
    ordered_map_clear(&lines->lines);
    ordered_map_clear(&lines->busy);
}
