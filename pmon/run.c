#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/index/cache.h"
#include "common/files.h"
#include "common/hostlist.h"
#include "common/units.h"
#include "netprobe/remote/meter.h"
#include "pmon/commands.h"
#include "pmon/launch/batch.h"
#include "pmon/launch/gather.h"
#include "pmon/launch/job.h"
#include "pmon/launch/link_log.h"
#include "pmon/launch/place.h"
#include "pmon/launch/preload.h"
#include "pmon/launch/rank.h"
#include "pmon/launch/route_plan.h"
#include "pmon/resume.h"
#include "pmon/watch/watchdog.h"
#include "trace/format/attach.h"
#include "trace/run/load.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    char *const *command, *const *hosts;
    const char *path, *topology_path;
    double patience_s, max_bytes, last_s, hang_after_s;
    bool probes_links, keeps_sources, is_summary;
    const char *with, *on_hang;
    bool has_default_path;
    const Rank *rank; /* NULL unless a launcher has started a `pmon run` for each */
} Plan;

static char *default_path(const char *program)
{
    g_autofree char *base = g_path_get_basename(program),
                    *name = g_strjoin("-", base, batch_job_id(), NULL);
    return g_strconcat(name, ".run", NULL);
}

/* Becomes the command, or returns the status that a shell would give. */
static int become(char *const *command, char *const *environment)
{
    execvpe(command[0], command, environment);
    int cause = errno;
    cli_say("cannot run %s: %s", command[0], g_strerror(cause));
    return cause == ENOENT ? 127 : 126;
}

static int run_untraced(char *const *command)
{
    cli_say("The job runs untraced.");
    return become(command, environ);
}

static int run_other_rank(const Plan *plan)
{
    const Rank *rank = plan->rank;
    rank_await_link(rank);
    g_auto(GStrv) environment = preload_environment(
        &(TraceSettings){rank->run_id, rank->origin, rank->link, plan->max_bytes, plan->with},
        NULL);
    return become(plan->command, environment ? environment : environ);
}

static HostTable *open_hosts(Run *run, const Plan *plan)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *socket = run_directory_path(ATTACH_SOCKET_NAME);
    Client *client = client_connect(&error);
    if (!client && access(socket, F_OK) == 0)
        cli_say("%s", error->message);
    else if (!client)
        cli_say("No pmond here. The job samples its own hosts, but a faulty link is named only by "
                "the hosts at its path's ends.");
    else if (!run->topology)
        run->topology = topology_from_pmond(client, NULL);
    HostTable *table =
        host_table_open(run, client, plan->hosts, plan->rank ? plan->rank->origin : NULL);
    if (table->failures->len)
        cli_say("%s The job samples %s itself.", (char *)table->failures->pdata[0],
                table->failures->len > 1 ? "such hosts" : "that host");
    POINTERS_EACH (const char, note, run->notes)
        cli_say("%s", note);
    return table;
}

/* `notes_said` have been seen before the job began. */
static void summarise(const char *path, guint notes_said)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Trace) trace = trace_load(path, &error);
    if (!trace) {
        cli_say("%s", error->message);
        return;
    }
    for (guint i = notes_said; i < trace->problems->len; i++)
        cli_say("%s", (char *)trace->problems->pdata[i]);
    POINTERS_EACH (const char, remark, trace->remarks)
        cli_say("%s", remark);
    g_autoptr(Explanation) explanation = explain(trace);
    g_autoptr(json_t) diagnosis = diagnosis_of(explanation);
    g_autoptr(GString) text = diagnosis_to_text(diagnosis, true);
    cli_say("recorded %s", path);
    fputs(text->str, stderr);
    /* Now, while all that it needs is at hand. If that fails, loadview tries again. */
    G_GNUC_UNUSED g_autoptr(RunIndex) index =
        index_is_worth_keeping(trace) ? index_make(explanation, NULL) : NULL;
}

static void abandon(HostTable *table)
{
    g_auto(Call) closing = {.request = host_table_request(table, "run.close")};
    if (table->client && !client_call(table->client, &closing, NULL))
        cli_say("%s", closing.failure);
    directory_remove(table->run->path);
}

static void follow(const Plan *plan, HostTable *table, Job *job)
{
    const char *path = table->run->path;
    g_autoptr(LinkLog) links = link_log_open(table, plan->probes_links);
    g_autoptr(Watchdog) watchdog =
        plan->on_hang ? watchdog_new(path, plan->hang_after_s, g_str_equal(plan->on_hang, "kill"))
                      : NULL;
    g_autoptr(RoutePlan) routes = route_plan_new(table);
    /* Hosts mostly join at the start. Later, each poll only takes time from the job. */
    for (int polls = 0; !job_wait(job, polls < 5 ? 200 : 500); polls++) {
        host_table_update(table);
        route_plan_update(routes);
        if (links)
            link_log_update(links);
        if (watchdog)
            watchdog_update(watchdog, job);
    }
    keep_last_snapshot(path);
}

