#include "netprobe/infer/learning.h"

enum { ANCHORS = 3, MAX_SENDS = 8, FRAMES_AT_ONCE = 256 };

/* A branch of the node, and who speaks for it. */
typedef struct Member {
    int link;
    int host;              /* -1 if there is none on this side of a router */
    const char *router;    /* which can be made to send to an address, but never from one */
    struct Member *leader; /* on the same port of the switch, or NULL */
    int beacon;            /* of an anchor: the pool address that the switches know it by */
} Member;

typedef struct {
    Worker *worker;
    GArray *members;
    Member *anchors[ANCHORS]; /* their paths meet at the switch that is sought */
    int lure;                 /* the pool address that is moved about */
    int routers;
    bool has_lured;
} Search;

static const char *router_beyond(const Tree *tree, int node, int link)
{
    while (!tree_link(tree, link)->router_address) {
        node = tree_far_end(tree, node, link);
        link = tree_branch(tree, node, tree_branch(tree, node, 0) == link);
    }
    return tree_link(tree, link)->router_address;
}

static void add_listener(Trial *trial, const Member *member)
{
    if (member->host >= 0)
        g_array_append_val(trial->listeners, member->host);
}

/* Repeats a broadcast from an anchor until all who will rely on it have heard it. */
static bool announce(const Search *search, const Member *anchor, int address,
                     const GPtrArray *audience)
{
    g_autoptr(GHashTable) deaf = g_hash_table_new(NULL, NULL);
    POINTERS_EACH (const Member, member, audience)
        if (member != anchor && member->host >= 0)
            g_hash_table_add(deaf, GINT_TO_POINTER(member->host));
    for (int sends = 0; sends < MAX_SENDS; sends++) {
        g_autoptr(Trial) trial = trial_new();
        POINTERS_EACH (const Member, member, audience)
            if (g_hash_table_contains(deaf, GINT_TO_POINTER(member->host)))
                add_listener(trial, member);
        Frame frame = {anchor->host, address, POOL_NONE, NULL, (int)trial->listeners->len};
        g_array_append_val(trial->frames, frame);
        worker_try(search->worker, trial);
        ARRAY_EACH (const Delivery, delivery, trial->deliveries)
            g_hash_table_remove(deaf, GINT_TO_POINTER(delivery->host));
        if (!g_hash_table_size(deaf))
            return true;
    }
    return false;
}

/* Repeats each frame until one listener, and no other, has heard it: more would mean that a switch
 * flooded it. `heard_by` is given those hosts. */
static bool deliver(const Search *search, const GArray *frames, const GPtrArray *listeners,
                    int *heard_by)
{
    for (guint i = 0; i < frames->len; i++)
        heard_by[i] = -1;
    for (int sends = 0; sends <= MAX_SENDS; sends++) {
        g_autoptr(GArray) unheard = ARRAY_OF(guint);
        for (guint i = 0; i < frames->len; i++)
            if (heard_by[i] < 0)
                g_array_append_val(unheard, i);
        if (!unheard->len)
            return true;
        for (guint first = 0; sends < MAX_SENDS && first < unheard->len; first += FRAMES_AT_ONCE) {
            const guint *index = ARRAY_AT(guint, unheard, first);
            g_autoptr(Trial) trial = trial_new();
            for (guint i = 0; i < MIN(unheard->len - first, FRAMES_AT_ONCE); i++)
                g_array_append_vals(trial->frames, ARRAY_AT(Frame, frames, index[i]), 1);
            POINTERS_EACH (const Member, listener, listeners)
                add_listener(trial, listener);
            worker_try(search->worker, trial);
            int hearers[FRAMES_AT_ONCE] = {0};
            ARRAY_EACH (const Delivery, delivery, trial->deliveries)
                heard_by[index[delivery->frame]] = hearers[delivery->frame]++ ? -1 : delivery->host;
        }
    }
    return false;
}

