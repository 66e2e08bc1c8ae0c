#include "report/stable_name.h"

#define DIGITS "0123456789"

#define HEX_DIGITS DIGITS "abcdef"

/* How much of `at` to keep, and then how much to drop. */
struct cut {
    size_t keep, drop;
};

/* auditwheel writes "-1a2b3c4d", once for each repair; others use a dot, or 16 or 32 digits. */
static size_t length_of_hashes(const char *at)
{
    enum {
        MOST_REPAIRS = 4
    };
    const char *end = at;
    for (int i = 0; i < MOST_REPAIRS && (*end == '-' || *end == '.'); i++) {
        size_t digits = strspn(end + 1, HEX_DIGITS);
        if (digits != 8 && digits != 16 && digits != 32)
            break;
        end += 1 + digits;
    }
    return starts_with(end, ".so") || starts_with(end, ".dll") ? (size_t)(end - at) : 0;
}

static struct cut cut_at(const char *at)
{
    if (starts_with(at, ".so.") && is_digit(at[4]))
        return (struct cut){3, strspn(at + 3, DIGITS ".")};
    if (length_of_hashes(at))
        return (struct cut){0, length_of_hashes(at)};
    if (starts_with(at, ".cpython-") || (starts_with(at, ".cp3") && strstr(at, ".pyd")))
        return (struct cut){0, 1 + strcspn(at + 1, "./")};
    if (starts_with(at, "python3.") && is_digit(at[8]))
        return (struct cut){7, strspn(at + 7, DIGITS ".")};
    return (struct cut){1, 0};
}

void fatinspect_make_name_stable(char *path)
{
    char *out = path;
    for (const char *at = path; *at;) {
        struct cut cut = cut_at(at);
        out = (char *)memmove(out, at, cut.keep) + cut.keep;
        at += cut.keep + cut.drop;
    }
    *out = '\0';
}

const char *fatinspect_stable_name(const fatinspect_file *file, struct arena *arena,
                                   fatinspect_error **error)
{
    char *name = fatinspect_arena_copy(arena, file->inner_path, error);
    if (name)
        fatinspect_make_name_stable(name);
    return name;
}

/* Whether a word is `prefix` and then only `least` or more of `signs`. */
static bool is_tag(const char *word, const char *prefix, const char *signs, size_t least)
{
    if (!starts_with(word, prefix))
        return false;
    word += strlen(prefix);
    return strlen(word) >= least && !word[strspn(word, signs)];
}

/* Such as "3d" in "foo_3d", as opposed to "0a0" or "1w" in a version. */
static bool is_name_with_number(const char *word, char separator)
{
    size_t digits = strspn(word, DIGITS);
    return digits && separator != '.' && word[digits] && !strpbrk(word + digits, DIGITS);
}

static bool changes_with_each_build(const char *word)
{
    static const char *const counters[] = {"v", "r", "b", "d", "dev", "post", "rc", "build", "nv"};
    static const char *const hashes[] = {"", "g", "git", "h"};
    bool changes = is_digit(*word);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        changes |= is_tag(word, counters[i], DIGITS, 1);
    for (size_t i = 0; i < COUNT_OF(hashes); i++)
        changes |= is_tag(word, hashes[i], HEX_DIGITS, 7);
    return changes;
}

static bool is_about_python(const char *word)
{
    return is_tag(word, "cp", DIGITS "mt", 2) || is_tag(word, "py", DIGITS, 1) ||
           equal(word, "abi3") || equal(word, "none");
}

/* conda ends a build's name in a hash without a separator: "py311h8746ef1". */
static void drop_conda_hash(char *word)
{
    enum {
        LENGTH = 8
    };
    size_t length = strlen(word);
    if (length > LENGTH && is_tag(word + length - LENGTH, "h", HEX_DIGITS, LENGTH - 1))
        word[length - LENGTH] = '\0';
}

/* How many numbers after this word tell builds apart, as in "cuda_12.4", "sm_75" or "torch2.4". */
static size_t numbers_after(const char *word)
{
    const char *torch = strstr(word, "torch");
    if (equal(word, "cuda") || equal(word, "sm") || equal(word, "compute"))
        return 2;
    return is_tag(word, "cuda", DIGITS, 1) || (torch && is_tag(torch, "torch", DIGITS, 1));
}

static bool has_word(const struct text *text, const char *word)
{
    for (const char *at = text->data; (at = strstr(at, word)); at++)
        if ((at == text->data || at[-1] == ' ') && at[strlen(word)] == ' ')
            return true;
    return false;
}

void fatinspect_stable_package_name(const char *path, bool keeps_python, struct text *text)
{
    static const char separators[] = "-_+.!/";
    const char *start = path;
    size_t telling_numbers = 0;
    for (size_t length; *(path += strspn(path, separators)); path += length) {
        char word[256] = "";
        char separator = path > start ? path[-1] : '/';
        length = strcspn(path, separators);
        for (size_t i = 0; i < MIN(length, sizeof word - 1); i++)
            word[i] = lower(path[i]);
        drop_conda_hash(word);
        bool tells = telling_numbers && is_tag(word, "", DIGITS, 1) &&
                     (telling_numbers == 2 || separator == '.');
        telling_numbers = tells ? telling_numbers - 1 : numbers_after(word);
        /* A wheel may list several platforms, each with the processor. */
        bool is_platform =
            starts_with(word, "manylinux") || equal(word, "linux") || has_word(text, word);
        if (tells || is_name_with_number(word, separator) ||
            !(changes_with_each_build(word) ||
              (!keeps_python && (is_about_python(word) || is_platform))))
            fatinspect_text_add(text, "%s ", word);
    }
}

struct top_folder fatinspect_versioned_top_folder(const char *path)
{
    size_t length = strcspn(path, "/! ");
    for (size_t at = 1; path[length] == '/' && at < length; at++) {
        const char *version = path + at + 1 + (path[at + 1] == 'v');
        size_t digits = strspn(version, DIGITS);
        if (path[at] != '-' || !digits || version[digits] != '.' || !is_digit(version[digits + 1]))
            continue;
        bool is_of_cuda = at >= strlen("cuda") && starts_with(path + at - strlen("cuda"), "cuda");
        size_t end = (size_t)(version - path) + strspn(version, DIGITS ".");
        if (!is_of_cuda)
            return (struct top_folder){length, at, end};
    }
    return (struct top_folder){0};
}
