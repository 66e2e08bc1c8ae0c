/*
 * Reads the kernel names and the toolkit of an image from its front. The whole image is decoded
 * only if the front is not enough.
 */
#pragma once

#include "core/image/cubin_front.h"
#include "core/index/decode.h"

enum glance_wish {
    GLANCE_KERNELS = 1 << 0,
    GLANCE_NOTES = 1 << 1,  /* the toolkit and the source arch */
    GLANCE_DEMANDS = 1 << 2 /* beside the kernels: `may_be_demanding` of the front */
};

/* All zero is ready for use, and one can serve for many images in turn. */
struct glance {
    bool sound;       /* or else the image is damaged or unsupported, and the rest is empty */
    struct code code; /* without its kernels, unless it was decoded whole */
    /* Its `kernels` are in the order of their names, and valid until the decoder is next used. */
    struct front_reader front;
};

/*
 * For a readable image. It fails only where the system does, or at a limit. The file remembers the
 * toolkit and the demands.
 */
bool fatinspect_image_glance(const fatinspect_image *image, struct decoder *decoder,
                             unsigned wishes, struct glance *glance, fatinspect_error **error);
void fatinspect_glance_release(struct glance *glance);

/*
 * Says that the toolkit and the demands of an image will be needed. The next glance at it reads
 * them too, so that its front is decoded only once. Accepts NULL.
 */
void fatinspect_image_expect(const fatinspect_image *image);