/* Each sender turns the lure toward itself on its path to an anchor. */
static bool train(const Search *search, const GPtrArray *senders, const Member *anchor)
{
    g_autoptr(GArray) frames = ARRAY_OF(Frame);
    g_autoptr(GPtrArray) anchors = g_ptr_array_new();
    g_autofree int *heard_by = g_new(int, senders->len);
    POINTERS_EACH (const Member, sender, senders)
        g_array_append_vals(frames, &(Frame){sender->host, search->lure, anchor->beacon, NULL, 1},
                            1);
    for (int i = 0; i < ANCHORS; i++)
        g_ptr_array_add(anchors, search->anchors[i]);
    bool is_trained = deliver(search, frames, anchors, heard_by);
    for (guint i = 0; i < senders->len; i++)
        is_trained &= heard_by[i] == anchor->host;
    return is_trained;
}

/* Each follower sends to the lure, and joins the trainer that it reaches, if it reaches one. */
static bool follow(const Search *search, Member *home, const GPtrArray *trainers,
                   const GPtrArray *followers, Member **reached)
{
    g_autoptr(GArray) frames = ARRAY_OF(Frame);
    g_autoptr(GPtrArray) listeners = g_ptr_array_new();
    g_autoptr(GHashTable) by_host = g_hash_table_new(NULL, NULL);
    g_autofree int *heard_by = g_new0(int, followers->len);
    g_ptr_array_add(listeners, home);
    POINTERS_EACH (Member, trainer, trainers) {
        g_ptr_array_add(listeners, trainer);
        g_hash_table_insert(by_host, GINT_TO_POINTER(trainer->host), trainer);
    }
    POINTERS_EACH (const Member, follower, followers)
        g_array_append_vals(frames,
                            &(Frame){follower->router ? home->host : follower->host, POOL_NONE,
                                     search->lure, follower->router, 1},
                            1);
    if (!deliver(search, frames, listeners, heard_by))
        return false;
    for (guint i = 0; i < followers->len; i++)
        reached[i] = g_hash_table_lookup(by_host, GINT_TO_POINTER(heard_by[i]));
    return true;
}

static GPtrArray *just(Member *member)
{
    GPtrArray *one = g_ptr_array_new();
    g_ptr_array_add(one, member);
    return one;
}

static GPtrArray *everybody(const Search *search)
{
    GPtrArray *all = g_ptr_array_new();
    ARRAY_EACH (Member, member, search->members)
        g_ptr_array_add(all, member);
    return all;
}

/* The lure begins at `home`. The trainers turn it toward themselves all the way there; then `home`
 * takes it back along its path to `across`, which crosses the switch. So a follower reaches a
 * trainer only if they are behind the same port of that switch. */
static bool match(Search *search, Member *home, Member *across, const GPtrArray *trainers,
                  const GPtrArray *followers)
{
    if (!trainers->len || !followers->len)
        return true;
    g_autoptr(GPtrArray) at_home = just(home);
    g_autoptr(GPtrArray) all = search->routers ? everybody(search) : NULL;
    g_autofree Member **reached = g_new0(Member *, followers->len);
    /* A router cannot say what it heard, so the hosts around it must. */
    if (!announce(search, home, search->lure, all ? all : followers) ||
        !train(search, trainers, home))
        return false;
    /* Switches that refuse to let an address move would pass for one big switch. */
    if (!search->has_lured && (!follow(search, across, trainers, at_home, reached) || !reached[0]))
        return false;
    search->has_lured = true;
    if (!train(search, at_home, across) || !follow(search, home, trainers, followers, reached))
        return false;
    for (guint i = 0; i < followers->len; i++)
        ((Member *)followers->pdata[i])->leader = reached[i];
    return true;
}

static bool match_anchor(Search *search, int index)
{
    g_autoptr(GPtrArray) trainer = just(search->anchors[index]), followers = g_ptr_array_new();
    ARRAY_EACH (Member, member, search->members)
        if (!member->leader && member->beacon < 0)
            g_ptr_array_add(followers, member);
    return match(search, search->anchors[!index], search->anchors[2], trainer, followers);
}

