#include "core/index/registration.h"

#include "core/host/records.h"
#include "core/index/fatbin_kernels.h"

/* The inputs of a device link keep their records, but only its output is registered. */
static bool assign_role(fatinspect_file *file, fatinspect_fatbin *fatbin, bool maybe_link_input,
                        fatinspect_error **error)
{
    bool relocatable = false;
    if (maybe_link_input && !fatinspect_fatbin_is_relocatable(fatbin, &relocatable, error))
        return false;
    fatbin->role = relocatable ? FATINSPECT_ROLE_RELOCATABLE : FATINSPECT_ROLE_REGISTERED;
    file->has_relocatable |= relocatable;
    return true;
}

bool fatinspect_match_records(fatinspect_file *file, fatinspect_error **error)
{
    const struct layout *layout = &file->layout;
    file->records_known = layout->can_have_records;
    if (!layout->records_resolved)
        return true;
    bool device_linked = false;
    FOR_EACH (record, layout->records)
        device_linked |= record->after_device_link;

    FOR_EACH (record, layout->records) {
        if (record->target == NO_OFFSET || (!record->target && !layout->has_sections))
            continue; /* it points into another library, or is filled in at run time */
        uint64_t offset = fatinspect_layout_offset(layout, record->target);
        fatinspect_fatbin *fatbin = fatinspect_file_fatbin_at(file, offset);
        if (fatbin)
            fatbin->is_linked |= record->after_device_link;
        else if (record->after_device_link)
            file->records_known = false;
        if (!fatbin && records_must_be_sound(layout, &file->options) &&
            (layout->has_fatbin_section || !layout->has_sections ||
             !(file->options.flags & FATINSPECT_SKIP_EMBEDDED)))
            return DAMAGED(error, record->offset,
                           "a .nvFatBinSegment record does not point to a valid fatbin; a tool may "
                           "have moved or changed sections after the link");
        if (fatbin && fatbin->role == FATINSPECT_ROLE_EMBEDDED && !layout->has_fatbin_section &&
            !assign_role(file, fatbin, device_linked && !record->after_device_link, error))
            return false;
    }
    return true;
}
