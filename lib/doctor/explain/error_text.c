#include "doctor/explain/error_text.h"

#include "core/base/array.h"
#include "core/target/cuda_error.h"

#include <stdio.h>

enum {
    LIBRARY_FAILED = CODE_SYMPTOMS | LIBRARY_SYMPTOMS | SYMPTOM_OLD_DRIVER | SYMPTOM_NO_DRIVER,
    FELL_BACK = LIBRARY_SYMPTOMS | SYMPTOM_OLD_DRIVER | SYMPTOM_NO_DRIVER | SYMPTOM_CPU_BUILD,
    LINE_REACH = 2000 /* no further from a phrase is a line searched for names */
};

struct phrase {
    const char *text;
    unsigned symptoms;
};

/* What loaders, compilers and frameworks say. */
static const struct phrase phrases[] = {
    {"no kernel image", SYMPTOM_NO_IMAGE},
    {"is not compatible with the current PyTorch", SYMPTOM_NO_IMAGE},
    {"PyTorch no longer supports this GPU", SYMPTOM_NO_IMAGE},
    {"no device code", SYMPTOM_NO_IMAGE}, /* ggml */
    {"is not compatible with Paddle installation", SYMPTOM_NO_IMAGE},
    {"Mismatched GPU Architecture", SYMPTOM_NO_IMAGE},                           /* Paddle */
    {"was not built with CUDA kernel binaries", SYMPTOM_NO_IMAGE | SYMPTOM_PTX}, /* TensorFlow */
    {"was not compiled for SM", SYMPTOM_NO_IMAGE},                               /* Thrust */
    {"unsupported toolchain", SYMPTOM_PTX},
    {"Unsupported .version", SYMPTOM_PTX},
    {"driver on your system is too old", SYMPTOM_OLD_DRIVER},
    {"driver version is insufficient", SYMPTOM_OLD_DRIVER | SYMPTOM_NO_DRIVER},
    {"unsatisfied condition", SYMPTOM_OLD_DRIVER}, /* NVIDIA's container runtime */
    {"found no NVIDIA driver", SYMPTOM_NO_DRIVER},
    {"no CUDA GPUs are available", SYMPTOM_NO_DRIVER},
    {"devices are busy or unavailable", SYMPTOM_NO_DRIVER | SYMPTOM_MACHINE}, /* 46 until CUDA 11 */
    {"Driver/library version mismatch", SYMPTOM_NO_DRIVER},
    {"libcuda.so.1: cannot open", SYMPTOM_NO_DRIVER},
    {"operator torchvision::nms does not exist", SYMPTOM_WRONG_LIBRARY},
    {"Couldn't load custom C++ ops", SYMPTOM_WRONG_LIBRARY},
    {"were compiled with different CUDA", SYMPTOM_WRONG_LIBRARY},
    {"DLL load failed", LIBRARY_SYMPTOMS},
    {"undefined symbol", SYMPTOM_WRONG_LIBRARY},
    {"not defined in file", SYMPTOM_WRONG_LIBRARY},
    {"not found (required by", SYMPTOM_WRONG_LIBRARY},
    {"cuDNN version incompatibility", SYMPTOM_WRONG_LIBRARY},
    {"Loaded runtime CuDNN library", SYMPTOM_WRONG_LIBRARY},
    {"mismatches the version that was used to compile", SYMPTOM_NVCC_MAJOR},
    /* DeepSpeed and Apex */
    {"does not match the version torch was compiled with", SYMPTOM_NVCC_MAJOR | SYMPTOM_NVCC_MINOR},
    {"does not match the version used to compile", SYMPTOM_NVCC_MAJOR | SYMPTOM_NVCC_MINOR},
    {"unsupported gpu architecture", SYMPTOM_UNKNOWN_ARCH},
    {"is not defined for option 'gpu-name'", SYMPTOM_UNKNOWN_ARCH},
    {"invalid value for --gpu-architecture", SYMPTOM_UNKNOWN_ARCH},
    {"ptxas too old", SYMPTOM_UNKNOWN_ARCH},
    {"ptxas does not support", SYMPTOM_UNKNOWN_ARCH},
    {"illegal instruction was encountered", SYMPTOM_TRAP},
    {"without targeting", SYMPTOM_TRAP},
};

