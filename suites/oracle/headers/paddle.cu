// Paddle's samplers, compiled from the headers of its CPU wheel. The kernel, the transforms, the
// grid and the increment are Paddle's. No wheel has the lines that choose a transform for an op, so
// those are written here from Paddle's source.
#include <string_view>

#include <paddle/phi/kernels/funcs/distribution_helper.h>

/// worker.py declares the same fields.
struct Request {
  const char* op;
  const char* dtype;
  std::int64_t elements;
  double reals[2];
  std::int64_t low;
  std::int64_t high;
  phi::Generator generator;
};

namespace {

using namespace phi::funcs;

template <class T>
bool launch(Request& request, void* device) {
  using Working = typename phi::dtype::MPTypeTrait<T>::Type;
  const auto draw = [&](auto distribution, auto transform) {
    phi::DenseTensor out{device, request.elements};
    distribution_and_transform<T>({&request.generator}, &out, distribution, transform);
    return true;
  };

  const std::string_view op = request.op;
  if constexpr (std::is_integral_v<T>) {
    if (op == "randint") {
      return draw(uniform_distribution<uint32_t>(),
                  uniform_int_transform<T, uint32_t>(request.low, request.high));
    }
  } else {
    const Working a = static_cast<float>(request.reals[0]);
    const Working b = static_cast<float>(request.reals[1]);
    if (op == "uniform")
      return draw(uniform_distribution<Working>(), uniform_real_transform<Working>(a, b));
    if (op == "normal")
      return draw(normal_distribution<Working>(), normal_transform<Working>(a, b));
    if (op == "exponential")
      return draw(uniform_distribution<Working>(), exponential_transform<Working>(a));
  }
  if (op != "random") return false;
  const std::uint64_t span = request.high - request.low;
  if (span < 1 << 28) {
    return draw(uniform_distribution<uint32_t>(),
                uniform_int_from_to_distribution<T, uint32_t>(span, request.low));
  }
  return draw(uniform_distribution<uint64_t>(),
              uniform_int_from_to_distribution<T, uint64_t>(span, request.low));
}

bool launch_in_dtype(Request& request, void* device) {
  const std::string_view dtype = request.dtype;
  if (dtype == "f16") return launch<phi::dtype::float16>(request, device);
  if (dtype == "bf16") return launch<phi::dtype::bfloat16>(request, device);
  if (dtype == "f32") return launch<float>(request, device);
  if (dtype == "f64") return launch<double>(request, device);
  if (dtype == "i32") return launch<std::int32_t>(request, device);
  return dtype == "i64" && launch<std::int64_t>(request, device);
}

}  // namespace

/// Fills `out` and moves the request's generator on. Returns whether it could.
extern "C" bool sample(Request* request, void* out, std::size_t bytes) {
  void* device = nullptr;
  const bool is_filled = cudaMalloc(&device, bytes) == cudaSuccess &&
                         launch_in_dtype(*request, device) && cudaGetLastError() == cudaSuccess &&
                         cudaMemcpy(out, device, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
  return cudaFree(device) == cudaSuccess && is_filled;
}
