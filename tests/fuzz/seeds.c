/* Sound inputs for each target, most of them made from the fixtures. */
#include "tests/fuzz/targets.h"
#include "trace/run/load.h"

#include "analysis/index/cache.h"
#include "common/files.h"
#include "common/wire.h"
#include "netprobe/prober/packet.h"
#include "tests/support/frames.h"
#include "trace/convert/export/export.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIXTURES "tests/fixtures/v1/"

static const char *const runs[] = {FIXTURES "mpi.run", FIXTURES "master1.run", NULL};

static const struct {
    const char *target, *path, *text;
} plain[] = {
    {"manifest", .path = FIXTURES "mpi.run/manifest.json"},
    {"streams", .path = FIXTURES "mpi.run/streams/1.events"},
    {"topology", .path = FIXTURES "master1.run/topology.json"},
    {"sddf-map", .path = "trace/convert/import/pmon.sddf-map"},
    {"fixed-fortran",
     .text =
         "C     A comment\n      subroutine s(a, *)\n      do 10 i = 1,\n     &  9\n"
         "      do 10 j = 1, 2\n      if (a) 10, 20, 30\n      if (a .gt. 1) call t(3Hab', *20)\n"
         "   10 a = j\n   20 do while (a .gt. 0)\n\tif (a .eq. 1) then\n      goto (20, 30), i\n"
         "      end if\n      read (5, *, end=30) a\n      end do\n   30 return 1\n      entry e\n "
         "     end\n"},

    {"free-fortran",
     .text = "module m\ncontains\npure function f(x); f = x; end function\nsubroutine s(a)\n"
             "outer: do i = 1, &\n & 9\n do while (a > 0)\n if (a == 1) cycle outer\n"
             " if (a == 2) then; exit; else; goto 10; end if\n call t('a''!', *10)\n end do\n"
             " select case (i)\n case (1)\n return\n end select\n end do outer\n"
             "10 continue\n!$omp parallel do\n do 20 j = 1, 2\n20 a = j\nend subroutine\nend\n"},
    {"fabric", .text = "SwitchName=a Nodes=n[1-2] LinkSpeed=1\nSwitchName=b \\\n "
                       "Nodes=n3\nSwitchName=c Switches=a,b\n"},
    {"fabric",
     .text =
         "Switch 36 \"S-10\" # \"MF0;leaf:SX/U1\" enhanced port 0 lid 9 lmc 0\n"
         "[1] \"H-1\"[1](1) # \"n1 mlx5_0\" lid 1 4xEDR\n[2] \"S-11\"[2] # \"spine\" lid 8 2xEDR\n"
         "Ca 1 \"H-1\" # \"n1 mlx5_0\"\n[1](1) \"S-10\"[1] # lid 1 lmc 0 \"leaf\" lid 9 4xEDR\n"
         "SW 8 2 0x11 2x EDR - SW 9 2 0x10 ( 'spine' - 'leaf' )\n"
         "Unicast lids [0x0-0x2] of switch Lid 9 guid 0x10 (leaf):\n0x0001 001\n0x0008 002\n2 "
         "valid lids dumped\n"},
    {"hosts", .text = "n[01-16,20]x[1-2],gw,10.0.0.1"},
    {"hosts", .text = "# hosts\n* ep=/bin\n&n1 lo=me\nn2 slots=4\nn3:2\n"},
    {"cgroup",
     .text = "4:cpu,cpuacct:/slurm/uid_1000/job_77/step_0\n3:memory:/pbs_jobs.service/jobid/1.s\n"
             "0::/system.slice/slurmstepd.scope/job_8/step_0\n"},
    {"config", .text = "name = n1\nlisten = [::1]:7000\ninterval = 2s\npeers = 10.0.0.0/8, ::1\n"
                       "metrics = 127.0.0.1:9000\nallow_learning = yes ; why not\n"},
};

static void add(GPtrArray *seeds, const void *bytes, size_t size)
{
    g_ptr_array_add(seeds, g_bytes_new(bytes, size));
}

static void add_plain(GPtrArray *seeds, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(fuzz_source_tree(), name, NULL), *read = NULL;
    size_t size = text ? strlen(text) : 0;
    g_assert_true(text || g_file_get_contents(path, &read, &size, NULL));
    add(seeds, text ? text : read, size);
}

