#include "loadview/viewer/feed.h"

#include "analysis/index/cache.h"
#include "common/files.h"
#include "loadview/query/totals.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <unistd.h>

/* Snapshots are this far apart at least, and take at most this share of a CPU. One that merely
 * stalled, as on a machine that was suspended, does not put off the next. */
static const double least_gap_s = 2, most_share = 0.2;

/* The newest, the one before it that pages still show, and two of pages that are paused. */
enum { MOST_EDITIONS = 4 };

typedef struct {
    int number;
    char *snapshot; /* its directory; NULL for the finished run */
    RunIndex *index;
    Selection *selection;
} Edition;

struct Feed {
    const char *path;
    const SelectionOptions *options;
    char *directory, *trouble;
    GQueue editions; /* the one that was asked for last comes first */
    int newest;
    bool is_live;
    GPid taker;
    int64_t begun_ns, due_ns;
    double begun_cpu_s;
};

static void edition_free(Edition *edition)
{
    g_clear_pointer(&edition->selection, selection_free);
    g_clear_pointer(&edition->index, index_free);
    if (edition->snapshot)
        directory_remove(edition->snapshot);
    g_free(edition->snapshot);
    g_free(edition);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Edition, edition_free)

bool feed_is_needed(const char *path)
{
    g_autoptr(Run) run = run_reopen(path, NULL);
    return run && !run->is_finished;
}

static char *next_snapshot_path(const Feed *feed)
{
    return g_strdup_printf("%s/%d.run", feed->directory, feed->newest + 1);
}

static char *complaints_path(const Feed *feed)
{
    return g_build_filename(feed->directory, "complaints", NULL);
}

/* By this process, and by the takers that have ended. */
static double spent_cpu_s(void)
{
    struct tms use;
    times(&use);
    return (double)(use.tms_utime + use.tms_stime + use.tms_cutime + use.tms_cstime) /
           (double)sysconf(_SC_CLK_TCK);
}

static bool begin_snapshot(Feed *feed, GError **error)
{
    g_autofree char *directory = own_directory(),
                    *program = g_build_filename(directory, "pmon", NULL),
                    *into = next_snapshot_path(feed), *log = complaints_path(feed);
    AUTO_FD int complaints = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    directory_remove(into);
    feed->begun_ns = clock_now_ns();
    feed->begun_cpu_s = spent_cpu_s();
    return g_spawn_async_with_fds(
        NULL, (char *[]){program, "watch", "--snapshot", into, "--", (char *)feed->path, NULL},
        NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &feed->taker, -1, -1, complaints, error);
}

/* Takes the snapshot's path. With none, it shows the finished run. */
static bool add_edition(Feed *feed, char *snapshot, GError **error)
{
    g_autoptr(Edition) edition = g_new(Edition, 1);
    *edition = (Edition){feed->newest + 1, snapshot,
                         .index = index_open(snapshot ? snapshot : feed->path, error)};
    if (!edition->index ||
        !(edition->selection = selection_new(edition->index, feed->options, error)))
        return false;
    totals_sort_tasks(edition->selection);
    feed->newest++;
    g_queue_push_head(&feed->editions, g_steal_pointer(&edition));
    if (feed->editions.length > MOST_EDITIONS)
        edition_free(g_queue_pop_tail(&feed->editions));
    return true;
}

static bool fail_as_taker_did(const Feed *feed, GError **error)
{
    g_autofree char *log = complaints_path(feed), *text = NULL;
    const char *reason = g_file_get_contents(log, &text, NULL, NULL) ? strstr(text, ": ") : NULL;
    return FAIL(error, "%s", reason ? g_strstrip((char *)reason + 2) : "no snapshot can be taken");
}

static bool end_snapshot(Feed *feed, int status, GError **error)
{
    bool is_shown = status == 0 ? add_edition(feed, next_snapshot_path(feed), error)
                                : fail_as_taker_did(feed, error);
    feed->taker = 0;
    feed->due_ns =
        feed->begun_ns + ns_of(MAX(least_gap_s, (spent_cpu_s() - feed->begun_cpu_s) / most_share));
    return is_shown;
}

/* It lasts until the next edition. */
static void set_trouble(Feed *feed, const char *trouble)
{
    if (trouble && g_strcmp0(trouble, feed->trouble) != 0)
        cli_say("%s", trouble);
    g_free(feed->trouble);
    feed->trouble = g_strdup(trouble);
}

Feed *feed_open(const char *path, const SelectionOptions *options, GError **error)
{
    g_autoptr(Feed) feed = g_new(Feed, 1);
    *feed = (Feed){path, options, g_dir_make_tmp("loadview-XXXXXX", error), .is_live = true};
    return feed->directory ? g_steal_pointer(&feed) : NULL;
}

void feed_close(Feed *feed)
{
    if (feed->taker && kill(feed->taker, SIGKILL) == 0)
        waitpid(feed->taker, NULL, 0);
    g_queue_clear_full(&feed->editions, (GDestroyNotify)edition_free);
    if (feed->directory)
        directory_remove(feed->directory);
    g_free(feed->directory);
    g_free(feed->trouble);
    g_free(feed);
}

void feed_update(Feed *feed, bool is_wanted)
{
    g_autoptr(GError) error = NULL;
    int status;
    if (feed->taker) {
        if (waitpid(feed->taker, &status, WNOHANG) != feed->taker)
            return;
        /* One that failed because the job ended meanwhile is no trouble. */
        if (end_snapshot(feed, status, &error) || feed_is_needed(feed->path))
            set_trouble(feed, error ? error->message : NULL);
    } else if (feed->is_live && is_wanted && clock_now_ns() >= feed->due_ns) {
        feed->due_ns = clock_now_ns() + ns_of(least_gap_s);
        if (!(feed->is_live = feed_is_needed(feed->path)))
            set_trouble(feed, add_edition(feed, NULL, &error) ? NULL : error->message);
        else if (!begin_snapshot(feed, &error))
            set_trouble(feed, error->message);
    }
}

FeedNews feed_news(const Feed *feed)
{
    return (FeedNews){feed->newest, feed->is_live, feed->trouble};
}

const Selection *feed_selection(Feed *feed, int number)
{
    for (GList *link = feed->editions.head; link; link = link->next) {
        const Edition *edition = link->data;
        if (edition->number != number)
            continue;
        g_queue_unlink(&feed->editions, link);
        g_queue_push_head_link(&feed->editions, link);
        return edition->selection;
    }
    return NULL;
}
