/* The subcommands of loadmon, one to a file. */
#pragma once

int fetch_command(int argc, char **argv);
int graph_command(int argc, char **argv);
int sample_command(int argc, char **argv);
int suspects_command(int argc, char **argv);
int top_command(int argc, char **argv);
int who_command(int argc, char **argv);
