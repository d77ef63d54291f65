/* How the tracer's functions and variables are compiled. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The commonest wrappers take in all that they call, but for what is seldom needed. */
#define SELDOM __attribute__((noinline))
#define INLINE __attribute__((always_inline)) static inline

/* Given ==, gcc stores two adjacent fields apart and loads them as one word, which stalls the CPU.
 */
#define PAIRS_ARE_EQUAL(a, b, first, second)                                                       \
    (!(((a)->first ^ (b)->first) | ((a)->second ^ (b)->second)))
