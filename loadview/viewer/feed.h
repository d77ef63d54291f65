/* Follows a job that is still running, by snapshots that `pmon watch` takes, and then its run. */
#pragma once

#include "loadview/query/selection.h"

typedef struct Feed Feed;

bool feed_is_needed(const char *path);

Feed *feed_open(const char *path, const SelectionOptions *options, GError **error);
void feed_close(Feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_close)

/* To be called often. A snapshot is begun only if `is_wanted`. */
void feed_update(Feed *feed, bool is_wanted);

/* Each snapshot is an edition, and the finished run is the last. */
typedef struct {
    int edition;         /* the newest, from 1; 0 before there is any */
    bool is_live;        /* more may come */
    const char *trouble; /* why there is no newer one; or NULL */
} FeedNews;

FeedNews feed_news(const Feed *feed);

/* That of an edition, until the next update. Only the few that were asked for last are kept, and
 * others give NULL. */
const Selection *feed_selection(Feed *feed, int number);
