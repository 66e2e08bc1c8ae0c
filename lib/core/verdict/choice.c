#include "core/verdict/choice.h"

#include "core/index/toolkit.h"
#include "core/target/cuda_error.h"

/* In the order in which a program meets them. Those with no known error leave a verdict open,
 * unless the host code fails before CUDA is called. */
static const struct {
    fatinspect_reason reason;
    int cuda_error;
} blockers_in_order[] = {
    {FATINSPECT_REASON_WRONG_HOST, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_NOT_DEVICE_LINKED, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_DRIVER_PREDATES_GPU, CUDA_NO_DEVICE},
    {FATINSPECT_REASON_DRIVER_DROPPED_GPU, CUDA_NO_DEVICE},
    {FATINSPECT_REASON_TOOLKIT_TOO_NEW, CUDA_INSUFFICIENT_DRIVER},
    {FATINSPECT_REASON_STARTUP_FAILS, CUDA_UNKNOWN_ERROR},
    {FATINSPECT_REASON_PTX_HAS_BOM, CUDA_INVALID_IMAGE},
    {FATINSPECT_REASON_PTX_HAS_CR, CUDA_INVALID_IMAGE},
    {FATINSPECT_REASON_JIT_DISABLED, CUDA_JIT_DISABLED},
    {FATINSPECT_REASON_PTX_TOO_NEW, CUDA_UNSUPPORTED_PTX_VERSION},
    {FATINSPECT_REASON_PTX_IS_32_BIT, CUDA_INVALID_PTX},
    {FATINSPECT_REASON_LINK_TOO_NEW, CUDA_NO_BINARY_FOR_GPU},
    {FATINSPECT_REASON_LINK_INCOMPLETE, CUDA_INVALID_SOURCE},
    {FATINSPECT_REASON_NO_IMAGE, CUDA_NO_BINARY_FOR_GPU},
    {FATINSPECT_REASON_LTO_ONLY, CUDA_NO_BINARY_FOR_GPU},
    {FATINSPECT_REASON_CUBINS_IGNORED, CUDA_NO_BINARY_FOR_GPU},
    {FATINSPECT_REASON_ENTRY_TOO_NEW, CUDA_NO_BINARY_FOR_GPU},
    {FATINSPECT_REASON_ZSTD_UNSUPPORTED, CUDA_INVALID_IMAGE},
    {FATINSPECT_REASON_IMAGE_DAMAGED, CUDA_INVALID_IMAGE},
    {FATINSPECT_REASON_HEADER_MISMATCH, CUDA_INVALID_SOURCE},
    {FATINSPECT_REASON_KERNEL_MISSING, CUDA_NOT_FOUND},
    {FATINSPECT_REASON_UNRESOLVED_SYMBOL, CUDA_NOT_FOUND},
    {FATINSPECT_REASON_PARAMETERS_TOO_LARGE, CUDA_NOT_SUPPORTED},
    {FATINSPECT_REASON_BLOCK_TOO_LARGE, CUDA_OUT_OF_RESOURCES},
    {FATINSPECT_REASON_CLUSTER_TOO_LARGE, CUDA_INVALID_CLUSTER_SIZE},
    {FATINSPECT_REASON_UNDECODED_ENTRY, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_RULE_UNSETTLED, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_DRIVER_UNSETTLED, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_NEEDS_LINKING, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_LINK_UNSETTLED, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_NOT_FOR_DRIVER, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_NO_KERNELS, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_NO_GPU_CODE, CUDA_NOT_KNOWN},
    {FATINSPECT_REASON_FILE_NOT_READ, CUDA_NOT_KNOWN},
};

static const reason_set link_blockers[] = {
    [MAY_NEED_LINK] = BLOCKER(NEEDS_LINKING), [LACKS_SYMBOLS] = BLOCKER(UNRESOLVED_SYMBOL)};

