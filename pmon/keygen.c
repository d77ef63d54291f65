#include "common/cli.h"
#include "common/key.h"
#include "pmon/commands.h"

#include <stdlib.h>

int keygen_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon keygen",
        .usage = "[--add | --retire] FILE",
        .about =
            "Make the key that a cluster's daemons share.\n"
            "To rotate it with no downtime: --add, copy the file to every host and reload each "
            "pmond; then --retire, copy and reload again.",
        .examples = "pmon keygen /etc/pmon/key\npmon keygen --add /etc/pmon/key"};
    gboolean adds = FALSE, retires = FALSE;
    const GOptionEntry options[] = {
        CLI_FLAG("add", &adds, "put a new key ahead of those in the file"),
        CLI_FLAG("retire", &retires, "drop all keys but the newest"), CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 1, 1);
    if (adds && retires)
        return cli_usage("give --add or --retire, not both");
    g_autoptr(GError) error = NULL;
    return (adds      ? keyring_add
            : retires ? keyring_retire
                      : keyring_create)(words[0], &error)
               ? EXIT_SUCCESS
               : cli_fail(error);
}
