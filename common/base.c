#include "common/base.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

GArray *array_owning(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

void error_set(GError **error, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    g_set_error_literal(error, g_quark_from_static_string("pmon"), 1, text);
}

void error_set_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    g_autofree char *text = FORMATTED(format);
    error_set(error, "%s: %s", text, cause);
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

void fd_close_from(int first)
{
    DIR *open_fds = opendir("/proc/self/fd");
    for (int fd = first; !open_fds && fd < sysconf(_SC_OPEN_MAX); fd++)
        close(fd);
    for (const struct dirent *entry; open_fds && (entry = readdir(open_fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(open_fds))
            close(fd);
    }
    if (open_fds)
        closedir(open_fds);
}

void strv_builder_add_all(GStrvBuilder *builder, char *const *words)
{
    while (*words)
        g_strv_builder_add(builder, *words++);
}

char *user_name(uint32_t uid)
{
    const struct passwd *user = getpwuid(uid);
    return user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
}
