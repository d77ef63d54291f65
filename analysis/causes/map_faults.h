/* The links between a job's hosts that the run's map shows to be worse than their peers. */
#pragma once

#include "analysis/causes/baseline.h"

/* Adds them to the culprits.  */
void map_faults_add(Baseline *baseline);
