// The samplers of a PyTorch wheel that ships no PTX, compiled from its own headers. They take the
// place of the wheel's kernels in its dispatch table, so the rest of each call is the wheel's code.
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/native/cuda/DistributionTemplates.h>

namespace {

using Generator = std::optional<at::Generator>;
using Iterator = at::TensorIteratorBase;
using Tensor = at::TensorBase;

at::CUDAGeneratorImpl* philox(const Generator& generator) {
  return at::get_generator_or_default<at::CUDAGeneratorImpl>(
      generator, at::cuda::detail::getDefaultCUDAGenerator());
}

}  // namespace

extern "C" void replace_samplers() {
  using namespace at::native;
  using namespace at::native::templates::cuda;

  uniform_stub.set_cuda_dispatch_ptr([](Iterator& out, double low, double high, Generator from) {
    uniform_kernel(out, low, high, philox(from));
  });
  normal_stub.set_cuda_dispatch_ptr([](const Tensor& out, double mean, double std, Generator from) {
    normal_kernel(out, mean, std, philox(from));
  });
  log_normal_stub.set_cuda_dispatch_ptr([](Iterator& out, double mean, double std, Generator from) {
    log_normal_kernel(out, mean, std, philox(from));
  });
  cauchy_stub.set_cuda_dispatch_ptr([](Iterator& out, double median, double sigma, Generator from) {
    cauchy_kernel(out, median, sigma, philox(from));
  });
  exponential_stub.set_cuda_dispatch_ptr([](Iterator& out, double rate, Generator from) {
    exponential_kernel(out, rate, philox(from));
  });
  geometric_stub.set_cuda_dispatch_ptr(
      [](Iterator& out, double p, Generator from) { geometric_kernel(out, p, philox(from)); });
  random_stub.set_cuda_dispatch_ptr(
      [](Iterator& out, Generator from) { random_kernel(out, philox(from)); });
  random_from_to_stub.set_cuda_dispatch_ptr(
      [](Iterator& out, std::uint64_t span, std::int64_t low, Generator from) {
        random_from_to_kernel(out, span, low, philox(from));
      });
  random_full_64_bits_range_stub.set_cuda_dispatch_ptr(
      [](Iterator& out, Generator from) { random_full_64_bits_range_kernel(out, philox(from)); });
  bernoulli_scalar_stub.set_cuda_dispatch_ptr([](const Tensor& out, double p, Generator from) {
    at::TensorIterator elements = at::TensorIterator::borrowing_nullary_op(out);
    bernoulli_kernel(elements, p, philox(from));
  });
  bernoulli_tensor_stub.set_cuda_dispatch_ptr(
      [](const Tensor& out, const Tensor& p, Generator from) {
        bernoulli_kernel(out, p, philox(from));
      });
}
