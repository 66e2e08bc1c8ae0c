#include "core/kernel/stub.h"

#include "core/index/decode.h"
#include "core/index/known_libraries.h"

enum {
    FIRST_READ_ARCH = 70,     /* older machine code is judged by its size alone, */
    SURELY_REAL_SIZE = 2048,  /* so it must be this large to count as real, */
    SMALL_TO_REAL_RATIO = 20, /* or this much smaller to count as a stub */
};

bool fatinspect_stub_suspected(const fatinspect_kernel *kernel)
{
    return kernel->body != BODY_REAL && !kernel->is_stub &&
           !fatinspect_is_empty_by_design(kernel->family);
}

void fatinspect_stubs_mark_alone(struct code *code)
{
    FOR_EACH (kernel, code->kernels)
        kernel->is_stub = kernel->body == BODY_TRAPS;
}

void fatinspect_stubs_mark_inert(struct code *code)
{
    FOR_EACH (kernel, code->kernels)
        kernel->is_stub |= kernel->body == BODY_INERT && fatinspect_stub_suspected(kernel);
}

bool fatinspect_kernel_works(const fatinspect_kernel *kernel)
{
    return !kernel->is_stub && kernel->body != BODY_INERT;
}

bool fatinspect_stub_witness(const fatinspect_image *image, const fatinspect_image *other)
{
    if (other->target.arch == image->target.arch && other->target.suffix == image->target.suffix)
        return false;
    /* PTX can hold dead code, so a cubin made from it is the better witness. */
    const fatinspect_fatbin *fatbin = other->fatbin;
    if (other->target.kind == FATINSPECT_KIND_PTX && has_lost_images(fatbin) &&
        !is_object(fatbin->file))
        return false; /* that cubin may be gone, and the mark has what either showed */
    struct target compiled = {FATINSPECT_KIND_CUBIN, other->target.arch, other->target.suffix};
    size_t count = MIN(fatbin->image_count, (size_t)MOST_SIBLINGS);
    for (size_t i = 0; other->target.kind == FATINSPECT_KIND_PTX && i < count; i++)
        if (fatinspect_target_order(fatbin->images[i].target, compiled) == 0)
            return false;
    return true;
}

static bool is_real(const fatinspect_kernel *twin, struct target target,
                    const fatinspect_kernel *suspect)
{
    int64_t size = twin->properties[FATINSPECT_KERNEL_CODE_SIZE];
    int64_t suspect_size = suspect->properties[FATINSPECT_KERNEL_CODE_SIZE];
    bool is_cubin = target.kind == FATINSPECT_KIND_CUBIN;
    /*
     * Old code no larger than an inert body is just as inert, as with a kernel that only asserts.
     */
    if (twin->body != BODY_REAL ||
        (is_cubin && target.arch < FIRST_READ_ARCH && size < MAX(suspect_size, SURELY_REAL_SIZE)))
        return false;
    return suspect->body == BODY_INERT || (is_cubin && size >= SMALL_TO_REAL_RATIO * suspect_size);
}

bool fatinspect_stubs_mark(struct code *code, const struct code *other)
{
    bool any = false;
    FOR_EACH (kernel, code->kernels) {
        const fatinspect_kernel *twin =
            fatinspect_stub_suspected(kernel) ? fatinspect_code_find(other, kernel->name) : NULL;
        if (twin && is_real(twin, other->target, kernel))
            any = kernel->is_stub = true;
    }
    return any;
}
