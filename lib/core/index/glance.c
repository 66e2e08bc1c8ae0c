#include "core/index/glance.h"

#include "core/image/cubin_elf.h"
#include "core/index/toolkit.h"

#include <stdlib.h>

enum {
    FIRST_STEP = 4 * 1024
};

struct reading {
    const fatinspect_image *image;
    struct decoder *decoder;
    size_t first_step;
    struct bytes front;
    fatinspect_error *cause;
};

/* False at the end of the image too. */
static bool read_more(struct reading *reading)
{
    const fatinspect_image *image = reading->image;
    size_t size = reading->front.size;
    return size < image->size &&
           fatinspect_decode_front(reading->decoder, &image->fatbin->file->source, image,
                                   MAX(size + 1, reading->first_step), &reading->front,
                                   &reading->cause);
}

static bool read_front(struct reading *reading, unsigned wishes, struct glance *glance)
{
    const fatinspect_options *limits = &reading->image->fatbin->file->options;
    enum front_result result = FRONT_DONE;
    if (!read_more(reading) || !fatinspect_cubin_identify(reading->front, &glance->code, NULL))
        return false;
    if (wishes & GLANCE_KERNELS) {
        do
            result = fatinspect_front_kernels(&glance->front, reading->front, limits);
        while (result == FRONT_TOO_SHORT && read_more(reading));
    }
    if (result == FRONT_DONE && (wishes & GLANCE_NOTES) && cubin_has_notes(reading->front)) {
        do
            result = fatinspect_front_notes(&glance->front, reading->front, &glance->code);
        while (result == FRONT_TOO_SHORT && read_more(reading));
    }
    if (result == FRONT_DONE && (wishes & GLANCE_DEMANDS)) {
        do
            result = fatinspect_front_demands(&glance->front, reading->front);
        while (result == FRONT_TOO_SHORT && read_more(reading));
    }
    return result == FRONT_DONE;
}

static bool read_whole(const fatinspect_image *image, struct decoder *decoder,
                       struct glance *glance, fatinspect_error **error)
{
    glance->front.kernels.count = 0;
    if (!fatinspect_image_try_parse(image, decoder, &glance->code, &glance->sound, error))
        return false;
    FOR_EACH (kernel, glance->code.kernels) {
        glance->front.may_be_demanding |= fatinspect_kernel_is_demanding(kernel);
        if (!PUSH(glance->front.kernels, kernel->name, error))
            return false;
    }
    return true;
}

static uint64_t bit_of(const fatinspect_image *image)
{
    size_t index = fatinspect_image_index(image);
    return index < MOST_SIBLINGS ? UINT64_C(1) << index : 0;
}

void fatinspect_image_expect(const fatinspect_image *image)
{
    if (image)
        facts_of(image->fatbin)->expected |= bit_of(image);
}

bool fatinspect_image_glance(const fatinspect_image *image, struct decoder *decoder,
                             unsigned wishes, struct glance *glance, fatinspect_error **error)
{
    struct fatbin_facts *facts = facts_of(image->fatbin);
    if (facts->expected & ~facts->demands_known & bit_of(image))
        wishes = GLANCE_KERNELS | GLANCE_NOTES | GLANCE_DEMANDS;
    /* The last image's table of names is a good guess for the size of this one's. */
    struct reading reading = {image, decoder, FIRST_STEP + glance->front.names_end};
    fatinspect_code_release(&glance->code);
    glance->front = (struct front_reader){.kernels = glance->front.kernels};
    glance->front.kernels.count = 0;
    glance->sound =
        image->target.kind == FATINSPECT_KIND_CUBIN && read_front(&reading, wishes, glance);
    if (reading.cause && !is_content_error(reading.cause))
        return fatinspect_image_failed(image, reading.cause, error);
    fatinspect_error_free(reading.cause);
    if (glance->sound)
        SORT(glance->front.kernels, fatinspect_compare_strings);
    else if (read_whole(image, decoder, glance, error))
        wishes = GLANCE_NOTES | GLANCE_DEMANDS;
    else
        return false;
    if (wishes & GLANCE_NOTES)
        fatinspect_toolkit_note(image, glance->code.toolkit);
    if ((wishes & GLANCE_DEMANDS) && glance->sound) {
        facts->demanding |= glance->front.may_be_demanding ? bit_of(image) : 0;
        facts->demands_known |= bit_of(image);
    }
    return true;
}

void fatinspect_glance_release(struct glance *glance)
{
    fatinspect_code_release(&glance->code);
    free(glance->front.kernels.items);
}
