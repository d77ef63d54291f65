#!/bin/sh
# Makes a stand-in for libdl or libpthread, to link the preloaded libraries with.
#
#   old-glibc.sh libdl.so.2|libpthread.so.0 OUTPUT COMPILER...
#
# glibc 2.34 moved their functions into libc under a new version, which no older one has. Taken from
# a stand-in they have no version, and the real library is loaded wherever it still holds them.
set -eu
name=$1 output=$2
shift 2
case $name in
libdl.*) functions='dladdr dladdr1 dlclose dlerror dlopen dlsym dlvsym' ;;
*) functions='pthread_getcpuclockid pthread_key_create pthread_once pthread_setspecific pthread_sigmask' ;;
esac
# shellcheck disable=SC2086 # a list of words
printf 'void %s(void) {}\n' $functions | "$@" -w -shared -fPIC -nostdlib -Wl,-soname,"$name" -x c - -o "$output"
