#include "common/base.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

static void set_error(GError **error, const char *cause, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);

static void set_error(GError **error, const char *cause, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_set_error(error, g_quark_from_static_string("pmon"), 1, "%s%s%s", text, cause ? ": " : "",
                cause ? cause : "");
}

void error_set(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_error(error, NULL, format, arguments);
    va_end(arguments);
}

void error_set_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    set_error(error, cause, format, arguments);
    va_end(arguments);
}

int64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

double clock_wall_s(void)
{
    return (double)g_get_real_time() / 1e6;
}

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
