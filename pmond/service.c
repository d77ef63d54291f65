#include "pmond/service.h"

#include "common/files.h"
#include "common/text.h"
#include "pmond/attach_server.h"
#include "pmond/exporter.h"
#include "pmond/privileges.h"
#include "pmond/server.h"

#include <signal.h>
#include <sodium.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

typedef struct {
    const ServiceOptions *options;
    Daemon daemon;
    Components components;
    int state_lock, run_lock;
    Server *server;
    AttachServer *attach_server;
    Exporter *exporter;
    GPtrArray *events;
} Service;

static Config *read_settings(const ServiceOptions *options, Keyring *keyring, GError **error)
{
    g_autoptr(Config) config = config_load(options->config_path, options->overrides, error);
    return config && keyring_read(config->key_path, keyring, error) ? g_steal_pointer(&config)
                                                                    : NULL;
}

bool service_check(const ServiceOptions *options, GError **error)
{
    Keyring keyring;
    g_autoptr(Config) config = read_settings(options, &keyring, error);
    g_autoptr(Sampler) sampler =
        config ? sampler_new(config->root, config->scope, config->cgroup, error) : NULL;
    return sampler != NULL;
}

static bool same_address(const Address *a, const Address *b)
{
    return address_port(a) == address_port(b) &&
           (!address_port(a) || strcmp(address_text(a).text, address_text(b).text) == 0);
}

static bool start_exporter(Service *service, const Address *address, GError **error)
{
    g_clear_pointer(&service->exporter, exporter_free);
    return !address_port(address) || (service->exporter = exporter_new(
                                          &service->daemon, &service->components, address, error));
}

static void keep_until_restart(const char *key, bool has_changed)
{
    if (has_changed)
        g_message("the new value of %s takes effect at the next start", key);
}

static void keep_text(const char *key, char **fresh, const char *running)
{
    keep_until_restart(key, g_strcmp0(*fresh, running) != 0);
    g_free(*fresh);
    *fresh = g_strdup(running);
}

static void keep_fixed_settings(Config *fresh, const Config *running)
{
    keep_text("user", &fresh->user, running->user);
    keep_text("state_dir", &fresh->state_directory, running->state_directory);
    keep_text("rrdcached", &fresh->rrdcached, running->rrdcached);
    keep_text("root", &fresh->root, running->root);
    keep_text("cgroup", &fresh->cgroup, running->cgroup);
    keep_until_restart("scope", fresh->scope != running->scope);
    keep_until_restart("listen", !same_address(&fresh->listen, &running->listen));
    /* The capability that it needs was given up at the start. */
    keep_until_restart("allow_learning", fresh->allow_learning && !running->allow_learning);
    keep_until_restart("capture", fresh->capture != running->capture);
    fresh->capture = running->capture;
    fresh->scope = running->scope;
    fresh->listen = running->listen;
    fresh->allow_learning &= running->allow_learning;
}

static bool reload(Service *service, GError **error)
{
    Daemon *daemon = &service->daemon;
    Components *components = &service->components;
    Keyring keyring;
    g_autoptr(Config) fresh = read_settings(service->options, &keyring, error);
    if (!fresh)
        return false;
    if (!same_address(&fresh->metrics, &daemon->config->metrics) &&
        !start_exporter(service, &fresh->metrics, error)) {
        start_exporter(service, &daemon->config->metrics, NULL);
        return false;
    }
    keep_fixed_settings(fresh, daemon->config);
    config_free(daemon->config);
    daemon->config = g_steal_pointer(&fresh);
    daemon->keyring = keyring;
    server_review(service->server);
    peers_review(components->peers);
    echo_server_dismiss(
        probes_echo_server(components->probes)); /* its callers prove the key anew */
    monitor_reconfigure(components->monitor);
    return true;
}

static void on_hangup(int signal_number, short what, void *data)
{
    Service *service = data;
    g_autoptr(GError) error = NULL;
    sd_notify(0, "RELOADING=1");
    if (reload(service, &error))
        g_message("reloaded the configuration and %d key%s", service->daemon.keyring.count,
                  plural(service->daemon.keyring.count));
    else
        g_message("keeping the old configuration: %s", error->message);
    sd_notify(0, "READY=1");
}

static void on_stop(int signal_number, short what, void *data)
{
    event_base_loopbreak(((Service *)data)->daemon.loop);
}

static void on_watchdog(int fd, short what, void *data)
{
    sd_notify(0, "WATCHDOG=1");
}

static struct event *add_event(Service *service, int signal_number, event_callback_fn callback)
{
    struct event *event =
        event_new(service->daemon.loop, signal_number,
                  (short)(EV_PERSIST | (signal_number > 0 ? EV_SIGNAL : 0)), callback, service);
    event_priority_set(event, PRIORITY_SAMPLING);
    event_add(event, NULL);
    g_ptr_array_add(service->events, event);
    return event;
}

