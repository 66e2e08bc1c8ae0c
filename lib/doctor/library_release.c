#include "doctor/library_release.h"

struct release fatinspect_release_of(const struct diagnosis *diagnosis, const struct binary *binary)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, binary->path);
    const char *suffix = strstr(base_name(*real.s ? real.s : binary->path), ".so.");
    const struct package *package = binary->package;
    const char *sources[] = {suffix ? suffix + strlen(".so.") : "",
                             package && starts_with(package->name, "nvidia-") ? package->version
                                                                              : ""};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct release release = {0};
        const char *end = sources[i];
        struct text text = text_in(release.text.s, sizeof release.text.s);
        if (fatinspect_read_dotted(&end, release.parts, 3) < 3)
            continue;
        fatinspect_text_add(&text, " %.*s", (int)(end - sources[i]), sources[i]);
        return release;
    }
    return (struct release){0};
}

unsigned fatinspect_soname_major(const char *name)
{
    const char *version = strstr(name, ".so.");
    unsigned major = 0;
    if (version) {
        version += strlen(".so.");
        fatinspect_read_dotted(&version, &major, 1);
    }
    return major;
}

/* NVIDIA's wheels on PyPI. Those of the toolkit dropped the ending "-cu12" with CUDA 13. */
static const struct {
    const char *start, *wheel;
    unsigned first_major;
    bool keeps_ending;
} wheels[] = {
    {"libcudart.", "cuda-runtime", 11}, {"libnvrtc", "cuda-nvrtc", 11},
    {"libcupti.", "cuda-cupti", 11},    {"libcublas.", "cublas", 11},
    {"libcublasLt.", "cublas", 11},     {"libcufft.", "cufft", 11},
    {"libcurand.", "curand", 11},       {"libcusolver.", "cusolver", 11},
    {"libcusparse.", "cusparse", 11},   {"libnpp", "npp", 11},
    {"libnvjpeg.", "nvjpeg", 11},       {"libnvJitLink.", "nvjitlink", 12},
    {"libcufile.", "cufile", 12},       {"libcusparseLt.", "cusparselt", 12, true},
    {"libcudnn", "cudnn", 11, true},    {"libnccl.", "nccl", 11, true},
};

struct label fatinspect_wheel_for(const char *soname, unsigned cuda_major)
{
    enum {
        NEWEST_MAJOR = 13
    };
    struct label name;
    struct text text = text_in(name.s, sizeof name.s);
    unsigned major = fatinspect_soname_major(soname);
    bool is_cudnn = starts_with(soname, "libcudnn");
    if (cuda_major > NEWEST_MAJOR || (is_cudnn && major != 9 && (major != 8 || cuda_major > 12)))
        return name;
    for (size_t i = 0; i < COUNT_OF(wheels) && !text.length; i++) {
        if (!starts_with(soname, wheels[i].start) || cuda_major < wheels[i].first_major)
            continue;
        fatinspect_text_add(&text, "nvidia-%s", wheels[i].wheel);
        if (cuda_major < NEWEST_MAJOR || wheels[i].keeps_ending)
            fatinspect_text_add(&text, "-cu%u", cuda_major);
        if (is_cudnn)
            fatinspect_text_add(&text, "==%u.*", major);
    }
    return name;
}

struct words fatinspect_command_to_restore(const struct package *package)
{
    if (!package || !package->pinned_by || equal(package->version, package->pinned_version))
        return (struct words){""};
    return fatinspect_words("`pip install %s==%s`, as %s asks", package->name,
                            package->pinned_version, package->pinned_by->label);
}
