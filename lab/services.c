#include "lab/services.h"

#include "common/files.h"
#include "common/key.h"
#include "lab/agent.h"
#include "lab/directory.h"

#include <string.h>
#include <sys/stat.h>

static bool write_lab_file(const char *node, const char *name, const char *text, mode_t mode,
                           GError **error)
{
    g_autofree char *path = lab_path(node, name);
    return file_write(path, text, strlen(text), error) &&
           (chmod(path, mode) == 0 || FAIL_ERRNO(error, "cannot set the mode of %s", path));
}

static bool start_pmond(const char *host, bool has_cgroups, GError **error)
{
    /* The load page is the last thing that pmond sets up. */
    static const char script[] =
        "cd \"$PMON_LAB_HOST_DIR\"\n"
        "setsid pmond --foreground --config pmond.conf </dev/null >pmond.log 2>&1 &\n"
        "echo $! >pmond.pid\n"
        "until [ -e /run/pmon/load ]; do kill -0 $! 2>/dev/null || { cat pmond.log; exit 1; }; "
        "sleep 0.01; done\n";
    g_autofree char *key = lab_path(NULL, "key"), *state = lab_path(host, "state");
    g_autofree char *settings =
        g_strdup_printf("key = %s\nstate_dir = %s\nscope = %s\nallow_learning = yes\nbatch = 2\n",
                        key, state, has_cgroups ? "cgroup" : "processes");
    return write_lab_file(host, "pmond.conf", settings, 0644, error) &&
           agent_run_script(host, script, error);
}

static bool start_pvm(const Lab *lab, GError **error)
{
    /* pvmd expands the variable, so tasks are found as commands are. */
    g_autoptr(GString) hosts = g_string_new("* ep=$PATH\n");
    const char *master = NULL;
    for (int i = 0; i < (int)lab->wiring->nodes->len; i++) {
        const Node *node = topology_node(lab->wiring, i);
        if (node->kind != NODE_HOST)
            continue;
        master = master ? master : node->id;
        g_string_append_printf(hosts, "%s sp=%d\n", node->id,
                               ARRAY_AT(HostSettings, lab->settings, i)->speed);
    }
    g_autofree char *script =
        g_strdup_printf("command -v pvm >/dev/null || { echo 'PVM is not installed. Install pvm, "
                        "or use --no-pvm.'; exit 1; }\n"
                        "cd \"$PMON_LAB_DIR\"\n"
                        "echo conf | setsid timeout 120 pvm pvm-hosts >pvm.log 2>&1\n"
                        "grep -q '\\b%d hosts\\?,' pvm.log || { echo 'PVM did not start on every "
                        "host:'; cat $PVM_TMP/pvml.* pvm.log; exit 1; }\n",
                        topology_count(lab->wiring, NODE_HOST));
    return write_lab_file(NULL, "pvm-hosts", hosts->str, 0644, error) &&
           agent_run_script(master, script, error);
}

bool services_start(const Lab *lab, const LabServices *services, bool has_cgroups, GError **error)
{
    static const char rsh[] = "#!/bin/sh\n"
                              "host=\n"
                              "while case $1 in -l | -o) shift ;; -*) ;; *) [ -z \"$host\" ] && "
                              "host=$1 ;; esac do shift; done\n"
                              "exec \"$PMON_LAB_BIN/pmon\" lab exec \"$host\" sh -c \"$*\"\n";
    g_autofree char *key = lab_path(NULL, "key");
    if (!write_lab_file(NULL, LAB_RSH, rsh, 0755, error) || !keyring_create(key, error))
        return false;
    ARRAY_EACH (const Node, node, lab->wiring->nodes)
        if (services->has_pmond && node->kind == NODE_HOST &&
            !start_pmond(node->id, has_cgroups, error))
            return false;
    return !services->has_pvm || start_pvm(lab, error);
}
