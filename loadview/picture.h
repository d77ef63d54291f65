/* Puts the panels of a view together, as one picture or as frames under one cursor. */
#pragma once

#include "analysis/explain/explain.h"

typedef struct {
    const char *name;
    bool has_timeline, has_cluster;
} View;

/* Ends with a NULL name. The first is the default. */
extern const View views[];

typedef struct {
    const View *view;
    int64_t from_ns, to_ns;
    double playing_s;
    int frames_per_s;
} PictureOptions;

bool picture_can_write(const char *path);

/* By the path: a still PNG or SVG; a PDF of that still and then frames; or an animation. */
MUST_CHECK bool picture_write(const Explanation *explanation, const PictureOptions *options,
                              const char *path, GError **error);
