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

static bool changes_with_each_build(const char *word)
{
    static const char *const counters[] = {"v", "r", "d", "dev", "post", "rc", "build", "nv"};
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

void fatinspect_stable_package_name(const char *path, bool keeps_python, struct text *text)
{
    static const char separators[] = "-_+.!/";
    size_t cuda_numbers = 0; /* how many more numbers may belong to a version of CUDA */
    for (size_t length; *(path += strspn(path, separators)); path += length) {
        char word[256] = "";
        length = strcspn(path, separators);
        for (size_t i = 0; i < MIN(length, sizeof word - 1); i++)
            word[i] = lower(path[i]);
        drop_conda_hash(word);
        bool is_of_cuda =
            cuda_numbers && is_tag(word, "", DIGITS, 1) && (cuda_numbers == 2 || path[-1] == '.');
        cuda_numbers = is_of_cuda            ? cuda_numbers - 1
                       : equal(word, "cuda") ? 2
                                             : is_tag(word, "cuda", DIGITS, 1);
        bool is_platform = starts_with(word, "manylinux") || equal(word, "linux");
        if (is_of_cuda || !(changes_with_each_build(word) ||
                            (!keeps_python && (is_about_python(word) || is_platform))))
            fatinspect_text_add(text, "%s ", word);
    }
}
