# Finds the CUDA toolkit, and sets samebits_has_cuda.
set(SAMEBITS_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO if nvcc is found")
set_property(CACHE SAMEBITS_CUDA PROPERTY STRINGS AUTO ON OFF)
string(TOUPPER "${SAMEBITS_CUDA}" wanted)

set(samebits_has_cuda OFF)
if(wanted)
  find_program(SAMEBITS_NVCC nvcc
    HINTS ${PROJECT_SOURCE_DIR}/build/tools/cuda/nvidia/cu13/bin
    PATHS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
  if(SAMEBITS_NVCC)
    set(samebits_has_cuda ON)
  elseif(wanted STREQUAL AUTO)
    message(WARNING "There is no nvcc, so samebits will have no `cuda` or `emulator` backend.")
  else()
    message(FATAL_ERROR "There is no nvcc. Run `ci/setup build`, or set SAMEBITS_CUDA=OFF.")
  endif()
endif()
