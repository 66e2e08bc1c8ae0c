#include "core/host/layout.h"

#include "core/base/text.h"

#include <stdlib.h>

/* PE images cut a section's name to eight characters. */
static bool is_named(const char *name, const char *wanted)
{
    return equal(name, wanted) || (strnlen(name, 9) == 8 && starts_with(wanted, name));
}

bool fatinspect_layout_add_section(struct host_reader *host, const char *name, struct mapping place,
                                   bool holds_data, fatinspect_error **error)
{
    struct layout *layout = host->layout;
    struct region region = {place.offset, place.size, NULL, FATINSPECT_ROLE_EMBEDDED};
    if (is_named(name, ".nvFatBinSegment")) {
        layout->record_section = place;
        return true;
    }
    if (is_named(name, "__nv_module_id")) {
        layout->module_ids = place;
        return true;
    }
    if (equal(name, SLIM_MARK_SECTION)) {
        layout->slim_mark = place;
        return true;
    }
    if (is_named(name, ".hip_fatbin") || is_named(name, ".hipFatBinSegment") ||
        starts_with(name, "__CLANG_OFFLOAD_BUNDLE__hip"))
        layout->other_code = "AMD";
    if (starts_with(name, "__CLANG_OFFLOAD_BUNDLE__sycl"))
        layout->other_code = "SYCL";
    layout->has_tile_records |= equal(name, ".nvFatBinSegmentAlt");
    layout->has_managed_variables |= is_named(name, "__nv_managed_data__");
    if (is_named(name, ".nv_fatbin")) {
        region.role = FATINSPECT_ROLE_REGISTERED;
        layout->has_fatbin_section = true;
    } else if (is_named(name, "__nv_relfatbin")) {
        region.role = FATINSPECT_ROLE_RELOCATABLE;
        layout->has_relocatable_section |= place.size > 0;
    } else if (!holds_data || equal(name, KEPT_SECTION) ||
               (host->options->flags & FATINSPECT_SKIP_EMBEDDED)) {
        return true;
    }
    region.section = fatinspect_arena_string(host->strings, name, strnlen(name, 255), error);
    return region.section && (!region.size || PUSH(layout->regions, region, error));
}

static int compare_regions(const void *a, const void *b)
{
    return ORDER(((const struct region *)a)->offset, ((const struct region *)b)->offset);
}

static int compare_mappings(const void *a, const void *b)
{
    return ORDER(((const struct mapping *)a)->address, ((const struct mapping *)b)->address);
}

void fatinspect_layout_sort(struct layout *layout)
{
    SORT(layout->regions, compare_regions);
    SORT(layout->mappings, compare_mappings);
}

uint64_t fatinspect_layout_offset(const struct layout *layout, uint64_t address)
{
    size_t low = 0;
    for (size_t high = layout->mappings.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (layout->mappings.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NO_OFFSET;
    const struct mapping *mapping = &layout->mappings.items[low - 1];
    uint64_t within = address - mapping->address;
    return within < mapping->size ? mapping->offset + within : NO_OFFSET;
}

void fatinspect_layout_release_tables(struct layout *layout)
{
    CLEAR(layout->regions);
    CLEAR(layout->mappings);
    CLEAR(layout->records);
}

void fatinspect_layout_release(struct layout *layout)
{
    fatinspect_layout_release_tables(layout);
    free(layout->linkage.needed.items);
}
