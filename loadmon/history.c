#include "loadmon/history.h"

#include "common/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A smaller step of the wall clock only costs the rows that it repeats. */
enum { CLOCK_STEP_S = 5, SECOND_CLOCK_STEP_S = 600 };

typedef struct {
    char *directory;
    GHashTable *files[SUBJECT_COUNT]; /* part name to RrdFile */
    int64_t last_s;
} FileSet;

/* An RRD file takes no row older than its newest. So while the wall clock is behind the files,
 * rows go to a second set, and queries lay that over the first. */
struct History {
    FileSet main, rewound;
    Rrdcached rrdcached;
    int64_t previous_s;
    bool has_said_limit;
};

static char *file_path(const FileSet *set, SubjectId subject, const char *part)
{
    g_autofree char *escaped = g_uri_escape_string(part, NULL, FALSE);
    return g_strdup_printf("%s/%s%s%s.rrd", set->directory, subjects[subject].name,
                           *part ? "-" : "", escaped);
}

static RrdFile *open_file(FileSet *set, SubjectId subject, const char *part)
{
    g_autofree char *path = file_path(set, subject, part);
    RrdFile *file = rrd_file_new(path, &subjects[subject]);
    g_hash_table_insert(set->files[subject], g_strdup(part), file);
    return file;
}

static void open_existing(FileSet *set, const char *name)
{
    if (strstr(name, ".rrd.draft")) { /* left by a daemon that was killed */
        g_autofree char *path = g_build_filename(set->directory, name, NULL);
        unlink(path);
    }
    if (!g_str_has_suffix(name, ".rrd"))
        return;
    g_autofree char *stem = g_strndup(name, strlen(name) - strlen(".rrd"));
    g_auto(GStrv) pieces = g_strsplit(stem, "-", 2);
    int subject = subject_find(pieces[0]);
    if (subject < 0 || !subjects[subject].kept_count)
        return;
    g_autofree char *part = g_uri_unescape_string(pieces[1] ? pieces[1] : "", NULL);
    const RrdFile *file = part ? open_file(set, (SubjectId)subject, part) : NULL;
    /* Every row reaches this file, so it tells how far the set has come. */
    if (file && subject == SUBJECT_CPU)
        set->last_s = file->last_s;
}

static void set_open(FileSet *set, char *directory)
{
    *set = (FileSet){.directory = directory};
    for (int i = 0; i < SUBJECT_COUNT; i++)
        set->files[i] =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rrd_file_free);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        open_existing(set, name);
}

static void set_close(FileSet *set)
{
    for (int i = 0; i < SUBJECT_COUNT; i++)
        g_hash_table_unref(set->files[i]);
    g_free(set->directory);
}

History *history_open(const char *directory, const char *rrdcached)
{
    History *history = g_new0(History, 1);
    history->rrdcached.address = g_strdup(rrdcached);
    set_open(&history->main, g_strdup(directory));
    set_open(&history->rewound, g_build_filename(directory, "rewound", NULL));
    return history;
}

static void flush_file(void *part, void *file, void *rrdcached)
{
    rrd_file_flush(file, rrdcached);
}

void history_flush(History *history)
{
    for (int i = 0; i < SUBJECT_COUNT; i++) {
        g_hash_table_foreach(history->main.files[i], flush_file, &history->rrdcached);
        g_hash_table_foreach(history->rewound.files[i], flush_file, &history->rrdcached);
    }
}

void history_close(History *history)
{
    history_flush(history);
    set_close(&history->main);
    set_close(&history->rewound);
    g_free(history->rrdcached.address);
    g_free(history);
}