/* A line with one of these names a library that was not found. */
static const char *const missing_phrases[] = {
    "cannot open shared object file",
    "Unable to load any of",
    "is not found or cannot be loaded",
    "Could not load dynamic library",
    "Could not load library",
    "Could not locate",
    "failed to open lib",
    "Failed to load library",
    "Failure finding",
    "No such file or directory",
};

/*
 * The errors of CUDA that an installation can cause. The hints are from their descriptions in the
 * CUDA Runtime API and the Fabric Manager's guide.
 */
static const struct error_cause {
    int code;
    unsigned symptoms;
    const char *hint;
} causes[] = {
    {CUDA_NO_BINARY_FOR_GPU, SYMPTOM_NO_IMAGE},
    {CUDA_INVALID_DEVICE_FUNCTION, SYMPTOM_NO_IMAGE},
    {CUDA_NOT_FOUND, SYMPTOM_NO_IMAGE},
    {CUDA_INVALID_IMAGE, SYMPTOM_BAD_IMAGE},
    {CUDA_INVALID_SOURCE, SYMPTOM_BAD_IMAGE},
    {CUDA_INVALID_PTX, SYMPTOM_PTX},
    {CUDA_UNSUPPORTED_PTX_VERSION, SYMPTOM_PTX},
    {CUDA_JIT_DISABLED, SYMPTOM_PTX},
    {227, SYMPTOM_BAD_IMAGE | SYMPTOM_OLD_DRIVER}, /* the driver cannot read the fatbin */
    {221, SYMPTOM_PTX | SYMPTOM_MACHINE,           /* the driver lacks its JIT compiler */
     "The driver's libnvidia-ptxjitcompiler.so.1 may be missing. That can happen in a container."},
    {CUDA_INSUFFICIENT_DRIVER, SYMPTOM_OLD_DRIVER | SYMPTOM_NO_DRIVER},
    {36, SYMPTOM_OLD_DRIVER},                    /* the call needs a newer driver */
    {801, SYMPTOM_OLD_DRIVER | SYMPTOM_MACHINE}, /* not supported */
    {CUDA_STUB_LIBRARY, SYMPTOM_NO_DRIVER},
    {CUDA_NO_DEVICE, SYMPTOM_NO_DRIVER},
    {CUDA_DRIVER_MISMATCH, SYMPTOM_NO_DRIVER},
    {CUDA_COMPAT_NOT_SUPPORTED, SYMPTOM_NO_DRIVER},
    {3, SYMPTOM_NO_DRIVER | SYMPTOM_MACHINE, /* initialization error */
     "A child process gets this error if its parent used CUDA before it called fork()."},
    {46, SYMPTOM_NO_DRIVER | SYMPTOM_MACHINE, /* the devices are unavailable */
     "Another process may be using the GPU in exclusive mode, or may have filled the GPU's memory. "
     "`nvidia-smi` shows both."},
    {802, SYMPTOM_NO_DRIVER | SYMPTOM_MACHINE, /* the system is not ready */
     "On a machine with NVSwitch, the service nvidia-fabricmanager must be running. It must have "
     "the same version as the driver."},
    {CUDA_UNKNOWN_ERROR, SYMPTOM_NO_DRIVER | SYMPTOM_MACHINE},
    {710, SYMPTOM_TRAP}, /* an assertion */
    {719, SYMPTOM_TRAP}, /* a trap */
};

/* The line that contains `at`, as far as it is within `reach` bytes. */
static struct words line_around(const char *text, const char *at, size_t reach)
{
    const char *start = at;
    while (start > text && start[-1] != '\n' && (size_t)(at - start) < reach)
        start--;
    return fatinspect_words("%.*s", (int)MIN(strcspn(start, "\n"), 2 * reach), start);
}

