// Does what each argument names: a function below, or one of library.cu.
#include <chrono>
#include <cstdio>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void plain(float *out) { *out = 1; }
__global__ void cooperative(float *out) { *out = 2; }
__global__ void captured(float *out) { *out = 3; }
__global__ void added(float *out) { *out = 4; }
__global__ void trapping(float *) { __trap(); }

extern "C" void in_threads(float *out)
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([out] {
            for (int j = 0; j < 250; j++)
                plain<<<1, 1>>>(out);
            cudaStreamSynchronize(0);
        });
    for (auto &thread : threads)
        thread.join();
}

extern "C" void cooperatively(float *out)
{
    void *arguments[] = {&out};
    cudaLaunchCooperativeKernel((void *)cooperative, 1, 32, arguments);
}

// Each of its five launches runs `captured` twice and `added` once.
extern "C" void in_graph(float *out)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaGraphNode_t node;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 2; i++)
        captured<<<1, 1, 0, cudaStreamPerThread>>>(out);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    void *arguments[] = {&out};
    cudaKernelNodeParams parameters = {(void *)added, 1, 1, 0, arguments};
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    cudaGraphInstantiateWithFlags(&ready, graph, 0);
    for (int i = 0; i < 5; i++)
        cudaGraphLaunch(ready, cudaStreamPerThread);
}

extern "C" void too_large(float *out) { plain<<<1, 1, 200000>>>(out); }

extern "C" void with_trap(float *out) { trapping<<<1, 1>>>(out); }

// Ends the program before it has waited for the GPU.
extern "C" void leave(float *) { exit(0); }

extern "C" void leave_abruptly(float *) { _exit(0); }

// Prints the nanoseconds that a launch takes, for each of many rounds.
extern "C" void timed(float *out)
{
    const int launches = 20000;
    for (int round = 0; round < 10; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < launches; i++)
            plain<<<1, 1>>>(out);
        cudaDeviceSynchronize();
        std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
        printf("%.1f ", time.count() / launches);
    }
}

int main(int argc, char **argv)
{
    float *out = nullptr;
    cudaMalloc(&out, 8);
    for (int i = 1; i < argc; i++)
        ((void (*)(float *))dlsym(RTLD_DEFAULT, argv[i]))(out);
    cudaDeviceSynchronize();
}
