#include "loadview/states.h"

#include "analysis/explain/findings_text.h"

#include <math.h>

const Colour state_colours[STATE_COUNT] = {COLOUR_COMPUTE, COLOUR_RUNNABLE, COLOUR_TROUBLE,
                                           COLOUR_SEND,    COLOUR_MANAGE,   COLOUR_COLLECTIVE,
                                           COLOUR_HELD_UP, COLOUR_WAIT};

static float *columns_of(const States *states, int task, State state)
{
    return states->shares + ((size_t)task * STATE_COUNT + state) * (size_t)states->columns;
}

static State state_of(const Moment *moment)
{
    static const State by_activity[ACTIVITY_COUNT] = {
        [ACTIVITY_COMPUTE] = STATE_COMPUTING, [ACTIVITY_SEND] = STATE_SENDING,
        [ACTIVITY_RECEIVE] = STATE_WAITING,   [ACTIVITY_COLLECTIVE] = STATE_COLLECTIVE,
        [ACTIVITY_MANAGE] = STATE_MANAGING,   [ACTIVITY_PACK] = STATE_SENDING,
        [ACTIVITY_FILE] = STATE_MANAGING};
    return by_activity[moment->activity];
}

static void reassign(States *states, const Scene *scene, Point point, State to, int64_t from_ns,
                     int64_t to_ns, double share)
{
    State from = state_of(trace_moment(scene->trace, point));
    scene_accumulate(scene, columns_of(states, point.task, from), from_ns, to_ns, -share);
    scene_accumulate(scene, columns_of(states, point.task, to), from_ns, to_ns, share);
}

States *states_new(const Scene *scene)
{
    const Trace *trace = scene->trace;
    States *states = g_new0(States, 1);
    states->columns = scene_columns(scene);
    states->shares = g_new0(float, (size_t)trace->tasks->len *STATE_COUNT *(size_t)states->columns);
    for (int index = 0; index < (int)trace->tasks->len; index++) {
        const Task *task = trace_task(trace, index);
        for (const Moment *moment = task_moment(task, 0) + 1; moment <= task_end(task); moment++)
            scene_accumulate(scene, columns_of(states, index, state_of(moment)), moment[-1].time_ns,
                             moment->time_ns, 1);
    }
    for (int task = 0; task < trace_task_count(trace); task++)
        ARRAY_EACH (const Theft, theft,
                    &explanation_model(scene->explanation)->thefts.of_task[task])
            reassign(states, scene, (Point){task, theft->moment},
                     scene->is_trouble[theft->culprit] ? STATE_ROBBED : STATE_RUNNABLE,
                     theft->from_ns, theft->to_ns,
                     fmin((double)theft->taken_ns / (double)(theft->to_ns - theft->from_ns), 1));
    /* Only the costliest finding's: two findings' waits may be the same waits. */
    if (scene->explanation->findings->len)
        ARRAY_EACH (const Holdup, holdup,
                    ARRAY_AT(Finding, scene->explanation->findings, 0)->holdups)
            reassign(states, scene, holdup->point, STATE_HELD_UP, holdup->from_ns, holdup->to_ns,
                     1);
    for (int task = 0; task < (int)trace->tasks->len; task++)
        for (State state = 0; state < STATE_COUNT; state++)
            for (int column = 0; column < states->columns; column++)
                states->is_used[state] |= columns_of(states, task, state)[column] > 0.1F;
    return states;
}

void states_free(States *states)
{
    g_free(states->shares);
    g_free(states);
}

State states_at(const States *states, const Scene *scene, int task, int64_t time_ns)
{
    int column = (int)fmin(fmax(scene_x(scene, time_ns) - scene->plot.x, 0), states->columns - 1);
    State most = 0;
    for (State state = 1; state < STATE_COUNT; state++)
        most = columns_of(states, task, state)[column] > columns_of(states, task, most)[column]
                   ? state
                   : most;
    if (columns_of(states, task, STATE_ROBBED)[column] > 0.25F)
        return STATE_ROBBED;
    return columns_of(states, task, most)[column] > 0.05F ? most : STATE_COUNT;
}

void states_draw_task(Canvas *canvas, const States *states, const Scene *scene, int task)
{
    Box row = {scene->plot.x, scene->task_top[task], scene->plot.width,
               scene->task_height - floor(fmin(scene->task_height / 6, 2))};
    g_autofree float *low = g_new0(float, states->columns), *high = g_new0(float, states->columns);
    for (State state = 0; state < STATE_COUNT; state++) {
        for (int column = 0; column < states->columns; column++) {
            low[column] = high[column];
            high[column] += fmaxf(columns_of(states, task, state)[column], 0);
        }
        fill_columns(canvas, row, low, high, states->columns, state_colours[state]);
    }
}

double states_draw_legend(Canvas *canvas, const States *states, const Scene *scene, Spot at)
{
    const Explanation *explanation = scene->explanation;
    const Finding *first =
        explanation->findings->len ? ARRAY_AT(Finding, explanation->findings, 0) : NULL;
    g_autofree char *subject = first ? words_for_culprit(explanation, first) : g_strdup("");
    g_autofree char *robbed = explanation->findings->len == 1
                                  ? g_strconcat("time taken by ", subject, NULL)
                                  : g_strdup("time taken");
    g_autofree char *held_up =
        g_strconcat("waiting because of ",
                    first && finding_culprit(explanation, first)->link == NOBODY &&
                            finding_culprit(explanation, first)->host != NOBODY
                        ? trace_host(scene->trace, finding_culprit(explanation, first)->host)->id
                        : subject,
                    NULL);
    const struct {
        State state;
        const char *meaning;
    } keys[] = {{STATE_COMPUTING, "computing"},   {STATE_ROBBED, robbed},
                {STATE_HELD_UP, held_up},         {STATE_WAITING, "waiting for a message"},
                {STATE_RUNNABLE, "off its CPU"},  {STATE_SENDING, "sending"},
                {STATE_COLLECTIVE, "collective"}, {STATE_MANAGING, "other call"}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (states->is_used[keys[i].state])
            at.x += label_key(canvas, at, state_colours[keys[i].state], keys[i].meaning);
    return at.x;
}
