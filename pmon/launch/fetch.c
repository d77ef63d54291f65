#include "pmon/launch/fetch.h"

#include "pmon/launch/remote.h"
#include "trace/format/attach.h"

#include <fcntl.h>
#include <unistd.h>

enum { ARCHIVES_AT_ONCE = 16 };

static bool unpack(const char *archive, const char *directory)
{
    g_autofree char *from = g_shell_quote(archive), *into = g_shell_quote(directory);
    g_autoptr(GArray) commands = remote_commands_new();
    remote_commands_add(commands, NULL,
                        g_strdup_printf("tar --force-local -xf %s -C %s", from, into));
    remote_commands_run(commands);
    return ARRAY_AT(RemoteCommand, commands, 0)->has_succeeded;
}

GPtrArray *fetch_streams(const GPtrArray *hosts, const char *run_id, const char *directory,
                         GPtrArray *failures)
{
    GPtrArray *holders = g_ptr_array_new();
    for (guint first = 0; first < hosts->len; first += ARCHIVES_AT_ONCE) {
        g_autoptr(GArray) commands = remote_commands_new();
        g_autoptr(GPtrArray) archives = g_ptr_array_new_with_free_func(g_free);
        for (guint i = first; i < MIN(hosts->len, first + ARCHIVES_AT_ONCE); i++) {
            char *archive = g_build_filename(directory, "archive.XXXXXX", NULL);
            remote_commands_add(
                commands, hosts->pdata[i],
                g_strdup_printf(
                    "sh -c 'cd " STRAY_DIRECTORY
                    "%s 2>/dev/null || exit 0; tar -I \"gzip -1\" -cSf - *.*; [ $? -lt 2 ]'",
                    run_id))
                ->output = g_mkstemp_full(archive, O_RDWR | O_CLOEXEC, 0600);
            g_ptr_array_add(archives, archive);
        }
        remote_commands_run(commands);
        for (guint i = 0; i < commands->len; i++) {
            const RemoteCommand *command = ARRAY_AT(RemoteCommand, commands, i);
            if (!command->has_succeeded ||
                (command->output >= 0 && !unpack(archives->pdata[i], directory)))
                g_ptr_array_add(
                    failures, g_strdup_printf(
                                  "%s has no pmond, and could not be asked by ssh for its streams.",
                                  command->host));
            else if (command->output >= 0)
                g_ptr_array_add(holders, (char *)command->host);
            unlink(archives->pdata[i]);
        }
    }
    return holders;
}

void fetch_remove_originals(const GPtrArray *hosts, const char *run_id)
{
    g_autoptr(GArray) commands = remote_commands_new();
    POINTERS_EACH (const char, host, hosts)
        remote_commands_add(commands, host,
                            g_strdup_printf("rm -rf " STRAY_DIRECTORY "%s", run_id));
    remote_commands_run(commands);
}
