version: 1
paths: build/libkernels.so
gpu: [T4, A100, L4, H100]
no-jit: true
no-stubs: true
deny: [kernel-missing, specialised]
no-debug: true
max-stack: 0
rules:
  - source: wgmma.cu
    runs-on: [sm_90]
