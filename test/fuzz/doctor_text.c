/* What doctor reads as text: error messages, Python's records, and the loader's cache. */
#include "target.h"

#include "doctor/python_text.h"
#include "doctor/system_libraries.h"

#include <stdlib.h>

static void read_as_error(const char *text)
{
    struct error_text read;
    fatinspect_read_error_text(text, &read);
    REQUIRE(read.name || !read.symptoms);
    REQUIRE(strstr(text, read.symbol) && strstr(text, read.unknown));
    for (size_t i = 0; i < read.wanted_count; i++)
        REQUIRE(fatinspect_cuda_library(read.wanted[i].s) && strstr(text, read.wanted[i].s));
}

static void read_as_python(char *text)
{
    const char *source = text;
    for (struct path path; fatinspect_next_quoted_path(&source, &path);)
        REQUIRE(!*path.s || *path.s == '/');
    struct pin pin;
    for (const char *line; (line = fatinspect_next_line(&text));) {
        REQUIRE(!fatinspect_read_pin(line, &pin) || strstr(line, pin.version.s));
        REQUIRE(!strchr(fatinspect_imported_module(line).s, '/'));
    }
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
    read_as_error(contents.data);
    read_as_python(contents.data);
    free(contents.data);
    return 0;
}
