#include "trace/run/task_order.h"

#include "common/text.h"

/* Hosts first, so that tasks know whether theirs has samples. Then the tasks that nobody spawned,
 * then the rest by host; and MPI jobs by rank. Programs with neither come last. */
static int compare_entries(const void *first, const void *second)
{
    const TaskIdentity *a = first, *b = second;
    if (a->header.kind != b->header.kind)
        return COMPARE(b->header.kind, a->header.kind);
    if ((a->header.flags | b->header.flags) & STREAM_UNASKED)
        return (a->header.flags ^ b->header.flags) & STREAM_UNASKED
                   ? (a->header.flags & STREAM_UNASKED ? 1 : -1)
                   : COMPARE(a->start_ns, b->start_ns);
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    if (a->job)
        return a->header.task != b->header.task ? COMPARE(a->header.task, b->header.task)
                                                : COMPARE(a->start_ns, b->start_ns);
    if (!a->header.parent_task != !b->header.parent_task)
        return a->header.parent_task ? 1 : -1;
    int order = text_compare_natural(a->host, b->host);
    return order ? order : COMPARE(a->header.task, b->header.task); /* and then by their starts */
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const TaskIdentity *)a)->start_ns, ((const TaskIdentity *)b)->start_ns);
}

static int number_for(GHashTable *numbers, char *key, int otherwise)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(numbers, key));
    g_hash_table_insert(numbers, key, GINT_TO_POINTER(known ? known : otherwise));
    return known ? known : otherwise;
}

/* One command may start several MPI jobs. Of those with the same name, or with none, the nth
 * process to have some rank belongs to the nth. */
static void number_jobs(GArray *entries)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int jobs = 0;
    g_array_sort(entries, compare_starts);
    for (guint i = 0; i < entries->len; i++) {
        TaskIdentity *entry =
            (TaskIdentity *)(void *)(entries->data + (size_t)i * g_array_get_element_size(entries));
        if (entry->header.runtime != RUNTIME_MPI || entry->header.kind != STREAM_THREAD)
            continue;
        char *rank = g_strdup_printf("rank %u %d", entry->header.job, entry->header.task);
        int before = GPOINTER_TO_INT(g_hash_table_lookup(numbers, rank));
        int nth = number_for(numbers,
                             g_strdup_printf("%s on %s %d", rank, entry->host, entry->header.pid),
                             before + 1);
        g_hash_table_insert(numbers, rank, GINT_TO_POINTER(MAX(before, nth)));
        entry->job =
            number_for(numbers, g_strdup_printf("job %u %d", entry->header.job, nth), jobs + 1);
        jobs = MAX(jobs, entry->job);
    }
}

void task_order_sort(GArray *elements)
{
    number_jobs(elements);
    g_array_sort(elements, compare_entries);
}
