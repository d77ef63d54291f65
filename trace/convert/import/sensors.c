#include "trace/convert/import/sensors.h"

typedef struct {
    Builder *builder;
    const Track *sensor;
    Track *task;
    GHashTable *regions; /* a counter's or a mark's, to that of its new name plus one */
} Handover;

static bool is_sensor(const Track *track)
{
    return track_is_kept(track) && !(track->kinds & ~(1U << SPOOL_VALUE | 1U << SPOOL_MARK));
}

static Track *longer_of(Track *known, Track *other)
{
    return known && known->end_ns - known->start_ns >= other->end_ns - other->start_ns ? known
                                                                                       : other;
}

/* In another process, its name says whose it is. */
static int32_t region_for(const Handover *handover, int32_t region)
{
    if (handover->sensor->process == handover->task->process)
        return region;
    int32_t known =
        GPOINTER_TO_INT(g_hash_table_lookup(handover->regions, GINT_TO_POINTER(region)));
    if (!known) {
        g_autofree char *name = g_strdup_printf(
            "%s (%s)", builder_region_name(handover->builder, region), handover->sensor->name);
        known = builder_region(handover->builder, name) + 1;
        g_hash_table_insert(handover->regions, GINT_TO_POINTER(region), GINT_TO_POINTER(known));
    }
    return known - 1;
}

/* A value must not lengthen the task's life, which would count as computing. */
static void hand_over_value(void *data, const SpoolEvent *spooled)
{
    const Handover *handover = data;
    SpoolEvent value = *spooled;
    value.id = region_for(handover, spooled->id);
    value.time_ns = CLAMP(spooled->time_ns, handover->task->start_ns, handover->task->end_ns);
    losses_add(handover->builder->losses,
               "times of values and marks from before or after their task",
               value.time_ns != spooled->time_ns);
    builder_add(handover->builder, handover->task, &value);
}

void sensors_hand_over(Builder *builder)
{
    g_autoptr(GHashTable) of_process = g_hash_table_new(NULL, NULL);
    Track *longest = NULL;
    POINTERS_EACH (Track, task, builder->tasks) {
        if (!track_is_kept(task) || is_sensor(task))
            continue;
        void *process = GINT_TO_POINTER(task->process);
        g_hash_table_insert(of_process, process,
                            longer_of(g_hash_table_lookup(of_process, process), task));
        longest = longer_of(longest, task);
    }
    if (!longest || builder->is_pmons)
        return;
    POINTERS_EACH (Track, sensor, builder->tasks) {
        if (!is_sensor(sensor))
            continue;
        Track *own = g_hash_table_lookup(of_process, GINT_TO_POINTER(sensor->process));
        g_autoptr(GHashTable) regions = g_hash_table_new(NULL, NULL);
        builder_read(builder, sensor, hand_over_value,
                     &(Handover){builder, sensor, own ? own : longest, regions});
        losses_add(builder->losses, "tasks with no events", !sensor->kinds);
        spool_list_clear(&sensor->events);
        sensor->events = (SpoolList){0};
        sensor->is_skipped = true;
    }
}
