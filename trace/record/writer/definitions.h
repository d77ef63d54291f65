/* Definition records: they name a region or a call site before its first use. */
#pragma once

#include "trace/record/writer/recorder.h"

typedef union {
    RecordHead head;
    RegionRecord region;
    SiteRecord site;
    BlockRecord block;
    FileRecord file;
    char bytes[RECORD_MAX_BYTES];
} LongRecord;

/* Its text ends at `end`, and zeros follow. */
void definitions_write(Recorder *recorder, LongRecord *record, size_t end);

/* The program or library that holds an address, or NULL. */
struct link_map;
const struct link_map *definitions_module_at(const void *address);

void define_site(Recorder *recorder, const Region *region, Site site, uint16_t id);

/* For a site whose region is the function that it lies in. It may be called in a signal handler. */
void define_code_site(Recorder *recorder, uint16_t id, const struct link_map *module,
                      const void *address);

/* For a line of a script whose region is its function. */
void define_script_site(Recorder *recorder, uint16_t id, Site site);
void define_region(Recorder *recorder, const Region *region, size_t length);

/* After a region's id was given to another name: a site keeps the name it was described with. */
void redefine_sites(Recorder *recorder, const Region *region);

SELDOM uint16_t definitions_add_site(Recorder *recorder, const Region *region, Site site,
                                     uint16_t slot);

INLINE bool site_is(const struct KnownSite *known, const Region *region, Site site)
{
    return known->site.address == site.address && known->site.caller == site.caller &&
           known->region == region->id;
}

INLINE uint16_t site_id(Recorder *recorder, const Region *region, Site site)
{
    uint64_t key = (uintptr_t)site.address + 31 * (uintptr_t)site.caller + region->id;
    uint16_t slot = (uint16_t)hash_slot(key, SITE_BITS);
    return __builtin_expect(site_is(&recorder->tables->sites[slot], region, site), 1)
               ? slot
               : definitions_add_site(recorder, region, site, slot);
}
