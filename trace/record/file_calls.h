/* What the wrappers of POSIX's and of stdio's file calls share. Only regular files that the program
 * opened by name are followed, so calls on sockets, pipes and terminals pass straight through. */
#pragma once

#include "trace/record/events.h"
#include "trace/record/inside/interpose.h"

// clang-format off
#define FILE_CALLS(X) \
    X(open) X(close) X(read) X(write) X(fsync) X(ftruncate) X(stat) X(unlink) X(rename) X(mkdir) \
    X(fopen) X(fclose) X(fread) X(fgets) X(fwrite) X(fputs) X(fprintf) X(fflush)
// clang-format on

#define AS_FILE_CALL(name) FILE_CALL_##name,
typedef enum { FILE_CALLS(AS_FILE_CALL) FILE_CALL_COUNT } FileCall;

enum { FOLLOWED_DESCRIPTORS = 1 << 16 };
extern uint8_t file_of_descriptor[FOLLOWED_DESCRIPTORS];

/* Or 0. */
INLINE uint8_t file_at(int fd)
{
    return (unsigned)fd < FOLLOWED_DESCRIPTORS ? file_of_descriptor[fd] : 0;
}

INLINE void file_follow(int fd, uint8_t file)
{
    if ((unsigned)fd < FOLLOWED_DESCRIPTORS && file_of_descriptor[fd] != file)
        file_of_descriptor[fd] = file;
}

/* For a thread that has no recorder. */
SELDOM int64_t file_call_begin_unrecorded(void);

/* The time, or 0 if the call is not to be timed. */
INLINE int64_t file_call_begin(void)
{
    Recorder *recorder = recorder_address();
    return recorder->depth           ? 0
           : recorder->stream.header ? clock_now(&recorder->clock)
                                     : file_call_begin_unrecorded();
}

/* Both keep errno. The second is for a call by name, and follows `fd` unless that is below 0. */
void file_call_end(FileCall call, uint8_t file, const void *caller, int64_t began_ns,
                   int64_t bytes);
void file_call_end_at(FileCall call, const char *path, int fd, const void *caller,
                      int64_t began_ns);

/* file_call_end, for the calls that programs repeat in tight loops. The kernel has just had the
 * caches, so that each line of code counts. */
INLINE void file_call_end_again(FileCall call, uint8_t file, const void *caller, int64_t began_ns,
                                int64_t bytes)
{
    Recorder *recorder = recorder_address();
    const Streak *streak = &recorder->streak;
    if (__builtin_expect(began_ns && streak->caller == caller && streak->file == file, 1)) {
        recorder_hold(recorder);
        int64_t ended_ns = clock_now(&recorder->clock);
        bool goes_on = ended_ns < streak->until_ns && recorder->stream.window &&
                       stream_size(&recorder->stream) == streak->stream_bytes;
        if (__builtin_expect(goes_on, 1)) {
            fold_add(recorder, streak->fold, began_ns, ended_ns, bytes > 0 ? (uint64_t)bytes : 0);
            board_brief(recorder, streak->fold->head.subject, false, began_ns, ended_ns);
        }
        recorder_let_go(recorder);
        if (__builtin_expect(goes_on, 1))
            return;
    }
    file_call_end(call, file, caller, began_ns, bytes);
}

/* The wrappers have other names in C, so that no header's macro or prototype gets in their way.
 * Each is looked up at load: a signal handler may not do that, and it would free the text of
 * dlerror(). */
#define FILE_WRAPPER(Result, name, ...)                                                            \
    EXPORTED Result wrap_##name(__VA_ARGS__) __asm__(#name);                                       \
    static Result (*next_##name)(__VA_ARGS__);                                                     \
    SELDOM static bool find_##name(void)                                                           \
    {                                                                                              \
        return (next_##name = find_next(#name)) || (errno = ENOSYS, dlerror(), false);             \
    }                                                                                              \
    __attribute__((constructor)) static void prepare_##name(void)                                  \
    {                                                                                              \
        KEEP_ERRNO;                                                                                \
        find_##name();                                                                             \
    }                                                                                              \
    Result wrap_##name(__VA_ARGS__)

#define HAS_NEXT(name) (__builtin_expect(next_##name != NULL, 1) || find_##name())
#define CALLER __builtin_return_address(0)
