#include "pmon/launch/silence.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *silence_of_stream(const StreamHeader *header)
{
    if (header->flags & STREAM_BYPASSED)
        return g_strdup_printf("%s used MPI, but not through pmon: it takes the functions from the "
                               "library's own handle, "
                               "with dlopen and dlsym. With RTLD_DEFAULT for the handle, which is "
                               "CDLL(None) in Python, "
                               "it can be traced.",
                               header->program);
    if (header->flags & STREAM_UNKNOWN_MPI)
        return g_strdup_printf("%s uses an MPI library that this pmon cannot trace. It knows the "
                               "standard ABI, and those "
                               "of Open MPI and MPICH if it was built with their headers.",
                               header->program);
    if (header->flags & STREAM_UNBOUND)
        return g_strdup("pmon's files could not be bound into a container, so nothing in it was "
                        "traced. That cannot be done with instance:// or --writable, or if pmon's "
                        "path has a space, a colon or a comma.");
    if (header->flags & STREAM_OLD_LIBC)
        return g_strdup_printf("Nothing in a container was traced: it has %s.", header->program);
    return NULL;
}

/* These start a container from a service or a plug-in, which no preloaded library reaches. */
static bool starts_container(const char *word)
{
    g_autofree char *name = g_path_get_basename(word);
    return g_str_has_prefix(word, "--container-image") ||
           g_strv_contains((const char *[]){"docker", "podman", "podman-hpc", "shifter", "sarus",
                                            "enroot", "ch-run", NULL},
                           name);
}

/* Why no library can be preloaded into a program, or NULL. */
static const char *hindrance_of(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    AUTO_FD int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    ElfW(Ehdr) file;
    ElfW(Phdr) part;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        read(fd, &file, sizeof file) != sizeof file || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        return "is set-uid or set-gid, so it cannot be traced";
    if (file.e_phentsize != sizeof part)
        return "is built for another word size than pmon, so it cannot be traced";
    for (size_t i = 0; i < file.e_phnum; i++)
        if (pread(fd, &part, sizeof part, (off_t)(file.e_phoff + i * sizeof part)) != sizeof part ||
            part.p_type == PT_INTERP)
            return NULL;
    return "is linked statically, so it cannot be traced. Link it with the shared PVM or MPI "
           "library";
}

char *silence_of_run(const Run *run)
{
    for (char **word = run->command; word && *word; word++)
        if (starts_container(*word))
            return g_strdup_printf(
                "%s starts a container that pmon cannot enter: it does that only for Apptainer and "
                "Singularity. Install pmon in the image, and put 'pmon run' inside it.",
                *word);
    for (char **word = run->command; word && *word; word++)
        if (hindrance_of(*word))
            return g_strdup_printf("%s %s.", *word, hindrance_of(*word));
    if (run->exit_status > 0 && run->command && run->command[0])
        return g_strdup_printf(
            "The job made no PVM or MPI call before %s ended with status %d.%s", run->command[0],
            run->exit_status,
            /* Shells and launchers give these for a program that did not start, or was killed. */
            run->exit_status == 124 || run->exit_status >= 126
                ? ""
                : " If it did make them, then it, or a program that it starts, has that library "
                  "linked statically.");
    return g_strdup(
        "The job made no PVM or MPI call that pmon saw. If it does make them, then that "
        "library is linked statically, or a script or a container clears LD_PRELOAD.");
}
