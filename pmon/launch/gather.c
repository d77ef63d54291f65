#include "pmon/launch/gather.h"

#include "common/cli.h"
#include "common/files.h"
#include "pmon/launch/inbox.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

enum { PIECES_AT_ONCE = 32, HOST_STREAM = -1, RETRIES = 2 };

typedef struct {
    Roster *roster;
    Run *run;
    GHashTable *seen; /* streams packed so far: one may have been both held and rescued */
    guint tasks;
} Gathering;

static void note_user(Run *run, uid_t uid)
{
    char key[16];
    g_snprintf(key, sizeof key, "%u", uid);
    if (json_object_get(run->users, key))
        return;
    const struct passwd *user = getpwuid(uid);
    json_object_set_new(run->users, key, json_text(user ? user->pw_name : key));
}

/* For a stream from the inbox. A host that no daemon reported is aligned by its wall clock. */
static int host_of(Gathering *gathering, const StreamHeader *header)
{
    Run *run = gathering->run;
    ARRAY_EACH (const Member, member, gathering->roster->members)
        if (g_strcmp0(member->address ? member->hostname : g_get_host_name(), header->host) == 0)
            return member->host;
    for (guint i = 0; i < run->hosts->len; i++)
        if (strcmp(ARRAY_AT(RunHost, run->hosts, i)->id, header->host) == 0)
            return (int)i;
    if (gathering->roster->client)
        run_add_note(run, "pmond was not running on %s, so its load is unknown.", header->host);
    return run_add_host(run, header->host);
}

static void align_by_wall_clock(Run *run, int host, const StreamHeader *header)
{
    GArray *fixes = ARRAY_AT(RunHost, run->hosts, host)->fixes;
    int64_t own_wall_offset_ns = g_get_real_time() * 1000 - clock_now_ns();
    if (host > 0 && !fixes->len && header->wall_offset_ns > 0)
        g_array_append_vals(
            fixes, &(ClockFix){header->start_ns, own_wall_offset_ns - header->wall_offset_ns, -1},
            1);
}

/* `host` is -1 if the stream itself must tell. */
static bool pack(Gathering *gathering, const char *path, int host, GError **error)
{
    Run *run = gathering->run;
    g_autoptr(GError) fault = NULL;
    g_autoptr(StreamReader) reader = stream_reader_open(path, &fault);
    if (!reader) {
        run_add_note(run, "A task could not begin to record. Is a disk full?");
        run->lost_streams = true;
        return true;
    }
    const StreamHeader *header = stream_reader_header(reader);
    if (!g_hash_table_add(gathering->seen, g_strdup_printf("%s %d %" G_GINT64_FORMAT, header->host,
                                                           header->thread, header->start_ns)))
        return true;
    host = host < 0 ? host_of(gathering, header) : host;
    align_by_wall_clock(run, host, header);
    StreamWriter *writer = run_add_stream(run, host, header, error);
    if (!writer)
        return false;
    gathering->tasks += header->kind == STREAM_THREAD;
    for (Event event; stream_reader_next(reader, &event);) {
        if (event.record->head.type == RECORD_PROCESS)
            note_user(run, event.record->process.uid);
        stream_writer_add(writer, event.time_ns, event.record);
    }
    if (stream_reader_damage(reader)) {
        run_add_note(run, "The stream of %s on %s arrived incomplete.", header->program,
                     header->host);
        run->lost_streams = true;
    }
    return stream_writer_finish(writer, error);
}

static void add_read(const Roster *roster, GArray *calls, const Member *member, int stream,
                     uint64_t offset, uint64_t size)
{
    json_t *request = roster_request(roster, "run.read");
    json_object_update_new(request, json_pack("{si sI sI}", "stream", stream, "offset",
                                              (json_int_t)offset, "size", (json_int_t)size));
    calls_add(calls, roster_name(roster, member), member->address, request);
}

/* The header comes first and fixes the length, since the stream may still be growing. */
static bool download(const Roster *roster, const Member *member, int stream, FILE *into,
                     GError **error)
{
    int failures = 0;
    for (uint64_t done = 0, size = STREAM_HEADER_BYTES; done < size;) {
        g_autoptr(GArray) calls = calls_new();
        for (uint64_t offset = done; offset < size && calls->len < PIECES_AT_ONCE;
             offset += WIRE_PIECE_BYTES)
            add_read(roster, calls, member, stream, offset, MIN(size - offset, WIRE_PIECE_BYTES));
        client_call_all(roster->client, calls);
        ARRAY_EACH (const Call, call, calls) {
            size_t length = 0;
            const void *piece =
                call->reply.body ? g_bytes_get_data(call->reply.body, &length) : NULL;
            if (call->failure && failures++ == RETRIES)
                return FAIL(error, "%s", call->failure);
            if (call->failure)
                break;
            if (!piece || length != MIN(size - done, WIRE_PIECE_BYTES))
                return true; /* packing finds it short */
            fwrite(piece, 1, length, into);
            size +=
                done == 0 ? MIN(((const StreamHeader *)piece)->record_bytes, UINT64_C(1) << 50) : 0;
            done += length;
        }
    }
    return true;
}

static bool gather_member(Gathering *gathering, Member *member, GError **error)
{
    Run *run = gathering->run;
    g_autofree char *path = g_build_filename(run->path, "download", NULL);
    for (int stream = HOST_STREAM; stream < member->streams && !member->failure; stream++) {
        g_autoptr(Output) output = output_open(path, error);
        g_autoptr(GError) fault = NULL;
        if (!output)
            return false;
        if (!download(gathering->roster, member, stream, output->stream, &fault))
            member->failure = g_strdup(fault->message);
        else if (!output_commit(output, error) || !pack(gathering, path, member->host, error))
            return false;
        unlink(path);
    }
    if (member->failure) {
        run_add_note(run, "%s What it held of this run is lost.", member->failure);
        run->lost_streams = true;
    }
    return true;
}

static bool gather_daemons(Gathering *gathering, GError **error)
{
    const Roster *roster = gathering->roster;
    g_autoptr(GArray) closings = calls_new();
    for (guint i = 0; i < roster->members->len; i++) {
        Member *member = ARRAY_AT(Member, roster->members, i);
        cli_progress("gathering", i, roster->members->len);
        if (client_is_broken(roster->client) && i > 0) /* the first note says it all */
            break;
        if (!gather_member(gathering, member, error))
            return false;
        if (!member->failure)
            calls_add(closings, "", member->address, roster_request(roster, "run.close"));
    }
    cli_progress(NULL, 0, 0);
    gathering->run->lost_streams |= client_is_broken(roster->client);
    client_call_all(roster->client, closings);
    return true;
}

bool gather(Roster *roster, const char *inbox, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Gathering gathering = {roster, roster->run, seen, 0};
    if (roster->client && !gather_daemons(&gathering, error))
        return false;
    g_autoptr(GPtrArray) paths = inbox_list(inbox);
    POINTERS_EACH (const char, path, paths)
        if (!pack(&gathering, path, -1, error))
            return false;
    if (!gathering.tasks && !roster->run->lost_streams)
        run_add_note(roster->run, "The job made no PVM call that could be traced. A program that "
                                  "is linked statically, or is set-uid, cannot be.");
    if (!run_finish(roster->run, error))
        return false;
    inbox_clear(inbox);
    return true;
}
