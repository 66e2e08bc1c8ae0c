# Checks the GPU code of each commit. The runner needs no GPU.
name: GPU code
on: [push, pull_request]
permissions:
  contents: read
jobs:
  gpu-code:
    runs-on: ubuntu-latest
    container: nvidia/cuda:13.0.0-devel-ubuntu22.04
    steps:
      - run: apt-get update && apt-get install -y git python3-pip
      - uses: actions/checkout@v4
      - run: pip install cmake tools/fatinspect-*.whl
      - run: cmake -B build && cmake --build build
      - run: fatinspect check --markdown "$GITHUB_STEP_SUMMARY" --html gpu-code.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gpu-code
          path: gpu-code.html