/* The best image, and what else affects the verdict. */
struct pick {
    const fatinspect_image *image;
    reason_set doubts;    /* things that the driver might take instead */
    reason_set obstacles; /* why it takes nothing, where that is more than a missing arch */
    const fatinspect_image *first_cubin; /* shows which toolkit made the fatbin */
    unsigned toolkit;
    bool any_zstd;
};

/* What the driver has to cope with in the chosen image. */
struct needs {
    unsigned ptx_version, toolkit;
};

/* Bare and embedded code goes to the driver itself, which lacks some of the runtime's errors. */
static bool is_loaded_by_runtime(const fatinspect_fatbin *fatbin)
{
    return !fatbin || (fatbin->file->machine && fatbin->role != FATINSPECT_ROLE_EMBEDDED);
}

void fatinspect_answer_block(fatinspect_answer *answer, reason_set blockers)
{
    answer->blockers |= blockers;
    for (size_t i = 0; answer->blockers && i < COUNT_OF(blockers_in_order); i++) {
        if (!(answer->blockers & REASON_BIT(blockers_in_order[i].reason)))
            continue;
        answer->reason = blockers_in_order[i].reason;
        answer->cuda_error = blockers_in_order[i].cuda_error;
        if (answer->cuda_error == CUDA_INSUFFICIENT_DRIVER && !is_loaded_by_runtime(answer->fatbin))
            answer->cuda_error = CUDA_INVALID_IMAGE;
        /* The driver's link leaves out what has no image, and its kernels are then not found. */
        if (answer->links_again && answer->cuda_error == CUDA_NO_BINARY_FOR_GPU &&
            answer->reason != FATINSPECT_REASON_LINK_TOO_NEW)
            answer->cuda_error = CUDA_NOT_FOUND;
        bool is_open = answer->cuda_error == CUDA_NOT_KNOWN && !(answer->blockers & HOST_BLOCKERS);
        answer->verdict = is_open ? FATINSPECT_VERDICT_UNKNOWN : FATINSPECT_VERDICT_NONE;
        answer->jit_size = 0;
        return;
    }
}

static int suffix_rank(char suffix)
{
    return suffix == 'a' ? 2 : suffix == 'f';
}

bool fatinspect_target_beats(struct target later, struct target best, unsigned gpu)
{
    if (later.kind != best.kind)
        return later.kind == FATINSPECT_KIND_CUBIN;
    if (later.arch != best.arch)
        return later.arch > best.arch;
    if (later.suffix != best.suffix)
        return suffix_rank(later.suffix) > suffix_rank(best.suffix);
    return later.kind == FATINSPECT_KIND_PTX && later.arch == gpu && !later.suffix;
}

static void note_other_kind(struct pick *pick, struct question question,
                            const fatinspect_image *image)
{
    enum {
        FIRST_WITH_TILES = 80
    };
    unsigned driver = judged_driver(question.device).cuda;
    bool is_tile = image->target.kind == FATINSPECT_KIND_TILE_IR;
    bool is_lto = image->target.kind == FATINSPECT_KIND_LTO_IR;
    /* The arch of Tile IR need not be its real target, and that of an unknown kind says nothing. */
    unsigned oldest = is_lto || image->raw_kind == ENTRY_RELOCATABLE_PTX ? image->target.arch
                      : is_tile                                          ? FIRST_WITH_TILES
                                                                         : 0;
    if (oldest > question.device->arch)
        return;
    if (is_tile && driver && driver <= LAST_PLAIN_DRIVER)
        pick->obstacles |= BLOCKER(ENTRY_TOO_NEW);
    else if (!is_lto)
        pick->doubts |= BLOCKER(UNDECODED_ENTRY);
    else if (question.fatbin->role == FATINSPECT_ROLE_REGISTERED)
        pick->obstacles |= BLOCKER(LTO_ONLY);
    else
        pick->obstacles |= BLOCKER(NEEDS_LINKING); /* a linker may yet compile it */
}

