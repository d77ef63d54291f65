/* The subcommands of loadmon, one to a file. */
#pragma once

int sample_command(int argc, char **argv);