static bool deserves_file(History *history, const FileSet *set, const Reading *reading)
{
    if (!subjects[reading->subject].kept_count ||
        (reading->subject != SUBJECT_CPU && !reading_is_known(reading)))
        return false;
    if (reading->subject == SUBJECT_INTERFACE && !reading->in_total)
        return false;
    bool is_port = reading->subject == SUBJECT_INTERFACE || reading->subject == SUBJECT_RDMA ||
                   reading->subject == SUBJECT_RDMA_HEALTH || reading->subject == SUBJECT_LINK;
    if (!is_port || g_hash_table_size(set->files[reading->subject]) < HISTORY_MAX_PORTS)
        return true;
    if (!history->has_said_limit)
        g_message("%s %s no history of its own: %s has the limit of %d "
                  "such files. Delete those of ports that are gone, and restart.",
                  reading->name,
                  reading->subject == SUBJECT_LINK ? "gets" : "counts in the totals but gets",
                  set->directory, HISTORY_MAX_PORTS);
    history->has_said_limit = true;
    return false;
}

static FileSet *choose_set(History *history, int64_t time_s)
{
    FileSet *rewound = &history->rewound;
    bool is_behind = time_s + CLOCK_STEP_S < history->main.last_s;
    bool was_behind = history->previous_s && history->previous_s == rewound->last_s;
    if (time_s > history->main.last_s || !(is_behind || was_behind))
        return &history->main;
    if (time_s + SECOND_CLOCK_STEP_S < rewound->last_s) {
        char *directory = g_strdup(rewound->directory);
        g_autofree char *aside =
            g_strdup_printf("%s-until-%" G_GINT64_FORMAT, directory, rewound->last_s);
        history_flush(history);
        set_close(rewound);
        if (rename(directory, aside) == 0)
            g_message("the history from the clock's earlier step back is kept in %s", aside);
        set_open(rewound, directory);
    }
    if (!rewound->last_s)
        mkdir(rewound->directory, 0755);
    return rewound;
}

static void report_clock_step(const History *history, int64_t time_s, int64_t span_s)
{
    int64_t step_s = history->previous_s ? time_s - history->previous_s - span_s
                                         : MIN(time_s - history->main.last_s, 0);
    if (step_s > CLOCK_STEP_S)
        g_message("the clock stepped forward by %s. History has a gap there.",
                  format_seconds((double)step_s).text);
    else if (step_s < -CLOCK_STEP_S)
        g_message("the clock stepped back by %s. Until it has caught up, history goes to %s.",
                  format_seconds((double)-step_s).text, history->rewound.directory);
}

void history_add(History *history, int64_t time_s, const Sample *rates)
{
    int64_t span_s = MAX(llround(seconds_of(rates->span_ns)), 1);
    report_clock_step(history, time_s, span_s);
    FileSet *set = choose_set(history, time_s);
    /* Rounding to whole seconds must not open gaps. */
    if (history->previous_s && llabs(time_s - history->previous_s - span_s) == 1)
        span_s = MAX(time_s - history->previous_s, 1);
    ARRAY_EACH (const Reading, reading, rates->readings) {
        RrdFile *file = g_hash_table_lookup(set->files[reading->subject], reading->name);
        if (!file && deserves_file(history, set, reading))
            file = open_file(set, reading->subject, reading->name);
        if (file)
            rrd_file_add(file, time_s, span_s, reading->value);
    }
    set->last_s = MAX(set->last_s, time_s);
    history->previous_s = time_s;
}

bool history_read(History *history, SubjectId subject, const char *part, Grid *grid)
{
    grid->value = g_malloc_n(grid->count, sizeof *grid->value);
    for (size_t point = 0; point < grid->count; point++)
        for (int i = 0; i < FIELDS_MAX; i++)
            grid->value[point][i] = NAN;
    RrdFile *layers[] = {g_hash_table_lookup(history->main.files[subject], part),
                         g_hash_table_lookup(history->rewound.files[subject], part)};
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++)
        if (layers[i])
            rrd_file_read(layers[i], &history->rrdcached, grid);
    return layers[0] || layers[1];
}

GStrv history_parts(const History *history, SubjectId subject)
{
    g_autofree char **names =
        (char **)g_hash_table_get_keys_as_array(history->main.files[subject], NULL);
    text_sort_natural(names, g_strv_length(names));
    return g_strdupv(names);
}