static void make_loop(Service *service)
{
    struct event_config *settings = event_config_new();
    event_config_set_flag(settings, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
    event_config_set_max_dispatch_interval(settings, &(struct timeval){0, 5000}, -1,
                                           PRIORITY_REQUESTS);
    service->daemon.loop = event_base_new_with_config(settings);
    event_config_free(settings);
    event_base_priority_init(service->daemon.loop, PRIORITY_COUNT);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    add_event(service, SIGHUP, on_hangup);
    add_event(service, SIGTERM, on_stop);
    add_event(service, SIGINT, on_stop);
    uint64_t watchdog_us;
    if (sd_watchdog_enabled(0, &watchdog_us) > 0)
        timer_start(add_event(service, -1, on_watchdog), (double)watchdog_us / 3e6);
}

static bool claim_directories(Service *service, GError **error)
{
    const Config *config = service->daemon.config;
    g_autofree char *named = run_directory_path(NULL);
    g_autofree char *run_directory = g_canonicalize_filename(named, NULL);
    if ((service->state_lock = directory_claim(config->state_directory, config, error)) < 0)
        return false;
    if (strcmp(run_directory, config->state_directory) == 0 ||
        (service->run_lock = directory_claim(run_directory, config, error)) >= 0)
        return true;
    g_prefix_error(error, "for its sockets, which PMON_RUN_DIR can move: ");
    return false;
}

static bool start(Service *service, GError **error)
{
    Daemon *daemon = &service->daemon;
    Components *components = &service->components;
    uint8_t instance[sizeof daemon->instance / 2];
    randombytes_buf(instance, sizeof instance);
    sodium_bin2hex(daemon->instance, sizeof daemon->instance, instance, sizeof instance);
    umask(022); /* anyone may read load */
    allow_many_descriptors();
    components->peers = peers_new(daemon);
    components->probes = probes_new(daemon);
    if (!(daemon->config = read_settings(service->options, &daemon->keyring, error)) ||
        !claim_directories(service, error) ||
        !(service->server = server_new(daemon, components, error)) ||
        !(service->attach_server = attach_server_new(daemon, components, error)) ||
        !start_exporter(service, &daemon->config->metrics, error))
        return false;
    if (daemon->config->capture) { /* the sockets outlive the capability that opens them */
        components->lldp_listener = lldp_listener_start(daemon->loop);
        components->traffic = traffic_open(daemon->loop, address_port(&daemon->config->listen));
    }
    if (!privileges_drop(daemon->config, error))
        return false;
    components->watched_links = watched_links_new(daemon, components->peers);
    if (!(components->monitor = monitor_new(daemon, components->watched_links, error)))
        return false;
    components->runs = runs_new(daemon, components->monitor, components->peers);
    runs_inherit(components->runs);
    return true;
}

static void remove_socket(const char *name)
{
    g_autofree char *path = run_directory_path(name);
    unlink(path);
}

static void stop(Service *service)
{
    Daemon *daemon = &service->daemon;
    Components *components = &service->components;
    if (service->server) {
        remove_socket(WIRE_SOCKET_NAME);
        remove_socket(ATTACH_SOCKET_NAME);
    }
    g_clear_pointer(&components->monitor, monitor_free);
    g_clear_pointer(&service->exporter, exporter_free);
    g_clear_pointer(&service->attach_server, attach_server_free);
    g_clear_pointer(&service->server, server_free);
    peers_free(components->peers);
    probes_free(components->probes);
    g_clear_pointer(&components->watched_links, watched_links_free);
    g_clear_pointer(&components->runs, runs_free);
    g_clear_pointer(&components->lldp_listener, lldp_listener_stop);
    g_clear_pointer(&components->traffic, traffic_close);
    g_ptr_array_unref(service->events);
    event_base_free(daemon->loop);
    g_clear_pointer(&daemon->config, config_free);
    fd_close(&service->state_lock);
    fd_close(&service->run_lock);
}

bool service_run(const ServiceOptions *options, GError **error)
{
    Service service = {.options = options,
                       .state_lock = -1,
                       .run_lock = -1,
                       .events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free)};
    make_loop(&service);
    bool has_started = start(&service, error);
    if (has_started) {
        const Config *config = service.daemon.config;
        if (options->ready)
            options->ready(options->data);
        g_message("sampling every %g s into %s; listening on port %d", config->interval_s,
                  config->state_directory, address_port(&config->listen));
        sd_notify(0, "READY=1");
        event_base_dispatch(service.daemon.loop);
        sd_notify(0, "STOPPING=1");
    }
    stop(&service);
    return has_started;
}
