/* The job's own file calls. */
#include "analysis/causes/baseline.h"
#include "analysis/causes/table.h"
#include "analysis/model/file_use.h"

/* A call that moves less than a page costs more than its bytes do. */
enum { TINY_BYTES = 4096 };

/* The costliest, as an index of `uses`. An interpreter's modules belong to its start-up. */
static guint find_costliest(const Trace *trace, const FileUse *uses)
{
    guint worst = 0;
    for (guint i = 1; i <= trace->files->len; i++)
        if (!ARRAY_AT(TraceFile, trace->files, i - 1)->is_code &&
            uses[i].all_ns > uses[worst].all_ns)
            worst = i;
    return worst;
}

/* A replay cannot take out calls that were only counted, so the busiest task's are added. */
static double counted_ns(const Trace *trace)
{
    double most_ns = 0;
    ARRAY_EACH (const Task, task, trace->tasks) {
        double sum_ns = 0;
        ARRAY_EACH (const CountedCalls, total, task->totals)
            if (trace_site_region(trace, total->site)->activity == ACTIVITY_FILE)
                sum_ns += (double)total->exclusive_ns;
        most_ns = fmax(most_ns, sum_ns);
    }
    return most_ns;
}

static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    const Trace *trace = baseline->trace;
    g_autofree FileUse *uses = file_uses_of(trace, NULL);
    double all_ns = uses->all_ns, code_ns = 0;
    for (guint i = 1; i <= trace->files->len; i++)
        *(ARRAY_AT(TraceFile, trace->files, i - 1)->is_code ? &code_ns : &all_ns) += uses[i].all_ns;
    if (all_ns < (double)replays->least_ns)
        return 0;
    g_auto(Replay) without = baseline_replay_without(baseline, replays->is_not_own,
                                                     (Conditions){.has_instant_files = true});
    return (int64_t)(((double)(replays->quiet->wall_ns - without.wall_ns) + counted_ns(trace)) *
                     all_ns / (all_ns + code_ns));
}

static json_t *if_any(double value)
{
    return json_measure(value > 0 ? value : NAN);
}

static void add_habits(const Trace *trace, const FileUse *use, json_t *facts)
{
    const double *time_ns = use->time_ns;
    FileUseKind way = time_ns[USE_READ] > time_ns[USE_WRITE] ? USE_READ : USE_WRITE;
    double each_bytes = use->bytes[way] / use->calls[way], half_ns = use->all_ns / 2;
    int peers = ARRAY_AT(TraceStep, trace->steps, trace_task(trace, use->busiest)->step)->processes;
    json_object_update_new(
        facts,
        json_pack("{sb so so so so so}", "reads", way == USE_READ, "tiny_bytes",
                  if_any(time_ns[way] > half_ns && each_bytes < TINY_BYTES ? each_bytes : 0),
                  "transfers", if_any(use->calls[way]), "metadata_calls",
                  if_any(time_ns[USE_METADATA] > half_ns ? use->calls[USE_METADATA] : 0), "syncs",
                  if_any(time_ns[USE_SYNC] > use->all_ns / 3 ? use->calls[USE_SYNC] : 0), "loner",
                  peers > 1 && use->most_ns > 0.9 * use->all_ns ? json_pack("[i]", use->busiest)
                                                                : json_null()));
}

static void add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    const Trace *trace = baseline->trace;
    g_autofree FileUse *uses = file_uses_of(trace, NULL);
    const FileUse *use = &uses[find_costliest(trace, uses)];
    const TraceFile *file = trace_site_file(trace, use->site);
    double bytes = use->bytes[USE_READ] + use->bytes[USE_WRITE];
    json_object_update_new(
        facts, json_pack("{so so sb so so so so so}", "file", json_text(file ? file->name : NULL),
                         "system", json_text(file ? file_system_name(file->system) : NULL),
                         "is_remote", file && file_system_is_remote(file->system), "call",
                         json_text(trace_site_region(trace, use->site)->name), "source",
                         json_text(trace_site(trace, use->site)->source), "file_ns",
                         json_measure(use->most_ns), "bytes", if_any(bytes), "bytes_per_s",
                         if_any(1e9 * bytes / use->most_ns)));
    add_habits(trace, use, facts);
}

#define TRANSFERS "[{reads:if}reads|writes]"

const Cause cause_file_io = {
    .name = "file-io",
    .kind = KIND_OWN,
    .price = price,
    .add_facts = add_facts,
    .subject = "[reading and writing {file}|its files]",
    .evidence =
        "The job's own file calls took this time[, above all on {file}][ ({system})]: up to "
        "{file_ns:time} a {noun}, most of it in {call}[ at {source}].[ Reads and writes moved "
        "{bytes:bytes}, "
        "at "
        "{bytes_per_s:bytes}/s.][ There were {transfers:count} " TRANSFERS " of {tiny_bytes:bytes} "
        "on average.| Opening, closing and the like took most of the time, in "
        "{metadata_calls:count} calls.| It waited for the disk in {syncs:count} sync{syncs:s}.]"
        "[ Only {loner:tasks} did this, for all.]",
    .advice =
        "[{is_untraced:if}'pmon run' would show which files and calls take the "
        "time|{tiny_bytes:if}gather the small " TRANSFERS " in a buffer|{metadata_calls:if}keep "
        "the data in fewer files, and keep those open|{syncs:if}sync less often|"
        "[{reads:if}read|write] less, or while it computes][{loner:if}; let every {noun} take "
        "part, with MPI-IO][{is_remote:if}; or use a local disk] ({predicted_ns:time} with no time "
        "in file calls)",
    .untraced = "On {host}, the job waited for its files {share:percent} of the time " WHEN
                ". No other process was seen to wait for a disk.",
};
