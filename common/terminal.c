#include "common/terminal.h"

#include "common/text.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>

enum { FAR = 1 << 24 };

SCREEN *terminal_open(void)
{
    if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0) /* or curses would mangle all but ASCII */
        setlocale(LC_CTYPE, "C.UTF-8");
    cli_catch_interruptions();
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return NULL;
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(50);
    curs_set(0);
    if (start_color() == OK && use_default_colors() == OK)
        init_pair(PAIR_TROUBLE, COLOR_RED, -1);
    return terminal;
}

void terminal_close(SCREEN *terminal)
{
    endwin();
    delscreen(terminal);
}

void terminal_put_line(int row, char *text, attr_t look)
{
    while (text_columns(text) > COLS)
        *g_utf8_prev_char(text + strlen(text)) = '\0';
    attrset(look);
    mvhline(row, 0, ' ' | look, COLS);
    mvaddstr(row, 0, text);
    g_free(text);
}

int terminal_rows_for_key(int key, int page_rows)
{
    const struct {
        int key, rows;
    } moves[] = {{KEY_UP, -1},           {KEY_DOWN, 1},    {KEY_PPAGE, -page_rows},
                 {KEY_NPAGE, page_rows}, {' ', page_rows}, {KEY_HOME, -FAR},
                 {KEY_END, FAR}};
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
        if (key == moves[i].key)
            return moves[i].rows;
    return 0;
}
