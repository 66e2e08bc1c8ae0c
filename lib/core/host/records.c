#include "core/host/records.h"

#include <stdlib.h>

enum {
    RECORD_SIZE = 24,
    AT_POINTER = 8,
};

/* With `strict`, the place must hold nothing but records and padding. */
static bool find_in(struct host_reader *host, struct mapping place, bool strict,
                    fatinspect_error **error)
{
    uint8_t raw[16 * 1024];
    struct bytes view = {0};
    uint64_t view_at = 0;
    for (uint64_t at = -place.address % 8; at < place.size; at += 8) {
        if (!range_fits(at - view_at, RECORD_SIZE, view.size)) {
            view_at = at;
            if (!fatinspect_source_peek(host->source, place.offset + at, place.offset + place.size,
                                        raw, sizeof raw, &view, error))
                return false;
        }
        uint32_t version = u32_at(view, at - view_at + 4);
        if (u32_at(view, at - view_at) == RECORD_MAGIC && version &&
            version <= DEVICE_LINK_RECORD) {
            struct record record = {place.offset + at, place.address + at + AT_POINTER,
                                    u64_at(view, at - view_at + AT_POINTER),
                                    .after_device_link = version == DEVICE_LINK_RECORD};
            if (!PUSH(host->layout->records, record, error))
                return false;
            at += RECORD_SIZE - 8;
        } else if (strict && u64_at(view, at - view_at)) {
            return DAMAGED(error, place.offset + at, "a .nvFatBinSegment record is corrupt");
        }
    }
    return true;
}

bool fatinspect_records_find(struct host_reader *host, fatinspect_error **error)
{
    struct layout *layout = host->layout;
    layout->can_have_records = !is_object_format(host->format);
    if (!layout->can_have_records)
        return true;
    bool strict = records_must_be_sound(layout, host->options);
    layout->records_resolved = strict || layout->has_relocatable_section || layout->module_ids.size;
    if (layout->has_sections)
        return find_in(host, layout->record_section, strict, error);
    uint64_t searched = 0;
    FOR_EACH (mapping, layout->mappings) {
        searched += mapping->writable ? mapping->size : 0;
        if (searched > 2 * host->source->size)
            return DAMAGED(error, mapping->offset, "its segments overlap");
        if (mapping->writable && !find_in(host, *mapping, false, error))
            return false;
    }
    return true;
}

static int compare_record(const void *address, const void *record)
{
    return ORDER(*(const uint64_t *)address, ((const struct record *)record)->pointer_address);
}

struct record *fatinspect_record_at(const struct layout *layout, uint64_t pointer_address)
{
    const struct record *first = layout->records.items;
    size_t count = layout->records.count;
    if (!count || pointer_address < first->pointer_address ||
        pointer_address > first[count - 1].pointer_address)
        return NULL;
    return bsearch(&pointer_address, first, count, sizeof *first, compare_record);
}
