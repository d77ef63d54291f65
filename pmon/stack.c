#include "common/cli.h"
#include "common/text.h"
#include "common/units.h"
#include "pmon/commands.h"
#include "pmon/watch/unwind.h"

#include <stdlib.h>

static void print_process(const json_t *process)
{
    const json_t *threads = json_object_get(process, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i),
                     *frames = json_object_get(thread, "frames");
        printf("process %d, thread %d\n", (int)member_integer(process, "pid"),
               (int)member_integer(thread, "thread"));
        for (size_t j = 0; j < json_array_size(frames); j++) {
            g_autofree char *text = frame_text(json_array_get(frames, j)),
                            *printable = text_printable(text);
            printf("  %s\n", printable);
        }
    }
}

int stack_command(int argc, char **argv)
{
    static const CliHelp help = {.name = "pmon stack",
                                 .usage = "PID... [--json]",
                                 .about = "Show the stacks of processes on this host.\n"
                                          "'pmon watch RUN --stacks' runs it on each of a job's "
                                          "hosts, and groups the tasks whose stacks are equal.",
                                 .examples = "pmon stack $(pidof cg)"};
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {CLI_FLAG("json", &as_json, "print a pmon-stack document"),
                                    CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 1, INT_MAX);
    g_autoptr(json_t) document = document_new("pmon-stack", 1), processes = json_array();
    g_autoptr(GError) error = NULL;
    int status = EXIT_SUCCESS, pid;
    for (char **word = words; *word; word++) {
        if (!parse_integer(*word, 1, INT_MAX, &pid, &error))
            return cli_usage("%s", error->message);
        json_t *process = unwind_process(pid);
        json_array_append_new(processes, process);
        status = member_text(process, "error") ? EXIT_FAILURE : status;
        if (!as_json && member_text(process, "error"))
            cli_say("no stack of %d: %s", pid, member_text(process, "error"));
        if (!as_json)
            print_process(process);
    }
    json_object_set(document, "processes", processes);
    if (as_json)
        document_print(document);
    return status;
}
