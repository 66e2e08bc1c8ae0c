#include "core/index/known_libraries.h"

#include "core/base/array.h"
#include "core/base/text.h"

/*
 * A field that is NULL matches nothing. The file names are those in NVIDIA's own packages of each
 * library, and the names of kernels those in its releases for CUDA 9.2, 10.2 and 12.6. The packages
 * are those on PyPI and conda-forge for CUDA 11 to 13. The comments give the source of all else.
 */
static const struct known_library libraries[] = {
    {"the CUDA runtime", "cudart cudadevrt", .wheel = "nvidia-cuda-runtime", .conda = "cuda-cudart",
     .has_cuda_numbers = true},
    /* Every collective needs its kernels. The symmetric ones serve only buffers that were
     * registered as windows: see "Window Registration Flags" in its user guide. */
    {"NCCL", "nccl", "nccl", .essential_word = "Kernel", .optional_start = "ncclSym",
     .is_open_source = true, .wheel = "nvidia-nccl", .conda = "nccl", .is_extra = true},
    /* Its installation guide asks for Volta or later, and for GPUs that are linked to others. */
    {"NVSHMEM", "nvshmem nvshmem_host nvshmem_device", "nvshmemi", .is_optional = true,
     .wheel = "nvidia-nvshmem", .is_extra = true},
    {"cuDNN",
     "cudnn cudnn_ops cudnn_cnn cudnn_adv cudnn_graph cudnn_heuristic cudnn_ext "
     "cudnn_engines_precompiled cudnn_engines_runtime_compiled cudnn_engines_tensor_ir "
     "cudnn_ops_infer cudnn_ops_train cudnn_cnn_infer cudnn_cnn_train cudnn_adv_infer "
     "cudnn_adv_train",
     .signature = "cudnn",
     .special_starts = "cudnn _5x_cudnn cask xmma Volta_ implicit_gemm_ dgrad_",
     .wheel = "nvidia-cudnn", .conda = "cudnn", .wheel_majors = 1 << 8 | 1 << 9, .is_extra = true,
     .opens_parts = true, .is_checked = true},
    {"nvJitLink", "nvJitLink", .wheel = "nvidia-nvjitlink", .conda = "libnvjitlink",
     .first_wheel = 12, .has_cuda_numbers = true, .output = WRITES_CUBINS},
    {"cuBLAS", "cublas cublasLt cublasmp", .signature = "cublas",
     .special_starts =
         "sgemm_ dgemm_ cgemm_ zgemm_ hgemm_ ssyrk_ dsyrk_ csyrk_ zsyrk_ strmm_ dtrmm_ "
         "ctrmm_ ztrmm_ gemmSN_ fermiPlus cuds_ maxwell_ volta_ turing_ ampere_ cutlass:: "
         "cutlass3x_ nvjet_",
     .wheel = "nvidia-cublas", .conda = "libcublas", .has_cuda_numbers = true},
    {"cuFFT", "cufft cufftw cufftMp", .signature = "cufft",
     .special_starts = "composite_ regular_ vector_fft prime_fft multi_bluestein packR2C_ "
                       "preprocess_kernel postprocess_kernel",
     .wheel = "nvidia-cufft", .conda = "libcufft"},
    {"cuRAND", "curand", .wheel = "nvidia-curand", .conda = "libcurand"},
    {"cuSOLVER", "cusolver cusolverMg cusolverMp cusolver_lapack", .signature = "cusolver",
     .special_starts = "getrf_pivot", .wheel = "nvidia-cusolver", .conda = "libcusolver"},
    /* Its release notes start at sm_80, yet PyTorch 2.7 pins it for GPUs from sm_50 on. */
    {"cuSPARSELt", "cusparseLt", .is_optional = true, .wheel = "nvidia-cusparselt",
     .conda = "cusparselt", .first_wheel = 12, .is_extra = true},
    {"cuSPARSE", "cusparse", .wheel = "nvidia-cusparse", .conda = "libcusparse"},
    {"cuTENSOR", "cutensor cutensorMg cutensorMp", .wheel = "cutensor", .conda = "cutensor",
     .is_extra = true},
    /* Its API reference, "Compatibility Mode": it falls back to ordinary reads and writes. */
    {"cuFile", "cufile cufile_rdma", .is_optional = true, .wheel = "nvidia-cufile",
     .conda = "libcufile", .first_wheel = 12},
    /* By the description of its wheel, it serves profiling tools. */
    {"CUPTI", "cupti nvperf_host nvperf_target", .special_starts = "graphTraceKernel WaitNs tools_",
     .is_optional = true, .wheel = "nvidia-cuda-cupti", .conda = "cuda-cupti",
     .has_cuda_numbers = true},
    {"NVRTC", "nvrtc nvrtc-builtins", .wheel = "nvidia-cuda-nvrtc", .conda = "cuda-nvrtc",
     .has_cuda_numbers = true, .output = WRITES_PTX, .ptx_function = "nvrtcGetPTX",
     .cubin_function = "nvrtcGetCUBIN"},
    {"NVVM", "nvvm", .wheel = "nvidia-nvvm", .conda = "cuda-nvvm-impl", .first_wheel = 13,
     .output = WRITES_PTX, .ptx_function = "nvvmGetCompiledResult"},
    {"nvJPEG", "nvjpeg nvjpeg2k", .wheel = "nvidia-nvjpeg", .conda = "libnvjpeg"},
    {"NVTX", "nvToolsExt"},
    {"NPP", "nppc nppi nppial nppicc nppicom nppidei nppif nppig nppim nppist nppisu nppitc npps",
     .wheel = "nvidia-npp", .conda = "libnpp", .has_cuda_numbers = true},
    {"TensorRT", "nvinfer nvinfer_lean nvinfer_plugin nvinfer_vc_plugin", .is_separate = true},
    {"cuStateVec", "custatevec", .is_separate = true},
    {"cuTensorNet", "cutensornet", .is_separate = true},
    {"cuDSS", "cudss", .is_separate = true},
    {"nvCOMP", "nvcomp", .is_separate = true},
    {"flash attention (pytorch_flash::*)", .stem = "pytorch_flash"},
    /* cub/util_device.cuh gives all that includes it an empty kernel. */
    {"CUB", .helper_start = "cub::", .empty_end = "::EmptyKernel"},
};

