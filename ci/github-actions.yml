# Copy this to .github/workflows/. The GPU job runs only if the repository variable
# SAMEBITS_GPU_RUNNER holds the label of a Linux runner with an NVIDIA GPU.
name: samebits

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  cpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - name: Check the kernels on the emulator
        run: ci/gate --tier full --junit cpu.xml
      - name: Check that the goldens are in order
        run: build/samebits golden verify
      # Put your own CUDA project here. Its CMakeLists.txt starts each test with `samebits run`.
      - name: Check a CUDA program as an A100 and an H100, in two orders
        run: |
          export PATH=$PWD/build:$PATH:/usr/local/cuda/bin:$PWD/build/tools/cuda/nvidia/cu13/bin
          cmake -S examples/program -B build/program
          cmake --build build/program
          ctest --test-dir build/program --output-on-failure
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cpu
          path: |
            cpu.xml
            build/samebits

  gpu:
    # Code from a fork's pull request must not reach a runner of one's own.
    if: vars.SAMEBITS_GPU_RUNNER != '' && github.event_name == 'push'
    needs: cpu
    runs-on: ${{ vars.SAMEBITS_GPU_RUNNER }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: cpu
      - name: Check the kernels on the GPU
        run: |
          chmod +x build/samebits
          build/samebits check --require-gpu --tier full --junit gpu.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu
          path: gpu.xml
