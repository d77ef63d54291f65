/* The findings in words, each from the moment that it begins. */
#pragma once

#include "loadview/scene.h"

/* Draws as many as fit. One that is under way at `time_ns` stands out. */
void captions_draw(Canvas *canvas, const Scene *scene, Box room, int64_t time_ns);
