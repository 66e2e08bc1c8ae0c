#include "tree/expected.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <strings.h>

static const struct {
    const char *endings;
    enum expected expected;
} kinds[] = {
    {".so .dll .pyd .cubin .fatbin", EXPECT_BINARY},
    {".a .lib .o .obj .exe .node .ptx", EXPECT_BINARY_OR_TEXT},
    {".zip .egg .pyz .jar .tar .tgz .tbz .tbz2 .txz .tzst .tlz .taz .7z .rar .cpio .squashfs .sqsh",
     EXPECT_ARCHIVE},
    {".whl .conda .deb .rpm .nupkg", EXPECT_PACKAGE},
};

#define COMPRESSOR_ENDINGS ".gz .bz2 .xz .zst .lz4 .lz .lzma .lzo .Z"

/* The length of the ending of `name` that is among `endings`, or 0. */
static size_t ending_in(const char *endings, const char *name, size_t length)
{
    for (size_t size; (size = strcspn(endings, " ")); endings += size + (endings[size] == ' '))
        if (length > size && strncasecmp(name + length - size, endings, size) == 0)
            return size;
    return 0;
}

enum expected fatinspect_expected_by_name(const char *name)
{
    name = base_name(name);
    if (starts_with(name, ".wh.")) /* marks a deleted file in a layer of a container image */
        return EXPECT_ANYTHING;
    size_t length = strlen(name);
    length -= ending_in(COMPRESSOR_ENDINGS, name, length);
    size_t unversioned = length;
    while (unversioned && (is_digit(name[unversioned - 1]) || name[unversioned - 1] == '.'))
        unversioned--;
    if (name[unversioned] == '.' && ending_in(".so", name, unversioned))
        return EXPECT_BINARY;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (ending_in(kinds[i].endings, name, length))
            return kinds[i].expected;
    return EXPECT_ANYTHING;
}

bool fatinspect_is_all_zeros(struct bytes bytes)
{
    return bytes.size && !bytes.data[0] && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
}

static bool starts_with_any_ignoring_case(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncasecmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

/* What a server sends in place of a file. */
static bool is_error_page(const char *text)
{
    static const char *const starts[] = {
        "<!doctype html", "<html",        "<head",         "<body",           "<error",
        "{\"error",       "{\"message",   "{\"detail",     "HTTP/",           "Not Found",
        "Forbidden",      "Unauthorized", "Access Denied", "Entry not found", NULL};
    bool has_status = (*text == '4' || *text == '5') && is_digit(text[1]) && is_digit(text[2]) &&
                      (text[3] == ':' || text[3] == ' ') && is_letter(text[4 + (text[4] == ' ')]);
    return has_status || starts_with_any_ignoring_case(text, starts) ||
           (starts_with(text, "<?xml") && (strstr(text, "<Error") || strcasestr(text, "<html")));
}

static bool is_linker_script(const char *text)
{
    static const char *const starts[] = {"/*",         "INPUT",     "GROUP",   "OUTPUT",
                                         "SEARCH_DIR", "TARGET",    "INCLUDE", "SECTIONS",
                                         "EXTERN",     "VERSION {", NULL};
    return starts_with_any_ignoring_case(text, starts) || strstr(text, "INPUT(") ||
           strstr(text, "INPUT (") || strstr(text, "GROUP(") || strstr(text, "GROUP (");
}

/* Text that goes by the name of a library: also a man page such as ld.so.8, and a link that was
 * stored as the name of its target. */
static bool is_ordinary_text(const char *text)
{
    size_t word = strcspn(text, " \t\r\n");
    bool is_link = strstr(text, ".so") && !text[word + strspn(text + word, "\r\n")];
    return is_linker_script(text) || *text == '.' || *text == '\'' || is_link;
}

/* NULL if the bytes may be what the name says. */
static const char *what_is_there(enum expected expected, struct bytes start)
{
    const char *text = (const char *)start.data;
    if (!start.size)
        return "it is empty";
    if (fatinspect_is_all_zeros(start))
        return "it starts with only zeros";
    if (string_at(start, 0).size < start.size)
        return expected == EXPECT_BINARY_OR_TEXT ? NULL : "its contents are not in that format";
    text = after_bom(text);
    text += strspn(text, " \t\r\n");
    if (starts_with(text, "version https://git-lfs.") ||
        starts_with(text, "version https://hawser."))
        return "it is a Git LFS pointer; `git lfs pull` fetches the file";
    if (is_error_page(text))
        return "it is a web page or a server's error message";
    bool may_be_text =
        expected == EXPECT_BINARY_OR_TEXT || (expected == EXPECT_BINARY && is_ordinary_text(text));
    return may_be_text ? NULL : "its contents are not in that format";
}

bool fatinspect_check_unknown_bytes(enum expected expected, struct bytes start,
                                    fatinspect_error **error)
{
    static const char *const nouns[] = {[EXPECT_BINARY_OR_TEXT] = "compiled code",
                                        [EXPECT_BINARY] = "compiled code",
                                        [EXPECT_ARCHIVE] = "an archive",
                                        [EXPECT_PACKAGE] = "a package"};
    const char *found = expected ? what_is_there(expected, start) : NULL;
    return !found || DAMAGED(error, NO_OFFSET, "its name says %s, but %s", nouns[expected], found);
}