static struct error_cause cause_of(int code)
{
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].code == code)
            return causes[i];
    return (struct error_cause){code};
}

/* Whether `prefix` and `name` stand together at the end of a word. */
static bool has_word(const char *text, const char *prefix, const char *name)
{
    char word[128];
    snprintf(word, sizeof word, "%s%s", prefix, name ? name : "");
    for (const char *at = text; name && (at = strcasestr(at, word)); at++) {
        char next = at[strlen(word)];
        if (!is_letter(next) && !is_digit(next) && next != '_')
            return true;
    }
    return false;
}

/* Words such as "invalid argument" are CUDA's only if they are all the text, or CUDA is named. */
static bool has_words_of(const char *text, const struct cuda_error_facts *facts)
{
    enum {
        NEARBY = 80
    };
    bool is_common = facts->code <= 3 || facts->code == 801 || facts->code == CUDA_UNKNOWN_ERROR;
    for (const char *at = text; (at = strcasestr(at, facts->text)); at++) {
        const char *start = at;
        while (start > text && start[-1] != '\n' && at - start < NEARBY)
            start--;
        char before[NEARBY + 1];
        snprintf(before, sizeof before, "%.*s", (int)(at - start), start);
        if (!is_common || strcasestr(before, "cuda") ||
            (at == text && strnlen(text, NEARBY) <= strlen(facts->text) + 1))
            return true;
    }
    return false;
}

static bool mentions(const char *text, const struct cuda_error_facts *facts)
{
    char number[16];
    snprintf(number, sizeof number, "%d", facts->code);
    return has_words_of(text, facts) || has_word(text, "CUDA_ERROR_", facts->driver_name) ||
           has_word(text, "cudaError", facts->runtime_name) || equal(text, number) ||
           has_word(text, "CUDA error ", number) || has_word(text, "CUDA error: ", number) ||
           (facts->code >= 200 && has_word(text, "error ", number));
}

/* Of several errors, the first that an installation can cause gives the name. */
static void recognise(struct error_text *read, const char *name, unsigned symptoms)
{
    if (!read->name || (symptoms && !read->symptoms))
        read->name = name;
    read->symptoms |= symptoms;
}

unsigned fatinspect_symptoms_of_cuda_error(int code)
{
    return cause_of(code).symptoms;
}

void fatinspect_add_cuda_error(struct error_text *read, int code)
{
    const char *text = fatinspect_cuda_error_text(code);
    if (text)
        recognise(read, text, cause_of(code).symptoms);
    read->hint = read->hint ? read->hint : cause_of(code).hint;
}

static void find_wanted(const char *text, const char *phrase, struct error_text *read);

static void recognise_all(const char *text, struct error_text *read)
{
    const struct cuda_error_facts *facts;
    for (size_t i = 0; (facts = fatinspect_cuda_error_at(i)); i++)
        if (mentions(text, facts))
            fatinspect_add_cuda_error(read, facts->code);
    for (size_t i = 0; i < COUNT_OF(missing_phrases); i++)
        find_wanted(text, missing_phrases[i], read);
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcasestr(text, phrases[i].text))
            recognise(read, phrases[i].text, phrases[i].symptoms);
}

static bool is_in_name(char c)
{
    return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-' || c == '+';
}

static const char *start_of_name(const char *text, const char *end)
{
    while (end > text && is_in_name(end[-1]))
        end--;
    return end;
}

/* The next name of a library in a line, without its folder. False after the last. */
static bool next_library(const char **line, struct label *name)
{
    while (**line) {
        const char *start = *line;
        size_t length = 0;
        while (is_in_name(start[length]))
            length++;
        *line += MAX(length, (size_t)1);
        while (length && start[length - 1] == '.')
            length--;
        snprintf(name->s, sizeof name->s, "%.*s", (int)length, start);
        if (strstr(name->s, ".so.") || ends_with(name->s, ".so") || ends_with(name->s, ".dll"))
            return true;
    }
    return false;
}

