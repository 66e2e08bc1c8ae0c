#include <fatinspect.h>
#include <stdio.h>

int main(void)
{
    static const char here = 0; /* any address in this program */
    fatinspect_error *error = NULL;
    fatinspect_answer *answer = fatinspect_ask_loaded(&here, 0, &error); /* GPU 0 */
    if (!answer) {
        fprintf(stderr, "%s\n", fatinspect_error_message(error));
        fatinspect_error_free(error);
        return 2;
    }

    char text[FATINSPECT_TEXT_SIZE];
    fatinspect_works works = fatinspect_answer_works(answer);
    printf("works: %s\n", fatinspect_works_name(works));
    puts(fatinspect_answer_why(answer, text, sizeof text));
    puts(fatinspect_answer_advice(answer, text, sizeof text));
    fatinspect_answer_free(answer);
    return works >= FATINSPECT_WORKS_NOT_NEEDED ? 0 : 1;
}
