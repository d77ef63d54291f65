#include "trace/record/writer/definitions.h"

#include "trace/record/writer/board_writer.h"
#include "trace/record/writer/file_names.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

enum { SITE_PROBES = 8, LONGEST_NAME = 255 };

void definitions_write(Recorder *recorder, LongRecord *record, size_t end)
{
    record->head.words = (uint8_t)(end / RECORD_WORD + 1);
    stream_write(&recorder->stream, record, (size_t)record->head.words * RECORD_WORD, 0);
    if (record->head.type != RECORD_BLOCK)
        board_define(recorder, &record->head);
}

void define_region(Recorder *recorder, const Region *region, size_t length)
{
    LongRecord record = {.bytes = ""};
    length = length < LONGEST_NAME ? length : LONGEST_NAME;
    record.head = (RecordHead){RECORD_REGION, 0, region->id, 0};
    record.region.activity = (uint8_t)region->activity;
    memcpy(record.bytes + offsetof(RegionRecord, name), region->name, length);
    definitions_write(recorder, &record, offsetof(RegionRecord, name) + length);
    recorder->tables->is_named[region->id] = true;
    if (region->id < FIRST_FILE_REGION || region->id >= FIRST_MPI_REGION)
        recorder->stream.header->flags &= ~(uint32_t)STREAM_UNASKED;
}

const struct link_map *definitions_module_at(const void *address)
{
    Dl_info place;
    struct link_map *module = NULL;
    return address && dladdr1(address, &place, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

static void write_site(Recorder *recorder, SiteRecord site, const struct link_map *module)
{
    const size_t at = offsetof(SiteRecord, module), room = RECORD_MAX_BYTES - at - 1;
    LongRecord record = {.bytes = ""};
    record.site = site;
    ssize_t length = 0;
    if (module && module->l_name[0])
        memcpy(record.bytes + at, module->l_name,
               (size_t)(length = (ssize_t)strnlen(module->l_name, room)));
    else if (module)
        length = readlink("/proc/self/exe", record.bytes + at, room);
    definitions_write(recorder, &record, at + (size_t)(length > 0 ? length : 0));
}

static uint64_t address_in(const struct link_map *module, const void *address)
{
    return module ? (uintptr_t)address - module->l_addr : 0;
}

/* What was counted under an id belongs to the site that had it until now. */
static void settle_total(Recorder *recorder, uint16_t id)
{
    if (!recorder->tables->totals[id])
        return;
    TotalRecord *total = board_total(recorder, id), settled = *total;
    *total = (TotalRecord){.head = settled.head};
    RECORDER_WRITE(recorder, settled, 0);
}

static void write_script_site(Recorder *recorder, SiteRecord site, Site line)
{
    const size_t at = offsetof(SiteRecord, module);
    const ScriptFunction *function = line.address;
    LongRecord record = {.bytes = ""};
    record.site = site;
    record.site.address = site_line(line);
    definitions_write(recorder, &record,
                      at + (size_t)snprintf(record.bytes + at, sizeof record - at, "%.1500s%c%.*s",
                                            function->path, 0, LONGEST_NAME, function->function));
}

static void define_file(Recorder *recorder, uint16_t file)
{
    const size_t at = offsetof(FileRecord, name);
    const FileName *name = file_names_get(file);
    LongRecord record = {.bytes = ""};
    record.file = (FileRecord){{RECORD_FILE, 0, file, 0}, .system = name->system};
    memcpy(record.bytes + at, name->text, sizeof name->text);
    definitions_write(recorder, &record, at + strlen(name->text));
    recorder->tables->is_file_named[file] = true;
}

void define_site(Recorder *recorder, const Region *region, Site site, uint16_t id)
{
    settle_total(recorder, id);
    SiteRecord record = {{RECORD_SITE, 0, id, 0}, region->id, .file = site_file(site)};
    if (record.file && !recorder->tables->is_file_named[record.file])
        define_file(recorder, record.file);
    if (site_line(site)) {
        record.kind = SITE_SCRIPT_CALL;
        write_script_site(recorder, record, site);
        return;
    }
    const struct link_map *module = definitions_module_at(site.address);
    record.address = address_in(module, site.address);
    if (!record.file && definitions_module_at(site.caller) == module)
        record.caller = address_in(module, site.caller);
    write_site(recorder, record, module);
}

void define_script_site(Recorder *recorder, uint16_t id, Site site)
{
    write_script_site(recorder, (SiteRecord){{RECORD_SITE, 0, id, 0}, .kind = SITE_SCRIPT_CODE},
                      site);
}

void define_code_site(Recorder *recorder, uint16_t id, const struct link_map *module,
                      const void *address)
{
    write_site(recorder,
               (SiteRecord){{RECORD_SITE, 0, id, 0},
                            .kind = SITE_CODE,
                            .address = address_in(module, address)},
               module);
}

void redefine_sites(Recorder *recorder, const Region *region)
{
    KEEP_ERRNO;
    const struct KnownSite *sites = recorder->tables->sites;
    for (int slot = 0; slot < 1 << SITE_BITS; slot++)
        if (sites[slot].region == region->id)
            define_site(recorder, region, sites[slot].site, (uint16_t)slot);
}

uint16_t definitions_add_site(Recorder *recorder, const Region *region, Site site, uint16_t slot)
{
    struct KnownSite *sites = recorder->tables->sites;
    for (int i = 0; i < SITE_PROBES && sites[slot].site.address; i++) {
        slot = (slot + 1) % (1 << SITE_BITS);
        if (site_is(&sites[slot], region, site))
            return slot;
    }
    KEEP_ERRNO;
    if (!recorder->tables->is_named[region->id])
        define_region(recorder, region, strlen(region->name));
    define_site(recorder, region, site, slot);
    sites[slot] = (struct KnownSite){site, region->id, region->activity};
    return slot;
}
