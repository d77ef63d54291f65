#include "pmon/launch/gather.h"

#include "common/cli.h"
#include "common/files.h"
#include "common/text.h"
#include "pmon/launch/download.h"
#include "pmon/launch/fetch.h"
#include "pmon/launch/inbox.h"
#include "pmon/launch/place.h"
#include "pmon/launch/silence.h"
#include "pmon/launch/sources.h"
#include "pmon/launch/stand_ins.h"
#include "pmon/launch/stream_copy.h"
#include "trace/format/attach.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    HostTable *table;
    Run *run;
    GHashTable *seen; /* streams packed so far: one may have been both held and rescued */
    Sources *sources;
    GPtrArray *troubles; /* sentences that a later gathering may make untrue */
    GArray *coverages;   /* Coverage, for each of the run's hosts so far */
    uint64_t unrecorded_threads;
} Gathering;

/* Once, however many streams or gatherings have it. Takes the sentence. */
static void note_once(Run *run, char *sentence)
{
    if (g_ptr_array_find_with_equal_func(run->notes, sentence, g_str_equal, NULL))
        g_free(sentence);
    else
        g_ptr_array_add(run->notes, sentence);
}

/* For a stream from the inbox. A host that no daemon reported is aligned by its wall clock. */
static int host_of(Gathering *gathering, const StreamHeader *header)
{
    Run *run = gathering->run;
    ARRAY_EACH (const HostEntry, entry, gathering->table->entries)
        if (g_strcmp0(entry->address ? entry->hostname : g_get_host_name(), header->host) == 0)
            return entry->host;
    for (guint i = 0; i < run->hosts->len; i++)
        if (strcmp(ARRAY_AT(RunHost, run->hosts, i)->id, header->host) == 0)
            return (int)i;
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
        note_once(run, g_strdup("A task could not begin to record: its disk was nearly full, or "
                                "ulimit -f is under 1 MiB."));
        run->lost_for_good = true;
        return true;
    }
    const int64_t *alive_ns =
        gathering->table->alive_ns ? g_hash_table_lookup(gathering->table->alive_ns, path) : NULL;
    if (alive_ns)
        stream_reader_extend(reader, *alive_ns);
    const StreamHeader *header = stream_reader_header(reader);
    char *silence = silence_of_stream(header);
    if (silence) {
        note_once(run, silence);
        run->lost_for_good = true;
        /* One that worked for long has its threads and files, at least. */
        if (!(header->flags & STREAM_BYPASSED && header->flags & STREAM_UNASKED))
            return true;
    }
    g_autofree char *identity = stream_identity(header);
    if (!g_hash_table_add(gathering->seen, g_strjoin(" ", header->host, identity, NULL)))
        return true;
    if (header->flags & STREAM_REFUSED)
        note_once(
            run,
            g_strdup_printf(
                "pmond on %s was at its limit of runs or streams, so the host's load is unknown.",
                header->host));
    host = host < 0 ? host_of(gathering, header) : host;
    if (!host_table_is_away(gathering->table) && header->kind == STREAM_THREAD)
        align_by_wall_clock(run, host, header);
    StreamWriter *writer = run_add_stream(run, host, header, error);
    if (!writer)
        return false;
    while (gathering->coverages->len < run->hosts->len)
        g_array_append_vals(gathering->coverages, &NO_COVERAGE, 1);
    Coverage *coverage = ARRAY_AT(Coverage, gathering->coverages, host);
    if (header->kind == STREAM_HOST)
        stream_copy_host(reader, writer, run, coverage);
    else
        stream_copy_thread(reader, writer, gathering->sources, coverage);
    if (stream_reader_damage(reader)) {
        run_add_note(run, "The stream of %s on %s arrived incomplete.", header->program,
                     header->host);
        run->lost_for_good = true;
    }
    return stream_writer_finish(writer, error);
}

static bool gather_host(Gathering *gathering, HostEntry *entry, GError **error)
{
    Run *run = gathering->run;
    g_autofree char *path = g_build_filename(run->path, "download", NULL);
    for (int i = 0; i <= entry->streams && !entry->failure; i++) {
        int stream = i < entry->streams ? i : HOST_STREAM;
        g_autoptr(Output) output = output_open(path, error);
        g_autoptr(GError) fault = NULL;
        if (!output)
            return false;
        bool is_fetched = download(gathering->table, entry, stream, output->stream, &fault);
        /* Those samples may lack even their header. */
        bool is_void = stream == HOST_STREAM && entry->sampling_error &&
                       ftello(output->stream) < STREAM_HEADER_BYTES;
        if (!is_fetched && !is_void && !ferror(output->stream))
            entry->failure = g_strdup(fault->message);
        else if (!is_void &&
                 (!output_commit(output, error) || !pack(gathering, path, entry->host, error))) {
            unlink(path);
            return false;
        }
        unlink(path);
    }
    gathering->unrecorded_threads += (uint64_t)entry->unrecorded_threads;
    if (entry->sampling_error)
        note_once(run,
                  g_strdup_printf("pmond on %s could not store its samples: %s. So the processes "
                                  "there are unknown from then on.",
                                  host_table_name(gathering->table, entry), entry->sampling_error));
    if (entry->failure) {
        g_ptr_array_add(
            gathering->troubles,
            g_strconcat(
                entry->failure,
                strstr(entry->failure, "was dropped")
                    ? ""
                    : " What it held of this run is lost, unless it comes back for 'pmon gather'.",
                NULL));
    }
    return true;
}

