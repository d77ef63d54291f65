/* Round numbers, ticks and axes of time. */
#pragma once

#include "draw/label.h"

/* The least of 1, 2 or 5 times a power of ten that is at least `value`. */
double axis_round_up(double value);

/* The same for a count of bytes: a power of two. */
double axis_round_up_bytes(double value);

/* One tick that hangs from `at`, and its label. */
void axis_draw_tick(Canvas *canvas, Spot at, const char *text);

/* Ticks and labels under `plot`, in seconds or milliseconds. */
void axis_draw_seconds(Canvas *canvas, Box plot, double from_s, double to_s);

/* The same with times of day and dates, for seconds since 1970. */
void axis_draw_clock(Canvas *canvas, Box plot, double from_s, double to_s);

enum { AXIS_HEIGHT = 26 };
