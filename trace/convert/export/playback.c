#include "trace/convert/export/playback.h"

#include "common/parallel.h"

typedef struct {
    int32_t site;
    bool is_shown;
} Frame;

typedef struct {
    int task, host;
    GArray *queue, *frames;
    guint given;
    uint32_t next; /* event, or a host's sample */
    uint32_t send, collective_call, amount, mark, untimed;
    uint32_t known; /* a bit for each measure of load that has a value */
    bool has_begun, has_ended;
} Player;

struct Playback {
    Export *export;
    GArray *players;
    Heap order;
    Player *last; /* whose event was given last */
};

static PlaybackEvent *emit(Player *player, PlayKind kind, int64_t time_ns)
{
    PlaybackEvent *played =
        ARRAY_AT(PlaybackEvent, g_array_set_size(player->queue, player->queue->len + 1),
                 player->queue->len - 1);
    *played =
        (PlaybackEvent){time_ns, kind, player->task, player->host, .calls = 1, .peer = NOBODY};
    return played;
}

static bool has_event(const Export *export, int task, uint32_t event, uint32_t within)
{
    const Task *owner = trace_task(export->trace, task);
    return export->filter->has_task[task] &&
           filter_has_time(export->filter, task_event(owner, event)->time_ns) &&
           export->filter->has_place[task_event(owner, MIN(within, owner->events->len - 1))->place];
}

static bool has_send(const Export *export, Ref ref)
{
    const Send *send = trace_send(export->trace, ref);
    return send->kind != END_UNSEEN && filter_has_tag(export->filter, send->tag) &&
           has_event(export, ref.task, send->event, send->event + 1);
}

static bool has_receipt(const Export *export, Ref ref)
{
    const Receipt *receipt = trace_receipt(export->trace, ref);
    return filter_has_tag(export->filter, receipt->tag) &&
           has_event(export, ref.task, receipt->event, receipt->event);
}

static uint64_t message_id(Ref send)
{
    return (uint64_t)(send.task + 1) << 32 | send.index;
}

static bool has_completion(const Export *export, int task, const Send *send)
{
    return send->flags & MESSAGE_DEFERRED && send->done &&
           filter_has_time(export->filter,
                           task_event(trace_task(export->trace, task), send->done)->time_ns);
}

static void emit_send(const Export *export, Player *player, PlayKind kind, uint32_t index,
                      int64_t time_ns)
{
    Ref own = {player->task, index};
    const Send *send = trace_send(export->trace, own);
    if (!has_send(export, own) || (kind == PLAY_SENT && !has_completion(export, own.task, send)))
        return;
    bool is_whole = send_is_matched(send) && has_receipt(export, send->receipt);
    PlaybackEvent *played = emit(player, kind, time_ns);
    played->peer =
        send_is_matched(send) ? send->receipt.task : export_peer(export, own.task, send->peer);
    played->tag = send->tag;
    played->context = is_whole                       ? send->context
                      : send->receipt.task == NOBODY ? CONTEXT_UNMATCHED_SEND
                                                     : CONTEXT_LONE_SEND;
    played->bytes = send->bytes;
    played->id = is_whole ? message_id(own) : 0;
    played->index = index;
    played->is_deferred = has_completion(export, own.task, send);
    played->is_internal = send->kind == END_OF_COLLECTIVE;
}

static void emit_receipt(const Export *export, Player *player, PlayKind kind, uint32_t index,
                         int64_t time_ns)
{
    const Task *task = trace_task(export->trace, player->task);
    const Receipt *receipt = task_receipt(task, index);
    if (!has_receipt(export, (Ref){player->task, index}))
        return;
    bool is_whole = receipt->send.task >= 0 && has_send(export, receipt->send);
    PlaybackEvent *played = emit(player, kind, time_ns);
    played->peer = receipt->send.task >= 0 ? receipt->send.task
                                           : export_peer(export, player->task, receipt->peer);
    played->tag = receipt->tag;
    played->context = is_whole                       ? receipt->context
                      : receipt->send.task == NOBODY ? CONTEXT_UNMATCHED_RECEIVE
                                                     : CONTEXT_LONE_RECEIVE;
    played->bytes = receipt->bytes;
    played->id = is_whole ? message_id(receipt->send) : 0;
    played->index = index;
    played->is_deferred = receipt->is_posted;
    played->posted_ns =
        played->is_deferred
            ? filter_clip(export->filter, task_event(task, receipt->posted)->time_ns)
            : task_event(task, receipt->event)->time_ns;
    played->is_internal = receipt->kind == END_OF_COLLECTIVE;
}

