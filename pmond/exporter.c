#include "pmond/exporter.h"

#include "loadmon/prometheus.h"
#include "pmond/listener.h"
#include "pmond/monitor.h"

#include <event2/buffer.h>
#include <event2/http.h>

/* libevent cannot cap its connections, so they are capped by how many may begin while one that
 * stays silent lasts. */
enum { TIMEOUT_S = 5, CONNECTIONS_PER_TIMEOUT = 2048 };

struct Exporter {
    Daemon *daemon;
    struct evhttp *http;
    struct evconnlistener *listener;
    struct event *window;
    int connections;
};

static void on_scrape(struct evhttp_request *request, void *data)
{
    const Monitor *monitor = ((Exporter *)data)->daemon->monitor;
    g_autoptr(GString) text = g_string_new(NULL);
    prometheus_append_sample(text, monitor->latest);
    g_string_append_printf(
        text,
        "# HELP pmon_samples_total Samples taken since pmond started.\n"
        "# TYPE pmon_samples_total counter\npmon_samples_total %" G_GUINT64_FORMAT "\n",
        monitor->samples);
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    evhttp_add_header(headers, "Connection", "close");
    evbuffer_add(evhttp_request_get_output_buffer(request), text->str, text->len);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void on_window_end(int fd, short what, void *data)
{
    Exporter *exporter = data;
    exporter->connections = 0;
    evconnlistener_enable(exporter->listener);
}

static struct bufferevent *on_connection(struct event_base *loop, void *data)
{
    Exporter *exporter = data;
    if (exporter->connections++ == 0)
        timer_start(exporter->window, TIMEOUT_S);
    if (exporter->connections >= CONNECTIONS_PER_TIMEOUT)
        evconnlistener_disable(exporter->listener);
    return NULL; /* libevent then makes its usual one */
}

Exporter *exporter_new(Daemon *daemon, const Address *address, GError **error)
{
    struct evconnlistener *listener = listener_tcp(daemon->loop, address, NULL, NULL, error);
    if (!listener)
        return NULL;
    Exporter *exporter = g_new(Exporter, 1);
    *exporter = (Exporter){daemon, evhttp_new(daemon->loop), listener,
                           evtimer_new(daemon->loop, on_window_end, exporter), 0};
    evhttp_set_timeout(exporter->http, TIMEOUT_S);
    evhttp_set_max_headers_size(exporter->http, 8192);
    evhttp_set_max_body_size(exporter->http, 0);
    evhttp_set_allowed_methods(exporter->http, EVHTTP_REQ_GET);
    evhttp_set_bevcb(exporter->http, on_connection, exporter);
    evhttp_set_cb(exporter->http, "/metrics", on_scrape, exporter);
    evhttp_bind_listener(exporter->http, listener);
    return exporter;
}

void exporter_free(Exporter *exporter)
{
    evhttp_free(exporter->http);
    event_free(exporter->window);
    g_free(exporter);
}
