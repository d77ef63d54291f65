#include "common/files.h"

#include "common/cli.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Or -1. To replace that file, or to open it anew, would lose what has been written there. */
static int find_standard_stream(const struct stat *file)
{
    struct stat status;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && status.st_dev == file->st_dev &&
            status.st_ino == file->st_ino)
            return fd;
    return -1;
}

Output *output_open(const char *path, GError **error)
{
    g_autoptr(Output) output = g_new0(Output, 1);
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    int fd, standard = exists ? find_standard_stream(&existing) : -1;
    if (standard >= 0 || (exists && !S_ISREG(existing.st_mode))) {
        output->path = g_strdup(path);
        fd = standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
    } else {
        char target[PATH_MAX];
        output->path = g_strdup(exists && realpath(path, target) ? target : path);
        output->temporary_path = g_strconcat(output->path, ".XXXXXX", NULL);
        fd = g_mkstemp_full(output->temporary_path, O_WRONLY | O_CLOEXEC,
                            exists ? (int)(existing.st_mode & 0777) : 0666);
    }
    if (fd < 0 || !(output->stream = fdopen(fd, "wb"))) {
        error_set_errno(error, "cannot write %s", path);
        fd_close(&fd);
        return NULL;
    }
    return g_steal_pointer(&output);
}

bool output_commit(Output *output, GError **error)
{
    FILE *stream = g_steal_pointer(&output->stream);
    bool written = !ferror(stream);
    if (fclose(stream) != 0 || !written ||
        (output->temporary_path && rename(output->temporary_path, output->path) != 0))
        return FAIL_ERRNO(error, "cannot write %s", output->path);
    g_clear_pointer(&output->temporary_path, g_free);
    return true;
}

bool output_commit_unless_interrupted(Output *output, GError **error)
{
    return cli_interruption() ? FAIL(error, "interrupted; %s was not written", output->path)
                              : output_commit(output, error);
}

void output_free(Output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->temporary_path)
        unlink(output->temporary_path);
    g_free(output->temporary_path);
    g_free(output->path);
    g_free(output);
}

bool file_write(const char *path, const void *bytes, size_t size, GError **error)
{
    g_autoptr(Output) output = output_open(path, error);
    if (!output)
        return false;
    fwrite(bytes, 1, size, output->stream);
    return output_commit(output, error);
}

bool file_set_aside(const char *path)
{
    for (long stamp = (long)clock_wall_s();; stamp++) {
        g_autofree char *aside = g_strdup_printf("%s.damaged-%ld", path, stamp);
        if (access(aside, F_OK) == 0)
            continue;
        if (rename(path, aside) != 0)
            return false;
        g_message("%s is damaged. It is kept as %s, and a new one begins.", path, aside);
        return true;
    }
}

bool file_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    remove(path);
    return 0;
}

void directory_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *own_directory(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    return program ? g_path_get_dirname(program) : g_strdup(BINDIR);
}

char *run_directory_path(const char *name)
{
    const char *chosen = g_getenv("PMON_RUN_DIR");
    return g_build_filename(chosen && *chosen ? chosen : "/run/pmon", name, NULL);
}

char *own_file_path(const char *name)
{
    g_autofree char *programs = own_directory(),
                    *beside = g_build_filename(programs, "../lib/pmon", NULL);
    const char *const candidates[] = {beside, PKGLIBDIR};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        g_autofree char *path = g_canonicalize_filename(name, candidates[i]);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