static void emit_collective_call(Export *export, Player *player, PlayKind kind, uint32_t index,
                                 int64_t time_ns)
{
    const Task *task = trace_task(export->trace, player->task);
    const CollectiveCall *collective_call = task_collective_call(task, index);
    bool has_entry =
        has_event(export, player->task, collective_call->event, collective_call->event + 1);
    if (!collective_call->left || !collective_call->has_entered)
        losses_add(export->losses, "halves of collectives",
                   has_entry && (kind == PLAY_COLLECTIVE_BEGIN));
    if (!collective_call->left || !collective_call->has_entered || !has_entry ||
        !filter_has_time(export->filter, task_event(task, collective_call->left)->time_ns))
        return;
    PlaybackEvent *played = emit(player, kind, time_ns);
    played->collective_call = collective_call;
    played->context = collective_call->context;
    played->bytes = collective_call->bytes;
    played->index = index;
    played->site = event_site(task_event(task, collective_call->event + 1));
    played->is_deferred =
        task_has_step_between(task, collective_call->event, collective_call->left);
    played->peer = trace_collective(export->trace, collective_call)->members
                       ? trace_collective(export->trace, collective_call)->root.task
                       : NOBODY;
}

/* Calls that were not timed are one state of no length. */
static void emit_counted(const Export *export, Player *player, int64_t time_ns, int32_t site,
                         uint64_t calls, uint64_t bytes)
{
    if (!export->filter->has_place[site + 1])
        return;
    emit(player, PLAY_ENTER, time_ns)->site = site;
    PlaybackEvent *left = emit(player, PLAY_LEAVE, time_ns);
    left->site = site;
    left->calls = calls;
    left->bytes = bytes;
}

static void leave(Player *player, int64_t time_ns, Amount amount)
{
    Frame frame = *ARRAY_AT(Frame, player->frames, player->frames->len - 1);
    g_array_set_size(player->frames, player->frames->len - 1);
    if (!frame.is_shown || !player->has_begun)
        return;
    PlaybackEvent *left = emit(player, PLAY_LEAVE, time_ns);
    left->site = frame.site;
    left->calls = amount.calls;
    left->bytes = amount.bytes;
}

static void begin(Player *player, int64_t time_ns)
{
    player->has_begun = true;
    emit(player, PLAY_BEGIN, time_ns);
    ARRAY_EACH (const Frame, frame, player->frames)
        if (frame->is_shown)
            emit(player, PLAY_ENTER, time_ns)->site = frame->site;
}

/* A receive that began before the window begins with it. */
static void post_earlier(const Export *export, Player *player, int64_t time_ns)
{
    for (uint32_t event = 0; event < player->next; event++)
        for (uint32_t link = *SIDE_TABLE_AT(uint32_t, export->first_posted, player->task, event);
             link; link = *SIDE_TABLE_AT(uint32_t, export->next_posted, player->task, link - 1))
            emit_receipt(export, player, PLAY_POST, link - 1, time_ns);
}

static void end(const Export *export, Player *player, int64_t time_ns)
{
    const Task *task = trace_task(export->trace, player->task);
    player->has_ended = true;
    if (!player->has_begun)
        return;
    bool is_unfinished =
        !task->has_ended && export->trace->unfinished_mark && player->next == task->events->len;
    while (player->frames->len && !is_unfinished)
        leave(player, time_ns, (Amount){.calls = 1});
    if (filter_has_all_time(export->filter, export->trace))
        ARRAY_EACH (const CountedCalls, total, task->totals)
            emit_counted(export, player, time_ns, total->site, total->calls, total->bytes);
    if (is_unfinished)
        emit(player, PLAY_MARK, time_ns)->site = export->trace->unfinished_mark - 1;
    while (player->frames->len)
        leave(player, time_ns, (Amount){.calls = 1});
    emit(player, PLAY_END, time_ns);
}

