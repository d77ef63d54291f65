#include "trace/instrument/command_line.h"

#include <string.h>

static bool is(const char *word, const char *pattern)
{
    return g_regex_match_simple(pattern, word, G_REGEX_RAW, 0);
}

static Language language_named(const char *name)
{
    return is(name, "^none$") ? LANGUAGE_NONE
           : is(name, "^c$")  ? LANGUAGE_C
           : is(name, "^f77") ? LANGUAGE_FIXED_FORTRAN
           : is(name, "^f95") ? LANGUAGE_FREE_FORTRAN
                              : LANGUAGE_OTHER;
}

static void read_flag(CommandLine *line, const char *flag, const char *value, GStrvBuilder *reading)
{
    line->links &= !is(flag, "^-(c|S|E|M|MM|r|fsyntax-only)$");
    line->makes_code &= !is(flag, "^-(E|M|MM|fsyntax-only)$");
    line->writes_dependencies |= is(flag, "^-(MM?D$|Wp,-MM?D,)");
    line->has_debugging |= is(flag, "^-g(\\d|gdb|dwarf|$)");
    line->has_inputs |= is(flag, "^-l");
    if (is(flag, "^-o"))
        line->output = value ? value : flag + 2;
    if (is(flag, "^-(MF|Wp,-MM?D,)"))
        line->dependencies = value ? value : flag[1] == 'M' ? flag + 3 : strrchr(flag, ',') + 1;
    if (is(flag,
           "^-([IDUO]|i(nclude|system|quote|macros|dirafter)|std=|ansi$|cpp$|m(32|64|arch=|avx|"
           "sse|fma)|pthread$|nostdinc|-sysroot|"
           "f(fixed|free)-line-length|f(un)?signed-char)"))
        STRV_BUILDER_ADD(reading, flag, value);
    /* With -fopenmp itself, libclang would hide what is inside its constructs. */
    if (is(flag, "^-fopenmp$"))
        g_strv_builder_add(reading, "-D_OPENMP=201511");
}

CommandLine command_line_read(char *const *words)
{
    CommandLine line = {ARRAY_OF(SourceWord), .links = true, .makes_code = true};
    g_autoptr(GStrvBuilder) reading = g_strv_builder_new();
    Language stated = LANGUAGE_NONE, form = LANGUAGE_NONE;
    for (int i = 1; words[i]; i++) {
        const char *word = words[i];
        if (word[0] != '-' || !word[1]) {
            SourceWord source = {i, word[0] == '-' || word[0] == '@' ? LANGUAGE_OTHER
                                    : stated                         ? stated
                                                                     : language_of(word)};
            line.has_inputs = true;
            if (source.language)
                g_array_append_val(line.sources, source);
            continue;
        }
        bool has_value =
            words[i + 1] && is(word, "^-([oxIDULlJTuzB]|M[FTQ]|X\\w+|i(nclude|system|quote|macros|"
                                     "dirafter|sysroot)|-param|-sysroot)$");
        const char *value = has_value ? words[++i] : NULL;
        /* Intel's compilers take a processor there: -xHost, -xCORE-AVX2. */
        stated = is(word, "^-x($|none$|c($|\\+\\+|-|pp-)|f\\d|assembler|objective)")
                     ? language_named(value ? value : word + 2)
                     : stated;
        form = is(word, "^-ffree-form$")    ? LANGUAGE_FREE_FORTRAN
               : is(word, "^-ffixed-form$") ? LANGUAGE_FIXED_FORTRAN
                                            : form;
        read_flag(&line, word, value, reading);
    }
    ARRAY_EACH (SourceWord, source, line.sources)
        if (form && (source->language == LANGUAGE_FIXED_FORTRAN ||
                     source->language == LANGUAGE_FREE_FORTRAN))
            source->language = form;
    line.reading_flags = g_strv_builder_end(reading);
    return line;
}

void command_line_clear(CommandLine *line)
{
    g_array_unref(line->sources);
    g_strfreev(line->reading_flags);
}