/* If a disk fills, the run moves to another. With none left, it says so and waits for `pmon
 * gather`. */
static bool gather_somewhere(HostTable *table)
{
    Run *run = table->run;
    g_autofree char *first = g_strdup(run->path);
    g_autoptr(GArray) tried = ARRAY_OF(dev_t);
    g_autoptr(GError) error = NULL;
    for (guint notes = run->notes->len; !gather(table, &error); g_clear_error(&error)) {
        g_autofree char *failed = g_strdup(run->path);
        run_forget_streams(run);
        g_ptr_array_set_size(run->notes, (int)notes);
        bool is_moved = place_move_run(run, tried, error->message);
        if (!g_str_equal(failed, first))
            directory_remove(failed);
        if (is_moved)
            continue;
        g_free(run->path);
        run->path = g_steal_pointer(&first);
        run_add_note(run, "It could not be stored: %s.", error->message);
        run->passing_notes = 1;
        place_free_reserve(run);
        G_GNUC_UNUSED bool is_saved = run_save(run, NULL);
        cli_say("%s. When there is room: pmon gather %s", error->message, run->path);
        return false;
    }
    if (!g_str_equal(run->path, first) && access(table->inbox, F_OK) != 0)
        directory_remove(first);
    return true;
}

/* In a child, so that neither Ctrl-C nor a lack of memory there changes our exit status. */
static void summarise_apart(const char *path, guint notes_said)
{
    pid_t summariser = fork();
    if (summariser == 0) {
        job_restore_signals();
        summarise(path, notes_said);
        _exit(EXIT_SUCCESS);
    }
    if (summariser > 0)
        waitpid(summariser, NULL, 0);
}

static void finish(const Plan *plan, HostTable *table, int guardian, guint notes_said)
{
    Run *run = table->run;
    G_GNUC_UNUSED bool is_saved = run_save(run, NULL); /* in case this process is killed now */
    /* A launcher may not learn that its first rank has failed, and end the others, until we exit.
     */
    host_table_await_tasks(table, plan->rank && run->exit_status ? MIN(plan->patience_s, 1)
                                                                 : plan->patience_s);
    if (plan->rank)
        unlink(plan->rank->link);
    bool is_gathered = gather_somewhere(table);
    resume_stand_down(guardian);
    if (is_gathered)
        summarise_apart(run->path, notes_said);
}

/* Returns the exit status, unless the job died of a signal. Takes the topology. */
static int record(const Plan *plan, Topology *topology)
{
    g_autoptr(Run) run = place_create_run(plan->path, plan->has_default_path, plan->command);
    if (!run)
        return run_untraced(plan->command);
    run->id = plan->rank ? g_strdup(plan->rank->run_id) : NULL;
    run->topology = topology;
    run->keeps_sources = plan->keeps_sources;
    run->is_summary = plan->is_summary;
    run->slurm_job_id = g_strdup(batch_job_id());
    AUTO_FD int lock = resume_lock(run->path, false);
    g_autoptr(HostTable) table = open_hosts(run, plan);
    guint notes_said = run->notes->len;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = preload_environment(
        &(TraceSettings){run->id, run->home_addresses, table->inbox, plan->max_bytes, plan->with},
        &error);
    Job job;
    if (!environment || !job_start(&job, plan->command, environment, &error)) {
        cli_say("%s", error->message);
        abandon(table);
        return environment ? job_exit_status(&job) : run_untraced(plan->command);
    }
    const char *link =
        plan->rank && symlink(table->inbox, plan->rank->link) == 0 ? plan->rank->link : NULL;
    int guardian = resume_start_guardian(run->path, link, job.pid);
    follow(plan, table, &job);
    run->exit_status = job_exit_status(&job);
    run->command_s = seconds_of(job.ran_ns);
    /* So that a command which comes at once waits for the run. */
    G_GNUC_UNUSED bool is_saved = plan->rank && job.status && run_save(run, NULL);
    if (!plan->rank || rank_detach(plan->rank, job.status != 0))
        finish(plan, table, guardian, notes_said);
    job_mimic_death(&job);
    return job_exit_status(&job);
}

typedef struct {
    char *patience, *size, *last, *hang_after;
} Quantities;

static bool read_time(const char *option, const char *text, double least_s, double *seconds,
                      GError **error)
{
    if (!text || (parse_seconds(text, seconds, error) &&
                  (*seconds >= least_s ||
                   FAIL(error, "it must be at least %s", format_seconds(least_s).text)) &&
                  (*seconds <= 1e9 || FAIL(error, "it must be at most 31 years"))))
        return true;
    g_prefix_error(error, "%s: ", option);
    return false;
}

