/*
 * The short ways to ask whether GPU code works. They normally do not start CUDA, so a child process
 * that you fork later can use CUDA. See fatinspect_device_local() for the exceptions.
 */
#ifndef FATINSPECT_ASK_H
#define FATINSPECT_ASK_H

#include "answer.h"

FATINSPECT_BEGIN_C

/**
 * Judges the binary at `path` on local GPU `number`. Read the result with
 * fatinspect_answer_works(), fatinspect_answer_why() and fatinspect_answer_advice(). The file stays
 * open until you free the answer.
 *
 * The call fails if the file cannot be read, or if there is no such GPU.
 *
 * Returns NULL on failure. Free the result with fatinspect_answer_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_answer *fatinspect_ask(const char *path, int number,
                                                 fatinspect_error **error);
/**
 * Like fatinspect_ask(), for a cubin, PTX text, fatbin or complete binary in memory. Keep `data`
 * valid until you free the answer. Returns NULL on failure. Free the result with
 * fatinspect_answer_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_answer *fatinspect_ask_memory(const void *data, size_t size, int number,
                                                        fatinspect_error **error);
/**
 * Like fatinspect_ask(), for the library or program of this process that contains `address`. You
 * can give the address of a kernel or of a constant, for example. Returns NULL on failure. Free the
 * result with fatinspect_answer_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_answer *fatinspect_ask_loaded(const void *address, int number,
                                                        fatinspect_error **error);
/**
 * Returns true if all code of the binary at `path` loads on local GPU `number`, as machine code or
 * by JIT. If `verdict` is not NULL, it receives the verdict. On failure, the result is false and
 * the verdict is unknown.
 *
 * This is stricter than fatinspect_ask(). A correct library can have code that is only for other
 * GPUs.
 */
FATINSPECT_API bool fatinspect_can_run(const char *path, int number, fatinspect_verdict *verdict,
                                       fatinspect_error **error);

/**
 * Chooses the best image that runs on `device`, and returns its index. `images` has `count` cubins,
 * PTX texts and fatbins. `sizes` has their sizes; for PTX text, the size may include the final NUL.
 *
 * The images are ranked as the driver ranks the images of a fatbin, but images that would fail are
 * left out. PTX is not compiled, so a mistake in the PTX shows only when you load it.
 *
 * If `kernel` is not NULL, the kernel with that mangled name must also run.
 *
 * Returns -1 if no image runs, and on failure. The call fails if no image has `kernel`. It also
 * fails if an image is damaged and no other image runs.
 *
 * If `answer` is not NULL, it receives the answer for the chosen image. If no image runs, it
 * receives the answer for the image that came closest. On failure, it receives NULL. Free that
 * answer with fatinspect_answer_free(), and keep the images valid until then.
 *
 * Since 1.2.
 */
FATINSPECT_API int fatinspect_choose_image(const void *const *images, const size_t *sizes,
                                           int count, const char *kernel,
                                           const fatinspect_device *device,
                                           fatinspect_answer **answer, fatinspect_error **error);

FATINSPECT_END_C

#endif
