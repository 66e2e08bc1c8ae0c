#include "core/target/arch.h"

#include "core/base/array.h"
#include "core/target/release.h"

/* clang-format off */
#define SM(number) "sm_" #number, number

/* A new capability needs one row here, and its products in products.c. */
static const struct arch_facts archs[] = {
    /*                   toolkits      drivers */
    {SM(20),  FERMI,     3000,  8000,  3000,  9010,  .examples = NULL},
    {SM(21),  FERMI,     3000,  8000,  3000,  9010,  .examples = NULL},
    {SM(30),  KEPLER,    4020,  10020, 4020,  11040, .examples = "GTX 680, K10"},
    {SM(32),  KEPLER,    6000,  10020, 6000,  0,     "Jetson TK1", .jetson = true, CUBINS_OWN_ONLY},
    {SM(35),  KEPLER,    5000,  11080, 5000,  11040, .examples = "K40, GTX 780"},
    {SM(37),  KEPLER,    6050,  11080, 6050,  11040, .examples = "K80"},
    {SM(50),  MAXWELL,   6000,  12090, 6000,  13000, .examples = "GTX 750"},
    {SM(52),  MAXWELL,   6050,  12090, 6050,  13000, .examples = "GTX 980, M40"},
    {SM(53),  MAXWELL,   7000,  12090, 7000,  0,     "Jetson Nano", .jetson = true, CUBINS_OWN_ONLY},
    {SM(60),  PASCAL,    8000,  12090, 8000,  13000, .examples = "P100"},
    {SM(61),  PASCAL,    8000,  12090, 8000,  13000, .examples = "GTX 1080, P40"},
    {SM(62),  PASCAL,    8000,  12090, 8000,  0,     "Jetson TX2", .jetson = true, CUBINS_OWN_ONLY},
    {SM(70),  VOLTA,     9000,  12090, 9000,  13000, .examples = "V100"},
    {SM(72),  VOLTA,     9010,  12090, 9010,  0,     "Jetson Xavier", .jetson = true, CUBINS_OWN_ONLY},
    {SM(75),  TURING,    10000, 0,     10000, 0,     .examples = "T4, RTX 2080"},
    {SM(80),  AMPERE,    11000, 0,     11000, 0,     .examples = "A100"},
    {SM(86),  AMPERE,    11010, 0,     11010, 0,     .examples = "RTX 3090, A10"},
    {SM(87),  AMPERE,    11040, 0,     11040, 0,     "Jetson Orin", .jetson = true, CUBINS_UNSETTLED},
    {SM(88),  AMPERE,    13000, 0,     13000, 0,     .cubins = CUBINS_UNSETTLED},
    {SM(89),  ADA,       11080, 0,     11080, 0,     .examples = "RTX 4090, L4"},
    {SM(90),  HOPPER,    11080, 0,     11080, 0,     .examples = "H100, H200"},
    {SM(100), BLACKWELL, 12080, 0,     12080, 0,     "B200", .family = 100},
    {SM(101), BLACKWELL, 12080, 12090, 12080, 0,     .jetson = true, CUBINS_OWN_ONLY, 110, .renamed_to = 110},
    {SM(103), BLACKWELL, 12090, 0,     12090, 0,     "B300", .family = 100},
    {SM(110), BLACKWELL, 13000, 0,     12080, 0,     "Jetson Thor", .jetson = true, CUBINS_OWN_ONLY, 110},
    {SM(120), BLACKWELL, 12080, 0,     12080, 0,     "RTX 5090", .family = 120},
    {SM(121), BLACKWELL, 12090, 0,     12090, 0,     "DGX Spark", .family = 120, .on_arm_chip = true},
    {SM(107), RUBIN,     13040, 0,     13040, 0,     "Rubin", .family = 100},
};
/* clang-format on */

const struct arch_facts *fatinspect_arch_facts(unsigned arch)
{
    for (size_t i = COUNT_OF(archs); i-- > 0;) /* most questions are about the newer ones */
        if (archs[i].arch == arch)
            return &archs[i];
    return NULL;
}

const struct arch_facts *fatinspect_arch_of_product(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(archs); i++)
        if (archs[i].examples && index-- == 0)
            return &archs[i];
    return NULL;
}

bool fatinspect_arch_is_arm_only(unsigned arch)
{
    const struct arch_facts *facts = fatinspect_arch_facts(arch);
    return facts && (facts->jetson || facts->on_arm_chip);
}

const char *fatinspect_known_gpu(size_t index)
{
    const struct arch_facts *facts = fatinspect_arch_of_product(index);
    return facts ? facts->target : NULL;
}

