#include "core/target/arch_list.h"

#include "core/base/array.h"

#include <strings.h>

enum dialect {
    AUTO,
    TORCH,
    TORCH_BUILD, /* PyTorch's own CMake build, where a name such as Ampere brings no PTX */
    CMAKE,
    NVCC,
    TENSORFLOW,
    DIALECT_COUNT
};

static const char *const dialect_names[] = {"auto",  "torch", "torch-build",
                                            "cmake", "nvcc",  "tensorflow"};

static const struct {
    const char *name;
    enum dialect dialect;
} variables[] = {
    {"torch_cuda_arch_list", TORCH},
    {"cmake_cuda_architectures", CMAKE},
    {"-dcmake_cuda_architectures", CMAKE},
    {"cudaarchs", CMAKE},
    {"nvcc_gencode", NVCC},
    {"tf_cuda_compute_capabilities", TENSORFLOW},
    {"hermetic_cuda_compute_capabilities", TENSORFLOW},
};

/*
 * From cpp_extension.py and select_compute_arch.cmake of PyTorch 2.10; the first that fits counts.
 * Extensions also get PTX for the last arch of a name that has no second word.
 */
static const struct {
    const char *name, *second;
    unsigned archs[5];
    bool is_for_build; /* only in the dialect torch-build, where +PTX brings PTX for each arch */
} torch_names[] = {
    {"kepler", "tesla", {37}},
    {"maxwell", "tegra", {53}},
    {"volta", "tegra", {72}},
    {"ampere", "tegra", {87}},
    {"blackwell", "tegra", {101}, true},
    {"blackwell", "tegra", {110}},
    {"kepler", NULL, {35}},
    {"maxwell", NULL, {50, 52}},
    {"pascal", NULL, {60, 61}},
    {"volta", NULL, {70}},
    {"turing", NULL, {75}},
    {"ampere", NULL, {80, 86}, true},
    {"ampere", NULL, {80, 86}},
    {"ada", NULL, {89}},
    {"hopper", NULL, {90}},
    {"blackwell", NULL, {100, 120}, true},
    {"blackwell", NULL, {100, 103, 120, 121}},
    {"rubin", NULL, {107}},
};

#define SEPARATORS " \t\r\n;,=+\"'[]\\"

struct parser {
    const char *text, *rest;
    struct label word; /* in lower case; empty at the end */
    enum dialect dialect;
    struct arch_list *list;
    bool saw_flag, family_source; /* the latter: -gencode compiles from an `f` virtual arch */
    bool saw_dotted;
    bool mixed, marks_ptx, marks_real; /* the list has sm_ or compute_; +PTX; -real or -virtual */
    struct target last;
    fatinspect_error **error;
};

static struct label word_at(const char **text)
{
    struct label word = {{0}};
    *text += strspn(*text, SEPARATORS);
    size_t length = strcspn(*text, SEPARATORS);
    for (size_t i = 0; i < MIN(length, sizeof word.s - 1); i++)
        word.s[i] = lower((*text)[i]);
    *text += length;
    return word;
}

static bool next_word(struct parser *parser)
{
    parser->word = word_at(&parser->rest);
    return *parser->word.s;
}

static bool take_if(struct parser *parser, const char *wanted)
{
    const char *after = parser->rest;
    bool there = equal(word_at(&after).s, wanted);
    parser->rest = there ? after : parser->rest;
    return there;
}

static bool add(struct parser *parser, fatinspect_kind kind, struct target target)
{
    struct arch_list *list = parser->list;
    target.kind = kind;
    parser->last = target;
    for (size_t i = 0; i < list->count; i++)
        if (fatinspect_target_order(list->targets[i], target) == 0)
            return true;
    if (list->count == COUNT_OF(list->targets))
        return FAIL(parser->error, FATINSPECT_INVALID_ARGUMENT,
                    "the arch list has more than %zu targets", list->count);
    list->targets[list->count++] = target;
    return true;
}

static bool add_both(struct parser *parser, struct target target)
{
    return add(parser, FATINSPECT_KIND_CUBIN, target) && add(parser, FATINSPECT_KIND_PTX, target);
}

static bool not_understood(const struct parser *parser)
{
    static const char *const open_ended[] = {"all", "all-major", "native", "auto", "common", "off"};
    for (size_t i = 0; i < COUNT_OF(open_ended); i++)
        if (equal(parser->word.s, open_ended[i]))
            return FAIL(parser->error, FATINSPECT_INVALID_ARGUMENT,
                        "'%s' in the arch list depends on the toolkit or machine that built the "
                        "code; list the archs explicitly",
                        parser->word.s);
    return FAIL(parser->error, FATINSPECT_INVALID_ARGUMENT,
                "'%s' in the arch list is not a target; write the list like '8.0;9.0+PTX', "
                "'80-real;90a' or 'sm_80,compute_90'",
                parser->word.s);
}

