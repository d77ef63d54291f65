#include "pmon/doctor/checks.h"

#include "common/address.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/stat.h>

#define KEY_PATH SYSCONFDIR "/pmon/key"

/* A pmond that runs has a sound key, wherever that is. */
void check_key_file(Verdicts *verdicts, bool has_daemon)
{
    struct stat status;
    if (stat(KEY_PATH, &status) != 0) {
        if (!has_daemon)
            verdict(verdicts, "key", HEALTH_FAULT,
                    "Copy it from another host. On the first, make it: pmon keygen " KEY_PATH,
                    "cannot find " KEY_PATH " (%s).", g_strerror(errno));
    } else if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        verdict(verdicts, "key", HEALTH_FAULT, "chmod 600 " KEY_PATH,
                "others than its owner may use " KEY_PATH ".");
    }
}

static bool is_on_path(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path != NULL;
}

static bool has_loopback_name(void)
{
    g_auto(GStrv) addresses = address_resolve_all((char *[]){(char *)g_get_host_name(), NULL});
    Address address;
    return !address_parse(addresses[0], &address) || address_is_loopback(&address);
}

static void check_pvm(Verdicts *verdicts)
{
    if (!is_on_path("pvm") && !is_on_path("pvmd") && !g_getenv("PVM_ROOT"))
        verdict(verdicts, "pvm", HEALTH_OK, NULL, "PVM is not installed.");
    else if (!strstr(TRACED_RUNTIMES, "pvm"))
        verdict(verdicts, "pvm", HEALTH_FAULT, "Install pvm-dev, and build pmon again.",
                "this pmon was built without PVM.");
    else if (!getservbyname("exec", "tcp"))
        verdict(verdicts, "pvm", HEALTH_FAULT, "Install netbase.",
                "pvmd cannot add hosts without /etc/services.");
    else if (has_loopback_name())
        verdict(verdicts, "pvm", HEALTH_WARNING, "Give the name its network address in /etc/hosts.",
                "its own name has only a loopback address, or none, so PVM cannot span hosts.");
    else
        verdict(verdicts, "pvm", HEALTH_OK, NULL, "PVM can be traced.");
}

static void check_mpi(Verdicts *verdicts)
{
    g_autofree char *said = NULL;
    if (!g_spawn_sync(NULL, (char *[]){"mpirun", "--version", NULL}, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &said, NULL,
                      NULL, NULL)) {
        verdict(verdicts, "mpi", HEALTH_OK, NULL, "no mpirun is on the PATH.");
        return;
    }
    bool is_open_mpi = strstr(said, "Open MPI") || strstr(said, "OpenRTE");
    const char *name = is_open_mpi ? "Open MPI" : "MPICH";
    if (!is_open_mpi && !strstr(said, "HYDRA"))
        verdict(verdicts, "mpi", HEALTH_UNKNOWN, "Try a job. pmon run says if it traced nothing.",
                "mpirun is neither Open MPI's nor MPICH's.");
    else if (!strstr(TRACED_RUNTIMES, is_open_mpi ? "openmpi" : "mpich"))
        verdict(verdicts, "mpi", HEALTH_FAULT,
                "Put its pkg-config file on PKG_CONFIG_PATH, and build pmon again.",
                "this pmon was built without %s.", name);
    else
        verdict(verdicts, "mpi", HEALTH_OK, NULL, "%s can be traced.", name);
}

void check_runtimes(Verdicts *verdicts)
{
    check_pvm(verdicts);
    check_mpi(verdicts);
}
