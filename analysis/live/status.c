#include "analysis/live/status.h"

#include "analysis/live/delays.h"
#include "analysis/live/hangs.h"
#include "analysis/live/pulse.h"
#include "analysis/prose.h"

enum { STATUS_VERSION = 1, MOST_AWAITED = 256, MOST_PENDING = 64 };

static const char *doing_of(const Waits *waits, int task)
{
    static const char *const names[] = {[STANDING_HELD] = "stopped",
                                        [STANDING_FINISHED] = "finished",
                                        [STANDING_DEAD] = "dead",
                                        [STANDING_UNKNOWN] = "unknown"};
    const Sighting *sighting = look_task(waits->look, task);
    Standing standing = waits->standings[task];
    if (!sighting->is_live && standing == STANDING_ACTIVE)
        return sighting->head.header.flags & STREAM_ENDED ? "finished" : "dead";
    if (sighting->head.glance.posture == POSTURE_BREAK && standing == STANDING_HELD)
        return "break";
    if (names[standing])
        return names[standing];
    if (sighting->head.glance.posture == POSTURE_CALL)
        return waits->demands[task]->len ? "waiting" : "calling";
    return sighting->head.glance.posture == POSTURE_POLL && standing != STANDING_QUIET
               ? "polling"
               : "computing";
}

static json_t *volume_to_json(const Sighting *task, Way way)
{
    const Volume *volume = &task->head.glance.volumes[way];
    return !task->head.header.board_bytes
               ? json_null()
               : json_pack("{sI sI so so}", "messages", (json_int_t)volume->messages, "bytes",
                           (json_int_t)volume->bytes, "messages_per_s",
                           json_measure(task->pace.messages_per_s[way]), "bytes_per_s",
                           json_measure(task->pace.bytes_per_s[way]));
}

static void add_pending(json_t *list, const char *kind, int peer, int32_t tag, int64_t count,
                        const CallSite *site)
{
    if (count > 0 && json_array_size(list) < MOST_PENDING)
        json_array_append_new(list, json_pack("{ss so so sI so so}", "kind", kind, "peer",
                                              peer == NOBODY ? json_null() : json_integer(peer),
                                              "tag", tag < 0 ? json_null() : json_integer(tag),
                                              "count", (json_int_t)count, "call",
                                              json_text(site ? site->call : NULL), "source",
                                              json_text(site ? site->source : NULL)));
}

static json_t *pending_of(const Waits *waits, int task)
{
    const Sighting *sighting = look_task(waits->look, task);
    json_t *list = json_array();
    PARCELS_EACH(parcel, &waits->mail, task)
    add_pending(list, "message", parcel->from, parcel->tag, parcel_pending(parcel), parcel->site);
    ARRAY_EACH (const Lane, lane, sighting->lanes)
        if (lane->way == WAY_SENDING || lane->way == WAY_POSTED)
            add_pending(list, lane->way == WAY_SENDING ? "send" : "receive",
                        lane->peer < 0 ? NOBODY : mail_peer(&waits->mail, task, lane->peer),
                        lane->tag, lane->count, sighting_site(sighting, lane->site));
    return list;
}

static json_t *task_to_json(const Waits *waits, int task)
{
    static const char *const recordings[] = {"full", "counts", "paused"};
    const Sighting *sighting = look_task(waits->look, task);
    const StreamHeader *header = &sighting->head.header;
    const Glance *glance = &sighting->head.glance;
    const char *doing = doing_of(waits, task);
    const CallSite *site = glance->site == NO_SITE ? &(CallSite){0} : sighting_call(sighting);
    bool is_inside = glance->posture != POSTURE_WORK && !g_str_equal(doing, "computing");
    g_autoptr(GArray) awaited = waits_awaited(waits, task, is_inside ? MOST_AWAITED : 0);
    g_autofree char *text = live_task_text(waits, task);
    json_t *row = json_pack(
        "{si so ss so so so so so so}", "id", task, "host",
        json_text(sighting->host == NOBODY ? NULL : look_host(waits->look, sighting->host)->id),
        "state", doing, "call", json_text(is_inside ? site->call : NULL), "source",
        json_text(is_inside ? site->source : NULL), "last_call", json_text(site->call),
        "last_source", json_text(site->source), "waiting_for", json_from_integers(awaited), "text",
        json_text(text));
    json_object_set_new(row, header->runtime == RUNTIME_MPI ? "rank" : "tid",
                        header->runtime ? json_integer(header->task) : json_null());
    if (sighting->is_unseen)
        return row;
    json_object_update_new(
        row, json_pack("{si so si si so so so so so so so ss?}", "host_index", sighting->host,
                       "name", json_text(header->program), "pid", sighting->pid, "thread",
                       header->thread, "quiet_s",
                       sighting->is_live ? json_measure(sighting_quiet_s(sighting)) : json_null(),
                       "cpu_share", json_measure(sighting->pace.cpu_share), "run_delay_share",
                       json_measure(sighting->pace.delay_share), "call_share",
                       json_measure(sighting->pace.call_share), "major_faults_per_s",
                       json_measure(sighting->pace.major_faults_per_s), "sent",
                       volume_to_json(sighting, WAY_SENT), "received",
                       volume_to_json(sighting, WAY_RECEIVED), "recording",
                       !header->board_bytes
                           ? NULL
                           : recordings[MIN(glance->orders.recording, RECORDING_PAUSED)]));
    return row;
}

