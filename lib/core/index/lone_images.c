#include "core/index/lone_images.h"

#include "core/image/codec.h"
#include "core/image/cubin.h"
#include "core/image/cubin_elf.h"
#include "core/image/ptx.h"

#include <elf.h>

static void mark_cubin(const fatinspect_file *file, fatinspect_image *image,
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

/*
 * Unlike a cubin, PTX fails as a whole if any of its code needs a missing function.
 * fatinspect_image_symbols() would parse every image, and keep the tables until the file is closed.
 */
static void mark_ptx(const fatinspect_file *file, fatinspect_image *image, struct decoder *decoder,
                     fatinspect_error **error)
{
    struct bytes bytes;
    struct code code = {0};
    if (!fatinspect_decode(decoder, &file->source, image, &bytes, error) ||
        !fatinspect_ptx_read_header((const char *)bytes.data, &code, error))
        return;
    image->is_32_bit = code.is_32_bit;

    const char *text = (const char *)bytes.data;
    struct symbol_table table = {0};
    bool has_kernel = false;
    bool lacks_function = false;
    if (strstr(text, ".extern") &&
        fatinspect_ptx_read_symbols(text, &file->options, &table, error)) {
        FOR_EACH (symbol, table.symbols)
            has_kernel |= symbol->is_kernel;
        FOR_EACH (reference, table.references) {
            const struct device_symbol *used = &table.symbols.items[reference->used];
            lacks_function |= used->scope == SCOPE_UNDEFINED && !used->is_ptx_variable;
        }
    }
    image->link_need = has_kernel && lacks_function ? LACKS_SYMBOLS : NEEDS_NO_LINK;
    fatinspect_symbols_release(&table);
}

bool fatinspect_mark_lone_images(fatinspect_file *file, fatinspect_error **error)
{
    struct decoder decoder = {0};
    bool ok = true;
    FOR_EACH (image, file->list.images) {
        fatinspect_error *cause = NULL;
        if (ok && image->target.kind == FATINSPECT_KIND_CUBIN && can_be_expanded(image))
            mark_cubin(file, image, &decoder, &cause);
        else if (ok && image->target.kind == FATINSPECT_KIND_PTX && can_be_expanded(image))
            mark_ptx(file, image, &decoder, &cause);
        if (cause && !is_content_error(cause))
            ok = PASS_ON(error, cause);
        else
            fatinspect_error_free(cause);
    }
    fatinspect_decoder_release(&decoder);
    return ok;
}