static bool gather_daemons(Gathering *gathering, GError **error)
{
    const HostTable *table = gathering->table;
    for (guint i = 0; i < table->entries->len; i++) {
        HostEntry *entry = ARRAY_AT(HostEntry, table->entries, i);
        cli_progress("gathering", i, table->entries->len);
        if (!ARRAY_AT(RunHost, gathering->run->hosts, entry->host)->address)
            continue;
        if (!table->client || client_is_broken(table->client)) {
            if (!gathering->troubles->len)
                g_ptr_array_add(gathering->troubles,
                                g_strdup("pmond is not running on this host, so the streams that "
                                         "the daemons hold are missing."));
            entry->failure = entry->failure ? entry->failure : g_strdup("not asked");
        } else if (!gather_host(gathering, entry, error)) {
            return false;
        }
    }
    cli_progress(NULL, 0, 0);
    return true;
}

/* The daemons that have given all they will ever have. The run forgets their addresses. */
static GArray *closings_for(const HostTable *table)
{
    GArray *closings = calls_new();
    bool is_over = true;
    ARRAY_EACH (const HostEntry, entry, table->entries)
        is_over &= !entry->live;
    ARRAY_EACH (const HostEntry, entry, table->entries) {
        char **address = &ARRAY_AT(RunHost, table->run->hosts, entry->host)->address;
        if (*address && !entry->failure && is_over) {
            calls_add(closings, "", entry->address, host_table_request(table, "run.close"));
            g_clear_pointer(address, g_free);
        }
    }
    return closings;
}

static bool pack_directory(Gathering *gathering, const char *directory, GError **error)
{
    g_autoptr(GPtrArray) paths = inbox_list(directory);
    g_ptr_array_extend_and_steal(paths, inbox_list_samples(directory));
    gathering->unrecorded_threads += inbox_unrecorded_threads(directory);
    POINTERS_EACH (const char, path, paths)
        if (!pack(gathering, path, -1, error))
            return false;
    return true;
}

/* A host that ssh did not reach may have had no task. If it had, the other streams show that. */
static void note_troubles(const Gathering *gathering, const GPtrArray *unasked)
{
    Run *run = gathering->run;
    bool lacks_hosts = gathering->troubles->len > 0;
    POINTERS_EACH (const char, trouble, unasked)
        g_ptr_array_add(gathering->troubles, g_strdup(trouble));
    if (gathering->unrecorded_threads) {
        run->lost_for_good = true;
        note_once(
            run,
            g_strdup_printf(
                "%" G_GUINT64_FORMAT
                " thread%s began when the job's budget on the host was used up, and left no trace.",
                gathering->unrecorded_threads, plural(gathering->unrecorded_threads)));
    }
    run->lost_streams = run->lost_for_good || lacks_hosts;
    if (!run_has_tasks(run) && !run->lost_streams)
        g_ptr_array_add(gathering->troubles, silence_of_run(run));
    POINTERS_EACH (const char, trouble, gathering->troubles)
        run_add_note(run, "%s", trouble);
    run->passing_notes = gathering->troubles->len;
}

/* A host whose streams came through a shared directory need not be asked by ssh. */
static GPtrArray *hosts_to_fetch_from(const HostTable *table, guint first_stream)
{
    const Run *run = table->run;
    g_autoptr(GHashTable) heard = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = first_stream; i < run->streams->len; i++)
        g_hash_table_add(
            heard, ARRAY_AT(RunHost, run->hosts, ARRAY_AT(RunStream, run->streams, i)->host)->id);
    GPtrArray *unheard = g_ptr_array_new();
    POINTERS_EACH (char, host, table->without_daemon)
        if (!g_hash_table_contains(heard, host))
            g_ptr_array_add(unheard, host);
    return unheard;
}

bool gather(HostTable *table, GError **error)
{
    Run *run = table->run;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Sources) sources = sources_new(run);
    g_autoptr(GPtrArray) troubles = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) unasked = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *fetched = g_build_filename(run->path, "fetched", NULL),
                    *strays = g_strconcat(STRAY_DIRECTORY, run->id, NULL);
    g_autoptr(GArray) coverages = ARRAY_OF(Coverage);
    Gathering gathering = {table, run, seen, sources, troubles, coverages, 0};
    mkdir(fetched, 0700);
    guint earlier = run->streams->len;
    bool is_packed = gather_daemons(&gathering, error) &&
                     pack_directory(&gathering, table->inbox, error) &&
                     pack_directory(&gathering, strays, error);
    g_autoptr(GPtrArray) unheard = hosts_to_fetch_from(table, earlier),
                         holders = fetch_streams(unheard, run->id, fetched, unasked);
    is_packed = is_packed && pack_directory(&gathering, fetched, error);
    directory_remove(fetched);
    /* A stream that is lost, or still to come, may be that process's own. */
    bool has_all = !run->is_snapshot && !run->lost_for_good && !troubles->len;
    if (!is_packed || (has_all && !stand_ins_add(run, error)) || !sources_save(sources, error))
        return false;
    note_troubles(&gathering, unasked);
    if (run->is_snapshot) { /* it must never be gathered again, which would end the job's own run */
        g_clear_pointer(&run->id, g_free);
        return run_finish(run, error);
    }
    place_free_reserve(run);
    if (!run_finish(run, error))
        return false;
    /* Only once all is safe does the run forget who holds its streams. */
    g_autoptr(GArray) closings = closings_for(table);
    if (closings->len && !run_save(run, NULL))
        return true;
    if (closings->len)
        client_call_all(table->client, closings);
    inbox_clear(table->inbox);
    inbox_clear(strays);
    fetch_remove_originals(holders, run->id);
    return true;
}