static void consider(struct pick *pick, struct question question, const fatinspect_image *image)
{
    const fatinspect_device *device = question.device;
    struct target target = image->target;
    if (!image->made_by) { /* a cubin that was added later does not show how the file was built */
        if (!pick->first_cubin && target.kind == FATINSPECT_KIND_CUBIN)
            pick->first_cubin = image;
        pick->toolkit = MAX(pick->toolkit, image->least_toolkit);
        pick->any_zstd |= image->payload.compression == FATINSPECT_COMPRESSION_ZSTD;
    }
    if (target.kind != FATINSPECT_KIND_CUBIN && target.kind != FATINSPECT_KIND_PTX) {
        note_other_kind(pick, question, image);
        return;
    }
    if (target_cannot_fit(target, device->arch))
        return;
    enum fit fit = fatinspect_target_fit(target, device->arch,
                                         MAX(device->driver.cuda, device->driver.at_most));
    bool ignored = target.kind == FATINSPECT_KIND_CUBIN && !question.fatbin->bare &&
                   (device->jit & FATINSPECT_JIT_FORCED);
    if (fit != FIT_NO && ignored)
        pick->obstacles |= BLOCKER(CUBINS_IGNORED);
    else if (fit == FIT_UNSETTLED)
        pick->doubts |= BLOCKER(RULE_UNSETTLED);
    else if (fit == FIT_YES &&
             (!pick->image || fatinspect_target_beats(target, pick->image->target, device->arch)))
        pick->image = image;
}

static struct pick pick_image(struct question question, bool with_concatenated)
{
    struct pick pick = {0};
    for (size_t i = 0; i < question.fatbin->image_count; i++) {
        const fatinspect_image *image = &question.fatbin->images[i];
        if ((!question.only || image == question.only) &&
            (!question.without || fatinspect_target_order(*question.without, image->target)) &&
            (with_concatenated || !image->concat_offset))
            consider(&pick, question, image);
    }
    return pick;
}

/* A GPU that is not in our table is no older than the one before it. */
static unsigned first_driver_for(const fatinspect_device *device)
{
    const struct arch_facts *facts = device->facts;
    for (unsigned arch = device->arch; !facts && arch; arch--)
        facts = fatinspect_arch_facts(arch);
    return facts ? facts->first_driver : 0;
}

static reason_set gpu_blockers(const fatinspect_device *device)
{
    const struct arch_facts *facts = device->facts;
    unsigned driver = device->driver.cuda;
    if (driver && driver < first_driver_for(device))
        return device->driver.at_most >= first_driver_for(device) ? BLOCKER(DRIVER_UNSETTLED)
                                                                  : BLOCKER(DRIVER_PREDATES_GPU);
    return facts && facts->last_driver && driver > facts->last_driver ? BLOCKER(DRIVER_DROPPED_GPU)
                                                                      : 0;
}

static reason_set host_blockers(const fatinspect_file *file, const fatinspect_device *device)
{
    return (fatinspect_device_suits_machine(device, file->machine) ? 0 : BLOCKER(WRONG_HOST)) |
           (file->layout.lacks_device_link ? BLOCKER(NOT_DEVICE_LINKED) : 0);
}

/* Raises the oldest driver to `floor`, and gives `blocker` unless the driver in hand `copes`. */
static reason_set require(fatinspect_answer *answer, unsigned floor, bool copes, reason_set blocker)
{
    struct driver driver = judged_driver(answer->device);
    answer->oldest_driver = MAX(answer->oldest_driver, floor);
    if (!driver.cuda || copes)
        return 0;
    return driver.at_most >= floor && driver.cuda < floor ? BLOCKER(DRIVER_UNSETTLED) : blocker;
}

void fatinspect_answer_require(fatinspect_answer *answer, unsigned cuda, reason_set blocker)
{
    bool copes = judged_driver(answer->device).cuda >= cuda;
    reason_set blockers = require(answer, cuda, copes, blocker);
    if (blockers)
        fatinspect_answer_block(answer, blockers);
}

