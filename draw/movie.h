/* Where an animation's frames go: a GIF, an MP4 made by ffmpeg, or numbered PNG files. */
#pragma once

#include "draw/canvas.h"

typedef struct Movie Movie;

/* Whether the path names a GIF, an MP4, or PNG frames such as "frames/%04d.png". */
bool movie_can_write(const char *path);

Movie *movie_open(const char *path, int width, int height, int frames_per_s, int frames,
                  GError **error);

/* Several threads may add frames, from 0 on: each waits until those before its own are in. A GIF
 * lingers on its last frame before it loops. */
MUST_CHECK bool movie_add_frame(Movie *movie, int frame, const Canvas *image, GError **error);
MUST_CHECK bool movie_finish(Movie *movie, GError **error);

void movie_free(Movie *movie);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Movie, movie_free)
