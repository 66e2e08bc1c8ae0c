#include "render/junit.h"

#include <stdlib.h>
#include <string.h>

static void put_text(FILE *out, const char *text)
{
    char *escaped = plain_copy(text);
    for (text = escaped; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
    free(escaped);
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
    if (!value)
        return;
    fprintf(out, " %s=\"", name);
    put_text(out, value);
    fputc('"', out);
}

void junit_start(struct junit *junit)
{
    *junit = (struct junit){0};
    memory_stream_open(&junit->properties);
    memory_stream_open(&junit->cases);
}

void junit_add_property(struct junit *junit, const char *name, const char *value)
{
    fputs("      <property", junit->properties.out);
    put_attribute(junit->properties.out, "name", name);
    put_attribute(junit->properties.out, "value", value);
    fputs("/>\n", junit->properties.out);
}

void junit_add(struct junit *junit, struct junit_case test)
{
    static const char *const elements[] = {"system-out", "failure", "error", "skipped"};
    FILE *out = junit->cases.out;
    junit->counts[test.outcome]++;
    fputs("    <testcase", out);
    put_attribute(out, "classname", test.group);
    put_attribute(out, "name", test.name);
    if (test.outcome == JUNIT_PASSED && !test.details) {
        fputs("/>\n", out);
        return;
    }
    fprintf(out, "><%s", elements[test.outcome]);
    if (test.outcome == JUNIT_FAILED || test.outcome == JUNIT_ERROR)
        put_attribute(out, "type", test.type);
    if (test.outcome != JUNIT_PASSED)
        put_attribute(out, "message", test.message);
    fputc('>', out);
    /* GitLab shows only the body. */
    bool repeats_message =
        test.outcome != JUNIT_PASSED && test.message && !same_text(test.message, test.details);
    put_text(out, repeats_message ? test.message : "");
    fputs(repeats_message && test.details && *test.details ? "\n" : "", out);
    put_text(out, test.details ? test.details : "");
    fprintf(out, "</%s></testcase>\n", elements[test.outcome]);
}

void junit_finish(struct junit *junit, const char *suite, FILE *out)
{
    const size_t *counts = junit->counts;
    memory_stream_close(&junit->properties);
    memory_stream_close(&junit->cases);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"%s\" "
            "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
            suite,
            counts[JUNIT_PASSED] + counts[JUNIT_FAILED] + counts[JUNIT_ERROR] +
                counts[JUNIT_SKIPPED],
            counts[JUNIT_FAILED], counts[JUNIT_ERROR], counts[JUNIT_SKIPPED]);
    if (junit->properties.size)
        fprintf(out, "    <properties>\n%s    </properties>\n", junit->properties.text);
    fprintf(out, "%s  </testsuite>\n</testsuites>\n", junit->cases.text);
    free(junit->properties.text);
    free(junit->cases.text);
}
