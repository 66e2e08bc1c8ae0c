/* The short ways to ask. None of them keeps a forked child from using CUDA; see device.h. */
#ifndef FATINSPECT_ASK_H
#define FATINSPECT_ASK_H

#include "answer.h"

FATINSPECT_BEGIN_C

/**
 * Can the binary at `path` run on local GPU `number`? The answer tells whether it works
 * (fatinspect_answer_works()), why (fatinspect_answer_why()), and what would help
 * (fatinspect_answer_advice()). It keeps the file open until you free it. Since 1.2.
 */
FATINSPECT_API fatinspect_answer *fatinspect_ask(const char *path, int number,
                                                 fatinspect_error **error);
/**
 * The same for a cubin, PTX text, fatbin or whole binary in memory. The bytes must stay until you
 * free the answer. Since 1.2.
 */
FATINSPECT_API fatinspect_answer *fatinspect_ask_memory(const void *data, size_t size, int number,
                                                        fatinspect_error **error);
/**
 * The same for the library or program of this process that holds `address`, such as that of a
 * kernel or of a constant. Since 1.2.
 */
FATINSPECT_API fatinspect_answer *fatinspect_ask_loaded(const void *address, int number,
                                                        fatinspect_error **error);
/**
 * Whether all the code of the binary at `path` loads on local GPU `number`, natively or by JIT.
 * False on failure too. If `verdict` is not NULL it receives the verdict, which is then unknown.
 * This is stricter than fatinspect_ask(): a sound library can have code that is only for other
 * GPUs.
 */
FATINSPECT_API bool fatinspect_can_run(const char *path, int number, fatinspect_verdict *verdict,
                                       fatinspect_error **error);

/**
 * Of `count` cubins, PTX texts and fatbins, returns the index of the best that runs on `device`.
 * They are ranked as the driver ranks the images of a fatbin, but images that would fail are left
 * out. The size of PTX text may include its NUL. PTX is not compiled, so a mistake within it is not
 * seen. If `kernel` is not NULL, the kernel of that mangled name must run too; it is a failure if
 * no image has that kernel.
 *
 * Returns -1 if none runs, and on failure. A damaged image is a failure only if no
 * other runs. If `answer` is not NULL, it receives the answer for the chosen image, or else for the
 * one that came closest, or NULL on failure. The images must stay until you free it. Since 1.2.
 */
FATINSPECT_API int fatinspect_choose_image(const void *const *images, const size_t *sizes,
                                           int count, const char *kernel,
                                           const fatinspect_device *device,
                                           fatinspect_answer **answer, fatinspect_error **error);

FATINSPECT_END_C

#endif
