/* Holds each measured wait against what the fabric gives for it, and keeps the difference. */
#pragma once

#include "analysis/replay/model.h"

typedef struct {
    Leg leg;
    double departure_ns;
    double due_ns; /* by the fabric alone; for a shared one, only once the wires have carried it */
} Flight;

Flight flight_as_measured(const Model *model, const Wires *wires, Router *router, Ref ref);

/* Fills the model's passages and meetings, and adds the links that are at fault to its culprits. */
void calibrate(Model *model, const Wires *wires);