static reason_set driver_blockers(fatinspect_answer *answer, bool zstd)
{
    const fatinspect_device *device = answer->device;
    struct driver driver = judged_driver(device);
    answer->oldest_driver = MAX(first_driver_for(device), VERSION(8, 0));
    reason_set blockers = gpu_blockers(device);
    blockers |=
        require(answer, fatinspect_toolkit_floor(answer->toolkit),
                fatinspect_driver_runs_toolkit(driver, answer->toolkit), BLOCKER(TOOLKIT_TOO_NEW));
    if (answer->ptx_version)
        blockers |= require(answer, fatinspect_cuda_of_ptx(answer->ptx_version),
                            answer->ptx_version <= fatinspect_ptx_of_cuda(driver.cuda),
                            BLOCKER(PTX_TOO_NEW));
    if (zstd)
        blockers |=
            require(answer, ZSTD_DRIVER, driver.cuda >= ZSTD_DRIVER, BLOCKER(ZSTD_UNSUPPORTED));
    return blockers;
}

static reason_set image_blockers(const fatinspect_image *image, const fatinspect_device *device)
{
    enum {
        NEWEST_CUBIN_ABI = 8,
        OLDEST_ARCH = 10,
        FIRST_WITHOUT_32_BIT = 90
    };
    bool is_ptx = image->target.kind == FATINSPECT_KIND_PTX;
    reason_set blockers = (image->has_bom ? BLOCKER(PTX_HAS_BOM) : 0) |
                          (image->has_cr_in_comment ? BLOCKER(PTX_HAS_CR) : 0) |
                          link_blockers[image->link_need];
    if (is_ptx && (device->jit & FATINSPECT_JIT_DISABLED))
        blockers |= BLOCKER(JIT_DISABLED);
    const char *machine = image->fatbin->file->machine;
    if (is_ptx && device->arch >= FIRST_WITHOUT_32_BIT &&
        (machine ? equal(machine, "x86") : image->is_32_bit))
        blockers |= BLOCKER(PTX_IS_32_BIT);
    if (!fatinspect_image_is_readable(image) || image->target.arch < OLDEST_ARCH ||
        (!is_ptx && image->minor > NEWEST_CUBIN_ABI))
        blockers |= BLOCKER(UNDECODED_ENTRY);
    return blockers;
}

bool fatinspect_newer_driver_lifts(const fatinspect_answer *answer)
{
    const struct arch_facts *facts = answer->device->facts;
    return answer->blockers && !(answer->blockers & ~DRIVER_BLOCKERS) &&
           (!facts || !facts->last_driver || answer->oldest_driver <= facts->last_driver);
}

bool fatinspect_precompiling_helps(const fatinspect_answer *answer)
{
    struct driver driver = judged_driver(answer->device);
    bool is_compiled = answer->links_again || answer->ptx_version;
    return is_compiled && !(answer->blockers & ~JIT_BLOCKERS) &&
           (!driver.cuda || !answer->ptx_version ||
            fatinspect_driver_runs_toolkit(driver, fatinspect_cuda_of_ptx(answer->ptx_version)));
}

bool fatinspect_is_precompiled_too_new(const fatinspect_answer *answer)
{
    if (!answer->fatbin || !(answer->blockers & BLOCKER(TOOLKIT_TOO_NEW)))
        return false;
    struct pick pick = pick_image((struct question){answer->fatbin, answer->device}, true);
    unsigned toolkit;
    bool is_exact;
    return pick.image && pick.image->made_by &&
           fatinspect_file_quick_toolkit(answer->fatbin->file, &toolkit, &is_exact, NULL) &&
           toolkit && fatinspect_driver_runs_toolkit(judged_driver(answer->device), toolkit);
}

