/* The socket on which traced processes hand over their streams. */
#pragma once

#include "pmond/daemon.h"

typedef struct Intake Intake;

Intake *intake_new(Daemon *daemon, GError **error);
void intake_free(Intake *intake);
