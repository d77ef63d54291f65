/* netprobe's subcommands. */
#pragma once

int map_command(int argc, char **argv);
int import_command(int argc, char **argv);
int load_command(int argc, char **argv);
int diff_command(int argc, char **argv);
