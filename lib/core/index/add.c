#include "core/index/add.h"

#include "core/image/cubin.h"
#include "core/image/ptx.h"

#include <stdlib.h>

bool fatinspect_add_fatbin_at(fatinspect_file *file, struct region region, uint64_t offset,
                              uint64_t *size, fatinspect_error **error)
{
    fatinspect_fatbin fatbin = {.offset = offset, .section = region.section, .role = region.role};
    if (!fatinspect_fatbin_read(&file->source, offset, region.offset + region.size, &file->list,
                                size, error))
        return false;
    fatbin.size = *size;
    return fatinspect_file_add_fatbin(file, fatbin, error);
}

/* OptiX tells the kind of each of its programs by the start of the name. */
static bool is_for_optix(const struct code *code)
{
    static const char *const starts[] = {"__raygen__",     "__intersection__", "__anyhit__",
                                         "__closesthit__", "__miss__",         "__exception__"};
    FOR_EACH (kernel, code->kernels)
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (starts_with(kernel->name, starts[i]))
                return true;
    return false;
}

bool fatinspect_add_expanded(fatinspect_file *file, struct region place, fatinspect_kind kind,
                             fatinspect_compression compression, struct bytes bytes,
                             fatinspect_error **error)
{
    bool is_ptx = kind == FATINSPECT_KIND_PTX;
    struct code code = {0};
    bool ok = is_ptx ? fatinspect_ptx_parse((const char *)bytes.data, &file->options, &code, error)
                     : fatinspect_cubin_parse(bytes, &file->options, &code, error);
    /* Compilers keep scraps of PTX among their strings. */
    if (ok && is_ptx && place.role == FATINSPECT_ROLE_EMBEDDED && !code.kernels.count)
        ok = DAMAGED(error, NO_OFFSET, "the PTX has no kernel");

    fatinspect_image image = {
        .target = code.target,
        .raw_kind = is_ptx ? ENTRY_PTX : ENTRY_CUBIN,
        .major = is_ptx ? (uint16_t)(code.ptx_version / 1000) : 1,
        .minor = is_ptx ? (uint16_t)(code.ptx_version % 1000 / 10) : u8_at(bytes, 8),
        .has_bom = HAS_LITERAL(bytes, 0, UTF8_BOM),
        .has_cr_in_comment = is_ptx && fatinspect_ptx_has_cr_in_comment((const char *)bytes.data),
        .is_for_optix = is_ptx && is_for_optix(&code),
        .link_need = place.role == FATINSPECT_ROLE_REGISTERED ? (uint8_t)link_need_of(&code) : 0,
        .offset = place.offset,
        .entry = {place.offset, place.size},
        .payload = {place.offset, place.size, bytes.size, compression},
        .size = bytes.size,
        .stored_size = place.size,
        .has_known_kernels = code.kernels.count,
        .knows_toolkit = true,
        .least_toolkit = code.toolkit,
    };
    fatinspect_fatbin fatbin = {.offset = place.offset,
                                .size = place.size,
                                .section = place.section,
                                .role = place.role,
                                .bare = true};
    fatinspect_code_release(&code);
    return ok && fatinspect_image_list_add(&file->list, image, error) &&
           fatinspect_file_add_fatbin(file, fatbin, error);
}

bool fatinspect_add_bare(fatinspect_file *file, struct region place, fatinspect_kind kind,
                         fatinspect_error **error)
{
    const fatinspect_options *limits = &file->options;
    if (place.size > limits->max_image_size)
        return OVER_LIMIT(error, "the size of an image", "max-image-size", limits->max_image_size);
    struct buffer buffer = {0};
    struct bytes bytes;
    bool ok =
        fatinspect_source_load(&file->source, place.offset, place.size, &buffer, &bytes, error) &&
        fatinspect_add_expanded(file, place, kind, FATINSPECT_COMPRESSION_NONE, bytes, error);
    free(buffer.data);
    return ok;
}