static bool has_only_major(const char *name)
{
    const char *version = strstr(name, ".so.");
    return version && !strchr(version + strlen(".so."), '.');
}

/* The loader's own words name the file that it missed. Else the line may offer several names. */
static struct label missing_in(const char *line)
{
    const char *loader = strstr(line, ": cannot open shared object");
    line = loader ? start_of_name(line, loader) : line;
    struct label best = {""};
    for (struct label name; next_library(&line, &name) && !(loader && *best.s);) {
        bool is_cuda = fatinspect_cuda_library(name.s) != NULL;
        if (!*best.s || (is_cuda && (!fatinspect_cuda_library(best.s) || has_only_major(name.s))))
            best = name;
    }
    return best;
}

static const struct wanted_library *wanted_named(const struct error_text *told, const char *name)
{
    for (size_t i = 0; i < told->wanted_count; i++)
        if (equal(told->wanted[i].s, name))
            return &told->wanted[i];
    return NULL;
}

static void note_wanted(struct error_text *read, const char *name, bool is_missing)
{
    if (!*name || wanted_named(read, name) || read->wanted_count == MOST_WANTED ||
        equal(name, "libcuda.so.1"))
        return;
    struct wanted_library *wanted = &read->wanted[read->wanted_count++];
    snprintf(wanted->s, sizeof wanted->s, "%s", name);
    wanted->is_missing = is_missing;
}

static void find_wanted(const char *text, const char *phrase, struct error_text *read)
{
    for (const char *at = text; (at = strcasestr(at, phrase)); at = strchrnul(at, '\n')) {
        struct label name = missing_in(line_around(text, at, LINE_REACH).s);
        note_wanted(read, name.s, true);
        if (*name.s)
            recognise(read, phrase, SYMPTOM_MISSING_LIBRARY);
    }
}

/* Reads "ops.so: undefined symbol: foo" and "libstdc++.so.6: version `X' not found". */
static void find_lack(const char *text, struct error_text *read)
{
    static const char mark[] = "undefined symbol: ";
    const char *symbol = strstr(text, mark);
    const char *version = strstr(text, ": version `");
    struct label name;
    if (symbol) {
        symbol += strlen(mark);
        snprintf(read->symbol, sizeof read->symbol, "%.*s", (int)strcspn(symbol, " ,'\")\r\n"),
                 symbol);
    }
    const char *library = version ? start_of_name(text, version) : "";
    if (next_library(&library, &name) && library == version)
        note_wanted(read, name.s, false);
}

/* The last line such as "RuntimeError: ...", and what follows it. NULL if there is none. */
static const char *last_exception(const char *text)
{
    const char *last = NULL;
    for (const char *line = text; line; line = strchr(line, '\n'), line = line ? line + 1 : NULL) {
        size_t length = 0;
        while (is_in_name(line[length]))
            length++;
        struct bytes word = {(const uint8_t *)line, length};
        if (line[length] == ':' && ((length > 5 && HAS_LITERAL(word, length - 5, "Error")) ||
                                    (length >= 9 && HAS_LITERAL(word, length - 9, "Exception"))))
            last = line;
    }
    return last;
}

static bool names_library(const char *text, const struct known_library *library)
{
    return library->files && (strcasestr(text, main_file_of(library).s + strlen("lib")) ||
                              strstr(text, library->name));
}

const struct known_library *fatinspect_library_in_text(const char *text)
{
    const struct known_library *library;
    for (size_t i = 0; (library = fatinspect_known_library(i)) && !names_library(text, library);)
        i++;
    return library;
}

static bool speaks_of_gpus(const char *text)
{
    return strcasestr(text, "cuda") || strcasestr(text, "gpu") || strcasestr(text, "nvidia") ||
           strstr(text, "DNN") || fatinspect_library_in_text(text);
}

