/* Wraps POSIX's file calls. Each passes on as many words as the longest of its kind takes. */
#include "trace/record/file_calls.h"

#include <unistd.h>

#define BY_NAME(name, call, path, opens)                                                           \
    FILE_WRAPPER(int, name, long w1, long w2, long w3, long w4)                                    \
    {                                                                                              \
        if (!HAS_NEXT(name))                                                                       \
            return -1;                                                                             \
        int64_t began_ns = file_call_begin();                                                      \
        int result = next_##name(w1, w2, w3, w4);                                                  \
        file_call_end_at(FILE_CALL_##call, (const char *)(path), (opens) ? result : -1, CALLER,    \
                         began_ns);                                                                \
        return result;                                                                             \
    }

#define BY_DESCRIPTOR(Result, name, call)                                                          \
    FILE_WRAPPER(Result, name, int fd, long w2, long w3, long w4, long w5)                         \
    {                                                                                              \
        uint8_t file = file_at(fd);                                                                \
        if (!HAS_NEXT(name))                                                                       \
            return -1;                                                                             \
        if (!file)                                                                                 \
            return next_##name(fd, w2, w3, w4, w5);                                                \
        if (FILE_CALL_##call == FILE_CALL_close)                                                   \
            file_follow(fd, 0);                                                                    \
        int64_t began_ns = file_call_begin();                                                      \
        Result result = next_##name(fd, w2, w3, w4, w5);                                           \
        file_call_end_again(FILE_CALL_##call, file, CALLER, began_ns, result);                     \
        return result;                                                                             \
    }

#define COPYING(name)                                                                              \
    FILE_WRAPPER(int, name, int fd, int copy, int flags)                                           \
    {                                                                                              \
        int result = HAS_NEXT(name) ? next_##name(fd, copy, flags) : -1;                           \
        if (result > STDERR_FILENO && result != fd)                                                \
            file_follow(result, file_at(fd));                                                      \
        else if (result != fd)                                                                     \
            file_follow(result, 0);                                                                \
        return result;                                                                             \
    }

// clang-format off
BY_NAME(open, open, w1, true) BY_NAME(open64, open, w1, true)
BY_NAME(__open_2, open, w1, true) BY_NAME(__open64_2, open, w1, true)
BY_NAME(creat, open, w1, true) BY_NAME(creat64, open, w1, true)
BY_NAME(openat, open, w2, true) BY_NAME(openat64, open, w2, true)
BY_NAME(stat, stat, w1, false) BY_NAME(stat64, stat, w1, false)
BY_NAME(lstat, stat, w1, false) BY_NAME(lstat64, stat, w1, false)
BY_NAME(unlink, unlink, w1, false) BY_NAME(remove, unlink, w1, false)
BY_NAME(rename, rename, w1, false) BY_NAME(mkdir, mkdir, w1, false)

BY_DESCRIPTOR(long, read, read) BY_DESCRIPTOR(long, __read_chk, read) BY_DESCRIPTOR(long, readv, read)
BY_DESCRIPTOR(long, pread, read) BY_DESCRIPTOR(long, pread64, read)
BY_DESCRIPTOR(long, __pread_chk, read) BY_DESCRIPTOR(long, __pread64_chk, read)
BY_DESCRIPTOR(long, preadv, read) BY_DESCRIPTOR(long, preadv64, read)
BY_DESCRIPTOR(long, write, write) BY_DESCRIPTOR(long, writev, write)
BY_DESCRIPTOR(long, pwrite, write) BY_DESCRIPTOR(long, pwrite64, write)
BY_DESCRIPTOR(long, pwritev, write) BY_DESCRIPTOR(long, pwritev64, write)
BY_DESCRIPTOR(int, fsync, fsync) BY_DESCRIPTOR(int, fdatasync, fsync)
BY_DESCRIPTOR(int, ftruncate, ftruncate) BY_DESCRIPTOR(int, ftruncate64, ftruncate)
BY_DESCRIPTOR(int, close, close)

COPYING(dup2) COPYING(dup3)
    // clang-format on