static void play_arrivals(Export *export, Player *player, const Task *task, const Event *event)
{
    if (event->need == NEEDS_MESSAGE)
        emit_receipt(export, player, PLAY_RECEIVE, event->index, event->time_ns);
    else if (event->need == NEEDS_DEPARTURE)
        emit_send(export, player, PLAY_SENT, event->index, event->time_ns);
    else if (event->need == NEEDS_COLLECTIVE)
        emit_collective_call(export, player, PLAY_COLLECTIVE_END, event->index, event->time_ns);
    for (const Untimed *untimed;
         player->untimed < task->untimed->len &&
         ((untimed = ARRAY_AT(Untimed, task->untimed, player->untimed))->event <= player->next ||
          event == task_end(task));
         player->untimed++)
        if (player->has_begun)
            emit_counted(export, player, event->time_ns, untimed->site, untimed->calls, 0);
    for (const TraceMark *mark;
         player->mark < task->marks->len &&
         (mark = ARRAY_AT(TraceMark, task->marks, player->mark))->event <= player->next;
         player->mark++) {
        if (!player->has_begun)
            continue;
        PlaybackEvent *played =
            emit(player, mark->is_counter ? PLAY_COUNTER : PLAY_MARK, event->time_ns);
        played->site = mark->region;
        played->value = mark->value;
    }
}

static void play_starts(Export *export, Player *player, const Task *task, int64_t time_ns)
{
    for (uint32_t link = *SIDE_TABLE_AT(uint32_t, export->first_posted, player->task, player->next);
         link && player->has_begun;
         link = *SIDE_TABLE_AT(uint32_t, export->next_posted, player->task, link - 1))
        emit_receipt(export, player, PLAY_POST, link - 1, time_ns);
    for (; player->send < task->sends->len && task_send(task, player->send)->event <= player->next;
         player->send++)
        emit_send(export, player, PLAY_SEND, player->send, time_ns);
    for (; player->collective_call < task->collective_calls->len &&
           task_collective_call(task, player->collective_call)->event <= player->next;
         player->collective_call++)
        emit_collective_call(export, player, PLAY_COLLECTIVE_BEGIN, player->collective_call,
                             time_ns);
}

static void play_event(Export *export, Player *player)
{
    const Filter *filter = export->filter;
    const Task *task = trace_task(export->trace, player->task);
    const Event *event = task_event(task, player->next);
    if (!player->has_begun && event->time_ns >= filter->from_ns &&
        task_event(task, 0)->time_ns <= filter->to_ns) {
        begin(player, MAX(task_event(task, 0)->time_ns, filter->from_ns));
        post_earlier(export, player, MAX(task_event(task, 0)->time_ns, filter->from_ns));
    }
    if (event->time_ns > filter->to_ns) {
        end(export, player, filter->to_ns);
        return;
    }
    play_arrivals(export, player, task, event);
    if (event->step == STEP_LEAVE && player->frames->len) {
        leave(player, event->time_ns,
              event->has_amount ? *ARRAY_AT(Amount, task->amounts, player->amount++)
                                : (Amount){.calls = 1});
    } else if (event->step == STEP_ENTER) {
        Frame frame = {event_site(event + 1), filter->has_place[event[1].place]};
        g_array_append_val(player->frames, frame);
        if (frame.is_shown && player->has_begun)
            emit(player, PLAY_ENTER, event->time_ns)->site = frame.site;
    }
    play_starts(export, player, task, event->time_ns);
    if (++player->next % 4096 == 0)
        progress_add(4096);
    if (player->next == task->events->len)
        end(export, player, event->time_ns);
}

