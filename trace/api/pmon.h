/* Marks a program's own phases and figures in its trace. Outside `pmon run` these do nothing.
 *
 *     cc app.c $(pkg-config --cflags --libs pmon)
 *
 * Fortran calls them as subroutines of the same names; a counter's value is DOUBLE PRECISION.
 * Each concerns the calling thread. Names are copied, up to 255 bytes. */
#ifndef PMON_H
#define PMON_H

#ifdef __cplusplus
extern "C" {
#endif

/* Regions nest, up to 256 deep. pmon_end ends the innermost. */
void pmon_begin(const char *name);
void pmon_end(void);

/* A moment. */
void pmon_mark(const char *name);

/* A value from this moment on, such as a residual. */
void pmon_counter(const char *name, double value);

/* Nothing is recorded between these two. */
void pmon_pause(void);
void pmon_resume(void);

#ifdef __cplusplus
}
#endif

#endif
