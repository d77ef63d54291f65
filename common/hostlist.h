/* Lists of hosts, from ranges such as "n[01-16,20],gw" and from host files. */
#pragma once

#include "common/cli.h"

enum { HOSTLIST_MAX = 65536 };

/* Each returns names without duplicates, in the order given. */
GStrv hostlist_parse(const char *text, GError **error);

/* Reads a plain, PVM, Open MPI or MPICH host file. */
GStrv hostlist_read(const char *path, GError **error);

/* The reverse of hostlist_parse, for messages. */
char *hostlist_format(char *const *names);

/* The HOSTS of a command line. */
typedef struct {
    char *list;
    char *file;
} HostOptions;

#define HOST_OPTIONS(options)                                                                      \
    CLI_TEXT("hosts", 0, &(options)->list, "LIST", "hosts, such as 'n[1-8],gw'"),                  \
        CLI_TEXT("hostfile", 0, &(options)->file, "FILE", "a plain, PVM or MPI host file")

/* The hosts chosen, which may be none. Exits if they cannot be read. */
GStrv host_options_take(HostOptions *options);
