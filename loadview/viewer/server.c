#include "loadview/viewer/server.h"

#include "loadview/viewer/page.h"
#include "loadview/viewer/slice.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <netinet/in.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum { TOKEN_BYTES = 16, MOST_TASK_COLUMNS = 400000, TIMEOUT_S = 60, FOLLOWED_FOR_S = 3 };

typedef struct {
    const Selection *selection;
    char prefix[2 * TOKEN_BYTES + 3]; /* "/token/" */
    GString *page;
    Feed *feed;
    int edition; /* counts the snapshots; 0 for a finished run */
    int64_t asked_ns;
} Site;

static void reply(struct evhttp_request *request, int status, const char *type, const char *body,
                  size_t size)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evbuffer_add(evhttp_request_get_output_buffer(request), body, size);
    evhttp_send_reply(request, status, NULL, NULL);
}

static void refuse(struct evhttp_request *request, int status, const char *reason)
{
    reply(request, status, "text/plain; charset=utf-8", reason, strlen(reason));
}

static bool read_number(const struct evkeyvalq *query, const char *key, int64_t least, int64_t most,
                        int64_t *value, GError **error)
{
    const char *text = evhttp_find_header(query, key);
    return (text && g_ascii_string_to_signed(text, 10, least, most, value, NULL)) ||
           FAIL(error,
                "\"%s\" must be a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, key,
                least, most);
}

static bool answer_slice(const Site *site, const struct evkeyvalq *query, GString *out,
                         GError **error)
{
    RunIndex *index = site->selection->index;
    Slice slice = {.has_exact_edges = evhttp_find_header(query, "exact") != NULL,
                   .has_links = evhttp_find_header(query, "links") != NULL};
    int64_t columns;
    const char *list = evhttp_find_header(query, "tasks");
    g_autoptr(GArray) tasks = !list   ? g_array_ref(site->selection->tasks)
                              : *list ? parse_indices(list, (int)index->task_count, error)
                                      : ARRAY_OF(int);
    if (!tasks ||
        !read_number(query, "from_ns", -TIME_LIMIT_NS / 2, TIME_LIMIT_NS / 2, &slice.from_ns,
                     error) ||
        !read_number(query, "to_ns", slice.from_ns + 1, TIME_LIMIT_NS / 2, &slice.to_ns, error) ||
        !read_number(query, "columns", 1, SLICE_MOST_COLUMNS, &columns, error))
        return false;
    slice.tasks = tasks;
    slice.columns =
        (int)CLAMP(MOST_TASK_COLUMNS / (tasks->len + 1 + (slice.has_links ? index->hosts->len : 0)),
                   1, columns);
    slice.most_exact = 2 * (guint)slice.columns;
    slice_append(out, index, &slice);
    return index_check(index, error);
}

static void on_request(struct evhttp_request *request, void *data)
{
    Site *site = data;
    const struct evhttp_uri *address = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(address), *text = evhttp_uri_get_query(address);
    size_t length = strlen(site->prefix);
    if (!path || strlen(path) < length || sodium_memcmp(path, site->prefix, length) != 0) {
        refuse(request, 403, "Use the address that loadview printed.\n");
    } else if (!path[length]) {
        reply(request, HTTP_OK, "text/html; charset=utf-8", site->page->str, site->page->len);
    } else if (g_str_equal(path + length, "edition")) {
        g_autofree char *number = g_strdup_printf("%d", site->edition);
        site->asked_ns = clock_now_ns();
        reply(request, HTTP_OK, "application/json", number, strlen(number));
    } else if (g_str_equal(path + length, "slice")) {
        struct evkeyvalq query;
        g_autoptr(GString) out = g_string_new(NULL);
        g_autoptr(GError) error = NULL;
        evhttp_parse_query_str(text ? text : "", &query);
        if (answer_slice(site, &query, out, &error))
            reply(request, HTTP_OK, "application/json", out->str, out->len);
        else
            refuse(request, HTTP_BADREQUEST, error ? error->message : "");
        evhttp_clear_headers(&query);
    } else {
        refuse(request, HTTP_NOTFOUND, "There is no such page.\n");
    }
}

static void publish(Site *site, const Selection *selection)
{
    site->selection = selection;
    site->edition = site->feed && feed_is_live(site->feed) ? site->edition + 1 : 0;
    if (site->page)
        g_string_free(site->page, TRUE);
    site->page = page_for_server(selection, site->edition);
}

static void serve(struct event_base *loop, struct evhttp *http, int socket, Site *site)
{
    uint8_t token[TOKEN_BYTES];
    char digits[2 * TOKEN_BYTES + 1];
    randombytes_buf(token, sizeof token);
    g_snprintf(site->prefix, sizeof site->prefix, "/%s/",
               sodium_bin2hex(digits, sizeof digits, token, sizeof token));
    evhttp_set_timeout(http, TIMEOUT_S);
    evhttp_set_max_headers_size(http, 1 << 16);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_gencb(http, on_request, site);
    struct sockaddr_in address = {0};
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    int port = ntohs(address.sin_port);
    printf("http://127.0.0.1:%d%s\n", port, site->prefix);
    fflush(stdout);
    cli_say("open that address in a browser; Ctrl-C ends it. From another machine, first: ssh -L "
            "%d:127.0.0.1:%d %s",
            port, port, g_get_host_name());
    signal(SIGPIPE, SIG_IGN);
    while (!cli_interruption()) {
        event_base_loopexit(loop, &(struct timeval){0, 200000});
        event_base_dispatch(loop);
        if (site->feed &&
            feed_update(site->feed, clock_now_ns() - site->asked_ns < FOLLOWED_FOR_S * NS_PER_S))
            publish(site, feed_selection(site->feed));
    }
}

static void say_nothing(int severity, const char *message)
{
}

bool server_run(const Selection *selection, Feed *feed, int port, GError **error)
{
    event_set_log_callback(say_nothing);
    struct event_base *loop = sodium_init() < 0 ? NULL : event_base_new();
    if (!loop)
        return FAIL_ERRNO(error, "cannot serve");
    struct evhttp *http = evhttp_new(loop);
    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(http, "127.0.0.1", (uint16_t)port);
    if (bound) {
        Site site = {.feed = feed};
        publish(&site, selection);
        serve(loop, http, evhttp_bound_socket_get_fd(bound), &site);
        g_string_free(site.page, TRUE);
    } else {
        error_set_errno(error, "cannot listen on 127.0.0.1:%d", port);
    }
    evhttp_free(http);
    event_base_free(loop);
    return bound != NULL;
}
