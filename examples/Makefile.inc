examplesdir = $(pkglibdir)/examples
dist_examples_DATA = examples/demo.lab
examples_PROGRAMS =
examples_SCRIPTS =
EXTRA_DIST += examples/multigrid.f

EXAMPLE_FLAGS = $(STRICT) -I$(top_srcdir)/trace/api

if HAVE_PVM
examples_PROGRAMS += lib/pmon/examples/cg lib/pmon/examples/farm
lib_pmon_examples_cg_SOURCES = examples/cg.c
lib_pmon_examples_cg_CFLAGS = $(EXAMPLE_FLAGS)
lib_pmon_examples_cg_LDADD = -lgpvm3 -lpvm3 -lm
lib_pmon_examples_farm_SOURCES = examples/farm.c
lib_pmon_examples_farm_CFLAGS = $(EXAMPLE_FLAGS)
lib_pmon_examples_farm_LDADD = lib/libpmon.a -lpvm3

if HAVE_FORTRAN
examples_SCRIPTS += lib/pmon/examples/multigrid
CLEANFILES += lib/pmon/examples/multigrid
# PVM's Fortran calls take any type.
lib/pmon/examples/multigrid: examples/multigrid.f lib/libpmon.a
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(FORTRAN) -g -O2 -std=legacy -w -I/usr/include $^ -o $@ -lfpvm3 -lgpvm3 -lpvm3
endif
endif

if HAVE_OPENMPI
examples_PROGRAMS += lib/pmon/examples/stencil.openmpi
lib_pmon_examples_stencil_openmpi_SOURCES = examples/stencil.c
lib_pmon_examples_stencil_openmpi_CFLAGS = $(EXAMPLE_FLAGS) $(OPENMPI_CFLAGS:-I%=-isystem%)
lib_pmon_examples_stencil_openmpi_LDADD = lib/libpmon.a $(OPENMPI_LIBS) -lm
endif

if HAVE_MPICH
examples_PROGRAMS += lib/pmon/examples/stencil.mpich
lib_pmon_examples_stencil_mpich_SOURCES = examples/stencil.c
lib_pmon_examples_stencil_mpich_CFLAGS = $(EXAMPLE_FLAGS) $(MPICH_CFLAGS:-I%=-isystem%)
lib_pmon_examples_stencil_mpich_LDADD = lib/libpmon.a $(MPICH_LIBS) -lm
endif
