/* Listening sockets. */
#pragma once

#include "pmond/daemon.h"

#include <event2/listener.h>

/* The IPv6 wildcard takes IPv4 too, and stands for it on a host without IPv6. */
struct evconnlistener *listener_tcp(struct event_base *loop, const Address *address,
                                    evconnlistener_cb accept, void *data, GError **error);

/* A socket in the run directory that every local user may call. */
struct evconnlistener *listener_local(struct event_base *loop, const char *name, int type,
                                      evconnlistener_cb accept, void *data, GError **error);

/* Another on the same socket, which stays open when this one is freed. */
struct evconnlistener *listener_twin(struct event_base *loop, struct evconnlistener *listener);
