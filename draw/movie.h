/* Where an animation's frames go: a GIF, an MP4 made by ffmpeg, or numbered PNG files. */
#pragma once

#include "draw/canvas.h"

typedef struct Movie Movie;

/* Whether the path names a GIF, an MP4, or PNG frames such as "frames/%04d.png". */
bool movie_can_write(const char *path);

Movie *movie_open(const char *path, int width, int height, int frames_per_s, GError **error);

/* A GIF lingers on its last frame before it loops. */
MUST_CHECK bool movie_add_frame(Movie *movie, const Canvas *image, bool is_last, GError **error);
MUST_CHECK bool movie_finish(Movie *movie, GError **error);

void movie_free(Movie *movie);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Movie, movie_free)
