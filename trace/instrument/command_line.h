/* What a compiler's command line asks for. */
#pragma once

#include "trace/instrument/source.h"

typedef struct {
    int word; /* its place on the line */
    Language language;
} SourceWord;

typedef struct {
    GArray *sources;
    GStrv reading_flags;               /* those that bear on how a source is read */
    const char *output, *dependencies; /* or NULL */
    bool has_inputs, links, makes_code, writes_dependencies, has_debugging;
} CommandLine;

/* words[0] is the compiler. */
CommandLine command_line_read(char *const *words);
void command_line_clear(CommandLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)
