#include "common/cli.h"
#include "common/terminal.h"
#include "loadmon/command/commands.h"
#include "loadmon/command/dashboard.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_LINES = 2, FOOTER_LINES = 1, PRINTED_WIDTH = 120 };

static const int64_t redraw_ns = 250 * NS_PER_MS;

static int print_once(Dashboard *dashboard)
{
    const Fleet *fleet = dashboard->fleet;
    while (dashboard_refresh(dashboard, INT64_MAX) > 0)
        client_pump(fleet->client, 100, -1);
    dashboard_sort(dashboard);
    g_autofree char *summary = dashboard_summary(dashboard),
                    *heading = dashboard_line(dashboard, NULL, PRINTED_WIDTH);
    printf("%s\n%s\n", summary, heading);
    bool has_answer = false;
    POINTERS_EACH (const DashboardHost, host, dashboard->order) {
        g_autofree char *line = dashboard_line(dashboard, host, PRINTED_WIDTH);
        puts(line);
        has_answer |= host->latest != NULL;
    }
    return has_answer ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int visible_rows(void)
{
    return MAX(LINES - HEADER_LINES - FOOTER_LINES, 1);
}

static void draw(Dashboard *dashboard, int first)
{
    dashboard_sort(dashboard);
    erase();
    terminal_put_line(0, dashboard_summary(dashboard), A_BOLD);
    terminal_put_line(1, dashboard_line(dashboard, NULL, COLS), A_REVERSE);
    int count = MIN(visible_rows(), (int)dashboard->order->len - first);
    for (int row = 0; row < count; row++) {
        const DashboardHost *host = dashboard->order->pdata[first + row];
        terminal_put_line(HEADER_LINES + row, dashboard_line(dashboard, host, COLS),
                          host->failure ? COLOR_PAIR(PAIR_TROUBLE) : A_NORMAL);
    }
    GString *keys = g_string_new("sort by");
    for (const Column *column = dashboard_columns; column->name; column++)
        if (dashboard_shows(dashboard, column))
            g_string_append_printf(keys, " %c", column->name[0]);
    g_string_append_printf(keys, " (first letter)  r reverse  ↑↓ scroll  q quit  %d-%d", first + 1,
                           first + count);
    terminal_put_line(LINES - 1, g_string_free(keys, FALSE), A_DIM);
    refresh();
}

static void take_key(Dashboard *dashboard, int key, int *first)
{
    *first += terminal_rows_for_key(key, visible_rows());
    for (const Column *column = dashboard_columns; column->name; column++) {
        if (key == column->name[0]) {
            dashboard->sorted_by = column;
            dashboard->is_reversed = false;
            *first = 0;
        }
    }
    dashboard->is_reversed ^= key == 'r';
    *first = MAX(MIN(*first, (int)dashboard->order->len - visible_rows()), 0);
}

static int show_live(Dashboard *dashboard, int64_t interval_ns)
{
    SCREEN *screen = terminal_open();
    if (!screen)
        return print_once(dashboard);
    Client *client = dashboard->fleet->client;
    int64_t drawn_ns = 0;
    for (int key = ERR, first = 0; key != 'q' && !cli_interruption() && !client_is_broken(client);
         key = getch()) {
        if (key != ERR || clock_now_ns() - drawn_ns >= redraw_ns) {
            take_key(dashboard, key, &first);
            dashboard_refresh(dashboard, interval_ns);
            draw(dashboard, first);
            drawn_ns = clock_now_ns();
        }
        client_pump(client, key == ERR ? 50 : 0, STDIN_FILENO);
    }
    terminal_close(screen);
    if (client_is_broken(client))
        cli_say("lost pmond on this host. Was it stopped?");
    return client_is_broken(client) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int top_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadmon top",
        .usage = "[HOSTS] [--sort COLUMN] [--once]",
        .about = "Watch hosts' load, and the process behind it, on a live screen.\n"
                 "With no HOSTS, it shows those of the last 'netprobe map', or else this host. The "
                 "first "
                 "letter of a --sort column sorts by it; r reverses, the arrow and page keys "
                 "scroll, and q quits.",
        .examples = "loadmon top --hosts 'n[1-64]'\nloadmon top --sort memory --once | head"};
    HostOptions chosen = {0};
    g_autofree char *sort = NULL, *interval = NULL;
    gboolean once = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        CLI_TEXT("sort", 0, &sort, "COLUMN",
                 "host, cpu (the default), load, memory, paging, disk, network, fabric, stalls or "
                 "errors"),
        CLI_TEXT("interval", 0, &interval, "TIME", "between questions to a host (default: 1s)"),
        CLI_FLAG("once", &once, "print one screen and exit, as when the output is no terminal"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    const Column *column = dashboard_columns;
    while (column->name && strcmp(column->name, sort ? sort : "cpu") != 0)
        column++;
    g_autoptr(GError) error = NULL;
    double interval_s = 1;
    if (!column->name)
        return cli_usage("there is no column \"%s\"", sort);
    if (interval &&
        !cli_option_is("interval", parse_seconds(interval, &interval_s, &error), &error))
        return cli_usage("%s", error->message);
    if (interval_s < 0.2 || interval_s > 86400)
        return cli_usage("--interval is from 200ms to a day");
    g_autoptr(Fleet) fleet = fleet_open(&chosen, true, &error);
    if (!fleet)
        return cli_fail(error);
    g_autoptr(Dashboard) dashboard = dashboard_new(fleet, column);
    return once || !isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO)
               ? print_once(dashboard)
               : show_live(dashboard, ns_of(interval_s));
}
