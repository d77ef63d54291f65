/* The hooks that a compiler calls under -fsanitize=thread, in place of ThreadSanitizer's own. */
#include "trace/api/tracer.h"

#include <stdint.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static ReferenceFunction *tell;

FIND_TRACER(tell, "pmon_trace_reference")

static inline void note(const volatile void *address, size_t size, int is_write)
{
    if (tell)
        tell((const void *)address, size, is_write);
}

void __tsan_init(void)
{
}

void __tsan_func_entry(void *caller)
{
}

void __tsan_func_exit(void)
{
}

void __tsan_read_range(void *address, size_t size)
{
    note(address, size, 0);
}

void __tsan_write_range(void *address, size_t size)
{
    note(address, size, 1);
}

void __tsan_vptr_read(void **address)
{
    note(address, sizeof *address, 0);
}

void __tsan_vptr_update(void **address, void *value)
{
    note(address, sizeof *address, 1);
}

void *__tsan_memcpy(void *to, const void *from, size_t size)
{
    note(from, size, 0);
    note(to, size, 1);
    return memmove(to, from, size);
}
__typeof__(__tsan_memcpy) __tsan_memmove __attribute__((alias("__tsan_memcpy")));

void *__tsan_memset(void *to, int byte, size_t size)
{
    note(to, size, 1);
    return memset(to, byte, size);
}

#define ACCESS(name, size, is_write)                                                               \
    void __tsan_##name##size(void *address)                                                        \
    {                                                                                              \
        note(address, size, is_write);                                                             \
    }
#define ACCESSES(size)                                                                             \
    ACCESS(read, size, 0)                                                                          \
    ACCESS(write, size, 1) ACCESS(unaligned_read, size, 0) ACCESS(unaligned_write, size, 1)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

/* Each atomic operation is done with the strongest order, which serves for any. */
#define CHANGE(bits, name, builtin)                                                                \
    uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *at, uint##bits##_t value, \
                                                int order)                                         \
    {                                                                                              \
        note(at, sizeof *at, 1);                                                                   \
        return builtin(at, value, __ATOMIC_SEQ_CST);                                               \
    }
#define SWAP(bits, name)                                                                           \
    int __tsan_atomic##bits##_##name(volatile uint##bits##_t *at, uint##bits##_t *expected,        \
                                     uint##bits##_t value, int order, int failure)                 \
    {                                                                                              \
        note(at, sizeof *at, 1);                                                                   \
        return __atomic_compare_exchange_n(at, expected, value, 0, __ATOMIC_SEQ_CST,               \
                                           __ATOMIC_SEQ_CST);                                      \
    }
#define ATOMICS(bits)                                                                              \
    uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *at, int order)        \
    {                                                                                              \
        note(at, sizeof *at, 0);                                                                   \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                              \
    }                                                                                              \
    void __tsan_atomic##bits##_store(volatile uint##bits##_t *at, uint##bits##_t value, int order) \
    {                                                                                              \
        note(at, sizeof *at, 1);                                                                   \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                             \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        volatile uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value, int order,     \
        int failure)                                                                               \
    {                                                                                              \
        __tsan_atomic##bits##_compare_exchange_strong(at, &expected, value, order, failure);       \
        return expected;                                                                           \
    }
#define EACH_SIZE(define, ...)                                                                     \
    define(8, __VA_ARGS__) define(16, __VA_ARGS__) define(32, __VA_ARGS__) define(64, __VA_ARGS__)

EACH_SIZE(CHANGE, exchange, __atomic_exchange_n)
EACH_SIZE(CHANGE, fetch_add, __atomic_fetch_add)
EACH_SIZE(CHANGE, fetch_sub, __atomic_fetch_sub)
EACH_SIZE(CHANGE, fetch_and, __atomic_fetch_and)
EACH_SIZE(CHANGE, fetch_or, __atomic_fetch_or)
EACH_SIZE(CHANGE, fetch_xor, __atomic_fetch_xor)
EACH_SIZE(CHANGE, fetch_nand, __atomic_fetch_nand)
EACH_SIZE(SWAP, compare_exchange_strong)
EACH_SIZE(SWAP, compare_exchange_weak)
ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

void __tsan_atomic_thread_fence(int order)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int order)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
