/* Writes an animated GIF, frame by frame. */
#pragma once

#include "draw/canvas.h"

typedef struct Gif Gif;

Gif *gif_open(const char *path, int width, int height, GError **error);
void gif_add_frame(Gif *gif, const Canvas *image, int hundredths_of_a_second);
MUST_CHECK bool gif_finish(Gif *gif, GError **error);
void gif_free(Gif *gif);
