#include "pmon/launch/inbox.h"

#include "trace/format/budget.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static GPtrArray *list_named(const char *inbox, const char *prefix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(inbox, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_prefix(name, prefix))
            g_ptr_array_add(paths, g_build_filename(inbox, name, NULL));
    return paths;
}

GPtrArray *inbox_list(const char *inbox)
{
    return list_named(inbox, STREAM_FILE_PREFIX);
}

GPtrArray *inbox_list_samples(const char *inbox)
{
    GPtrArray *paths = list_named(inbox, SAMPLES_FILE_PREFIX);
    for (guint i = paths->len; i-- > 0;) {
        g_autoptr(StreamReader) reader = stream_reader_open(paths->pdata[i], NULL);
        if (!reader)
            g_ptr_array_remove_index(paths, i);
    }
    return paths;
}

uint64_t inbox_unrecorded_threads(const char *inbox)
{
    g_autoptr(GPtrArray) paths = list_named(inbox, BUDGET_FILE_PREFIX);
    uint64_t count = 0;
    POINTERS_EACH (const char, path, paths) {
        AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
        Budget budget;
        count += fd >= 0 && read(fd, &budget, sizeof budget) == sizeof budget
                     ? budget.unrecorded_threads
                     : 0;
    }
    return count;
}

static TaskCount count_of(const char *path)
{
    g_autoptr(StreamReader) reader = stream_reader_open(path, NULL);
    if (!reader) /* empty for good, or its header has not reached this host yet */
        return (TaskCount){1, 0};
    const StreamHeader *header = stream_reader_header(reader);
    bool is_dead = strcmp(header->host, g_get_host_name()) == 0 && header->pid > 0 &&
                   kill(header->pid, 0) != 0;
    return (TaskCount){!(header->flags & STREAM_CLOSED) && !is_dead,
                       (int64_t)header->spawned - (header->parent_task != 0)};
}

void inbox_count(const char *inbox, TaskCount *tasks)
{
    g_autoptr(GPtrArray) paths = inbox_list(inbox);
    POINTERS_EACH (const char, path, paths) {
        TaskCount own = count_of(path);
        tasks->live += own.live;
        tasks->unseen += own.unseen;
    }
}

void inbox_clear(const char *inbox)
{
    g_autoptr(GPtrArray) paths = inbox_list(inbox), others = list_named(inbox, BUDGET_FILE_PREFIX);
    g_ptr_array_extend_and_steal(others, list_named(inbox, SAMPLES_FILE_PREFIX));
    bool is_in_use = false;
    POINTERS_EACH (const char, path, paths)
        is_in_use |= count_of(path).live || unlink(path) != 0;
    POINTERS_EACH (const char, path, others)
        if (!is_in_use)
            unlink(path);
    rmdir(inbox);
}
