/* A program that ends by _exit or exec runs no destructor, so its record is ended here. Python's
 * workers do the first, and shells do both. */
#include "trace/record/file_calls.h"
#include "trace/record/recording.h"

#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

/* Untraced, it would be gone before any signal that comes now, as one from a pool of workers does.
 */
static void block_signals(void)
{
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
}

#define EXIT(name)                                                                                 \
    FILE_WRAPPER(void, name, int status)                                                           \
    {                                                                                              \
        block_signals();                                                                           \
        recording_end_unasked(0);                                                                  \
        if (HAS_NEXT(name))                                                                        \
            next_##name(status);                                                                   \
        syscall(SYS_exit_group, status);                                                           \
    }

EXIT(_exit)
EXIT(_Exit)

#define EXEC(name)                                                                                 \
    FILE_WRAPPER(int, name, const void *w1, const void *w2, const void *w3)                        \
    {                                                                                              \
        if (!HAS_NEXT(name))                                                                       \
            return -1;                                                                             \
        bool has_ended = recording_end_unasked(STREAM_REPLACED);                                   \
        int result = next_##name(w1, w2, w3);                                                      \
        if (has_ended)                                                                             \
            recording_resume_unasked();                                                            \
        return result;                                                                             \
    }

EXEC(execv)
EXEC(execve)
EXEC(execvp)
EXEC(execvpe)
EXEC(fexecve)

/* libc reaches the others by inner names. These may run in a child of vfork, so the words go on the
 * stack. */
#define EXEC_LIST(name, by_array, has_environment)                                                 \
    EXPORTED int wrap_##name(const char *path, const char *first, ...) __asm__(#name);             \
    int wrap_##name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        size_t count = 1;                                                                          \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        for (const char *word = first; word; word = va_arg(rest, const char *))                    \
            count++;                                                                               \
        const void *environment = (has_environment) ? va_arg(rest, const void *) : NULL;           \
        va_end(rest);                                                                              \
        const char **words = __builtin_alloca(count * sizeof *words);                              \
        va_start(rest, first);                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            words[i] = i ? va_arg(rest, const char *) : first;                                     \
        va_end(rest);                                                                              \
        return wrap_##by_array(path, words, environment);                                          \
    }

EXEC_LIST(execl, execv, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvp, false)
