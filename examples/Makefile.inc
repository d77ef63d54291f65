examplesdir = $(pkglibdir)/examples
dist_examples_DATA = examples/demo.lab

if HAVE_PVM
examples_PROGRAMS = lib/pmon/examples/cg
lib_pmon_examples_cg_SOURCES = examples/cg.c
lib_pmon_examples_cg_CFLAGS = $(STRICT)
lib_pmon_examples_cg_LDADD = -lgpvm3 -lpvm3 -lm
endif
