/* Starts pmond and PVM on a lab's hosts. */
#pragma once

#include "lab/description.h"

/* The script that stands in for rsh. */
#define LAB_RSH "rsh"

typedef struct {
    bool has_pmond, has_pvm;
} LabServices;

MUST_CHECK bool services_start(const Lab *lab, const LabServices *services, bool has_cgroups,
                               GError **error);