static bool has_start(const char *text, const char *start)
{
    return start && starts_with(text, start);
}

/* Takes the next word off a list with spaces in it, which may be NULL. False after the last. */
static bool next_word(const char **list, const char **word, size_t *length)
{
    if (!*list || !**list)
        return false;
    *word = *list;
    *length = strcspn(*list, " ");
    *list += *length + ((*list)[*length] == ' ');
    return true;
}

/* Whether a file name may go on so after a library's own name. */
static bool is_ending(const char *rest)
{
    enum {
        HASH_LENGTH = 8 /* auditwheel adds one to each library that it copies into a wheel */
    };
    if (*rest == '-' && strspn(rest + 1, "0123456789abcdef") == HASH_LENGTH)
        return true;
    return *rest == '.' || starts_with(rest, "_static") || starts_with(rest, "64_");
}

const struct known_library *fatinspect_known_library(size_t index)
{
    return index < COUNT_OF(libraries) ? &libraries[index] : NULL;
}

const struct known_library *fatinspect_library_named(const char *file_name)
{
    bool is_unix = starts_with(file_name, "lib");
    if (!is_unix && !ends_with(file_name, ".dll") && !ends_with(file_name, ".lib"))
        return NULL;
    const char *name = is_unix ? file_name + strlen("lib") : file_name;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        size_t length;
        for (const char *list = libraries[i].files, *known; next_word(&list, &known, &length);)
            if (strncmp(name, known, length) == 0 && is_ending(name + length))
                return &libraries[i];
    }
    return NULL;
}

const char *fatinspect_cuda_library(const char *file_name)
{
    const struct known_library *library = fatinspect_library_named(file_name);
    return library && !library->is_separate ? library->name : NULL;
}

/* NVIDIA's wheels of libraries install them as nvidia/NAME/lib/FILE. */
static bool is_in_nvidia_wheel(const char *path)
{
    for (const char *at = path; (at = strstr(at, "nvidia/")); at++) {
        const char *rest = strchr(at + strlen("nvidia/"), '/');
        bool is_top = (at > path && at[-1] == '!') ||
                      (at - path > 9 && starts_with(at - strlen("-packages/"), "-packages/"));
        if (is_top && rest && starts_with(rest, "/lib/"))
            return true;
    }
    return false;
}

const struct known_library *fatinspect_nvidia_library(const fatinspect_file *file)
{
    if (file->bundle)
        return file->library;
    static const struct known_library unlisted = {"an NVIDIA library"};
    const char *name = file->layout.linkage.soname;
    if (!name && is_object(file) && file->parent)
        name = file->parent->member ? file->parent->member : file->parent->path;
    if (!name)
        name = file->member ? file->member : file->path;
    const struct known_library *library = fatinspect_library_named(base_name(name));
    return !library && is_in_nvidia_wheel(file->path) ? &unlisted : library;
}

const struct known_library *fatinspect_library_of_stem(struct bytes stem)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i].stem && stem.size == strlen(libraries[i].stem) &&
            bytes_match(stem, 0, libraries[i].stem, stem.size))
            return &libraries[i];
    return NULL;
}

bool fatinspect_is_library_label(const char *label)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i].essential_word && equal(label, libraries[i].name))
            return true;
    return false;
}

bool fatinspect_has_library_signature(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i].signature && strstr(name, libraries[i].signature))
            return true;
    return false;
}

const struct known_library *fatinspect_library_with_kernels_like(const char *family)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        size_t length;
        for (const char *list = libraries[i].special_starts, *start;
             next_word(&list, &start, &length);)
            if (strncmp(family, start, length) == 0)
                return &libraries[i];
    }
    return NULL;
}

bool fatinspect_is_named_like_embedded_library(const char *name, const char *family)
{
    /* Many packages embed kernels of their own that they made with CUTLASS. */
    return fatinspect_has_library_signature(name) ||
           (fatinspect_library_with_kernels_like(family) && !starts_with(family, "cutlass::"));
}

bool fatinspect_is_essential_kernel(const char *family)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i].essential_word && has_start(family, libraries[i].stem) &&
            strstr(family, libraries[i].essential_word) &&
            !has_start(family, libraries[i].optional_start))
            return true;
    return false;
}

bool fatinspect_is_helper_kernel(const char *family)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (has_start(family, libraries[i].helper_start))
            return true;
    return false;
}

bool fatinspect_is_empty_by_design(const char *family)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i].empty_end && ends_with(family, libraries[i].empty_end))
            return true;
    return false;
}
