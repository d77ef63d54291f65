#include "pmond/run_requests.h"

#include "loadmon/thread_stat.h"

#include <errno.h>
#include <zstd.h>

enum { MAX_STREAMS_AT_A_LOOK = 512 };

static HeldRun *run_of(Request *request, uid_t uid)
{
    const Runs *runs = request->components->runs;
    const char *id = member_text(request->head, "run"), *why = runs_why_dropped(runs, uid, id);
    HeldRun *run = runs_find(runs, uid, id);
    if (!run && why)
        request_refuse(request, "what it held of this run was dropped %s.", why);
    else if (!run)
        request_refuse(request, "it holds no such run of yours. Was the host restarted?");
    return run;
}

static HeldRun *requesters_run(Request *request)
{
    const json_t *owner = json_object_get(request->head, "owner");
    uid_t uid = owner ? (uid_t)json_integer_value(owner) : request->requester.uid;
    if (uid == request->requester.uid || request->requester.uid == 0)
        return run_of(request, uid);
    request_refuse(request, "only a job's owner and root may see or steer it.");
    return NULL;
}

static const HeldStream *stream_of(const Request *request, const HeldRun *run)
{
    int64_t index = member_integer(request->head, "stream");
    return index >= 0 && index < run->streams->len ? run->streams->pdata[index] : NULL;
}

void handle_run_open(Request *request)
{
    Runs *runs = request->components->runs;
    HeldRun *run =
        runs_find_or_add(runs, request->requester.uid, member_text(request->head, "run"));
    if (!run) {
        request_refuse(request, "you have the limit of %d runs open here.", MAX_RUNS_PER_USER);
        return;
    }
    if (request->requester.pid && !run->path)
        run->path = g_strdup(member_text(request->head, "path"));
    run->job.launcher = request->requester.pid ? request->requester.pid : run->job.launcher;
    run->job.sees_all = request->requester.sees_all;
    runs_keep_active(runs, run);
    request_reply(request, json_pack("{ss so}", "instance", request->daemon->instance, "host",
                                     json_text(request->daemon->config->name)));
}

/* Where each rank has a `pmon run` of its own, this may come before the first has opened the run.
 */
void handle_run_join(Request *request)
{
    uid_t uid = (uid_t)member_integer(request->head, "uid");
    const HeldRun *run =
        member_flag(request->head, "is_first")
            ? runs_find_or_add(request->components->runs, uid, member_text(request->head, "run"))
            : NULL;
    if (!run && !(run = run_of(request, uid)))
        return;
    const char *instance = member_text(request->head, "instance");
    if (instance && !json_object_get(run->joined, instance))
        json_object_set_new(run->joined, instance,
                            json_pack("{ss ss}", "host", member_text(request->head, "host"),
                                      "address", address_text(&request->requester.address).text));
    request_reply(request, NULL);
}

void handle_run_status(Request *request)
{
    HeldRun *run = requesters_run(request);
    if (!run)
        return;
    runs_keep_active(request->components->runs, run);
    json_int_t spawned = 0, children = 0;
    POINTERS_EACH (const HeldStream, stream, run->streams) {
        StreamHeader header;
        bool is_read =
            !stream->size && pread(stream->fd, &header, sizeof header, 0) == sizeof header;
        spawned += is_read ? header.spawned : stream->spawned;
        children += is_read ? header.parent_task != 0 : stream->is_child;
    }
    request_reply(
        request,
        json_pack("{sI ss? sI so so ss si si sI sI sO}", "unrecorded_threads",
                  (json_int_t)(run->budget ? run->budget->unrecorded_threads : 0), "sampling_error",
                  run->samples.error ? g_strerror(run->samples.error) : NULL, "clock_ns",
                  (json_int_t)clock_now_ns(), "host", json_text(request->daemon->config->name),
                  "path", json_text(run->path), "instance", request->daemon->instance, "streams",
                  (int)run->streams->len, "live", run->live_streams, "spawned", spawned, "children",
                  children, "joined", run->joined));
}

void handle_run_probe(Request *request)
{
    const HeldRun *run = run_of(request, request->requester.uid);
    if (!run)
        return;
    const json_t *routes = json_object_get(request->head, "routes");
    if (routes && run->live_streams && request->daemon->config->path_probes)
        route_probes_aim(run->probes, routes);
    json_t *reply = route_probes_status(run->probes);
    json_object_set_new(reply, "live", json_integer(run->live_streams));
    request_reply(request, reply);
}

