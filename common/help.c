#include "common/help.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 78, TERM_WIDTH = 26 };

static char *option_term(const GOptionEntry *option)
{
    GString *term = g_string_new(NULL);
    if (option->short_name)
        g_string_printf(term, "-%c, ", option->short_name);
    g_string_append_printf(term, "--%s", option->long_name);
    if (option->arg_description)
        g_string_append_printf(term, " %s", option->arg_description);
    return g_string_free(term, FALSE);
}

static void append_entry(GString *out, int width, const char *term, const char *meaning)
{
    g_string_append_printf(out, "  %-*s ", width - 3, term);
    text_append_wrapped(out, meaning, width, WIDTH);
}

void help_print(const CliHelp *help, const GOptionEntry *options, const CliCommand *commands)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "Usage: %s %s\n", help->name, help->usage);
    g_auto(GStrv) paragraphs = g_strsplit(help->about, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        text_append_wrapped(g_string_append_c(out, '\n'), *paragraph, 0, WIDTH);

    if (commands)
        g_string_append(out, "\nCommands, each with its own --help:\n");
    for (; commands && commands->name; commands++)
        append_entry(out, 13, commands->name, commands->summary);

    g_string_append(out, "\nOptions:\n");
    for (; options && options->long_name; options++) {
        g_autofree char *term = option_term(options);
        append_entry(out, TERM_WIDTH, term, options->description);
    }
    append_entry(out, TERM_WIDTH, "-h, --help", "show this help");
    append_entry(out, TERM_WIDTH, "--version", "show the version");

    g_string_append(out, "\nExamples:\n");
    g_auto(GStrv) examples = g_strsplit(help->examples, "\n", -1);
    for (char **example = examples; *example; example++)
        g_string_append_printf(out, "  %s\n", *example);
    fputs(out->str, stdout);
}

static void print_roff(const char *before, const char *text, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_replace(escaped, "'", "\\(aq", 0);
    g_string_replace(escaped, "\n", "\n\\&", 0);
    printf("%s\\&%s%s\n", before, escaped->str, after);
}

void help_print_man(const CliHelp *help, const GOptionEntry *options)
{
    g_autofree char *title = g_ascii_strup(help->name, -1);
    g_auto(GStrv) paragraphs = g_strsplit(help->about, "\n", -1);
    bool is_program = !strchr(help->name, ' ');
    if (is_program) {
        printf(".TH %s 1 \"\" \"pmon %s\"\n.SH NAME\n%s \\- ", title, PACKAGE_VERSION, help->name);
        print_roff("", paragraphs[0], "");
    }
    printf(".SH %s\n.B %s\n", is_program ? "SYNOPSIS" : title, help->name);
    print_roff("", help->usage, is_program ? "\n.SH DESCRIPTION" : "");
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        print_roff(".PP\n", *paragraph, "");
    for (; options && options->long_name; options++) {
        g_autofree char *term = option_term(options);
        print_roff(".TP\n\\fB", term, "\\fR");
        print_roff("", options->description, "");
    }
    print_roff(".PP\nExamples:\n.RS\n.nf\n", help->examples, "\n.fi\n.RE");
}
