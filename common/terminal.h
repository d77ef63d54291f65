/* What the live screens share. Only they link curses. */
#pragma once

#include "common/cli.h"

#include <curses.h>

enum { PAIR_TROUBLE = 1 };

/* Keys are then read without waiting, and interruptions are caught. NULL if it cannot be had. */
SCREEN *terminal_open(void);
void terminal_close(SCREEN *terminal);

/* Takes the text, and cuts it at the screen's edge. */
void terminal_put_line(int row, char *text, attr_t look);

/* How far an arrow or a page key moves, or 0. */
int terminal_rows_for_key(int key, int page_rows);