static json_t *host_to_json(const Look *look, int index)
{
    const LookHost *host = look_host(look, index);
    const double *load = host->load;
    Outsider hog = pulse_busiest_outsider(look, index);
    return json_pack("{so so so so so so so so so}", "id", json_text(host->id), "failure",
                     json_text(host->failure), "cpu_count", json_measure(load[LOAD_CPU_COUNT]),
                     "cpu_share", json_measure(load[LOAD_CPU_BUSY]), "memory_share",
                     json_measure(load[LOAD_MEMORY_USED_BYTES] / load[LOAD_MEMORY_TOTAL_BYTES]),
                     "major_faults_per_s", json_measure(load[LOAD_MAJOR_FAULTS_PER_S]), "rx_bps",
                     json_measure(8 * load[LOAD_RX_BYTES_PER_S]), "tx_bps",
                     json_measure(8 * load[LOAD_TX_BYTES_PER_S]), "busiest",
                     hog.processes
                         ? json_pack("{so si sI so}", "name", json_text(hog.name), "pid", hog.pid,
                                     "uid", (json_int_t)hog.uid, "cpus", json_measure(hog.cpus))
                         : json_null());
}

/* It has stalled if nobody has made a call lately, and somebody is waiting or stopped. */
static const char *state_of(const Waits *waits, const json_t *findings)
{
    bool has_progress = false, has_life = !look_count(waits->look), has_hang = false;
    for (int i = 0; i < look_count(waits->look); i++) {
        has_progress |= waits->standings[i] == STANDING_ACTIVE &&
                        look_task(waits->look, i)->head.glance.site != NO_SITE;
        has_life |= look_task(waits->look, i)->is_live;
    }
    for (size_t i = 0; i < json_array_size(findings); i++)
        has_hang |= finding_is_hang(json_array_get(findings, i));
    if (has_hang)
        return "stalled";
    return !has_life ? "ended" : !has_progress && json_array_size(findings) ? "stalled" : "running";
}

json_t *status_of(const Look *look, bool has_pending)
{
    g_autoptr(Waits) waits = waits_new(look);
    json_t *findings = json_array(), *tasks = json_array(), *hosts = json_array();
    g_autoptr(GArray) cycle = hangs_find(waits, findings);
    delays_find(waits, findings);
    const char *state = cycle->len ? "deadlocked" : state_of(waits, findings);
    pulse_find(waits, findings);
    for (int i = 0; i < look_count(look); i++) {
        json_array_append_new(tasks, task_to_json(waits, i));
        if (has_pending && look->has_lists)
            json_object_set_new(json_array_get(tasks, (size_t)i), "pending", pending_of(waits, i));
    }
    for (int i = 0; i < (int)look->hosts->len; i++)
        json_array_append_new(hosts, host_to_json(look, i));
    json_t *status = document_new(STATUS_FORMAT, STATUS_VERSION);
    json_object_update_new(status,
                           json_pack("{so ss so so so so}", "time_s", json_measure(clock_wall_s()),
                                     "state", state, "cycle", json_from_integers(cycle), "findings",
                                     findings, "hosts", hosts, "tasks", tasks));
    return status;
}

bool finding_is_hang(const json_t *finding)
{
    return member_flag(finding, "certain") ||
           g_strcmp0(member_text(finding, "cause"), "lost-host") == 0;
}

json_t *status_read_last(const char *run_path)
{
    g_autofree char *path = g_build_filename(run_path, RUN_LAST_LOOK, NULL);
    return document_read(path, STATUS_FORMAT, STATUS_VERSION, NULL);
}

json_t *status_last_findings(const char *run_path)
{
    g_autoptr(json_t) status = status_read_last(run_path);
    json_t *findings = json_object_get(status, "findings");
    return json_is_array(findings) ? json_incref(findings) : json_array();
}

void status_append_findings(GString *out, const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i),
                     *details = json_object_get(finding, "details");
        size_t others = json_array_size(json_object_get(finding, "waiting_tasks"));
        prose_add(out, "", 0, g_strdup(member_text(finding, "evidence")));
        for (size_t j = 0; j < json_array_size(details); j++)
            prose_add(out, "  -", 4, g_strdup(json_string_value(json_array_get(details, j))));
        if (others > MAX(json_array_size(json_object_get(finding, "tasks")), 1))
            prose_add(out, "  -", 4, g_strdup_printf("%zu tasks wait because of this", others));
    }
}
