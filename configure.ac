AC_PREREQ([2.69])
AC_INIT([pmon], [0.1.0])
AC_CONFIG_SRCDIR([pmond/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
AC_SYS_LARGEFILE

dnl No minimum may be above what Rocky Linux 9 and Ubuntu 22.04 have.
PKG_CHECK_MODULES([BASE], [glib-2.0 >= 2.68 jansson >= 2.13 libsodium])
PKG_CHECK_MODULES([DRAW], [cairo >= 1.16 cairo-pdf cairo-svg pangocairo])
PKG_CHECK_MODULES([NETLINK], [libnl-route-3.0])
PKG_CHECK_MODULES([VIEWER], [libevent_core libevent_extra zlib])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4])
PKG_CHECK_MODULES([DWARF], [libdw])
PKG_CHECK_MODULES([CURSES], [ncursesw])
AC_CHECK_LIB([gif], [EGifOpen], [AC_SUBST([GIF_LIBS], [-lgif])],
  [AC_MSG_ERROR([giflib is missing; on Debian, install libgif-dev])])

dnl Before glibc 2.34 these were apart from libc.
AC_SEARCH_LIBS([dlsym], [dl])
AC_SEARCH_LIBS([pthread_key_create], [pthread])
AC_SEARCH_LIBS([timer_create], [rt])

AC_CHECK_TOOL([OBJDUMP], [objdump])

dnl The trace library's commonest wrappers take in code from several files.
plain_cflags=$CFLAGS CFLAGS="$CFLAGS -flto=auto"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_SUBST([LTO], [-flto=auto])])
CFLAGS=$plain_cflags

AC_ARG_WITH([daemon], [AS_HELP_STRING([--without-daemon], [leave out pmond, and the libraries that only it needs])])
have_daemon=no have_cmocka=no
AS_IF([test "$with_daemon" != no], [have_daemon=yes
  PKG_CHECK_MODULES([RRD], [librrd >= 1.6])
  PKG_CHECK_MODULES([DAEMON], [libevent_core libevent_extra inih libpcap libcap libsystemd sqlite3 >= 3.26])
  PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])])
AM_CONDITIONAL([HAVE_DAEMON], [test "$have_daemon" = yes])
AC_DEFINE_UNQUOTED([HAS_DAEMON], [`test "$have_daemon" = yes && echo 1 || echo 0`])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_WITH([pvm], [AS_HELP_STRING([--without-pvm], [leave out PVM tracing and its example])])
have_pvm=no
AS_IF([test "$with_pvm" != no], [AC_CHECK_HEADER([pvm3.h], [have_pvm=yes])])
AS_IF([test "$with_pvm$have_pvm" = yesno], [AC_MSG_ERROR([pvm3.h is missing; install pvm-dev])])
AM_CONDITIONAL([HAVE_PVM], [test "$have_pvm" = yes])

dnl Only their headers are used: the trace library links with neither.
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out MPI tracing and its example])])
have_openmpi=no have_mpich=no
AS_IF([test "$with_mpi" != no], [
  PKG_CHECK_MODULES([OPENMPI], [ompi-c], [have_openmpi=yes], [have_openmpi=no])
  PKG_CHECK_MODULES([MPICH], [mpich], [have_mpich=yes], [have_mpich=no])])
AS_IF([test "$have_openmpi" = yes], [AC_DEFINE([HAVE_OPENMPI])])
AS_IF([test "$have_mpich" = yes], [AC_DEFINE([HAVE_MPICH])])
AM_CONDITIONAL([HAVE_OPENMPI], [test "$have_openmpi" = yes])
AM_CONDITIONAL([HAVE_MPICH], [test "$have_mpich" = yes])

traced=
AS_IF([test "$have_pvm" = yes], [traced="$traced pvm"])
AS_IF([test "$have_openmpi" = yes], [traced="$traced openmpi"])
AS_IF([test "$have_mpich" = yes], [traced="$traced mpich"])
AC_DEFINE_UNQUOTED([TRACED_RUNTIMES], ["`echo $traced | tr ' ' ,`"])

AC_ARG_WITH([libclang], [AS_HELP_STRING([--with-libclang=PREFIX], [where libclang is, for loops and calls in C])])
have_libclang=no
AS_CASE([$with_libclang], [no], [clang_prefixes=], [yes|""], [clang_prefixes="`ls -dv /usr/lib/llvm-* 2>/dev/null | tac` /usr"],
  [clang_prefixes=$with_libclang clang_rpath=-Wl,-rpath,$with_libclang/lib])
for clang_prefix in $clang_prefixes; do
  AS_IF([test "$have_libclang" = no && test -f "$clang_prefix/include/clang-c/Index.h"], [have_libclang=yes
    AC_SUBST([CLANG_CFLAGS], ["-idirafter$clang_prefix/include"])
    AC_SUBST([CLANG_LIBS], ["-L$clang_prefix/lib $clang_rpath -lclang"])])
done
AM_CONDITIONAL([HAVE_LIBCLANG], [test "$have_libclang" = yes])

AC_ARG_WITH([otf2], [AS_HELP_STRING([--without-otf2], [leave out reading and writing OTF2])])
have_otf2=no
AS_IF([test "$with_otf2" != no], [AC_CHECK_HEADER([otf2/otf2.h],
  [AC_CHECK_LIB([otf2], [OTF2_EvtWriter_NonBlockingCollectiveRequest], [have_otf2=yes])])])
AS_IF([test "$with_otf2$have_otf2" = yesno], [AC_MSG_ERROR([libotf2 3 is missing; install libotf2-trace-dev])])
AS_IF([test "$have_otf2" = yes], [AC_DEFINE([HAVE_OTF2]) AC_SUBST([OTF2_LIBS], [-lotf2])])
AM_CONDITIONAL([HAVE_OTF2], [test "$have_otf2" = yes])

AC_ARG_WITH([examples], [AS_HELP_STRING([--without-examples], [leave out the example programs])])
AM_CONDITIONAL([WITH_EXAMPLES], [test "$with_examples" != no])

dnl For an example.
AC_PATH_PROG([FORTRAN], [gfortran])
AM_CONDITIONAL([HAVE_FORTRAN], [test -n "$FORTRAN"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
  [AC_SUBST([SANITIZERS], ['-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all'])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([pmond: $have_daemon; tracing of PVM: $have_pvm; Open MPI: $have_openmpi; MPICH: $have_mpich; loops in C: $have_libclang; OTF2: $have_otf2; unit tests: $have_cmocka])
