#include "trace/record/file_calls.h"

#include "trace/record/inside/modules.h"
#include "trace/record/inside/python.h"
#include "trace/record/inside/team.h"
#include "trace/record/recording.h"
#include "trace/record/steering.h"
#include "trace/record/writer/file_names.h"
#include "trace/record/writer/old_glibc.h"

enum { KNOWN_BITS = 4, KNOWN_FOR_NS = 4000000 };

_Static_assert(FIRST_FILE_REGION + FILE_CALL_COUNT <= FIRST_MPI_REGION, "each needs a region");

#define AS_REGION(name) {FIRST_FILE_REGION + FILE_CALL_##name, ACTIVITY_FILE, #name},
static const Region regions[] = {FILE_CALLS(AS_REGION)};

uint8_t file_of_descriptor[FOLLOWED_DESCRIPTORS];

int64_t file_call_begin_unrecorded(void)
{
    return team_own_lane() == 0 && !own_recorder.has_tried && recording_is_of_program()
               ? clock_read_ns(CLOCK_MONOTONIC_RAW)
               : 0;
}

SELDOM static Recorder *volunteer(int64_t began_ns)
{
    static int64_t blocked_ns;
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    return recorder_volunteer(now_ns, blocked_ns += now_ns - began_ns);
}

/* The user's own line, where a language's library made the call for it. That takes microseconds to
 * find, so it is kept while calls follow each other closely. */
typedef struct {
    const void *caller;
    Site site;
    int64_t until_ns;
} KnownSite;

SELDOM static void find_site(KnownSite *known, const void *caller, uint8_t file, int64_t now_ns)
{
    KEEP_ERRNO;
    *known = (KnownSite){caller, site_with(caller, 0, file), now_ns + KNOWN_FOR_NS};
    if (file == FILE_OF_CODE || python_find_site(caller, file, &known->site) ||
        !modules_is_runtime(definitions_module_at(caller)))
        return;
    modules_update();
    const void *own = modules_find_own_frame(caller);
    known->site = site_with(own ? own : caller, 0, file);
}

void file_call_end(FileCall call, uint8_t file, const void *caller, int64_t began_ns, int64_t bytes)
{
    static THREAD_LOCAL KnownSite sites[1 << KNOWN_BITS];
    Recorder *recorder = recorder_address();
    if (!began_ns || !file || (!recorder->stream.header && !volunteer(began_ns)))
        return;
    KnownSite *known = &sites[hash_slot((uintptr_t)caller + file, KNOWN_BITS)];
    if (known->caller != caller || site_file(known->site) != file || began_ns > known->until_ns ||
        began_ns - board_state(recorder)->polled_ns > LONG_INTERVAL_NS)
        find_site(known, caller, file, began_ns);
    recorder_hold(recorder);
    recorder->unbooked_from_ns = began_ns;
    steering_begin_call(recorder, &regions[call], known->site);
    recorder->unbooked_from_ns = 0;
    FoldRecord *fold = events_fold(recorder, &regions[call], known->site, began_ns,
                                   bytes > 0 ? (uint64_t)bytes : 0);
    recorder->streak = !fold ? (Streak){0}
                             : (Streak){caller, fold, stream_size(&recorder->stream),
                                        began_ns + LONG_INTERVAL_NS, file};
    recorder_let_go(recorder);
}

void file_call_end_at(FileCall call, const char *path, int fd, const void *caller, int64_t began_ns)
{
    KEEP_ERRNO;
    struct stat status;
    /* A call that has failed may have been given no path at all. */
    bool is_wanted = !own_recorder.depth && recording_is_of_program() &&
                     (fd >= 0 ? status_of(fd, &status) == 0 && S_ISREG(status.st_mode)
                              : began_ns && path && errno != EFAULT);
    uint8_t file = is_wanted ? file_names_add(path, fd) : 0;
    file_follow(fd, file);
    file_call_end(call, file, caller, began_ns, 0);
}
