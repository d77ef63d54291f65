#include "analysis/explain/wording.h"
#include "analysis/untraced/diagnosis.h"
#include "common/cli.h"
#include "pmon/commands.h"
#include "pmon/untraced/picture.h"
#include "pmon/untraced/records.h"
#include "pmon/untraced/slurm.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Between Slurm's clock and a host's, and for a prolog. */
static const double early_s = 60;

/* With no id, it is the one that had most of the hosts, and then most CPU time. */
static UntracedJob *choose(const JobRecords *records, const json_t *request, const char *program)
{
    UntracedJob *best = NULL;
    double most_s = 0;
    for (size_t i = 0;
         i < json_array_size(records->groups) && !(best && member_text(request, "job")); i++) {
        g_autoptr(UntracedJob) job =
            untraced_job_new(json_incref(json_array_get(records->groups, i)),
                             member_number(request, "from_s"), member_number(request, "to_s"));
        double cpu_s = untraced_sum(job, NULL, JOB_CPU, job->from_s, job->to_s);
        if ((program && strncmp(program, job->program, 15) != 0) ||
            (best && (job->hosts->len != best->hosts->len ? job->hosts->len < best->hosts->len
                                                          : cpu_s <= most_s)))
            continue;
        g_clear_pointer(&best, untraced_job_free);
        best = g_steal_pointer(&job);
        most_s = cpu_s;
    }
    return best;
}

/* If the hosts that were asked are the job's, all that gave nothing; else only the silent. */
static json_t *list_unheard(const JobRecords *records, const UntracedJob *job, bool are_its_own)
{
    json_t *unheard = are_its_own ? json_array() : json_incref(records->silent);
    for (char **host = records->fleet->names; are_its_own && *host; host++) {
        bool is_silent = false;
        for (size_t i = 0; i < json_array_size(records->silent); i++)
            is_silent |= g_str_equal(json_string_value(json_array_get(records->silent, i)), *host);
        if (is_silent || !g_ptr_array_find_with_equal_func(job->hosts, *host, g_str_equal, NULL))
            json_array_append_new(unheard, json_text(*host));
    }
    return unheard;
}

static int say_not_found(const JobRecords *records, const char *id, const char *program,
                         const json_t *batch)
{
    g_autofree char *hosts = hostlist_format(records->fleet->names);
    if (batch && !member_text(batch, "hosts"))
        cli_say("job %s has not started: it is %s.", id, member_text(batch, "state"));
    else if (id && json_array_size(records->silent) == g_strv_length(records->fleet->names))
        cli_say("job %s cannot be looked up, as no pmond on %s answered.", id, hosts);
    else if (batch)
        cli_say("Slurm says that job %s is %s, but there is no record of it on %s%s. pmond may "
                "miss a job of under 5 s.",
                id, member_text(batch, "state"), hosts,
                records->sees_all ? "" : ", or it is another user's");
    else if (id)
        cli_say(
            "there is no record of a job %s%s on %s.%s", id, records->sees_all ? "" : " of yours",
            hosts,
            strchr(id, '_')
                ? " Without Slurm, an array's task goes by its own number, which 'pmon jobs' lists."
                : "");
    else
        cli_say("there is no record on %s of %s of that user's in that time.", hosts,
                program ? program : "a busy program");
    return EXIT_FAILURE;
}

static void print(const UntracedJob *job, const json_t *diagnosis, bool as_json)
{
    if (as_json) {
        g_autoptr(json_t) document = untraced_to_document(job, diagnosis);
        document_print(document);
    } else {
        g_autoptr(GString) text = diagnosis_to_text(diagnosis, false);
        fputs(text->str, stdout);
    }
}

int job_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon job",
        .usage = "JOBID | HOSTS --from TIME [--to TIME]  [--json] [-o FILE]",
        .about =
            "Say what held up a job that nobody traced, from what pmond recorded on its hosts.\n"
            "With no batch system, name its hosts and its time. It is then the program of yours "
            "that "
            "ran on most of those hosts.",
        .examples = "pmon job 1234\npmon job 1234 -o report.pdf\npmon job --hosts 'n[1-8]' --from "
                    "'yesterday 22:00' --to 06:00"};
    HostOptions chosen = {0};
    g_autofree char *from = NULL, *to = NULL, *user = NULL, *program = NULL, *output = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        CLI_TEXT("from", 0, &from, "TIME", "such as -2h, 'yesterday 02:00' or 2026-03-01T02:00"),
        CLI_TEXT("to", 0, &to, "TIME", "(default: now)"),
        CLI_TEXT("program", 0, &program, "NAME", "with no JOBID: the job's program"),
        CLI_TEXT("user", 0, &user, "USER", "with no JOBID: its user, if you may see all"),
        CLI_TEXT("output", 'o', &output, "FILE",
                 "also draw it, as .pdf, .html, .png, .svg, .gif or .mp4"),
        CLI_FLAG("json", &as_json, "print a pmon-job document"),
        CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 0, 1);
    const char *id = words[0];
    if (id && (program || user))
        return cli_usage("--program and --user are for a job with no id");
    if (id ? !*id : !from)
        return cli_usage(
            "give a job's id, or else --from and perhaps its hosts, --program and --user");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) batch = id ? slurm_ask_job(id) : NULL,
                      request = json_pack("{ss sb}", "op", "jobs.read", "programs", !id);
    json_object_set_new(request, id ? "job" : "uid",
                        id ? json_text(batch ? member_text(batch, "id") : id)
                           : json_integer(getuid()));
    if (member_number(batch, "from_s") > 0)
        json_object_set_new(request, "from_s", json_real(member_number(batch, "from_s") - early_s));
    if (!job_request_narrow(request, from, to, user, &error))
        return cli_usage("%s", error->message);
    bool has_own_hosts = member_text(batch, "hosts") && !chosen.list && !chosen.file;
    chosen.list = has_own_hosts ? g_strdup(member_text(batch, "hosts")) : chosen.list;

    bool has_named_hosts = !id && (chosen.list || chosen.file);
    g_autoptr(JobRecords) records = job_records_ask(&chosen, json_incref(request), &error);
    if (!records)
        return cli_fail(error);
    g_autoptr(UntracedJob) job = choose(records, request, program);
    if (!job)
        return say_not_found(records, id, program, batch);
    g_autoptr(json_t) unheard = list_unheard(records, job, has_own_hosts);
    job->unheard = unheard;
    job->batch = batch;
    job->may_be_wider = has_named_hosts && job->hosts->len < records->fleet->count;
    job->is_running &= id || !(member_number(request, "to_s") <= clock_wall_s());
    /* The daemons see its end only at their next look. */
    job->is_running &= !batch || g_strv_contains((const char *[]){"RUNNING", "SUSPENDED", NULL},
                                                 member_text(batch, "state"));
    if (batch && !strchr(id, '_') && strchr(member_text(batch, "label"), '_'))
        cli_say("job %s is of an array, and this is only its task %s.", id,
                member_text(batch, "label"));
    g_autoptr(json_t) diagnosis = job_records_diagnose(records, job);
    print(job, diagnosis, as_json);
    fflush(stdout);
    return !output || job_picture_draw(job, diagnosis, output, &error) ? EXIT_SUCCESS
                                                                       : cli_fail(error);
}
