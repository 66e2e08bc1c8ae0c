// Says whether a file runs on a named GPU, and which kernels do not.
#include <fatinspect.h>

#include <iostream>
#include <memory>

template <class T> static auto own(T *handle, void (*release)(T *))
{
    return std::unique_ptr<T, void (*)(T *)>(handle, release);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::cerr << "usage: explain FILE GPU\n";
        return 2;
    }

    // If one call fails, the later calls fail too, so one check at the end is enough. The handles
    // are freed in reverse order: the answer before its file.
    fatinspect_error *error = nullptr;
    auto file = own(fatinspect_file_open(argv[1], nullptr, &error), fatinspect_file_close);
    auto gpu = own(fatinspect_device_new(argv[2], &error), fatinspect_device_free);
    auto answer =
        own(fatinspect_file_answer(file.get(), gpu.get(), 0, &error), fatinspect_answer_free);
    if (!fatinspect_answer_name_gaps(answer.get(), &error)) {
        std::cerr << fatinspect_error_message(error) << '\n';
        fatinspect_error_free(error);
        return 3;
    }

    char why[FATINSPECT_TEXT_SIZE];
    std::cout << fatinspect_verdict_name(fatinspect_answer_verdict(answer.get())) << ": "
              << fatinspect_answer_why(answer.get(), why, sizeof why) << '\n';
    for (size_t i = 0; const fatinspect_gap *gap = fatinspect_answer_gap(answer.get(), i); i++)
        std::cout << "  does not run: " << fatinspect_gap_label(gap) << '\n';
    return fatinspect_answer_runs(answer.get()) ? 0 : 1;
}
