#include "loadview/viewer/server.h"

#include "loadview/query/longest.h"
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

enum {
    TOKEN_BYTES = 16,
    MOST_TASK_COLUMNS = 400000,
    TIMEOUT_S = 60,
    FOLLOWED_FOR_S = 3,
    HTTP_GONE = 410
};

typedef struct {
    const Selection *selection; /* of a finished run, which is its only edition; or NULL */
    Feed *feed;
    char prefix[2 * TOKEN_BYTES + 3]; /* "/token/" */
    GString *page;
    int64_t followed_ns; /* when a page last asked for news */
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

/* All that are chosen, unless the query lists some. */
static GArray *read_tasks(const Selection *selection, const struct evkeyvalq *query, GError **error)
{
    const char *list = evhttp_find_header(query, "tasks");
    return !list   ? g_array_ref(selection->tasks)
           : *list ? parse_indices(list, (int)selection->index->task_count, error)
                   : ARRAY_OF(int);
}

typedef bool Answer(const Selection *selection, const struct evkeyvalq *query, GString *out,
                    GError **error);

static bool answer_data(const Selection *selection, const struct evkeyvalq *query, GString *out,
                        GError **error)
{
    g_autofree char *data = page_data_for_server(selection);
    g_string_append_printf(out, "\"%s\"", data);
    return true;
}

static bool answer_slice(const Selection *selection, const struct evkeyvalq *query, GString *out,
                         GError **error)
{
    Slice slice = {.has_exact_edges = evhttp_find_header(query, "exact") != NULL,
                   .has_surroundings = evhttp_find_header(query, "surroundings") != NULL};
    int64_t columns;
    g_autoptr(GArray) tasks = read_tasks(selection, query, error);
    if (!tasks ||
        !read_number(query, "from_ns", -TIME_LIMIT_NS / 2, TIME_LIMIT_NS / 2, &slice.from_ns,
                     error) ||
        !read_number(query, "to_ns", slice.from_ns + 1, TIME_LIMIT_NS / 2, &slice.to_ns, error) ||
        !read_number(query, "columns", 1, SLICE_MOST_COLUMNS, &columns, error))
        return false;
    guint owners = tasks->len + 1 + (slice.has_surroundings ? selection->index->hosts->len : 0);
    slice.tasks = tasks;
    slice.columns = (int)CLAMP(MOST_TASK_COLUMNS / owners, 1, columns);
    slice.most_exact = 2 * (guint)slice.columns;
    slice_append(out, selection, &slice);
    return true;
}

static bool answer_longest(const Selection *selection, const struct evkeyvalq *query, GString *out,
                           GError **error)
{
    const char *list = evhttp_find_header(query, "sites");
    g_autoptr(GArray) tasks = read_tasks(selection, query, error);
    g_autoptr(GArray) sites =
        tasks ? parse_indices(list ? list : "", (int)selection->index->sites->len, error) : NULL;
    int64_t most, count;
    if (!sites || !read_number(query, "most", 1, LONGEST_MOST_CALLS, &most, error))
        return false;
    g_autoptr(GArray) calls = longest_calls(selection, tasks, sites, (guint)most, &count);
    json_t *items = json_array();
    ARRAY_EACH (const TaskCall, call, calls)
        json_array_append_new(items, json_pack("{si sI sI sI sI}", "task", call->task, "from",
                                               (json_int_t)call->interval.from_ns, "to",
                                               (json_int_t)call->interval.to_ns, "key",
                                               (json_int_t)call->interval.key, "count",
                                               (json_int_t)call->interval.count));
    g_autoptr(json_t) answer = json_pack("{sI so}", "count", (json_int_t)count, "calls", items);
    g_autofree char *text = json_dumps(answer, JSON_COMPACT);
    g_string_append(out, text);
    return true;
}

/* Each question names its edition, so that no page mixes two snapshots. */
static void reply_about_edition(const Site *site, struct evhttp_request *request,
                                const struct evkeyvalq *query, Answer *answer)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    int64_t edition = 0;
    if (site->feed && !read_number(query, "edition", 1, INT_MAX, &edition, &error)) {
        refuse(request, HTTP_BADREQUEST, error->message);
        return;
    }
    const Selection *selection =
        site->feed ? feed_selection(site->feed, (int)edition) : site->selection;
    if (!selection)
        refuse(request, HTTP_GONE, "This snapshot is no longer kept. Follow the job for detail.");
    else if (answer(selection, query, out, &error) && index_check(selection->index, &error))
        reply(request, HTTP_OK, "application/json", out->str, out->len);
    else
        refuse(request, HTTP_BADREQUEST, error ? error->message : "");
}

static void reply_with_news(Site *site, struct evhttp_request *request,
                            const struct evkeyvalq *query)
{
    FeedNews news = site->feed ? feed_news(site->feed) : (FeedNews){.edition = 1};
    int64_t shown;
    if (evhttp_find_header(query, "follows"))
        site->followed_ns = clock_now_ns();
    if (site->feed && read_number(query, "edition", 1, INT_MAX, &shown, NULL))
        feed_selection(site->feed, (int)shown); /* so that a paused page keeps its detail */
    g_autoptr(json_t) answer = json_pack("{si sb so}", "edition", news.edition, "live",
                                         news.is_live, "trouble", json_text(news.trouble));
    g_autofree char *text = json_dumps(answer, JSON_COMPACT);
    reply(request, HTTP_OK, "application/json", text, strlen(text));
}

static void route(Site *site, struct evhttp_request *request, const char *name,
                  const struct evkeyvalq *query)
{
    if (!*name)
        reply(request, HTTP_OK, "text/html; charset=utf-8", site->page->str, site->page->len);
    else if (g_str_equal(name, "news"))
        reply_with_news(site, request, query);
    else if (g_str_equal(name, "data"))
        reply_about_edition(site, request, query, answer_data);
    else if (g_str_equal(name, "slice"))
        reply_about_edition(site, request, query, answer_slice);
    else if (g_str_equal(name, "longest"))
        reply_about_edition(site, request, query, answer_longest);
    else
        refuse(request, HTTP_NOTFOUND, "There is no such page.\n");
}

static void on_request(struct evhttp_request *request, void *data)
{
    Site *site = data;
    const struct evhttp_uri *address = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(address), *text = evhttp_uri_get_query(address);
    size_t length = strlen(site->prefix);
    if (!path || strlen(path) < length || sodium_memcmp(path, site->prefix, length) != 0) {
        refuse(request, 403, "Use the address that loadview printed.\n");
        return;
    }
    struct evkeyvalq query;
    evhttp_parse_query_str(text ? text : "", &query);
    route(site, request, path + length, &query);
    evhttp_clear_headers(&query);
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
        if (site->feed)
            feed_update(site->feed, clock_now_ns() - site->followed_ns < FOLLOWED_FOR_S * NS_PER_S);
        event_base_loopexit(loop, &(struct timeval){0, 200000});
        event_base_dispatch(loop);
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
        g_autoptr(GString) page = page_with("");
        Site site = {selection, feed, .page = page, .followed_ns = clock_now_ns()};
        serve(loop, http, evhttp_bound_socket_get_fd(bound), &site);
    } else {
        error_set_errno(error, "cannot listen on 127.0.0.1:%d", port);
    }
    evhttp_free(http);
    event_base_free(loop);
    return bound != NULL;
}
