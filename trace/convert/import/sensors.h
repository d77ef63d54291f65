/* A track with nothing but values and marks is a sensor, such as a power meter or a simulated link.
 * As a task it would count in every efficiency. */
#pragma once

#include "trace/convert/import/builder.h"

/* Gives their events to a task: one of the same process, or else the longest. Tracks with
 * no events at all go too. Nothing changes if no task would be left. */
void sensors_hand_over(Builder *builder);
