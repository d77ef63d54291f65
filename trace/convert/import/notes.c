#include "trace/convert/import/notes.h"

#include "common/text.h"

static void note_lacks(const Builder *builder, Run *run)
{
    bool has_load = false, has_states = false, lacks_states = false;
    POINTERS_EACH (const Track, host, builder->hosts)
        has_load |= track_has(host, SPOOL_LOAD);
    POINTERS_EACH (const Track, task, builder->tasks) {
        has_states |= track_is_kept(task) && !builder_lacks_states(builder, task);
        lacks_states |= track_is_kept(task) && builder_lacks_states(builder, task);
    }
    const char *lacks[] = {
        "time off the CPU",
        "other processes",
        has_load ? NULL : "host load",
        !g_hash_table_contains(builder->host_ids, UNKNOWN_HOST) ? NULL
        : run->hosts->len > 1                                   ? "some tasks' hosts"
                                                                : "the tasks' hosts",
        !lacks_states ? NULL
        : has_states  ? "some tasks' states"
                      : "states",
        builder->messages ? NULL : "messages",
        builder->messages && !builder->sized_messages ? "the sizes of messages" : NULL,
        builder->messages && !builder->tagged_messages ? "the tags of messages" : NULL};
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lacks); i++)
        if (lacks[i])
            g_string_append_printf(list, "%s%s", list->len ? "; " : "", lacks[i]);
    run_add_note(run, "This run was imported from %s, which does not tell: %s.", builder->source,
                 list->str);
}

static bool has_only_own_states(const Builder *builder)
{
    ARRAY_EACH (const BuiltSite, site, builder->sites)
        if (activity_named(builder_region_name(builder, site->region)) != ACTIVITY_COMPUTE)
            return false;
    return builder->sites->len && !builder->is_pmons;
}

void notes_add(const Builder *builder, Run *run)
{
    note_lacks(builder, run);
    if (has_only_own_states(builder))
        run_add_note(run, "None of its states is a call of MPI or PVM, so all count as computing, "
                          "even those that stand for waits.");
    if (builder->unended_receives)
        run_add_note(run,
                     "Its source has no end for %" G_GUINT64_FORMAT
                     " receive%s, so those messages are unmatched.",
                     builder->unended_receives, plural(builder->unended_receives));
    if (builder->doubtful_messages)
        run_add_note(run,
                     "Of its links, %" G_GUINT64_FORMAT " may be cables and not messages: old "
                     "versions of SimGrid give their wiring the same value, \"G\".",
                     builder->doubtful_messages);
    if (builder->inferred_collectives)
        run_add_note(run,
                     "Its source has no communicators. Calls that all ranks made alike were taken "
                     "for %" G_GUINT64_FORMAT " collective%s of them all.",
                     builder->inferred_collectives, plural(builder->inferred_collectives));
    if (builder->unmatched_collective_calls)
        run_add_note(run,
                     "Its source does not say who took part in %" G_GUINT64_FORMAT
                     " collective call%s, so their waits are unknown.",
                     builder->unmatched_collective_calls,
                     plural(builder->unmatched_collective_calls));
    g_autofree char *losses = losses_text(builder->losses);
    if (losses)
        run_add_note(run, "%s", losses);
}
