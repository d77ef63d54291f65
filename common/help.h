/* Writes a command's --help and its man page from one description. */
#pragma once

#include "common/cli.h"

/* `options` and `commands` may be NULL. */
void help_print(const CliHelp *help, const GOptionEntry *options, const CliCommand *commands);

/* A program gets the head of a page, a subcommand a section to follow it. */
void help_print_man(const CliHelp *help, const GOptionEntry *options);
