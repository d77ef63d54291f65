/* Time before the ranks began their work. */
#include "analysis/causes/baseline.h"
#include "analysis/causes/table.h"

/* What a runtime takes to start on a quiet cluster is nothing that a user can mend; nor is a
 * start-up that is shorter than the second. */
static const double usual_enrolment_ns = 1e9, least_ns = 5e8;

typedef struct {
    double own_ns;       /* of the rank that took longest outside the runtime */
    double enrolment_ns; /* of the one that waited least for the others */
    bool has_imports;
} Startup;

static Startup startup_of(const Model *model, int index)
{
    const Task *task = trace_task(model->trace, index);
    Startup startup = {0};
    for (uint32_t i = 1; i <= task->ready; i++) {
        const Event *event = task_event(task, i);
        const TraceFile *file = trace_site_file(model->trace, event_site(event));
        startup.has_imports |= file && file->is_code;
        *(event->activity == ACTIVITY_COMPUTE || event->activity == ACTIVITY_FILE
              ? &startup.own_ns
              : &startup.enrolment_ns) += (double)(event->time_ns - event[-1].time_ns) -
                                          model_delay_ns(model, (EventRef){index, i});
    }
    return startup;
}

static Startup sum_steps(const Model *model)
{
    const Trace *trace = model->trace;
    g_autofree Startup *steps = g_new0(Startup, trace->steps->len);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        Startup own = startup_of(model, index), *step = &steps[task->step];
        if (task->ready)
            *step = (Startup){fmax(step->own_ns, own.own_ns),
                              step->own_ns > 0 ? fmin(step->enrolment_ns, own.enrolment_ns)
                                               : own.enrolment_ns,
                              step->has_imports || own.has_imports};
    }
    Startup sum = {0};
    for (const Startup *step = steps; step < steps + trace->steps->len; step++)
        sum = (Startup){sum.own_ns + step->own_ns,
                        sum.enrolment_ns + fmax(step->enrolment_ns - usual_enrolment_ns, 0),
                        sum.has_imports || step->has_imports};
    return sum;
}

static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    Startup startup = sum_steps(baseline->model);
    double lost_ns = startup.own_ns + startup.enrolment_ns;
    return lost_ns >= least_ns ? (int64_t)lost_ns : 0;
}

static void add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    Startup startup = sum_steps(baseline->model);
    json_object_update_new(facts,
                           json_pack("{sb sb}", "by_runtime", startup.enrolment_ns > startup.own_ns,
                                     "by_imports", startup.has_imports));
}

const Cause cause_startup = {
    .name = "startup",
    .kind = KIND_OWN,
    .price = price,
    .add_facts = add_facts,
    .subject = "starting up",
    .evidence = "Starting up took this long before the {noun}s began their work: "
                "[{by_runtime:if}most of it in the runtime's first call|{by_imports:if}Python was "
                "importing its modules|the program ran so long before its first call of the "
                "runtime].",
    .advice = "[{by_runtime:if}ask the administrator how the launcher and the fabric are set up|"
              "{by_imports:if}import less, or later; 'python -X importtime' shows what takes the "
              "time|do less at the start, or more work in each run]" PREDICTED,
};
