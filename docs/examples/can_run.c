#include <fatinspect.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    fatinspect_error *error = NULL;
    fatinspect_verdict verdict = fatinspect_can_run(argc > 1 ? argv[1] : argv[0], 0, &error);
    puts(error ? fatinspect_error_message(error) : fatinspect_verdict_name(verdict));
    fatinspect_error_free(error);
    return verdict != FATINSPECT_VERDICT_NATIVE && verdict != FATINSPECT_VERDICT_JIT;
}
