#include "trace/convert/import/collectives.h"

/* The nth calls of one name. */
typedef struct {
    int64_t last_entry_ns, first_exit_ns;
    guint members;
    int32_t sequence;
} Meeting;

/* All the calls of one name. */
typedef struct {
    bool holds_all;   /* no member can leave before the last has come */
    GArray *meetings; /* NULL if it is no collective */
    guint next;       /* of the task in hand */
} Series;

typedef struct {
    Builder *builder;
    Series *series; /* by region */
    guint ranks;
    int32_t last_sequence;
    /* Of the task in hand: */
    Track *task;
    uint32_t depth, call_depth; /* the second is 0 outside a collective call */
    Series *call;
} Inference;

static Series series_named(const char *name)
{
    return activity_named(name) == ACTIVITY_COLLECTIVE && name_matches("^p?mpi_(?!i|win)", name)
               ? (Series){name_matches("mpi_(barrier|all(reduce|gather|toall)_*$)", name),
                          ARRAY_OF(Meeting), 0}
               : (Series){0};
}

/* Returns the meeting that this event enters or leaves, or NULL. */
static Meeting *follow(Inference *inference, const SpoolEvent *spooled)
{
    if (spooled->kind == SPOOL_LEAVE && inference->depth &&
        inference->depth-- == inference->call_depth) {
        inference->call_depth = 0;
        return ARRAY_AT(Meeting, inference->call->meetings, inference->call->next++);
    }
    inference->depth += spooled->kind == SPOOL_ENTER;
    if (spooled->kind != SPOOL_ENTER || inference->call_depth)
        return NULL;
    Series *call =
        &inference->series[ARRAY_AT(BuiltSite, inference->builder->sites, spooled->id)->region];
    if (!call->meetings)
        return NULL;
    if (call->next == call->meetings->len)
        g_array_append_vals(call->meetings,
                            &(Meeting){INT64_MIN, INT64_MAX, 0, ++inference->last_sequence}, 1);
    inference->call = call;
    inference->call_depth = inference->depth;
    return ARRAY_AT(Meeting, call->meetings, call->next);
}

static void survey(void *data, const SpoolEvent *spooled)
{
    Meeting *meeting = follow(data, spooled);
    if (meeting && spooled->kind == SPOOL_ENTER) {
        meeting->members++;
        meeting->last_entry_ns = MAX(meeting->last_entry_ns, spooled->time_ns);
    } else if (meeting) {
        meeting->first_exit_ns = MIN(meeting->first_exit_ns, spooled->time_ns);
    }
}

/* If some rank made fewer calls, any of them may have been on a smaller communicator. */
static bool is_of_all(const Inference *inference, const Series *series, const Meeting *meeting)
{
    return ARRAY_AT(Meeting, series->meetings, series->meetings->len - 1)->members ==
               inference->ranks &&
           (!series->holds_all || meeting->last_entry_ns <= meeting->first_exit_ns);
}

static void copy_with_collectives(void *data, const SpoolEvent *spooled)
{
    Inference *inference = data;
    const Meeting *meeting = follow(inference, spooled);
    bool is_entry = spooled->kind == SPOOL_ENTER;
    Spool *spool = &inference->builder->spool;
    if (is_entry)
        spool_list_add(spool, &inference->task->events, spooled);
    if (meeting && is_of_all(inference, inference->call, meeting))
        spool_list_add(spool, &inference->task->events,
                       &(SpoolEvent){spooled->time_ns,
                                     is_entry ? SPOOL_COLLECTIVE_BEGIN : SPOOL_COLLECTIVE_END,
                                     MAY_WAIT_FOR_ALL, .id = -1, .tag = meeting->sequence,
                                     .context = 1});
    if (!is_entry)
        spool_list_add(spool, &inference->task->events, spooled);
}

/* Returns whether it made any collective call. */
static bool read_task(Inference *inference, const GPtrArray *named, const Track *task,
                      EventReader *read)
{
    POINTERS_EACH (Series, series, named)
        series->next = 0;
    inference->depth = inference->call_depth = 0;
    inference->call = NULL;
    builder_read(inference->builder, task, read, inference);
    return inference->call != NULL;
}

static void count_meetings(const Inference *inference, const GPtrArray *named)
{
    POINTERS_EACH (const Series, series, named) {
        ARRAY_EACH (const Meeting, meeting, series->meetings) {
            if (is_of_all(inference, series, meeting))
                inference->builder->inferred_collectives++;
            else
                inference->builder->unmatched_collective_calls += meeting->members;
        }
    }
}

static void series_clear(void *series)
{
    g_array_unref(((Series *)series)->meetings);
}

void collectives_infer(Builder *builder)
{
    POINTERS_EACH (const Track, task, builder->tasks)
        if (builder->is_pmons || track_has(task, SPOOL_COLLECTIVE_BEGIN))
            return;
    g_autofree Series *series = g_new(Series, builder->regions->len + 1);
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(series_clear),
                         ranks = g_ptr_array_new();
    for (int32_t region = 0; region < (int32_t)builder->regions->len; region++)
        if ((series[region] = series_named(builder_region_name(builder, region))).meetings)
            g_ptr_array_add(named, &series[region]);
    Inference inference = {.builder = builder, .series = series};
    POINTERS_EACH (Track, task, builder->tasks)
        if (named->len && track_is_kept(task) && read_task(&inference, named, task, survey))
            g_ptr_array_add(ranks, task);
    inference.ranks = ranks->len;
    count_meetings(&inference, named);
    for (guint i = 0; i < ranks->len && builder->inferred_collectives; i++) {
        inference.task = ranks->pdata[i];
        Track before = *inference.task;
        inference.task->events = (SpoolList){0};
        inference.task->is_unordered = false;
        read_task(&inference, named, &before, copy_with_collectives);
        spool_list_clear(&before.events);
    }
}
