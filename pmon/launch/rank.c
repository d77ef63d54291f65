#include "pmon/launch/rank.h"

#include "common/address.h"
#include "common/files.h"
#include "common/hostlist.h"
#include "loadmon/procfs.h"
#include "trace/format/attach.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16, LINK_PATIENCE_MS = 2000 };

/* What one launcher tells its tasks. */
typedef struct {
    const char *rank, *size;
    char *job;  /* tells its launch from all others */
    char *host; /* where it runs: a name, or addresses with commas; or NULL */
} Launch;

static char *part_of(const char *text, const char *pattern)
{
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text ? text : "", G_REGEX_RAW, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

static const char *variable(const char *name)
{
    return g_getenv(name) ? g_getenv(name) : "";
}

/* Version 4 gives the address of mpirun, and version 5 has its host in the job's name. */
static Launch by_open_mpi(void)
{
    const char *job = g_getenv("PMIX_NAMESPACE"), *uri = g_getenv("OMPI_MCA_orte_hnp_uri");
    return (Launch){g_getenv("OMPI_COMM_WORLD_RANK"), g_getenv("OMPI_COMM_WORLD_SIZE"),
                    job ? g_strconcat(job, " ", uri, NULL) : NULL,
                    uri ? part_of(uri, "tcp://([0-9.,]+)") : part_of(job, "^[^-]+-(.+)-[0-9]+@")};
}

static char *file_of(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return g_strdup("");
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(text[i] ? text[i] : ' ');
    return text;
}

/* Only its proxy's command line says which mpiexec started a rank. */
static Launch by_hydra(void)
{
    Launch launch = {g_getenv("PMI_RANK"), g_getenv("PMI_SIZE"), NULL, NULL};
    ProcessStat ancestor = {.parent = getppid()};
    for (int i = 0; launch.rank && !launch.job && i < MAX_ANCESTORS && ancestor.parent > 0; i++) {
        g_autofree char *words = file_of(ancestor.parent, "cmdline"),
                        *status = file_of(ancestor.parent, "stat");
        if (!procfs_parse_process(status, &ancestor))
            break;
        if (!g_str_has_prefix(ancestor.name, "hydra_"))
            continue;
        launch.job = part_of(words, "--control-port (\\S+)");
        launch.host = part_of(launch.job, "^([^:]+)");
    }
    return launch;
}

/* A rank inherits its proxy's connection towards mpiexec, which is not TCP on mpiexec's host. */
static Launch by_intel_mpi(void)
{
    Address peer = {0};
    const char *fd = g_getenv("HYDRA_BSTRAP_UPSTREAM_FD");
    bool is_known =
        fd && getpeername((int)strtol(fd, NULL, 10), &peer.any, &(socklen_t){sizeof peer}) == 0;
    return (Launch){
        g_getenv("PMI_RANK"), g_getenv("PMI_SIZE"), g_strdup(g_getenv("I_MPI_HYDRA_UUID")),
        !is_known
            ? NULL
            : g_strdup(peer.any.sa_family == AF_UNIX ? "127.0.0.1" : address_text(&peer).text)};
}

/* A batch script has a task's number but no step, and a shell from --pty is alone. */
static Launch by_slurm(void)
{
    g_auto(GStrv) hosts = hostlist_parse(variable("SLURM_STEP_NODELIST"), NULL);
    bool is_step = g_getenv("SLURM_STEP_ID") && !g_getenv("SLURM_PTY_PORT");
    return (Launch){is_step ? g_getenv("SLURM_PROCID") : NULL, g_getenv("SLURM_STEP_NUM_TASKS"),
                    g_strjoin(" ", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"),
                              variable("SLURM_RESTART_COUNT"), NULL),
                    hosts ? g_strdup(hosts[0]) : NULL};
}

static char *addresses_of(char *host)
{
    if (!host || strchr(host, ','))
        return g_strdup(host ? host : "");
    g_auto(GStrv) addresses = address_resolve_all((char *[]){host, NULL});
    return g_strdup(addresses[0]);
}

static Rank *rank_new(const Launch *launch, const char *path)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, launch->job, -1),
                    *absolute = g_canonicalize_filename(path, NULL),
                    *directory = g_path_get_dirname(absolute);
    Rank rank = {(int)strtol(launch->rank, NULL, 10), g_strndup(sum, RUN_ID_LENGTH),
                 addresses_of(launch->host), .may_detach = launch->rank == g_getenv("PMI_RANK")};
    rank.link = g_strdup_printf("%s/.pmon-%s", directory, rank.run_id);
    return g_memdup2(&rank, sizeof rank);
}

Rank *rank_detect(char *const *command, const char *path)
{
    /* The innermost comes first: mpirun starts its own daemons by srun. */
    Launch (*const launchers[])(void) = {by_open_mpi, by_intel_mpi, by_hydra, by_slurm};
    g_autofree char *name = g_path_get_basename(command[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(launchers) && !is_launcher_name(name); i++) {
        Launch launch = launchers[i]();
        g_autofree char *job = launch.job;
        G_GNUC_UNUSED g_autofree char *host = launch.host;
        if (launch.rank && launch.size && job)
            return strtol(launch.size, NULL, 10) > 1 ? rank_new(&launch, path) : NULL;
    }
    return NULL;
}

void rank_free(Rank *rank)
{
    g_free(rank->run_id);
    g_free(rank->origin);
    g_free(rank->link);
    g_free(rank);
}

/* The launcher's connection, and its spare copies of the rank's pipes. Ours all close on exec. */
static void close_inherited(void)
{
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
}

bool rank_detach(const Rank *rank, bool has_failed)
{
    int done[2];
    if (!rank->may_detach || pipe2(done, O_CLOEXEC) != 0)
        return true;
    pid_t keeper = fork();
    if (keeper == 0) {
        setsid();
        AUTO_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
        for (int fd = 0; has_failed && fd <= STDERR_FILENO; fd++)
            dup2(nothing, fd);
        close_inherited();
    }
    close(done[1]);
    /* Until it has left the group that the launcher kills. */
    G_GNUC_UNUSED ssize_t size = read(done[0], &(char){0}, 1);
    close(done[0]);
    return keeper <= 0;
}

void rank_await_link(const Rank *rank)
{
    g_autofree char *socket = run_directory_path(ATTACH_SOCKET_NAME),
                    *directory = g_path_get_dirname(rank->link);
    if ((*rank->origin && access(socket, W_OK) == 0) || access(directory, W_OK) != 0)
        return;
    for (int waited_ms = 0; waited_ms < LINK_PATIENCE_MS && access(rank->link, F_OK) != 0;
         waited_ms += 10) {
        g_usleep(10000);
        /* Opening it makes NFS look again. */
        G_GNUC_UNUSED g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    }
}
