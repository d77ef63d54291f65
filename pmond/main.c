#include "common/cli.h"
#include "common/text.h"
#include "pmond/service.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

static void log_to_stderr(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    cli_say("%s", message);
}

static void log_to_syslog(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    g_autofree char *printable = text_printable(message);
    syslog(LOG_DAEMON | LOG_NOTICE, "%s", printable);
}

static void leave_terminal(void *data)
{
    int *parent = data;
    AUTO_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    g_log_set_default_handler(log_to_syslog, NULL);
    send(*parent, "", 1, MSG_NOSIGNAL);
    fd_close(parent);
}

/* The parent waits, so that a failure to start is seen on the terminal and in the exit status. */
static int go_to_background(void)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        exit(EXIT_FAILURE);
    close(ends[child == 0 ? 0 : 1]);
    if (child > 0)
        _exit(read(ends[0], &(char){0}, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    setsid();
    return ends[1];
}

static int serve(ServiceOptions *options, bool only_checks, bool in_foreground)
{
    g_autoptr(GError) error = NULL;
    if (!config_check_overrides(options->overrides, &error))
        return cli_usage("%s", error->message);
    if (only_checks) {
        if (!service_check(options, &error))
            return cli_fail(error);
        cli_say("the configuration and the key are good");
        return EXIT_SUCCESS;
    }
    /* Left open on failure: the parent must not exit before the reason has been printed. */
    int parent = in_foreground ? -1 : go_to_background();
    ServiceOptions running = {options->config_path, options->overrides,
                              in_foreground ? NULL : leave_terminal, &parent};
    g_log_set_default_handler(log_to_stderr, NULL);
    return service_run(&running, &error) ? EXIT_SUCCESS : cli_fail(error);
}

int main(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmond",
        .usage = "[OPTION]...",
        .about =
            "Sample this host's load, keep its history, and serve traced jobs and network probes.\n"
            "Options outrank the configuration file, by default " SYSCONFDIR "/pmon/pmond.conf. "
            "SIGHUP reloads that file and the key; SIGTERM writes out the history and stops. "
            "The sockets and the load page are in /run/pmon, or in $PMON_RUN_DIR.",
        .examples = "pmon keygen key && pmond --foreground --key key --state-dir state\n"
                    "pmond --check-config"};
    enum { KEY, STATE_DIR, LISTEN, INTERVAL, METRICS, LEARNING, OVERRIDES };
    Override overrides[OVERRIDES + 1] = {
        {"key", "key", NULL},         {"state_dir", "state-dir", NULL},
        {"listen", "listen", NULL},   {"interval", "interval", NULL},
        {"metrics", "metrics", NULL}, {"allow_learning", "allow-learning", NULL}};
    g_autofree char *config_path = NULL;
    gboolean in_foreground = FALSE, allows_learning = FALSE, only_checks = FALSE;
    const GOptionEntry options[] = {
        CLI_FLAG("foreground", &in_foreground, "stay in the foreground and log to standard error"),
        CLI_TEXT("config", 0, &config_path, "FILE", "the configuration file"),
        CLI_TEXT("key", 0, &overrides[KEY].value, "FILE", "the cluster key, from 'pmon keygen'"),
        CLI_TEXT("state-dir", 0, &overrides[STATE_DIR].value, "DIR", "where the RRD files go"),
        CLI_TEXT("listen", 0, &overrides[LISTEN].value, "ADDR[:PORT]",
                 "where other daemons call (default: all addresses, port 7666)"),
        CLI_TEXT("interval", 0, &overrides[INTERVAL].value, "TIME",
                 "time between samples (default: 1)"),
        CLI_TEXT("metrics", 0, &overrides[METRICS].value, "ADDR:PORT",
                 "serve /metrics for Prometheus"),
        CLI_FLAG("allow-learning", &allows_learning, "take part in 'netprobe map --learning'"),
        CLI_FLAG("check-config", &only_checks, "check the configuration and the key, and exit"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    overrides[LEARNING].value = allows_learning ? g_strdup("yes") : NULL;
    int status = sodium_init() < 0 ? EXIT_FAILURE
                                   : serve(&(ServiceOptions){config_path, overrides, NULL, NULL},
                                           only_checks, in_foreground);
    for (int i = 0; i < OVERRIDES; i++)
        g_free(overrides[i].value);
    return status;
}
