/* Call this when your library is imported. It warns if the library does not work on GPU 0. */
#include <fatinspect.h>
#include <stdio.h>

void warn_if_unfit(void)
{
    static const char name[] = "kernels"; /* any address in this library */
    char why[FATINSPECT_TEXT_SIZE];
    char advice[FATINSPECT_TEXT_SIZE];

    /* Without a GPU there is no answer, and no warning. */
    fatinspect_answer *answer = fatinspect_ask_loaded(name, 0, NULL);
    if (answer && fatinspect_answer_works(answer) == FATINSPECT_WORKS_NO)
        fprintf(stderr, "%s does not work on this GPU. %s %s\n", name,
                fatinspect_answer_why(answer, why, sizeof why),
                fatinspect_answer_advice(answer, advice, sizeof advice));
    fatinspect_answer_free(answer);
}
