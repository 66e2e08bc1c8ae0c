#include "core/kernel/debug_info.h"

#include "core/kernel/catalog.h"

bool fatinspect_is_flagged_as_debug(const fatinspect_fatbin *fatbin)
{
    for (size_t i = 0; i < fatbin->image_count; i++)
        if (fatbin->images[i].flags & FLAG_DEBUG)
            return true;
    return false;
}

/* One compiler made all images of a fatbin, so the cheapest speaks for the others. */
bool fatinspect_find_debug_info(const fatinspect_fatbin *fatbin, bool decodes,
                                struct decoder *decoder, struct debug_use *use,
                                fatinspect_error **error)
{
    *use = (struct debug_use){fatinspect_is_flagged_as_debug(fatbin) ? FULL_DEBUG_INFO
                                                                     : NO_DEBUG_INFO};
    const fatinspect_image *image =
        decodes || use->level ? fatinspect_next_cheapest(fatbin, NULL) : NULL;
    for (size_t read = 0; image && read < MOST_SIBLINGS; read++) {
        struct code code = {0};
        bool is_sound = false;
        if (!fatinspect_image_try_parse(image, decoder, &code, &is_sound, error))
            return false;
        use->level = MAX(use->level, code.debug_info);
        use->stored += stored_share(image, code.debug_bytes);
        if (use->code.kernels.count) {
            fatinspect_code_release(&code);
        } else {
            fatinspect_code_release(&use->code);
            use->code = code;
            FOR_EACH (kernel, use->code.kernels)
                kernel->image = image;
        }
        image = use->level || !is_sound ? fatinspect_next_cheapest(fatbin, image) : NULL;
    }
    return true;
}
