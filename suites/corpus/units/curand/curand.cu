// cuRAND's device functions. It ships no kernels as source, so each gets the least kernel around
// it.
#include <curand_kernel.h>

template <class State>
__device__ State state_of_thread(unsigned long long seed) {
  State state;
  curand_init(seed, threadIdx.x, 0, &state);
  return state;
}

template <class State>
__global__ void uniform(float* out, unsigned long long seed) {
  State state = state_of_thread<State>(seed);
  out[threadIdx.x] = curand_uniform(&state);
}

template <class State>
__global__ void normal(float* out, unsigned long long seed) {
  State state = state_of_thread<State>(seed);
  out[threadIdx.x] = curand_normal(&state);
}

template <class State>
__global__ void normal_double(double* out, unsigned long long seed) {
  State state = state_of_thread<State>(seed);
  out[threadIdx.x] = curand_normal_double(&state);
}

template <class State>
__global__ void poisson(unsigned* out, unsigned long long seed, double rate) {
  State state = state_of_thread<State>(seed);
  out[threadIdx.x] = curand_poisson(&state, rate);
}

template <class State>
void instantiate(void** kept) {
  *kept++ = (void*)uniform<State>;
  *kept++ = (void*)normal<State>;
  *kept++ = (void*)normal_double<State>;
  *kept++ = (void*)poisson<State>;
}

template void instantiate<curandStateXORWOW_t>(void**);
template void instantiate<curandStatePhilox4_32_10_t>(void**);