void handle_run_read(Request *request)
{
    HeldRun *run = requesters_run(request);
    if (!run)
        return;
    const HeldStream *stream = stream_of(request, run);
    if (!stream && member_integer(request->head, "stream") != -1) {
        request_refuse(request, "cannot read that stream: there is none.");
        return;
    }
    run->active_ns = clock_now_ns(); /* it must not give way now */
    g_autofree char *piece = g_malloc(WIRE_PIECE_BYTES);
    size_t wanted = (size_t)CLAMP(member_integer(request->head, "size"), 0, WIRE_PIECE_BYTES);
    int64_t offset = CLAMP(member_integer(request->head, "offset"), 0, INT64_MAX / 2);
    ssize_t size = stream ? held_stream_read(stream, &run->archive, piece, wanted, (uint64_t)offset)
                          : pread(run->samples.fd, piece, wanted, offset);
    if (size < 0) {
        request_refuse(request, "cannot read that stream: %s.", g_strerror(errno));
        return;
    }
    /* Only if that makes it smaller, so that it still fits a message. */
    g_autofree char *packed =
        member_flag(request->head, "may_pack") ? g_malloc((size_t)size) : NULL;
    size_t packed_size = packed ? ZSTD_compress(packed, (size_t)size, piece, (size_t)size, 1) : 0;
    bool is_packed = packed && !ZSTD_isError(packed_size);
    g_autoptr(GBytes) body =
        g_bytes_new(is_packed ? packed : piece, is_packed ? packed_size : (size_t)size);
    request_reply_with(request, is_packed ? json_pack("{sb}", "packed", true) : NULL, body);
}

void handle_run_close(Request *request)
{
    HeldRun *run = requesters_run(request);
    if (!run)
        return;
    bool is_drop = member_flag(request->head, "drop");
    if (is_drop && run->live_streams) {
        request_refuse(request, "that run's job is still going.");
        return;
    }
    runs_close(request->components->runs, run, is_drop ? "by 'pmon spool --drop'" : NULL);
    request_reply(request, NULL);
}

void handle_run_list(Request *request)
{
    json_t *list = json_array();
    POINTERS_EACH (const HeldRun, run, runs_list(request->components->runs)) {
        if (run->job.uid != request->requester.uid && request->requester.uid != 0)
            continue;
        json_array_append_new(
            list, json_pack("{so sI so so si si sI so}", "run", json_text(run->attachment.run_id),
                            "owner", (json_int_t)run->job.uid, "home",
                            json_text(run->attachment.home), "path", json_text(run->path), "live",
                            run->live_streams, "streams", (int)run->streams->len, "bytes",
                            (json_int_t)held_run_unpacked_bytes(run) +
                                (json_int_t)held_run_stored_bytes(run),
                            "idle_s",
                            json_seconds(run->live_streams ? 0 : clock_now_ns() - run->active_ns)));
    }
    request_reply(request, json_pack("{so}", "runs", list));
}

static json_t *look_at(const HeldStream *stream, GByteArray *heads)
{
    BoardHead head = {0};
    bool is_live =
        held_stream_read(stream, &stream->run->archive, &head, sizeof head, 0) == sizeof head &&
        stream_has_board(&head.header) && stream->life >= 0;
    g_byte_array_append(heads, (const uint8_t *)&head, sizeof head);
    /* In a container, it knows itself by other ids. */
    int thread = head.header.thread == head.header.pid ? stream->key.pid : head.header.thread;
    ThreadStat thread_stat =
        is_live ? thread_stat_read(stream->key.pid, thread) : (ThreadStat){.run_delay_ns = -1};
    return json_pack("{sb si si sI sI sI}", "live", is_live, "pid", stream->key.pid, "state",
                     thread_stat.state, "cpu_ns", (json_int_t)thread_stat.cpu_ns, "run_delay_ns",
                     (json_int_t)thread_stat.run_delay_ns, "major_faults",
                     (json_int_t)thread_stat.major_faults);
}

void handle_run_look(Request *request)
{
    const HeldRun *run = requesters_run(request);
    if (!run)
        return;
    guint first = (guint)CLAMP(member_integer(request->head, "first"), 0, run->streams->len);
    json_t *reply = recent_load_to_json(&run->samples.recent_load), *threads = json_array();
    json_object_update_new(
        reply, json_pack("{ss so sb sO sI si so}", "instance", request->daemon->instance, "host",
                         json_text(request->daemon->config->name), "is_home", run->path != NULL,
                         "joined", run->joined, "clock_ns", (json_int_t)clock_now_ns(), "streams",
                         (int)run->streams->len, "threads", threads));
    GByteArray *heads = g_byte_array_new();
    for (guint i = first; i < MIN(run->streams->len, first + MAX_STREAMS_AT_A_LOOK); i++)
        json_array_append_new(threads, look_at(run->streams->pdata[i], heads));
    g_autoptr(GBytes) body = g_byte_array_free_to_bytes(heads);
    request_reply_with(request, reply, body);
}

void handle_run_steer(Request *request)
{
    const HeldRun *run = requesters_run(request);
    if (!run)
        return;
    const json_t *head = request->head;
    const char *names_off = member_text(head, "names_off"), *breaks = member_text(head, "breaks");
    Orders orders = {.recording = (uint32_t)member_integer(head, "recording"),
                     .kinds_off = (uint32_t)member_integer(head, "kinds_off"),
                     .releases = (uint32_t)member_integer(head, "releases")};
    g_strlcpy(orders.names_off, names_off ? names_off : "", sizeof orders.names_off);
    g_strlcpy(orders.breaks, breaks ? breaks : "", sizeof orders.breaks);
    const HeldStream *stream = stream_of(request, run);
    if (stream && (stream->size || board_give_orders(stream->fd, &orders)))
        request_reply(request, NULL);
    else
        request_refuse(request, "that stream takes no orders.");
}
