/* Carries the tracer into a container of Apptainer's or Singularity's. */
#pragma once

/* Given a program's own arguments. If it is one of those tools, starts it anew with the variables
 * that bind pmon's files in and preload libpmon-enter.so there. */
void containers_enter(int count, char **words);
