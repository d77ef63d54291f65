#include "common/hostlist.h"
#include "loadmon/facts.h"
#include "pmon/commands.h"
#include "pmon/doctor/checks.h"

#include <stdlib.h>

int doctor_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon doctor",
        .usage = "[HOSTS] [--json]",
        .about = "Check this host or a cluster, and say how to mend each fault.\n"
                 "It looks at each host's daemon, key, ports, clock, kernel and trace library, and "
                 "at PVM and MPI here. It changes nothing. The exit status is 1 if there is a "
                 "fault; a warning costs only a feature.",
        .examples = "pmon doctor\nsudo pmon doctor --hosts 'n[1-8]'"};
    HostOptions chosen = {0};
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen), CLI_FLAG("json", &as_json, "print a pmon-doctor document"), CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_auto(GStrv) hosts = host_options_take(&chosen);
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_connect(&error);
    g_autoptr(json_t) own = host_facts("/", NULL), list = json_array();
    Verdicts verdicts = {list,
                         client ? member_text(client_hello(client), "host") : g_get_host_name()};
    if (client) {
        check_cluster(&verdicts, client, hosts, own);
    } else if (!HAS_DAEMON) {
        verdict(&verdicts, "daemon", HEALTH_OK, NULL,
                "this pmon was built without pmond. Jobs sample their own hosts.");
        check_host(&verdicts, own, own, 1);
    } else {
        verdict(&verdicts, "daemon", HEALTH_FAULT,
                "systemctl enable --now pmond. If that fails: pmond --check-config",
                "%s Without it jobs are still traced, but no other host can be asked.",
                error->message);
        check_host(&verdicts, own, own, 1);
    }
    check_key_file(&verdicts, client || !HAS_DAEMON);
    check_runtimes(&verdicts);
    int faults = verdicts_count(list, HEALTH_FAULT);
    if (as_json) {
        g_autoptr(json_t) document = document_new("pmon-doctor", 1);
        json_object_update_new(document, json_pack("{sb sO}", "healthy", !faults, "checks", list));
        document_print(document);
    } else {
        verdicts_print(list);
    }
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
