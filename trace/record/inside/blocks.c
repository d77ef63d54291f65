/* The blocks that libpmon-memory.so tells of. They are kept in a table, since many are made before
 * any thread records. The table has no lock: a slot is claimed by its address. */
#include "trace/format/note.h"
#include "trace/record/inside/collectors.h"
#include "trace/record/writer/board_writer.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TABLE_BITS = 12,
    PROBES = 16,
    LARGE_BYTES =
        64 << 10, /* smaller ones are kept only if the program's own code asked for them */
    MOST_SMALL = 100000,
    RESIDENT_INTERVAL_NS = 50000000,
};

typedef enum { SLOT_FILLING, SLOT_UNWRITTEN, SLOT_WRITTEN } SlotState;

typedef struct {
    _Atomic uintptr_t address; /* 0 if it is free */
    atomic_int state;
    BlockKind kind;
    size_t size;
    uintptr_t offset; /* in its file */
    char name[200];
} Block;

static struct {
    Block *table, *program;
    uintptr_t program_start, program_end, program_bias, own_start, own_end;
    atomic_bool has_unwritten;
    atomic_int small_count, writer;
} blocks;

static Block *slot_of(uintptr_t address, int probe)
{
    return &blocks.table[(hash_slot(address, TABLE_BITS) + (unsigned)probe) % (1 << TABLE_BITS)];
}

static Block *claim(uintptr_t address, size_t size, BlockKind kind)
{
    for (int probe = 0; probe < (size < LARGE_BYTES ? PROBES / 4 : PROBES); probe++) {
        Block *block = slot_of(address, probe);
        if (atomic_compare_exchange_strong(&block->address, &(uintptr_t){0}, address)) {
            block->size = size;
            block->kind = kind;
            block->offset = 0;
            block->name[0] = '\0';
            return block;
        }
    }
    return NULL;
}

static void publish(Block *block)
{
    block->state = SLOT_UNWRITTEN;
    blocks.has_unwritten = true;
}

static void forget(uintptr_t address)
{
    for (int probe = 0; probe < PROBES; probe++) {
        Block *block = slot_of(address, probe);
        if (atomic_load_explicit(&block->address, memory_order_relaxed) == address) {
            block->state = SLOT_FILLING;
            block->address = 0;
            return;
        }
    }
}

static void read_link(Block *block, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target - 1), room = sizeof block->name - 1;
    target[length > 0 ? length : 0] = '\0';
    snprintf(block->name, sizeof block->name, "%.199s",
             target + (length > room ? length - room : 0));
}

/* The first module is the program. */
static int add_module(struct dl_phdr_info *module, size_t size, void *is_first)
{
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t at = module->dlpi_addr + part->p_vaddr;
        start = part->p_type == PT_LOAD && at < start ? at : start;
        end = part->p_type == PT_LOAD && at + part->p_memsz > end ? at + part->p_memsz : end;
    }
    if (start <= (uintptr_t)&blocks && (uintptr_t)&blocks < end) {
        blocks.own_start = start;
        blocks.own_end = end;
    }
    Block *block =
        start < end ? claim(start, end - start, *(bool *)is_first ? BLOCK_PROGRAM : BLOCK_LIBRARY)
                    : NULL;
    if (block && *(bool *)is_first) {
        read_link(block, "/proc/self/exe");
        blocks.program = block;
        blocks.program_start = start;
        blocks.program_end = end;
        blocks.program_bias = module->dlpi_addr;
    } else if (block) {
        snprintf(block->name, sizeof block->name, "%s", module->dlpi_name);
    }
    if (block) {
        block->offset = start - module->dlpi_addr;
        publish(block);
    }
    *(bool *)is_first = false;
    return 0;
}