/* Reads "sm_90a", "compute_80" or "lto_80". */
static bool read_prefixed(const char *word, struct target *target)
{
    static const struct {
        const char *prefix;
        fatinspect_kind kind;
    } prefixes[] = {{"sm", FATINSPECT_KIND_CUBIN},
                    {"compute", FATINSPECT_KIND_PTX},
                    {"lto", FATINSPECT_KIND_LTO_IR}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!starts_with(word, prefixes[i].prefix))
            continue;
        word += strlen(prefixes[i].prefix);
        word += *word == '_';
        target->kind = prefixes[i].kind;
        return fatinspect_target_read(&word, target) && !*word;
    }
    return false;
}

static bool has_prefixed(const char *text)
{
    struct target target;
    while (*text)
        if (read_prefixed(word_at(&text).s, &target))
            return true;
    return false;
}

static bool is_gencode_flag(const char *word)
{
    return equal(word, "-gencode") || equal(word, "--generate-code");
}

static bool is_arch_flag(const char *word)
{
    return equal(word, "-arch") || equal(word, "--gpu-architecture");
}

static bool is_code_flag(const char *word)
{
    return equal(word, "-code") || equal(word, "--gpu-code");
}

/* What follows the first word that `is_flag`; NULL if there is none. */
static const char *after_flag(const char *text, bool (*is_flag)(const char *word))
{
    while (*text)
        if (is_flag(word_at(&text).s))
            return text;
    return NULL;
}

static bool is_arch_key(const char *word)
{
    return equal(word, "arch");
}

/* The virtual arch may stand before or after the code that is compiled from it. */
static void note_source(struct parser *parser, const char *arch)
{
    struct target target;
    parser->saw_flag = true;
    parser->family_source =
        arch && read_prefixed(word_at(&arch).s, &target) && target.suffix == 'f';
}

/* nvcc's -arch=sm_90a stands for the cubin, its PTX and the plain PTX, unless there is a -code. */
static bool read_arch_flag(struct parser *parser, bool in_gencode)
{
    struct target target;
    note_source(parser, in_gencode ? parser->rest : NULL);
    if (!next_word(parser) || !read_prefixed(parser->word.s, &target))
        return not_understood(parser);
    if (in_gencode || after_flag(parser->text, is_code_flag))
        return true;
    if (target.kind != FATINSPECT_KIND_CUBIN)
        return add(parser, target.kind, target);
    return add_both(parser, target) &&
           add(parser, FATINSPECT_KIND_PTX, (struct target){.arch = target.arch});
}

static bool add_prefixed(struct parser *parser, struct target target)
{
    if (target.kind == FATINSPECT_KIND_CUBIN && parser->family_source && !target.suffix)
        target.suffix = 'f';
    if (target.kind != FATINSPECT_KIND_PTX || parser->saw_flag)
        return add(parser, target.kind, target);
    return parser->dialect == TENSORFLOW ? add_both(parser, target)
                                         : add(parser, target.kind, target);
}

static bool add_number(struct parser *parser)
{
    const char *rest = parser->word.s;
    bool dotted = strchr(rest, '.');
    struct target target;
    if (!fatinspect_target_read(&rest, &target) || target.arch < 20)
        return not_understood(parser);
    if (equal(rest, "-real") || equal(rest, "-virtual"))
        return add(parser, equal(rest, "-real") ? FATINSPECT_KIND_CUBIN : FATINSPECT_KIND_PTX,
                   target);
    if (*rest && !(dotted && *rest == '(' && ends_with(rest, ")"))) /* 5.2(5.0): from compute_50 */
        return not_understood(parser);
    parser->saw_dotted |= dotted;

    bool mixed_tensorflow = parser->dialect == TENSORFLOW && parser->mixed;
    if (dotted ? mixed_tensorflow
               : parser->dialect == CMAKE || (parser->dialect == AUTO && !parser->marks_ptx)) {
        if (parser->dialect == AUTO && !parser->marks_real)
            parser->list->doubt = "fatinspect reads it as CMake does: 80 means a cubin and PTX. "
                                  "With the dialect nvcc, 80 means only the cubin.";
        return add_both(parser, target);
    }
    return add(parser, FATINSPECT_KIND_CUBIN, target);
}

