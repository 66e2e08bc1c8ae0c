/* Loads the best of several images that runs on a GPU. A context of that GPU must be current. */
#include <cuda.h>
#include <fatinspect.h>
#include <stdio.h>

CUmodule load_best(const void *const *images, const size_t *sizes, int count, int number)
{
    fatinspect_error *error = NULL;
    fatinspect_answer *answer = NULL;
    fatinspect_device *gpu = fatinspect_device_local(number, &error);
    int best = fatinspect_choose_image(images, sizes, count, "probe", gpu, &answer, &error);

    char why[FATINSPECT_TEXT_SIZE];
    CUmodule module = NULL;
    if (best >= 0 && cuModuleLoadData(&module, images[best]) != CUDA_SUCCESS)
        fprintf(stderr, "image %d did not load\n", best);
    else if (best < 0)
        fprintf(stderr, "no image runs: %s\n",
                answer ? fatinspect_answer_why(answer, why, sizeof why)
                       : fatinspect_error_message(error));

    fatinspect_answer_free(answer);
    fatinspect_device_free(gpu);
    fatinspect_error_free(error);
    return module;
}