/* Any two numbers differ in some bit. So once each bit has chosen the trainers, one member is left
 * for each port. */
static bool match_the_rest(Search *search)
{
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    ARRAY_EACH (Member, member, search->members)
        if (!member->leader && member != search->anchors[0] && member != search->anchors[1])
            g_ptr_array_add(rest, member);
    for (guint bit = 1; bit <= rest->len; bit <<= 1) {
        g_autoptr(GPtrArray) trainers = g_ptr_array_new(), followers = g_ptr_array_new();
        for (guint i = 0; i < rest->len; i++) {
            Member *member = rest->pdata[i];
            if (!member->leader)
                g_ptr_array_add((i + 1) & bit && !member->router ? trainers : followers, member);
        }
        if (!match(search, search->anchors[0], search->anchors[1], trainers, followers))
            return false;
    }
    return true;
}

static bool find_ports(Search *search)
{
    g_autoptr(GPtrArray) all = everybody(search);
    for (int i = 0; i < ANCHORS; i++)
        if (!announce(search, search->anchors[i], search->anchors[i]->beacon, all))
            return false;
    return match_anchor(search, 0) && match_anchor(search, 1) && match_the_rest(search);
}

static void split_by_port(const Search *search, int node)
{
    Tree *tree = search->worker->tree;
    g_autoptr(GHashTable) ports =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    ARRAY_EACH (Member, member, search->members) {
        Member *leader = member;
        while (leader->leader)
            leader = leader->leader;
        if (!g_hash_table_contains(ports, leader))
            g_hash_table_insert(ports, leader, ARRAY_OF(int));
        g_array_append_val((GArray *)g_hash_table_lookup(ports, leader), member->link);
    }
    int lone_routers = 0;
    ARRAY_EACH (Member, member, search->members) {
        const GArray *links = g_hash_table_lookup(ports, member);
        lone_routers += links && member->router;
        if (!links || links->len < 2)
            continue;
        int holder, joint = tree_split(tree, node, links, &holder);
        tree_link(tree, joint)->evidence = BY_LEARNING;
        scheduler_add(search->worker->scheduler, holder);
        node = holder == node ? joint : node;
    }
    tree_mark_refined(tree, node, BY_LEARNING, AMBIGUITY_NONE);
    tree_node(tree, node)->hides_routers = lone_routers > 1 && tree_degree(tree, node) > 3;
    tree_node(tree, node)->is_learned = tree_node(tree, node)->is_refined =
        !tree_node(tree, node)->hides_routers;
}

void learning_refine(Worker *worker, int node)
{
    Tree *tree = worker->tree;
    if (tree_degree(tree, node) <= 3) {
        tree_mark_refined(tree, node, 0, AMBIGUITY_NONE);
        return;
    }
    g_autoptr(GArray) links = ARRAY_OF(int), members = ARRAY_OF(Member);
    for (int i = 0; i < tree_degree(tree, node); i++)
        g_array_append_vals(links, &(int){tree_branch(tree, node, i)}, 1);
    tree_shuffle(tree, links); /* random anchors meet near the middle */
    ARRAY_EACH (const int, link, links) {
        int host = tree_nearest_host(tree, node, *link, false);
        Member member = {*link, host, host < 0 ? router_beyond(tree, node, *link) : NULL, NULL, -1};
        g_array_append_val(members, member);
    }
    Search search = {.worker = worker, .members = members, .lure = (ANCHORS + 1) * worker->slot};
    int anchors = 0;
    ARRAY_EACH (Member, member, members) {
        search.routers += member->router != NULL;
        if (!member->router && anchors < ANCHORS) {
            search.anchors[anchors] = member;
            member->beacon = search.lure + ++anchors;
        }
    }
    if (anchors < ANCHORS)
        tree_node(tree, node)->hides_routers = true;
    else if (find_ports(&search))
        split_by_port(&search, node);
    else
        tree->lost_frames = true;
}
