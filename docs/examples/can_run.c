#include <fatinspect.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    fatinspect_error *error = NULL;
    fatinspect_verdict verdict;
    bool runs = fatinspect_can_run(argv[argc > 1], 0, &verdict, &error);
    puts(error ? fatinspect_error_message(error) : fatinspect_verdict_name(verdict));
    fatinspect_error_free(error);
    return !runs;
}
