#include "common/cli.h"
#include "configview/map.h"

#include <stdlib.h>

static int draw(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "configview",
        .usage = "TOPOLOGY -o FILE",
        .about = "Draw the map that netprobe made.",
        .examples =
            "configview topology.json -o map.png\nconfigview cg.run/topology.json -o map.pdf"};
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        CLI_TEXT("output", 'o', &path, "FILE", "a .png, .pdf or .svg file"), CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 1, 1);
    if (!path || !canvas_can_write(path))
        return cli_usage("name a .png, .pdf or .svg file with -o");
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) topology = topology_read(words[0], &error);
    return topology && map_write(topology, path, &error) ? EXIT_SUCCESS : cli_fail(error);
}

int main(int argc, char **argv)
{
    return cli_finish(draw(argc, argv));
}
