/* libpmon-enter.so, which is preloaded in a container. The trace library would keep every program
 * there from starting, if the container's C library were too old for it, or not glibc. This one
 * names no C library, so any loads it; and it starts the program anew with the tracer if it can. */
#include "trace/format/attach.h"
#include "trace/format/records.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef LEAST_GLIBC_MINOR /* the build reads it from the trace library */
#define LEAST_GLIBC_MINOR __GLIBC_MINOR__
#endif

__attribute__((weak)) const char *gnu_get_libc_version(void);

static char **find(char **environment, const char *start)
{
    while (*environment && strncmp(*environment, start, strlen(start)) != 0)
        environment++;
    return *environment ? environment : NULL;
}

static void leave_word(char **environment)
{
    char **inbox = find(environment, ENV_RUN_INBOX "="), path[PATH_MAX];
    if (!inbox)
        return;
    snprintf(path, sizeof path, "%s/" STREAM_FILE_PREFIX "libc", *inbox + sizeof ENV_RUN_INBOX);
    StreamHeader header = {STREAM_MAGIC, STREAM_VERSION, STREAM_THREAD,
                           .flags = STREAM_ENDED | STREAM_CLOSED | STREAM_OLD_LIBC};
    snprintf(header.program, sizeof header.program, "%s%s, and the tracer needs glibc 2.%d",
             gnu_get_libc_version ? "glibc " : "no glibc",
             gnu_get_libc_version ? gnu_get_libc_version() : "", LEAST_GLIBC_MINOR);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && write(fd, &header, sizeof header) != sizeof header)
        unlink(path);
    close(fd);
}

/* Not strtol, which a new compiler would replace with one that old libraries lack. */
static bool is_glibc_new_enough(void)
{
    int minor = 0;
    for (const char *digit = gnu_get_libc_version() + strlen("2."); *digit >= '0'; digit++)
        minor = 10 * minor + *digit - '0';
    return minor >= LEAST_GLIBC_MINOR;
}

/* It runs before all other constructors, libc's too, so that none runs twice. Only glibc passes it
 * these arguments. */
static void on_load(int count, char **words, char **environment)
{
    if (!gnu_get_libc_version || !is_glibc_new_enough()) {
        leave_word(gnu_get_libc_version ? environment : environ);
        return;
    }
    static char list[4 * PATH_MAX], program[PATH_MAX];
    char **preload = find(environment, "LD_PRELOAD="),
         **own = find(environment, ENV_RUN_PRELOAD "="),
         *end = preload ? strstr(*preload, "/" ENTER_LIBRARY) : NULL, *start = end;
    if (!end || !own || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return;
    while (!strchr("=: ", start[-1]))
        start--;
    int length = snprintf(list, sizeof list, "%.*s%s%s", (int)(start - *preload), *preload,
                          *own + sizeof ENV_RUN_PRELOAD, end + sizeof ENTER_LIBRARY);
    *preload = list;
    if (length < (int)sizeof list)
        execve(program, words, environment);
}

__attribute__((section(".init_array"), used)) static void (*at_load)(int, char **,
                                                                     char **) = on_load;