static bool add_torch_name(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(torch_names); i++) {
        if (!equal(parser->word.s, torch_names[i].name) ||
            (torch_names[i].is_for_build && parser->dialect != TORCH_BUILD) ||
            (torch_names[i].second && !take_if(parser, torch_names[i].second)))
            continue;
        bool wants_ptx = take_if(parser, "ptx");
        for (const unsigned *arch = torch_names[i].archs; *arch; arch++) {
            struct target target = {.arch = *arch};
            bool has_ptx = wants_ptx && (torch_names[i].is_for_build || !arch[1]);
            if (!(has_ptx ? add_both(parser, target) : add(parser, FATINSPECT_KIND_CUBIN, target)))
                return false;
        }
        if (wants_ptx || torch_names[i].second || parser->dialect == TORCH_BUILD)
            return true;
        if (parser->dialect == AUTO)
            parser->list->doubt =
                "fatinspect reads it as PyTorch extensions do: a name such as Ampere includes PTX. "
                "With the dialect torch-build, a name includes no PTX.";
        return add(parser, FATINSPECT_KIND_PTX, parser->last);
    }
    return not_understood(parser);
}

static bool read_word(struct parser *parser)
{
    const char *word = parser->word.s;
    struct target target;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (equal(word, variables[i].name)) {
            parser->dialect = parser->dialect == AUTO ? variables[i].dialect : parser->dialect;
            return true;
        }
    }
    if (is_gencode_flag(word))
        note_source(parser, after_flag(parser->rest, is_arch_key));
    if (is_code_flag(word))
        note_source(parser, after_flag(parser->text, is_arch_flag));
    if (is_gencode_flag(word) || is_code_flag(word) || equal(word, "code"))
        return true;
    if (is_arch_key(word) || is_arch_flag(word))
        return read_arch_flag(parser, *word != '-');
    if (equal(word, "ptx") && parser->last.arch)
        return add(parser, FATINSPECT_KIND_PTX, parser->last);
    if (read_prefixed(word, &target))
        return add_prefixed(parser, target);
    return is_digit(*word) ? add_number(parser) : add_torch_name(parser);
}

static struct target newest_of(const struct arch_list *list)
{
    struct target newest = list->targets[0];
    for (size_t i = 1; i < list->count; i++)
        newest = list->targets[i].arch > newest.arch ? list->targets[i] : newest;
    return newest;
}

/* TensorFlow's lists look like nvcc's or PyTorch's, and mean more. */
static void doubt_tensorflow(const struct parser *parser, const char *text)
{
    struct arch_list *list = parser->list;
    if (parser->dialect != AUTO || parser->saw_flag || strchr(text, ';'))
        return;
    if (parser->saw_dotted && strchr(text, ',') && !parser->marks_ptx)
        list->doubt = "fatinspect reads it as PyTorch does: the list means only cubins. With the "
                      "dialect tensorflow, the list also means PTX.";
    for (size_t i = 0; parser->mixed && i < list->count; i++) {
        struct target cubin = {FATINSPECT_KIND_CUBIN, list->targets[i].arch,
                               list->targets[i].suffix};
        bool has_cubin = false;
        for (size_t j = 0; j < list->count; j++)
            has_cubin |= fatinspect_target_order(list->targets[j], cubin) == 0;
        if (list->targets[i].kind == FATINSPECT_KIND_PTX && !has_cubin)
            list->doubt = "fatinspect reads it as nvcc does: compute_90 means only PTX. With the "
                          "dialect tensorflow, compute_90 also means a cubin.";
    }
}

bool fatinspect_arch_list_parse(const char *text, const char *dialect, struct arch_list *list,
                                fatinspect_error **error)
{
    *list = (struct arch_list){0};
    struct parser parser = {
        .text = text,
        .rest = text,
        .list = list,
        .mixed = has_prefixed(text),
        .marks_ptx = strcasestr(text, "ptx"),
        .marks_real = strcasestr(text, "-real") || strcasestr(text, "-virtual"),
        .error = error,
    };
    while (dialect && strcasecmp(dialect, dialect_names[parser.dialect]) != 0)
        if (++parser.dialect == DIALECT_COUNT)
            return FAIL(
                error, FATINSPECT_INVALID_ARGUMENT,
                "the dialect '%s' is unknown; use torch, torch-build, cmake, nvcc or tensorflow",
                dialect);
    while (next_word(&parser))
        if (!read_word(&parser))
            return false;
    if (!list->count)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "the arch list names no target");
    doubt_tensorflow(&parser, text);
    return parser.dialect != TENSORFLOW || parser.mixed ||
           add(&parser, FATINSPECT_KIND_PTX, newest_of(list));
}
