#include "analysis/live/status_document.h"
#include "analysis/prose.h"
#include "common/cli.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "pmon/commands.h"
#include "pmon/watch/processes.h"
#include "pmon/watch/run_copy.h"
#include "pmon/watch/session.h"
#include "pmon/watch/stacks.h"
#include "pmon/watch/steer.h"

#include <stdlib.h>
#include <sys/ioctl.h>

enum { PRINTED_WIDTH = 160, MOST_TASKS = 1 << 20, RATE_SPAN_US = 500000 };

typedef struct {
    char *interval, *patience, *sort, *filter, *tasks, *log, *off, *on, *breaks, *snapshot;
    gboolean once, as_json, pauses, counts, resumes, stops, continues, shows_stacks, shows_pending,
        shows_gdb;
} Options;

static void options_clear(Options *options)
{
    char *all[] = {options->interval, options->patience, options->sort, options->filter,
                   options->tasks,    options->log,      options->off,  options->on,
                   options->breaks,   options->snapshot};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static void print_status(const Watch *watch, const Options *options)
{
    g_autoptr(json_t) status = watch_selected_status(watch);
    if (options->as_json) {
        document_print(status);
        return;
    }
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    g_autoptr(GPtrArray) rows = rows_select(watch->status, &watch->selection),
                         lines = rows_lines(status, rows,
                                            terminal.ws_col ? terminal.ws_col : PRINTED_WIDTH);
    g_autofree char *summary = rows_summary(watch->status);
    g_autoptr(GString) out = g_string_append_c(g_string_new(summary), '\n');
    status_append_findings(out, json_object_get(status, "findings"));
    g_string_append_c(out, '\n');
    for (guint i = 0; !options->shows_pending && i < lines->len; i++)
        g_string_append_printf(out, "%s\n", (char *)lines->pdata[i]);
    for (guint i = 0; options->shows_pending && i < rows->len; i++) {
        prose_add(out, "", 0, g_strdup(member_text(rows->pdata[i], "text")));
        rows_append_pending(out, rows->pdata[i]);
    }
    fputs(out->str, stdout);
}

/* Rates take two snapshots. */
static void print_once(Watch *watch, const Options *options)
{
    watcher_refresh(watch->watcher, false);
    if (!watch->watcher->is_over)
        g_usleep(RATE_SPAN_US);
    watch_refresh(watch, true);
    print_status(watch, options);
}

static void stream_lines(Watch *watch, const Options *options)
{
    cli_catch_interruptions();
    while (!watch->watcher->is_over && !cli_interruption() && !ferror(stdout)) {
        int64_t due_ns = clock_now_ns() + ns_of(watch->interval_s);
        watch_refresh(watch, options->shows_pending);
        watch->watcher->timeout_s = 1;
        g_autoptr(json_t) status = watch_selected_status(watch);
        if (options->as_json)
            document_write_line(status, stdout);
        fflush(stdout);
        while (clock_now_ns() < due_ns && !cli_interruption() && !watch->watcher->is_over)
            g_usleep((gulong)CLAMP((due_ns - clock_now_ns()) / 1000, 1, 250000));
    }
}

static void print_debugging(const Watch *watch, const Options *options, const GArray *tasks)
{
    g_autoptr(json_t) document = document_new("pmon-debug", 1), commands = json_array();
    g_autoptr(GString) out = g_string_new(NULL);
    if (options->shows_stacks) {
        json_object_set_new(document, "stacks", stacks_of(watch->watcher, tasks));
        stacks_append(out, json_object_get(document, "stacks"));
    }
    for (guint i = 0; options->shows_gdb && i < tasks->len; i++) {
        int task = *ARRAY_AT(int, tasks, i);
        g_autofree char *command = debugger_command(watch->watcher, task),
                        *printable = text_printable(command ? command : "");
        json_array_append_new(commands,
                              json_pack("{si so}", "task", task, "command", json_text(command)));
        json_object_set(document, "gdb", commands);
        g_string_append_printf(out, "%s # task %d%s\n", printable, task,
                               command ? "" : " is not running");
    }
    if (options->as_json && (options->shows_stacks || options->shows_gdb))
        document_print(document);
    else
        fputs(out->str, stdout);
}

static bool is_steering(const Options *options)
{
    return options->pauses || options->counts || options->resumes || options->off || options->on ||
           options->breaks;
}

static bool is_action(const Options *options)
{
    return is_steering(options) || options->stops || options->continues || options->shows_stacks ||
           options->shows_gdb || options->snapshot;
}

static bool act(Watch *watch, const Options *options, GError **error)
{
    Watcher *watcher = watch->watcher;
    watch_refresh(watch, false);
    if (watcher->is_over)
        return FAIL(error, "the job of %s has ended", watcher->target->name);
    if (!snapshot_task_count(watcher->snapshot))
        return FAIL(error, "no task of %s can be seen yet", watcher->target->name);
    g_autoptr(GArray) tasks = watch_selected_tasks(watch);
    if (!tasks->len)
        return FAIL(error, "no task is chosen: the job has %d that can be seen",
                    snapshot_task_count(watcher->snapshot));
    Steering steering = {options->pauses || options->counts || options->resumes,
                         options->pauses   ? RECORDING_PAUSED
                         : options->counts ? RECORDING_COUNTS
                                           : RECORDING_FULL,
                         options->off,
                         options->on,
                         options->breaks,
                         false};
    if ((is_steering(options) && !steer_tasks(watcher, tasks, &steering, error)) ||
        (options->continues && !continue_tasks(watcher, tasks, error)) ||
        (options->stops && !signal_tasks(watcher, tasks, "STOP", error)) ||
        (options->snapshot && !run_copy_write(watcher, watch->status, options->snapshot, error)))
        return false;
    print_debugging(watch, options, tasks);
    return true;
}

static bool read_options(const Options *options, Watch *watch, double *patience_s, GError **error)
{
    Selection *selection = &watch->selection;
    while (options->sort &&
           g_ascii_strcasecmp(options->sort, rows_column_name(selection->sorted_by)) != 0)
        if (++selection->sorted_by == rows_column_count())
            return FAIL(error, "there is no column \"%s\"", options->sort);
    if (options->pauses + options->counts + options->resumes > 1 ||
        (options->stops && options->continues))
        return FAIL(
            error,
            "choose one of --pause, --counts and --resume, and one of --stop and --continue");
    if (options->filter && !g_utf8_validate(selection->filter = options->filter, -1, NULL))
        return FAIL(error, "--filter is not UTF-8");
    if ((options->interval &&
         !cli_option_is("interval", parse_seconds(options->interval, &watch->interval_s, error),
                        error)) ||
        (options->patience &&
         !cli_option_is("patience", parse_seconds(options->patience, patience_s, error), error)) ||
        (options->tasks &&
         !cli_option_is(
             "task", (selection->tasks = parse_indices(options->tasks, MOST_TASKS, error)) != NULL,
             error)))
        return false;
    return (watch->interval_s >= 0.2 && watch->interval_s <= 86400 && *patience_s >= 0.1 &&
            *patience_s <= 1e7) ||
           FAIL(error, "--interval is from 200ms to a day, and --patience from 100ms to 100 days");
}

static bool watch_job(Watch *watch, const Options *options, GError **error)
{
    if (options->log && !(watch->log = fopen(options->log, "ae")))
        return FAIL_ERRNO(error, "cannot write %s", options->log);
    watch->logs_csv = options->log && file_has_extension(options->log, ".csv");
    if (is_action(options))
        return act(watch, options, error);
    bool has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (!options->once && (options->as_json || (options->log && !has_terminal)))
        stream_lines(watch, options);
    else if (options->once || options->shows_pending || !has_terminal || !watch_on_screen(watch))
        print_once(watch, options);
    return true;
}

int watch_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon watch",
        .usage = "[RUN] [--once] [--json] [OPTION]...",
        .about = "Watch a job while it runs, say why it is slow or hangs, and steer or debug it.\n"
                 "It works on any of the job's hosts, for the job's owner and root. RUN may be "
                 "left out if you have one job there. "
                 "On the screen, ? lists the keys.\n"
                 "The options from --pause on act once, on the chosen tasks, and exit. The kinds "
                 "of call are send, receive, collective, pack, "
                 "file, manage and regions; what is turned off is still counted.",
        .examples = "pmon watch cg.run\npmon watch cg.run --once --json | jq .state\npmon watch "
                    "cg.run --task 4-7 --counts\n"
                    "pmon watch cg.run --off 'pack,MPI_Test*'\npmon watch cg.run --stacks\npmon "
                    "watch cg.run --snapshot so-far.run"};
    g_auto(Options) options = {0};
    const GOptionEntry entries[] = {
        CLI_FLAG("once", &options.once,
                 "print one look and exit, as when the output is no terminal"),
        CLI_FLAG("json", &options.as_json,
                 "print a pmon-watch document; without --once, one to a line until the end"),
        CLI_FLAG("pending", &options.shows_pending,
                 "list the tasks' unreceived messages and open requests"),
        CLI_TEXT("interval", 0, &options.interval, "TIME", "between looks (default: 1s)"),
        CLI_TEXT("patience", 0, &options.patience, "TIME",
                 "how long a task waits before that is looked into (default: 2s)"),
        CLI_TEXT("sort", 0, &options.sort, "COLUMN",
                 "task, host, state, call, source, time, awaits, sent, received, bytes, cpu, "
                 "delay, recording, load or busiest"),
        CLI_TEXT("task", 0, &options.tasks, "LIST", "choose tasks, such as 0,4-7"),
        CLI_TEXT("filter", 0, &options.filter, "TEXT",
                 "choose those with this in their host, state, call or source"),
        CLI_TEXT("log", 0, &options.log, "FILE",
                 "add each look to a .csv file, or else as a line of JSON"),
        CLI_FLAG("pause", &options.pauses, "record nothing"),
        CLI_FLAG("counts", &options.counts, "only count calls and messages"),
        CLI_FLAG("resume", &options.resumes, "record in full"),
        CLI_TEXT("off", 0, &options.off, "LIST",
                 "turn off kinds of call, or calls and regions by name or pattern"),
        CLI_TEXT("on", 0, &options.on, "LIST", "turn them on again, or 'all'"),
        CLI_TEXT("break", 0, &options.breaks, "LIST",
                 "wait before each of these calls; 'none' ends that"),
        CLI_FLAG("stop", &options.stops, "stop the tasks' processes"),
        CLI_FLAG("continue", &options.continues, "let them go on, from a stop or a break"),
        CLI_FLAG("stacks", &options.shows_stacks, "show their stacks, with equal ones grouped"),
        CLI_FLAG("gdb", &options.shows_gdb, "print the commands that attach gdb to them"),
        CLI_TEXT("snapshot", 0, &options.snapshot, "RUN",
                 "write all that is recorded so far as a run of its own"),
        CLI_END};
    g_auto(GStrv) names = cli_parse(&help, entries, argc, argv, 0, 1);
    Watch watch = {.interval_s = 1};
    double patience_s = 2;
    g_autoptr(GError) error = NULL;
    bool is_understood = read_options(&options, &watch, &patience_s, &error);
    G_GNUC_UNUSED g_autoptr(GArray) tasks = (GArray *)watch.selection.tasks;
    if (!is_understood)
        return cli_usage("%s", error->message);
    g_autoptr(Watcher) watcher = watch.watcher = watcher_open(names[0], patience_s, &error);
    bool has_watched = watcher && watch_job(&watch, &options, &error);
    json_decref(watch.status);
    if (watch.log)
        fclose(watch.log);
    return has_watched ? EXIT_SUCCESS : cli_fail(error);
}
