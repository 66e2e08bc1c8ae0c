/* Returns the image to give to cuModuleLoadData() on GPU `number`, or NULL if none runs. */
#include <fatinspect.h>
#include <stdio.h>

const void *best_image(const void *const *images, const size_t *sizes, int count, int number)
{
    fatinspect_error *error = NULL;
    fatinspect_answer *answer = NULL;
    fatinspect_device *gpu = fatinspect_device_local(number, &error);
    int best = fatinspect_choose_image(images, sizes, count, "probe", gpu, &answer, &error);

    char why[FATINSPECT_TEXT_SIZE];
    if (best < 0)
        fprintf(stderr, "No image runs. %s\n",
                answer ? fatinspect_answer_why(answer, why, sizeof why)
                       : fatinspect_error_message(error));

    fatinspect_answer_free(answer);
    fatinspect_device_free(gpu);
    fatinspect_error_free(error);
    return best < 0 ? NULL : images[best];
}
