#include "trace/record/litter.h"

#include <stddef.h>

enum { WIPED_STACK_BYTES = 16 << 10 }; /* twice what loading and configuring use */

/* A call to memset would leave litter of its own, further down. */
__attribute__((noinline)) static void wipe_stack(void)
{
    volatile long words[WIPED_STACK_BYTES / sizeof(long)];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = 0;
}

/* libc's string functions leave bits in these, and lazy binding saves them on the stack. */
static void wipe_mask_registers(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f"))
        __asm__ volatile(".irp n,0,1,2,3,4,5,6,7\n kxorw %k\\n, %k\\n, %k\\n\n .endr");
#endif
}

void litter_wipe(void)
{
    wipe_mask_registers();
    wipe_stack();
}