static void emit_load(Player *player, int64_t time_ns, const HostLoad *load)
{
    uint32_t known = 0;
    for (int i = 0; i < LOAD_COUNT; i++)
        known |= (uint32_t)!isnan(load->value[i]) << i;
    PlaybackEvent *played = emit(player, PLAY_LOAD, time_ns);
    played->load = load;
    played->lapses = player->known & ~known;
    player->known = known;
}

static void play_sample(const Export *export, Player *player)
{
    const GArray *samples = trace_host(export->trace, player->host)->samples;
    if ((player->has_ended = player->next == samples->len))
        return;
    const HostSample *sample = ARRAY_AT(HostSample, samples, player->next++);
    int64_t from_ns =
        MAX(sample_start_ns(sample), player->next > 1 ? sample[-1].time_ns : INT64_MIN);
    if (sample->time_ns <= export->filter->from_ns || from_ns >= export->filter->to_ns)
        return;
    emit_load(player, MAX(from_ns, export->filter->from_ns), &sample->load);
    /* Aligning the clocks leaves far shorter gaps than this. */
    int64_t resumed_ns = player->next < samples->len ? sample_start_ns(sample + 1) : INT64_MAX;
    if (MIN(resumed_ns, export->filter->to_ns) - sample->time_ns > sample->load.span_ns / 100)
        emit_load(player, sample->time_ns, &export->unknown_load);
}

void playback_lose_lapses(Export *export, const PlaybackEvent *event)
{
    losses_add(export->losses, "stretches of unknown load, in which the value before holds on",
               event->lapses != 0);
}

/* Or NULL, if it has no more. */
static const PlaybackEvent *upcoming(Export *export, Player *player)
{
    if (player->given == player->queue->len)
        player->given = g_array_set_size(player->queue, 0)->len;
    while (!player->queue->len && !player->has_ended) {
        if (player->task == NOBODY)
            play_sample(export, player);
        else
            play_event(export, player);
    }
    return player->queue->len ? ARRAY_AT(PlaybackEvent, player->queue, player->given) : NULL;
}

static void add_player(Playback *playback, int task, int host)
{
    Player player = {task, task == NOBODY ? host : trace_task(playback->export->trace, task)->host,
                     g_array_new(FALSE, FALSE, sizeof(PlaybackEvent)), ARRAY_OF(Frame), .given = 0};
    const PlaybackEvent *first = upcoming(playback->export, &player);
    if (first)
        heap_push(&playback->order, (double)first->time_ns, playback->players->len);
    g_array_append_val(playback->players, player);
}

static Playback *playback_new(Export *export)
{
    return g_memdup2(&(Playback){.export = export, .players = ARRAY_OF(Player)}, sizeof(Playback));
}

Playback *playback_of_one(Export *export, int task, int host)
{
    Playback *playback = playback_new(export);
    add_player(playback, task, host);
    return playback;
}

Playback *playback_of_all(Export *export)
{
    Playback *playback = playback_new(export);
    for (int host = 0; host < (int)export->trace->hosts->len; host++)
        if (export->has_host[host])
            add_player(playback, NOBODY, host);
    for (int task = 0; task < trace_task_count(export->trace); task++)
        if (export->filter->has_task[task])
            add_player(playback, task, NOBODY);
    return playback;
}

void playback_free(Playback *playback)
{
    ARRAY_EACH (Player, player, playback->players) {
        g_array_unref(player->queue);
        g_array_unref(player->frames);
    }
    g_array_unref(playback->players);
    g_free(playback->order.items);
    g_free(playback);
}

const PlaybackEvent *playback_next(Playback *playback)
{
    if (cli_interruption())
        return NULL;
    Player *player = playback->last;
    const PlaybackEvent *next = player ? upcoming(playback->export, player) : NULL;
    if (!next || (playback->order.count && playback->order.items[0].key < (double)next->time_ns)) {
        if (next)
            heap_push(&playback->order, (double)next->time_ns,
                      (uint64_t)(player - ARRAY_AT(Player, playback->players, 0)));
        if (!playback->order.count)
            return NULL;
        player = playback->last =
            ARRAY_AT(Player, playback->players, heap_pop(&playback->order).value);
    }
    return ARRAY_AT(PlaybackEvent, player->queue, player->given++);
}