const char *fatinspect_generation_name(enum generation generation)
{
    static const char *const names[] = {
        [FERMI] = "Fermi",   [KEPLER] = "Kepler",       [MAXWELL] = "Maxwell", [PASCAL] = "Pascal",
        [VOLTA] = "Volta",   [TURING] = "Turing",       [AMPERE] = "Ampere",   [ADA] = "Ada",
        [HOPPER] = "Hopper", [BLACKWELL] = "Blackwell", [RUBIN] = "Rubin",
    };
    return NAME_IN(names, generation);
}

/* The facts of any capability, with the ordinary rules for one that is not listed. */
static struct arch_facts facts_or_default(unsigned arch)
{
    const struct arch_facts *facts = fatinspect_arch_facts(arch);
    return facts ? *facts : (struct arch_facts){.arch = arch};
}

static unsigned current_number(const struct arch_facts *facts)
{
    return facts->renamed_to ? facts->renamed_to : facts->arch;
}

static enum fit family_fit(const struct arch_facts *code, const struct arch_facts *gpu)
{
    if (code->arch / 10 != gpu->arch / 10 || code->arch > gpu->arch)
        return FIT_NO;
    if (!code->family || !gpu->family)
        return FIT_UNSETTLED; /* families gain members */
    return code->family == gpu->family ? FIT_YES : FIT_NO;
}

static enum fit cubin_fit(const struct arch_facts *code, const struct arch_facts *gpu,
                          unsigned driver)
{
    if (code->arch / 10 != gpu->arch / 10 || code->arch > gpu->arch ||
        code->cubins == CUBINS_OWN_ONLY || gpu->cubins == CUBINS_OWN_ONLY)
        return FIT_NO;
    /* NVIDIA's linkers refuse Orin's cubins for other GPUs, until CUDA 13.2. */
    if (code->jetson && driver && driver < VERSION(13, 2))
        return FIT_NO;
    return code->cubins == CUBINS_UNSETTLED || gpu->cubins == CUBINS_UNSETTLED ? FIT_UNSETTLED
                                                                               : FIT_YES;
}

static enum fit ptx_fit(const struct arch_facts *code, const struct arch_facts *gpu)
{
    bool by_old_numbers = code->arch <= gpu->arch;
    if (by_old_numbers != (current_number(code) <= current_number(gpu)))
        return FIT_UNSETTLED; /* a renamed part changed its place in the order */
    return by_old_numbers ? FIT_YES : FIT_NO;
}

enum fit fatinspect_target_fit(struct target target, unsigned gpu, unsigned driver)
{
    if (target.arch == gpu)
        return FIT_YES;
    if (target_cannot_fit(target, gpu))
        return FIT_NO;
    struct arch_facts code = facts_or_default(target.arch);
    struct arch_facts part = facts_or_default(gpu);
    if (current_number(&code) == current_number(&part))
        return FIT_YES;
    if (target.suffix == 'a')
        return FIT_NO;
    if (target.suffix == 'f')
        return family_fit(&code, &part);
    return target.kind == FATINSPECT_KIND_CUBIN ? cubin_fit(&code, &part, driver)
                                                : ptx_fit(&code, &part);
}

struct label fatinspect_target_text(struct target target)
{
    static const char *const prefixes[] = {
        [FATINSPECT_KIND_UNKNOWN] = "unknown", [FATINSPECT_KIND_CUBIN] = "sm",
        [FATINSPECT_KIND_PTX] = "compute",     [FATINSPECT_KIND_LTO_IR] = "lto",
        [FATINSPECT_KIND_TILE_IR] = "tile",
    };
    /*
     * By hand, because this runs for every image and snprintf() took a tenth of a listing's time.
     */
    char digits[16] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + target.arch % 10);
    while (target.arch /= 10);
    struct label label = {{0}};
    *stpcpy(stpcpy(stpcpy(label.s, prefixes[target.kind]), "_"), first) = target.suffix;
    return label;
}

int fatinspect_target_order(struct target a, struct target b)
{
    if (a.kind != b.kind)
        return ORDER(a.kind - 1U, b.kind - 1U); /* unknown kinds wrap round to the end */
    return a.arch != b.arch ? ORDER(a.arch, b.arch) : ORDER(a.suffix, b.suffix);
}

bool fatinspect_target_read(const char **text, struct target *target)
{
    const char *at = *text;
    unsigned parts[2];
    size_t count = fatinspect_read_dotted(&at, parts, 2);
    if (count == 0 || (count == 2 && parts[1] > 9))
        return false;
    target->arch = count == 2 ? parts[0] * 10 + parts[1] : parts[0];
    target->suffix = '\0';
    if (lower(*at) == 'a' || lower(*at) == 'f')
        target->suffix = lower(*at++);
    *text = at;
    return target->arch >= 10 && target->arch < 1000;
}
