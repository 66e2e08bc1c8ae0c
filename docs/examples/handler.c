/* Explains why the launch of `kernel`, a __global__ function, failed on GPU `number`. */
#include <fatinspect.h>
#include <stdio.h>

void explain_launch(const void *kernel, int number, int cuda_error)
{
    char text[FATINSPECT_TEXT_SIZE];
    fatinspect_error *error = NULL;
    fatinspect_answer *answer = fatinspect_ask_loaded(kernel, number, &error);
    fprintf(stderr, "The launch failed with CUDA error %d.\n", cuda_error);
    if (!fatinspect_answer_name_gaps(answer, &error)) {
        fprintf(stderr, "The cause is not known: %s\n", fatinspect_error_message(error));
    } else if (fatinspect_answer_runs(answer)) {
        fprintf(stderr, "The code runs on this GPU, so check the launch itself.\n");
    } else {
        fprintf(stderr, "%s\n", fatinspect_answer_why(answer, text, sizeof text));
        const fatinspect_gap *gap;
        for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++)
            fprintf(stderr, "  Cannot run: %s\n", fatinspect_gap_label(gap));
        fprintf(stderr, "%s\n", fatinspect_answer_advice(answer, text, sizeof text));
    }
    fatinspect_answer_free(answer);
    fatinspect_error_free(error);
}