void blocks_configure(void)
{
    void *table = mmap(NULL, sizeof(Block) << TABLE_BITS, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    blocks.table = table == MAP_FAILED ? NULL : table;
    if (blocks.table)
        dl_iterate_phdr(add_module, &(bool){true});
}

/* A heap block's site has the form of a call's, so that the run finds its line. */
static void write_block(Recorder *recorder, Block *block)
{
    if (!atomic_compare_exchange_strong(&block->state, &(int){SLOT_UNWRITTEN}, SLOT_WRITTEN))
        return;
    LongRecord record = {.bytes = ""};
    size_t at = offsetof(BlockRecord, name), length = strnlen(block->name, sizeof block->name);
    record.block = (BlockRecord){{RECORD_BLOCK, 0, (uint16_t)block->kind, 0},
                                 block->address,
                                 block->size,
                                 block->offset,
                                 ""};
    memcpy(record.bytes + at, block->name, length);
    definitions_write(recorder, &record, at + length);
}

static void write_resident(Recorder *recorder, uintptr_t address, size_t size)
{
    size_t page = (size_t)getpagesize(), pages = (address % page + size + page - 1) / page;
    ResidentRecord record = {RECORD_HEAD(RECORD_RESIDENT, ResidentRecord, 0),
                             address - address % page,
                             (pages + RESIDENT_PARTS - 1) / RESIDENT_PARTS * page, .pages = {0}};
    unsigned char is_in[1024];
    for (size_t first = 0; first < pages; first += sizeof is_in) {
        size_t count = pages - first < sizeof is_in ? pages - first : sizeof is_in;
        if (mincore((void *)(record.address + first * page), count * page, is_in) != 0)
            return;
        for (size_t i = 0; i < count; i++)
            record.pages[(first + i) * page / record.part_bytes] +=
                (is_in[i] & 1U) * (uint32_t)(page / RESIDENT_PAGE_BYTES);
    }
    RECORDER_WRITE(recorder, record, 0);
}

/* By the main thread, and in at most a hundredth of its time. */
static void write_residence(Recorder *recorder)
{
    int64_t began_ns = clock_now(&recorder->clock);
    if (began_ns < recorder->inside.resident_due_ns ||
        recorder->stream.header->thread != recorder->stream.header->pid)
        return;
    recorder_write_head(recorder, RECORD_RESIDENT_SCAN, 0, 0);
    for (Block *block = blocks.table; block < blocks.table + (1 << TABLE_BITS); block++)
        if (block->state == SLOT_WRITTEN && block->size >= LARGE_BYTES &&
            block->kind != BLOCK_LIBRARY)
            write_resident(recorder, block->address, block->size);
    int64_t taken_ns = clock_now(&recorder->clock) - began_ns;
    recorder->inside.resident_due_ns =
        began_ns + (100 * taken_ns > RESIDENT_INTERVAL_NS ? 100 * taken_ns : RESIDENT_INTERVAL_NS);
}

void blocks_write(Recorder *recorder)
{
    if (!blocks.table)
        return;
    /* A forked child has its parent's blocks, but another stream. */
    int pid = recorder->stream.header->pid;
    bool is_new_process = blocks.writer != pid && atomic_exchange(&blocks.writer, pid) != pid;
    /* Each stream has the program first, since heap blocks refer to it. */
    if (blocks.program && !recorder->inside.knows_program) {
        blocks.program->state = SLOT_UNWRITTEN;
        write_block(recorder, blocks.program);
        recorder->inside.knows_program = true;
    }
    if (atomic_exchange(&blocks.has_unwritten, false) || is_new_process) {
        for (Block *block = blocks.table; block < blocks.table + (1 << TABLE_BITS); block++) {
            if (is_new_process && block != blocks.program)
                atomic_compare_exchange_strong(&block->state, &(int){SLOT_WRITTEN}, SLOT_UNWRITTEN);
            if (block->state == SLOT_UNWRITTEN)
                write_block(recorder, block);
        }
    }
    write_residence(recorder);
}

static bool is_in_program(const void *code)
{
    return (uintptr_t)code >= blocks.program_start && (uintptr_t)code < blocks.program_end;
}

static void name_block(Block *block, int fd, const void *caller)
{
    char path[32];
    if (fd >= 0) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        read_link(block, path);
    } else if (is_in_program(caller)) {
        block->offset = (uintptr_t)caller - blocks.program_bias;
    }
}

EXPORTED BlockFunction pmon_trace_block;

void pmon_trace_block(const void *address, size_t size, int fd, const void *caller)
{
    if (!blocks.table || !address ||
        ((uintptr_t)caller >= blocks.own_start && (uintptr_t)caller < blocks.own_end))
        return;
    if (!size) {
        forget((uintptr_t)address);
        return;
    }
    Block *block =
        size >= LARGE_BYTES || (is_in_program(caller) && blocks.small_count < MOST_SMALL &&
                                blocks.small_count++ >= 0)
            ? claim((uintptr_t)address, size, fd >= 0 ? BLOCK_FILE : BLOCK_HEAP)
            : NULL;
    if (!block)
        return;
    KEEP_ERRNO;
    name_block(block, fd, caller);
    Recorder *recorder = &own_recorder;
    if (recorder->stream.header && !recorder->depth && board_state(recorder)->gap == GAP_NONE) {
        recorder_hold(recorder);
        faults_write(recorder); /* they are of what lay here before */
        block->state = SLOT_UNWRITTEN;
        recorder_write_head(recorder, RECORD_CPU, recorder->cpu, clock_now(&recorder->clock));
        write_block(recorder, block);
        recorder_let_go(recorder);
    } else {
        publish(block);
    }
}
