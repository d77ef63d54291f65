/* Writes runs by hand, through the real writer. Times are in milliseconds of true time. */
#pragma once

#include "trace/run/trace.h"

typedef struct {
    StreamWriter *writer;
    double clock_offset_ms, clock_rate; /* how its host's clock differs from true time */
    double now_ms, run_delay_ms, cpu_ms;
    double delay_in_call_ms; /* of each collective or exchange, in which it spins */
    double overhead_ms;      /* of tracing, in all; set it in `clock` */
    uint32_t sleeps, major_faults, disk_blocks;
    uint32_t flags; /* of its messages */
    uint16_t regions, cpu;
    bool is_doomed;  /* set it in `clock`: it will not end in good order */
    bool is_sampled; /* and this, as --sample does */
} Actor;

/* Hosts are named n1, n2 and so on. */
Run *script_begin(const char *path, int hosts);
void script_end(Run *run);

/* `clock` may be NULL, or have the two clock fields set. */
Actor actor_task(Run *run, int host, int id, int parent, double start_ms, const Actor *clock);
void actor_end(Actor *actor);
/* Any record, now. */
void actor_write(Actor *actor, const void *record);

/* Ends a step of a counted gap, with these totals so far. */
void actor_count(Actor *actor, ProgressRecord totals);

void actor_be_killed(Actor *actor, double killed_ms);
/* The same, in a receive. */
void actor_wait_in_vain(Actor *actor, int from, double killed_ms);

/* Of which `delay_ms` are spent waiting for a CPU. */
void actor_compute(Actor *actor, double ms, double delay_ms);
/* Neither on a CPU nor waiting for one. Set the counters that say why first. */
void actor_be_absent(Actor *actor, double ms);
void actor_enter(Actor *actor, const char *region);
/* A blocking MPI_Probe. */
void actor_probe(Actor *actor, double done_ms);
void actor_leave(Actor *actor);

/* One that the sender must wait to see received. */
void actor_send_in_step(Actor *actor, int to, int tag, uint64_t bytes, double done_ms);
void actor_send(Actor *actor, int to, int tag, uint64_t bytes);
void actor_receive(Actor *actor, int from, int tag, uint64_t bytes, double done_ms);
/* MPI_Sendrecv with one peer. */
void actor_exchange(Actor *actor, int peer, uint64_t bytes, double done_ms);
/* One call that takes a message from each of so many tasks, with ids from `first` on. */
void actor_receive_all(Actor *actor, int first, int count, double done_ms);
void actor_barrier(Actor *actor, int members, double done_ms);
/* Its part in that collective of the whole job, such as "MPI_Allreduce". */
void actor_collective(Actor *actor, const char *name, uint32_t sequence, uint64_t bytes,
                      double done_ms);
void actor_spawn(Actor *actor, int child);

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): in the order that reads well
    const char *name; /* NULL ends a list */
    ProcessRole role;
    int pid, cpu;
    double from_ms, to_ms, share;
    int threads, parent;
    ProcessPart part;
    char state;  /* R if it is 0; with any other it is listed even if it used no CPU time */
    bool is_hot; /* its CPU's count of thermal throttling rises with each sample */
    uint16_t clock_mhz;
    uint32_t resident_kib;
    double delay_read_ms; /* samples up to then give the rest of its time as its run delay */
} Bystander;

/* Samples a host with two CPUs every 50 ms. */
void script_host(Run *run, int host, double to_ms, const Bystander *processes);

/* The same for a host with those CPUs: an array of PlaceRecord. */
void script_host_of(Run *run, int host, double to_ms, const Bystander *processes,
                    const GArray *places);

/* The same, with one more measure that stays at a value. */
void script_host_with(Run *run, int host, double to_ms, const Bystander *processes,
                      LoadMeasure measure, double value);

/* What the hosts saw of the network. Set the run's map first. Samples may come in any order, and
 * read back as they are given if the first task starts at 0. A probe's other end is its `peer`, or
 * its `node` if that is NOBODY. */
typedef struct ScriptNetwork ScriptNetwork;
ScriptNetwork *script_network_begin(Run *run);
void script_sockets(ScriptNetwork *network, int host, SocketSample sample);
void script_probes(ScriptNetwork *network, int host, ProbeSample sample);
void script_interfaces(ScriptNetwork *network, int host, uint64_t drops, uint64_t errors,
                       double speed_bps);
void script_network_end(ScriptNetwork *network);

/* A host's PortRecords, which are `step_ms` apart from the start. */
void script_port(Run *run, int host, const GArray *records, double step_ms);

/* Puts the first half of the hosts on switch a and the rest on b. Every link has 100 Mbit/s. */
void script_two_switches(Run *run);

/* Switches of 4 or 16 hosts under a core, at 1 Gbit/s. */
Topology *script_map(const Run *run);

/* The bytes that take a millisecond on such a link. */
enum { SCRIPT_BYTES_PER_MS = 11864 };

/* Ten rounds of work and a barrier, with messages round a ring. In rounds 3 to 6, which last from
 * 0.3 s to 1.1 s, `hog` halves the speed of the last task. It costs 0.4 s of 1.4 s. */
void script_ring(const char *path, int tasks, int hosts, const char *hog);