static void append_unpacked(GByteArray *all, StreamReader *reader)
{
    StreamHeader header = *stream_reader_header(reader);
    g_autoptr(GByteArray) records = g_byte_array_new();
    int64_t last_ns = header.start_ns;
    for (TimedRecord event; stream_reader_next(reader, &event); last_ns = event.time_ns) {
        RecordHead head = event.record->head;
        head.elapsed_ns = (uint32_t)(event.time_ns - last_ns);
        g_byte_array_append(records, (const uint8_t *)&head, sizeof head);
        g_byte_array_append(records, (const uint8_t *)event.record + sizeof head,
                            (head.words - 1U) * RECORD_WORD);
    }
    header.flags &= ~(uint32_t)STREAM_PACKED;
    header.record_bytes = records->len;
    g_byte_array_append(all, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(all, records->data, records->len);
}

static void add_streams(GPtrArray *seeds, const Run *run)
{
    GByteArray *all = g_byte_array_new();
    for (guint i = 0; i < MIN(run->streams->len, 4); i++) {
        g_autoptr(StreamReader) reader =
            run_read_stream(run, ARRAY_AT(RunStream, run->streams, i), NULL);
        append_unpacked(all, reader);
    }
    g_ptr_array_add(seeds, g_byte_array_free_to_bytes(all));
}

static void add_export(GPtrArray *seeds, const Trace *trace, TextWriter *write)
{
    g_autoptr(Filter) filter = filter_new(trace, &(FilterOptions){.tasks = "0-1"}, NULL);
    g_autoptr(Export) export = export_new(trace, filter);
    g_autofree char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    write(export, file);
    fclose(file);
    add(seeds, text, size);
}

#ifdef HAVE_OTF2
static void add_archive(GPtrArray *seeds, const Trace *trace)
{
    g_autoptr(Filter) filter = filter_new(trace, &(FilterOptions){.tasks = "0-1"}, NULL);
    g_autoptr(Export) export = export_new(trace, filter);
    directory_remove(FUZZ_ARCHIVE);
    g_assert_true(export_otf2(export, FUZZ_ARCHIVE, NULL));
    GString *all = g_string_new(NULL);
    for (int i = 0;; i++) {
        g_autofree char *name = fuzz_archive_file(i), *bytes = NULL;
        size_t size;
        if (!g_file_get_contents(name, &bytes, &size, NULL))
            break;
        g_string_append(g_string_append_len(all, bytes, (gssize)size), FUZZ_ARCHIVE_SEPARATOR);
    }
    g_ptr_array_add(seeds, g_string_free_to_bytes(all));
}
#endif

static void add_from_run(GPtrArray *seeds, const char *target, const char *name)
{
    g_autofree char *path = g_build_filename(fuzz_source_tree(), name, NULL);
    g_autoptr(Trace) trace = trace_load(path, NULL);
    if (g_str_equal(target, "streams"))
        add_streams(seeds, trace->run);
    if (g_str_equal(target, "paje") || g_str_equal(target, "sddf"))
        add_export(seeds, trace, *target == 'p' ? export_paje : export_sddf);
#ifdef HAVE_OTF2
    if (g_str_equal(target, "otf2"))
        add_archive(seeds, trace);
#endif
    if (g_str_equal(target, "index-names")) {
        g_autoptr(RunIndex) index = index_open(path, NULL);
        g_autofree char *text = json_dumps(index->stored, JSON_COMPACT);
        add(seeds, text, strlen(text));
    }
}

static void add_track(GPtrArray *seeds)
{
    g_autoptr(GArray) intervals = ARRAY_OF(Interval);
    for (int64_t i = 0; i < 5; i++)
        g_array_append_vals(intervals,
                            (Interval[]){interval_of(1000 * i, 1000 * i + 10 * i * i, i)}, 1);
    ChunkFile chunk_file = {.fd = memfd_create("index", 0)};
    size_t size;
    g_autofree void *chunk =
        chunk_file_get(&chunk_file, chunk_file_put_intervals(&chunk_file, intervals), &size);
    close(chunk_file.fd);
    const Extent used = {.size = 1};
    Tile tiles[1 + (1 << FAN_BITS)] = {{0, 5000, 12, used, used, used, used},
                                       {0, 5000, 10, .exact = used}};
    GByteArray *all = g_byte_array_append(g_byte_array_new(), (uint8_t *)tiles, sizeof tiles);
    g_ptr_array_add(seeds,
                    g_byte_array_free_to_bytes(g_byte_array_append(all, chunk, (guint)size)));
}

static void add_packet(GPtrArray *seeds, const char *target)
{
    if (g_str_equal(target, "lldp"))
        add(seeds, lldp_frame, sizeof lldp_frame);
    if (g_str_equal(target, "cdp"))
        add(seeds, cdp_frame, sizeof cdp_frame);
    if (g_str_equal(target, "probe")) {
        uint8_t bytes[PROBE_HEADER_BYTES];
        probe_header_write(&(ProbeHeader){.kind = PROBE_ECHO, .probe = 7, .sent_ns = 1000},
                           (uint8_t[PROBE_SECRET_BYTES]){0}, bytes);
        add(seeds, bytes, sizeof bytes);
    }
    if (g_str_equal(target, "wire")) {
        g_auto(Message) message = {json_pack("{ss s[if]}", "op", "hello", "list", 1, 2.5),
                                   g_bytes_new("body", 4)};
        g_autoptr(GByteArray) frame = message_encode(&message);
        add(seeds, frame->data + WIRE_LENGTH_BYTES, frame->len - WIRE_LENGTH_BYTES);
    }
}

GPtrArray *fuzz_seeds(const char *target)
{
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (const char *const *run = runs; *run; run++)
        add_from_run(seeds, target, *run);
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        if (g_str_equal(plain[i].target, target))
            add_plain(seeds, plain[i].path, plain[i].text);
    if (g_str_equal(target, "streams"))
        add_from_run(seeds, target, "tests/fixtures/v3/sampled.run");
    if (g_str_equal(target, "index-tracks"))
        add_track(seeds);
    add_packet(seeds, target);
    return seeds;
}
