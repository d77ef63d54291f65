/* A map in Graphviz's language. */
#pragma once

#include "configview/marks.h"

GString *dot_text(const Marks *marks);