/* Something that the driver might take instead can turn a failure into a success. */
static reason_set with_doubts(reason_set blockers, struct pick pick)
{
    reason_set lifted = BLOCKER(NO_IMAGE) | BLOCKER(LTO_ONLY) | BLOCKER(CUBINS_IGNORED) |
                        BLOCKER(PTX_TOO_NEW) | BLOCKER(JIT_DISABLED) | BLOCKER(ENTRY_TOO_NEW);
    if (!pick.doubts || (pick.image && pick.image->target.kind == FATINSPECT_KIND_CUBIN))
        return blockers;
    if (!blockers && pick.doubts == BLOCKER(RULE_UNSETTLED))
        return 0; /* it runs either way, and at worst through PTX */
    return (blockers & ~lifted) | pick.doubts;
}

/* Uses the chosen cubin's toolkit. If there is none, or it is unread, uses the fatbin's toolkit. */
static void note_toolkit(fatinspect_answer *answer, struct pick pick)
{
    bool is_cubin = pick.image && pick.image->target.kind == FATINSPECT_KIND_CUBIN;
    const fatinspect_image *cubin = is_cubin ? pick.image : pick.first_cubin;
    if (cubin && fatinspect_toolkit_is_unread(cubin))
        answer->unread_cubin = cubin;
    bool is_known = is_cubin && !answer->unread_cubin;
    answer->toolkit = MAX(cubin ? fatinspect_image_toolkit(cubin) : 0, is_known ? 0 : pick.toolkit);
}

static fatinspect_answer judge(struct question question, struct pick pick,
                               const struct needs *known)
{
    const fatinspect_fatbin *fatbin = question.fatbin;
    const fatinspect_image *image = pick.image;
    fatinspect_answer answer = {.device = question.device, .fatbin = fatbin, .image = image};
    reason_set blockers = 0;
    if (fatbin->bare && fatbin->images->is_for_optix) {
        answer.image = NULL;
        fatinspect_answer_block(&answer, BLOCKER(NOT_FOR_DRIVER) |
                                             host_blockers(fatbin->file, answer.device));
        return answer;
    }
    if (!image) {
        blockers = pick.obstacles ? pick.obstacles : BLOCKER(NO_IMAGE);
        /* Bare PTX goes to the compiler whatever its target. */
        if (fatbin->bare && fatbin->images->target.kind == FATINSPECT_KIND_PTX)
            image = fatbin->images;
    }

    bool is_ptx = image && image->target.kind == FATINSPECT_KIND_PTX;
    answer.verdict = is_ptx ? FATINSPECT_VERDICT_JIT : FATINSPECT_VERDICT_NATIVE;
    answer.reason = is_ptx ? FATINSPECT_REASON_PTX_FITS : FATINSPECT_REASON_CUBIN_FITS;
    note_toolkit(&answer, pick);
    if (is_ptx) {
        answer.ptx_version = known ? known->ptx_version : fatinspect_image_ptx_version(image);
        answer.jit_size = image->size;
        if (!is_loaded_by_runtime(fatbin))
            answer.toolkit = 0;
        if (pick.obstacles & BLOCKER(CUBINS_IGNORED))
            answer.reason = FATINSPECT_REASON_JIT_FORCED;
    } else if (known && known->toolkit) {
        answer.toolkit = known->toolkit;
        answer.unread_cubin = NULL;
    }

    bool zstd = image ? image->payload.compression == FATINSPECT_COMPRESSION_ZSTD : pick.any_zstd;
    zstd &= !fatbin->bare; /* the host code expands a bare frame */
    blockers |= driver_blockers(&answer, zstd) | (image ? image_blockers(image, answer.device) : 0);
    fatinspect_answer_block(&answer, with_doubts(blockers, pick) |
                                         host_blockers(fatbin->file, answer.device));
    if (is_ptx && (answer.reason == FATINSPECT_REASON_NO_IMAGE ||
                   answer.reason == FATINSPECT_REASON_UNRESOLVED_SYMBOL))
        answer.cuda_error = CUDA_INVALID_PTX;
    if (image && image->made_by && answer.reason == FATINSPECT_REASON_TOOLKIT_TOO_NEW)
        answer.cuda_error = CUDA_NOT_KNOWN; /* the runtime may well start */
    if (!pick.image)
        answer.oldest_driver = 0;
    answer.driver_helps = pick.image && fatinspect_newer_driver_lifts(&answer);
    return answer;
}

