/* Reads lines of "VERSION<tab>REQUIREMENT", and prints the library's result for each. */
#include "package/requirement.h"

#include <stdio.h>

int main(void)
{
    static const char *const truths[] = {"malformed", "False", "None", "True"};
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        const char *version = strsep(&rest, "\t");
        struct requirement wanted;
        if (rest && fatinspect_read_requirement(strsep(&rest, "\n"), "3.11", &wanted))
            printf("%s %s %s\n", wanted.name.s,
                   truths[1 + fatinspect_version_is_in(version, wanted.range)],
                   truths[1 + wanted.applies]);
        else
            puts("malformed");
    }
    return 0;
}