static void take_line(struct error_text *read, const char *line)
{
    snprintf(read->line, sizeof read->line, "%.*s",
             (int)MIN(strcspn(line, "\r\n"), sizeof read->line), line);
}

/* The last line about GPUs, or else the last of all. */
static void find_telling_line(const char *text, struct error_text *read)
{
    const char *best = NULL;
    const char *last = "";
    for (const char *line = text; *(line += strspn(line, " \t\r\n"));
         line = strchrnul(line, '\n')) {
        take_line(read, last = line);
        best = speaks_of_gpus(read->line) ? line : best;
    }
    take_line(read, best ? best : last);
}

/* A log may hold a harmless line that we know, and end with the real error, which we do not. */
static void weigh_last_error(const char *text, struct error_text *read)
{
    static const char *const of_loading[] = {"ImportError",    "ModuleNotFoundError", "OSError",
                                             "AttributeError", "NotImplementedError", NULL};
    const char *exception = last_exception(text);
    struct error_text alone = {0};
    read->exception = exception;
    if (exception) {
        const char *message = strchr(exception, ':') + 1;
        const char *next = message + strspn(message, " \t\r\n");
        /* Its message may start on the next line. */
        take_line(read,
                  memchr(message, '\n', (size_t)(next - message)) && *next ? next : exception);
        recognise_all(exception, &alone);
    } else {
        find_telling_line(text, read);
    }
    read->is_unknown = *read->line && (exception ? !alone.name : !read->name);
    if (!read->is_unknown)
        return;
    read->library = fatinspect_library_in_text(read->line);
    read->is_about_gpus = speaks_of_gpus(exception ? exception : read->line);
    bool is_of_loading = strcasestr(read->line, "load") || strcasestr(read->line, "install");
    if ((read->library && !is_of_loading) || strcasestr(read->line, "cuda error"))
        read->vague = LIBRARY_FAILED;
    else if (read->is_about_gpus)
        read->vague = FELL_BACK;
    else if (!exception || starts_with_any(exception, of_loading))
        read->vague = LIBRARY_SYMPTOMS;
}

void fatinspect_read_error_text(const char *text, struct error_text *read)
{
    *read = (struct error_text){text};
    if (!text)
        return;
    recognise_all(text, read);
    find_lack(text, read);
    weigh_last_error(text, read);
}

void fatinspect_add_unused_gpu(struct error_text *read)
{
    read->vague |= FELL_BACK;
    read->is_about_gpus = read->gpu_was_unused = true;
}

void fatinspect_add_gpu_origin(struct error_text *read)
{
    read->vague |= LIBRARY_FAILED;
    read->is_about_gpus = true;
}

bool fatinspect_error_misses(const struct error_text *told, const char *name)
{
    return wanted_named(told, name) && wanted_named(told, name)->is_missing;
}

bool fatinspect_error_wants(const struct error_text *told, const char *name)
{
    return wanted_named(told, name) != NULL;
}

/* A log may speak of many libraries on its way, so only its last error counts. */
bool fatinspect_error_names(const struct error_text *told, const struct known_library *library)
{
    return (told->name && names_library(told->name, library)) ||
           names_library(told->exception ? fatinspect_words("%.1000s", told->exception).s
                                         : told->line,
                         library);
}

bool fatinspect_error_is_about(const struct error_text *told, const char *name)
{
    const struct known_library *library = fatinspect_library_named(name);
    return told->text &&
           (strstr(told->text, name) || (library && fatinspect_error_names(told, library)));
}

bool fatinspect_text_misses(const char *text, const char *word)
{
    static const char *const complaints[] = {"not found",   "no such file",  "not set",
                                             "n't find",    "not find",      "n't invoke",
                                             "cannot open", "does not exist"};
    for (const char *at = text; (at = strstr(at, word)); at = strchrnul(at, '\n')) {
        struct words line = line_around(text, at, 200);
        for (size_t i = 0; i < COUNT_OF(complaints); i++)
            if (strcasestr(line.s, complaints[i]))
                return true;
    }
    return false;
}
