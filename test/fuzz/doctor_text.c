/* What doctor reads as text: error messages, Python's records, the loader's cache, and the
 * variables of an image. */
#include "target.h"

#include "doctor/facts/loader.h"
#include "doctor/facts/python.h"
#include "doctor/facts/shell.h"
#include "doctor/needs/requirement.h"
#include "package/python_record.h"
#include "package/requirement.h"

#include <stdlib.h>

static void read_as_error(const char *text)
{
    struct error_text read;
    fatinspect_read_error_text(text, &read);
    REQUIRE(read.name || !read.symptoms);
    REQUIRE(!fatinspect_text_misses(text, "nvcc") || strstr(text, "nvcc"));
    REQUIRE(strstr(text, read.symbol) && strstr(text, read.line));
    for (size_t i = 0; i < read.wanted_count; i++)
        REQUIRE(strstr(text, read.wanted[i].s));
}

static void read_as_python(char *text)
{
    const char *source = text;
    for (struct path path; fatinspect_next_quoted_path(&source, &path);)
        REQUIRE(!*path.s || *path.s == '/');
    struct requirement wanted;
    for (const char *line; (line = fatinspect_next_line(&text));) {
        if (fatinspect_read_requirement(line, "3.11", &wanted)) {
            const char *pin = fatinspect_pinned_version(&wanted);
            REQUIRE(!strpbrk(wanted.range, "'\"`$;& ") && wanted.applies != IS_MALFORMED);
            REQUIRE(!strpbrk(wanted.extra.s, "'\"`$;& ") && !strpbrk(wanted.extras, "'\"`$;& "));
            REQUIRE(!pin || fatinspect_version_is_in(pin, wanted.range) == HOLDS);
        }
        REQUIRE(!strchr(fatinspect_imported_module(line).s, '/'));
    }
}

static bool check_command(struct shell *shell, const char *const *words, bool certain)
{
    (void)certain;
    REQUIRE(shell->commands <= MOST_COMMANDS && *words && !is_assignment(*words));
    return true;
}

static void read_as_variables(const char *text)
{
    struct contents variables = {0};
    struct shell shell = {&variables, check_command};
    fatinspect_shell_read(&shell, text, true);
    fatinspect_shell_release(&shell);
    for (size_t at = 0; at < variables.size; at += strlen(variables.data + at) + 1)
        REQUIRE(is_assignment(variables.data + at) && is_known_word(variables.data + at));
    free(variables.data);
    /* Knowing less of the driver never turns an answer round. */
    struct gpu_host exact = {{VERSION(12, 2), 535104005}, 80, "tesla"};
    struct gpu_host vague = {{VERSION(12, 2)}, 80, "tesla"};
    enum truth sure = fatinspect_requirement_holds(text, &exact);
    enum truth unsure = fatinspect_requirement_holds(text, &vague);
    REQUIRE(sure != MAY_HOLD && (unsure == sure || unsure == MAY_HOLD || unsure == IS_MALFORMED ||
                                 sure == IS_MALFORMED));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct contents contents = {calloc(size + 1, 1), size};
    REQUIRE(contents.data);
    if (size)
        memcpy(contents.data, data, size);
    const char *path;
    for (uint64_t i = 0; (path = fatinspect_next_cached_library(&contents, "a", &i));)
        REQUIRE(strlen(path) < size);
    for (struct record_line line = {.end = 0};
         fatinspect_next_record_line((struct bytes){data, size}, &line);)
        REQUIRE(line.start <= line.end && line.end <= size && line.size >= -1);
    read_as_error(contents.data);
    read_as_variables(contents.data);
    read_as_python(contents.data);
    free(contents.data);
    return 0;
}
