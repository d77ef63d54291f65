#include "pmond/monitor.h"

#include "common/files.h"
#include "loadmon/host_stream.h"
#include "loadmon/rates.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

Hidepid monitor_hidepid(Monitor *monitor)
{
    if (!monitor->hidepid_ns || clock_now_ns() - monitor->hidepid_ns > NS_PER_S) {
        monitor->hidepid = hidepid_read(monitor->daemon->config->root);
        monitor->hidepid_ns = clock_now_ns();
    }
    return monitor->hidepid;
}

static void add_row(Monitor *monitor, int64_t time_s, Sample *rates)
{
    monitor->row_s = time_s;
    g_clear_pointer(&monitor->row_rates, sample_unref);
    monitor->row_rates = rates;
    sample_unref(monitor->row_start);
    monitor->row_start = sample_ref(monitor->latest);
    monitor->recent[monitor->rows++ % MONITOR_RECENT] = host_load(rates);

    history_add(monitor->history, time_s, rates);
    config_follow_hostname(monitor->daemon->config);
    bool is_wanted = monitor->listener || host_is_under_pressure(rates);
    process_watch_tick(monitor->processes, monitor->latest, rates, is_wanted,
                       is_wanted && monitor_hidepid(monitor).is_blind);
    if (monitor->processes->tracker->totals.running &&
        sample_values(rates, SUBJECT_TCP)[TCP_RETRANSMITS] > 1)
        watched_links_look_closer(monitor->links);
    /* The first row is written at once, so that the files exist and trouble shows early. */
    if (monitor->rows == 1 || seconds_of(rates->clock_ns - monitor->flushed_ns) >
                                  monitor->daemon->config->batch_s - 0.5) {
        history_flush(monitor->history);
        process_watch_store_jobs(monitor->processes);
        malloc_trim(0); /* librrd builds a new file in memory, which glibc would keep */
        monitor->flushed_ns = rates->clock_ns;
    }
}

static void take_sample(Monitor *monitor)
{
    pace_begin(&monitor->pace);
    g_autoptr(Sample) previous = monitor->latest;
    Sample *sample = monitor->latest = sampler_take(monitor->sampler);
    watched_links_sample(monitor->links, sample);
    g_autoptr(Sample) rates = rates_between(previous, sample);
    monitor->samples++;
    HostLoad load = host_load(rates);
    load_page_write(monitor->page, &load);
    if (monitor->listener)
        monitor->listener(monitor->listener_data, &load, rates);

    /* History takes one row for each second or interval, however many samples that is. */
    int64_t time_s = (int64_t)floor(sample->time_s + 0.01);
    double row_span_s = seconds_of(sample->clock_ns - monitor->row_start->clock_ns);
    if (time_s != monitor->row_s &&
        row_span_s >= (monitor->rows ? monitor->daemon->config->interval_s - 0.9 : 0.2))
        add_row(monitor, time_s,
                previous == monitor->row_start ? sample_ref(rates)
                                               : rates_between(monitor->row_start, sample));
}

/* Ticks fall on whole multiples of the wall clock, so that all hosts' rows cover the same time. */
static void schedule(Monitor *monitor)
{
    double interval_s = monitor->daemon->config->interval_s;
    if (monitor->listener || !monitor->rows)
        interval_s = fmin(interval_s, monitor->listener ? pace_interval_s(&monitor->pace) : 1);
    double wait_s = interval_s - fmod(clock_wall_s(), interval_s);
    double span_s = seconds_of(clock_now_ns() - monitor->latest->clock_ns) + wait_s;
    event_base_update_cache_time(monitor->daemon->loop);
    timer_start(monitor->tick, span_s < interval_s / 4 ? wait_s + interval_s : wait_s);
}

static void on_tick(int fd, short what, void *monitor)
{
    take_sample(monitor);
    schedule(monitor);
}

/* The file is kept from one daemon to the next, since running jobs have it mapped. */
static LoadPage *map_page(GError **error)
{
    g_autofree char *path = run_directory_path(LOAD_PAGE_NAME);
    AUTO_FD int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
    LoadPage *page = MAP_FAILED;
    if (fd >= 0 && (errno = posix_fallocate(fd, 0, LOAD_PAGE_BYTES)) == 0)
        page = mmap(NULL, LOAD_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return FAIL_ERRNO_NULL(error, "cannot publish the load in %s", path);
    memcpy(page->magic, LOAD_PAGE_MAGIC, sizeof page->magic);
    return page;
}

static void note_interval(const Config *config)
{
    g_autofree char *path = g_build_filename(config->state_directory, "interval", NULL);
    g_autofree char *now = g_strdup_printf("%g", config->interval_s), *before = NULL;
    if (g_file_get_contents(path, &before, NULL, NULL) && strcmp(before, now) != 0)
        g_message("the interval changed from %.20s s to %s s. History goes on in the same files.",
                  before, now);
    if (g_strcmp0(before, now) != 0)
        g_file_set_contents_full(path, now, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL);
}

void monitor_reconfigure(Monitor *monitor)
{
    const char *spool = monitor->daemon->config->spool_directory;
    g_strlcpy(monitor->page->spool_directory, spool ? spool : "",
              sizeof monitor->page->spool_directory);
    note_interval(monitor->daemon->config);
    schedule(monitor);
}

Monitor *monitor_new(Daemon *daemon, WatchedLinks *links, GError **error)
{
    const Config *config = daemon->config;
    g_autoptr(Sampler) sampler = sampler_new(config->root, config->scope, config->cgroup, error);
    LoadPage *page = sampler ? map_page(error) : NULL;
    if (!page)
        return NULL;
    Monitor *monitor = g_new(Monitor, 1);
    *monitor = (Monitor){.daemon = daemon,
                         .links = links,
                         .page = page,
                         .tick = evtimer_new(daemon->loop, on_tick, monitor),
                         .latest = sampler_take(sampler),
                         .history = history_open(config->state_directory, config->rrdcached),
                         .processes = process_watch_new(config)};
    monitor->sampler = g_steal_pointer(&sampler);
    monitor->row_start = sample_ref(monitor->latest);
    monitor->row_s = (int64_t)monitor->latest->time_s;
    process_watch_tick(monitor->processes, monitor->latest, NULL, false, false);
    event_priority_set(monitor->tick, PRIORITY_SAMPLING);
    monitor_reconfigure(monitor);
    return monitor;
}

void monitor_free(Monitor *monitor)
{
    history_close(monitor->history);
    process_watch_free(monitor->processes);
    event_free(monitor->tick);
    munmap(monitor->page, LOAD_PAGE_BYTES);
    sampler_free(monitor->sampler);
    sample_unref(monitor->latest);
    sample_unref(monitor->row_start);
    g_clear_pointer(&monitor->row_rates, sample_unref);
    g_free(monitor);
}

void monitor_listen(Monitor *monitor, LoadListener *listener, void *data)
{
    monitor->listener = listener;
    monitor->listener_data = data;
    monitor->pace = (Pace){0};
    /* Close the long span now, so that all that follow are short. */
    if (listener &&
        seconds_of(clock_now_ns() - monitor->latest->clock_ns) > pace_interval_s(&monitor->pace))
        take_sample(monitor);
    schedule(monitor);
}
