#include "core/index/unlinked.h"

#include "core/image/codec.h"
#include "core/image/cubin.h"
#include "core/image/cubin_elf.h"

#include <elf.h>

static void mark_if_unlinked(const fatinspect_file *file, fatinspect_image *image,
                             struct decoder *decoder, fatinspect_error **error)
{
    struct bytes bytes;
    struct code code = {0};
    if (fatinspect_decode_front(decoder, &file->source, image, sizeof(Elf64_Ehdr), &bytes, error) &&
        fatinspect_cubin_identify(bytes, &code, error) && code.relocatable &&
        fatinspect_decode(decoder, &file->source, image, &bytes, error) &&
        fatinspect_cubin_parse(bytes, &file->options, &code, error))
        image->link_need = (uint8_t)link_need_of(&code);
    fatinspect_code_release(&code);
}

bool fatinspect_mark_unlinked_cubins(fatinspect_file *file, fatinspect_error **error)
{
    struct decoder decoder = {0};
    bool ok = true;
    FOR_EACH (image, file->list.images) {
        fatinspect_error *cause = NULL;
        if (ok && image->target.kind == FATINSPECT_KIND_CUBIN && can_be_expanded(image))
            mark_if_unlinked(file, image, &decoder, &cause);
        if (cause && !is_content_error(cause))
            ok = PASS_ON(error, cause);
        else
            fatinspect_error_free(cause);
    }
    fatinspect_decoder_release(&decoder);
    return ok;
}