/* Drivers up to 580 pass over concatenated entries, and those from 595 on read them. */
static fatinspect_answer allow_for_concat(fatinspect_answer with, fatinspect_answer without)
{
    unsigned driver = judged_driver(with.device).cuda;
    with.oldest_driver = MAX(with.oldest_driver, CONCAT_DRIVER);
    if (!driver || driver >= CONCAT_DRIVER) {
        if (runs(without.verdict))
            with.oldest_driver = MIN(with.oldest_driver, without.oldest_driver);
        return with;
    }
    if (runs(without.verdict)) {
        if (with.verdict > without.verdict)
            without.reason = FATINSPECT_REASON_ENTRY_TOO_NEW;
        return without;
    }
    if (driver > LAST_PLAIN_DRIVER) {
        fatinspect_answer_block(&with, BLOCKER(DRIVER_UNSETTLED));
        return with;
    }
    without.blockers &= ~BLOCKER(NO_IMAGE);
    without.oldest_driver = with.oldest_driver;
    fatinspect_answer_block(&without, BLOCKER(ENTRY_TOO_NEW));
    without.driver_helps = fatinspect_newer_driver_lifts(&without);
    return without;
}

static fatinspect_answer choose(struct question question, const fatinspect_image *decoded,
                                const struct needs *known)
{
    struct pick pick = pick_image(question, true);
    fatinspect_answer answer = judge(question, pick, pick.image == decoded ? known : NULL);
    if (!pick.image || !pick.image->concat_offset)
        return answer;
    pick = pick_image(question, false);
    fatinspect_answer without = judge(question, pick, pick.image == decoded ? known : NULL);
    answer.unread_cubin = without.unread_cubin =
        answer.unread_cubin ? answer.unread_cubin : without.unread_cubin;
    return allow_for_concat(answer, without);
}

fatinspect_answer fatinspect_choose(struct question question)
{
    return choose(question, NULL, NULL);
}

fatinspect_answer fatinspect_choose_inspected(struct question question,
                                              const fatinspect_image *image,
                                              struct inspection inspection)
{
    const struct code *code = inspection.code;
    bool is_ptx = image->target.kind == FATINSPECT_KIND_PTX;
    fatinspect_answer answer;
    if (inspection.failure) {
        bool damaged = fatinspect_error_code(inspection.failure) == FATINSPECT_DAMAGED;
        answer = fatinspect_choose(question);
        fatinspect_answer_block(&answer,
                                damaged ? BLOCKER(IMAGE_DAMAGED) : BLOCKER(UNDECODED_ENTRY));
    } else {
        answer = choose(question, image, &(struct needs){code->ptx_version, code->toolkit});
        if (fatinspect_target_fit(code->target, question.device->arch, 0) != FIT_YES)
            fatinspect_answer_block(&answer, BLOCKER(HEADER_MISMATCH));
        if (question.fatbin->role == FATINSPECT_ROLE_REGISTERED && link_need_of(code))
            fatinspect_answer_block(&answer, link_blockers[link_need_of(code)]);
    }
    bool is_corrupt = answer.reason == FATINSPECT_REASON_IMAGE_DAMAGED ||
                      answer.reason == FATINSPECT_REASON_HEADER_MISMATCH;
    unsigned driver = judged_driver(question.device).cuda;
    if (is_corrupt && inspection.zstd_failed)
        answer.cuda_error = driver >= CONCAT_DRIVER ? CUDA_NO_BINARY_FOR_GPU : CUDA_UNKNOWN_ERROR;
    else if (is_corrupt && is_ptx)
        answer.cuda_error = CUDA_INVALID_PTX;
    answer.driver_helps &= fatinspect_newer_driver_lifts(&answer);
    return answer;
}
