/* Says whether the file that you name works on GPU 0. Without a name, it checks itself. */
#include <fatinspect.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    char why[FATINSPECT_TEXT_SIZE];
    fatinspect_error *error = NULL;
    fatinspect_answer *answer = fatinspect_ask(argv[argc > 1], 0, &error);
    fatinspect_works works = answer ? fatinspect_answer_works(answer) : FATINSPECT_WORKS_UNSURE;
    printf("%s: %s\n", fatinspect_works_name(works),
           answer ? fatinspect_answer_why(answer, why, sizeof why)
                  : fatinspect_error_message(error));
    fatinspect_answer_free(answer);
    fatinspect_error_free(error);
    return works < FATINSPECT_WORKS_NOT_NEEDED;
}
