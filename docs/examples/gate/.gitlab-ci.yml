# Checks the GPU code of each commit. The runner needs no GPU.
gpu-code:
  image: nvidia/cuda:13.0.0-devel-ubuntu22.04
  script:
    - apt-get update && apt-get install -y python3-pip
    - pip install cmake tools/fatinspect-*.whl
    - cmake -B build && cmake --build build
    - fatinspect check --junit gpu-code.xml --html gpu-code.html
  artifacts:
    when: always
    paths: [gpu-code.html]
    reports:
      junit: gpu-code.xml
