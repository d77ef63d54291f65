#include "pmond/exporter.h"

#include "loadmon/prometheus.h"
#include "pmond/listener.h"

#include <event2/buffer.h>
#include <event2/http.h>

/* libevent can neither count its connections nor cap them. So after this many, accepting pauses
 * for the honest ones to finish, and a fresh server replaces the old with all that is left. */
enum { MAX_CONNECTIONS = 2048, PAUSE_S = 1, TIMEOUT_S = 5 };

struct Exporter {
    Daemon *daemon;
    const Components *components;
    struct evconnlistener *listener; /* owns the socket; the server has one of its own on it */
    struct evhttp *http;
    struct evconnlistener *accepting;
    struct event *renewal;
    int connections;
    GHashTable *peaks;
};

static void on_scrape(struct evhttp_request *request, void *data)
{
    const Exporter *exporter = data;
    const Monitor *monitor = exporter->components->monitor;
    g_autoptr(GString) text = g_string_new(NULL);
    prometheus_append_sample(text, monitor->latest, exporter->peaks);
    g_string_append_printf(
        text,
        "# HELP pmon_samples_total Samples taken since pmond started.\n"
        "# TYPE pmon_samples_total counter\npmon_samples_total %" G_GUINT64_FORMAT "\n",
        monitor->samples);
    prometheus_append_jobs(text, &monitor->processes->tracker->totals);
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    evhttp_add_header(headers, "Connection", "close");
    evbuffer_add(evhttp_request_get_output_buffer(request), text->str, text->len);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static struct bufferevent *on_connection(struct event_base *loop, void *data)
{
    Exporter *exporter = data;
    if (++exporter->connections == MAX_CONNECTIONS) {
        evconnlistener_disable(exporter->accepting);
        timer_start(exporter->renewal, PAUSE_S);
    }
    return NULL; /* libevent then makes its usual one */
}

static void renew_server(int fd, short what, void *data)
{
    Exporter *exporter = data;
    struct event_base *loop = exporter->daemon->loop;
    g_clear_pointer(&exporter->http, evhttp_free);
    exporter->connections = 0;
    exporter->http = evhttp_new(loop);
    exporter->accepting = listener_twin(loop, exporter->listener);
    evhttp_set_timeout(exporter->http, TIMEOUT_S);
    evhttp_set_max_headers_size(exporter->http, 8192);
    evhttp_set_max_body_size(exporter->http, 0);
    evhttp_set_allowed_methods(exporter->http, EVHTTP_REQ_GET);
    evhttp_set_bevcb(exporter->http, on_connection, exporter);
    evhttp_set_cb(exporter->http, "/metrics", on_scrape, exporter);
    evhttp_bind_listener(exporter->http, exporter->accepting);
}

Exporter *exporter_new(Daemon *daemon, const Components *components, const Address *address,
                       GError **error)
{
    struct evconnlistener *listener = listener_tcp(daemon->loop, address, NULL, NULL, error);
    if (!listener)
        return NULL;
    Exporter *exporter = g_new(Exporter, 1);
    *exporter = (Exporter){.daemon = daemon,
                           .components = components,
                           .listener = listener,
                           .renewal = evtimer_new(daemon->loop, renew_server, exporter),
                           .peaks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    renew_server(-1, 0, exporter);
    return exporter;
}

void exporter_free(Exporter *exporter)
{
    evhttp_free(exporter->http);
    evconnlistener_free(exporter->listener);
    event_free(exporter->renewal);
    g_hash_table_unref(exporter->peaks);
    g_free(exporter);
}