static bool read_quantities(const Quantities *words, Plan *plan, GError **error)
{
    if (words->size && !(parse_bytes(words->size, &plan->max_bytes, error) &&
                         ((plan->max_bytes >= 4096 && plan->max_bytes <= 0x1p32) ||
                          FAIL(error, "it must be at least 4K, and at most 4G")))) {
        g_prefix_error(error, "--max-size: ");
        return false;
    }
    if (plan->on_hang && !g_str_equal(plan->on_hang, "report") &&
        !g_str_equal(plan->on_hang, "kill"))
        return FAIL(error, "--on-hang is report or kill");
    if (words->hang_after && !plan->on_hang)
        return FAIL(error, "--hang-after needs --on-hang");
    return read_time("--wait", words->patience, 0, &plan->patience_s, error) &&
           read_time("--last", words->last, 0.1, &plan->last_s, error) &&
           read_time("--hang-after", words->hang_after, 0.5, &plan->hang_after_s, error);
}

int run_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon run",
        .usage = "[-o RUN] [HOSTS] [--topology FILE] -- COMMAND...",
        .about =
            "Run a PVM or MPI program, unmodified, and record it with every task it spawns and its "
            "hosts' load.\n"
            "It may also come after mpirun or srun, and still gives one run. The job's hosts are "
            "found as its tasks start; name HOSTS only to record others "
            "too. In a Slurm job, HOSTS are those of the allocation. The "
            "job's output and exit status are its own. pmon writes only to standard error.",
        .examples = "pmon run -o cg.run -- ./cg --size 400\npmon run --topology topology.json -- "
                    "mpirun -n 8 ./stencil",
        .runs_command = true};
    HostOptions chosen = {0};
    g_autofree char *path = NULL, *topology_path = NULL, *patience = NULL, *size = NULL,
                    *last = NULL, *on_hang = NULL, *hang_after = NULL;
    gboolean probes_links = FALSE, omits_sources = FALSE, samples = FALSE, counters = FALSE,
             memory = FALSE, is_summary = FALSE;
    const GOptionEntry options[] = {
        CLI_TEXT("output", 'o', &path, "RUN", "the directory to create (default: COMMAND.run)"),
        HOST_OPTIONS(&chosen),
        CLI_TEXT("topology", 0, &topology_path, "FILE",
                 "the network's map (default: the local pmond's last)"),
        CLI_FLAG("probe-links", &probes_links,
                 "also send light probes, to record traffic between hosts with no pmond"),
        CLI_FLAG("sample", &samples, "also sample the line that each task is running"),
        CLI_FLAG("counters", &counters, "also count cycles, instructions and cache misses"),
        CLI_FLAG("memory", &memory, "also tie page faults and resident pages to named data"),
        CLI_FLAG("summary", &is_summary, "only count calls and messages, in constant space"),
        CLI_TEXT("last", 0, &last, "TIME", "keep only the latest events, of at least so long"),
        CLI_TEXT("on-hang", 0, &on_hang, "ACTION", "report a hang, or also kill the job"),
        CLI_TEXT("hang-after", 0, &hang_after, "TIME",
                 "how long tasks wait before that (default: 10s)"),
        CLI_FLAG("no-source", &omits_sources,
                 "keep no copy of the source files that made the calls"),
        CLI_TEXT("max-size", 0, &size, "BYTES",
                 "the most that one thread records, uncompressed; later calls are counted "
                 "(default: 1G, or less for many ranks)"),
        CLI_TEXT("wait", 0, &patience, "TIME",
                 "how long to wait for tasks that outlive COMMAND (default: 5s)"),
        CLI_END};
    g_auto(GStrv) command = cli_parse(&help, options, argc, argv, 1, INT_MAX);
    g_auto(GStrv) named = host_options_take(&chosen), allocated = batch_hosts();
    char **hosts = named[0] ? named : allocated;
    g_autofree char *usual_path = default_path(command[0]);
    g_autoptr(Rank) rank = rank_detect(command, path ? path : usual_path);
    Plan plan = {
        command, hosts,        path ? path : usual_path, topology_path, 5,    0,       0,
        10,      probes_links, !omits_sources,           is_summary,    NULL, on_hang, !path,
        rank};
    g_autoptr(GError) error = NULL;
    if (!read_quantities(&(Quantities){patience, size, last, hang_after}, &plan, &error))
        return cli_usage("%s", error->message);
    g_autofree char *with = g_strdup_printf("%s%s%s%s" WITH_LAST "%.0f", samples ? "sample," : "",
                                            counters ? "counters," : "", memory ? "memory," : "",
                                            is_summary ? "summary," : "", plan.last_s * 1e9);
    plan.with = with;
    if (rank && g_getenv(ENV_RUN_ID)) /* its launcher is traced already */
        return become(command, environ);
    g_autoptr(Topology) topology = topology_path ? topology_read(topology_path, &error) : NULL;
    if (topology_path && !topology)
        return cli_fail(error);
    return rank && rank->number ? run_other_rank(&plan) : record(&plan, g_steal_pointer(&topology));
}
