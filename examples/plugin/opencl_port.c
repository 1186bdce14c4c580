/* A plug-in that runs kernels.cl on the first OpenCL device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <samebits/plugin.h>
#include <stdio.h>

static cl_context context;
static cl_command_queue queue;
static cl_program program;

typedef struct argument {
  size_t size;
  const void* value;
} argument;

#define ARGUMENT(variable) {sizeof(variable), &(variable)}
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static samebits_status skip(samebits_result* result, const char* reason) {
  snprintf(result->message, sizeof result->message, "%s", reason);
  return SAMEBITS_SKIPPED;
}

/* Every kernel starts with its output and its count. The output keeps its poison on the device. */
static samebits_status launch(const char* name, const samebits_call* call, samebits_result* result,
                              size_t element_size, const argument* others, size_t other_count) {
  if (call->count == 0) return SAMEBITS_DONE;
  const size_t items = (call->count + 63) / 64 * 64;
  const size_t group = 64;
  const size_t bytes = call->count * element_size;
  cl_int error = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, call->output, &error);
  if (!error) error = clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&out);
  if (!error) error = clSetKernelArg(kernel, 1, sizeof call->count, &call->count);
  for (cl_uint i = 0; i < other_count && !error; ++i) {
    error = clSetKernelArg(kernel, i + 2, others[i].size, others[i].value);
  }
  if (!error) error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
  if (!error)
    error = clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, call->output, 0, NULL, NULL);
  clReleaseMemObject(out);
  clReleaseKernel(kernel);
  if (error) snprintf(result->message, sizeof result->message, "OpenCL error %d", error);
  return error ? SAMEBITS_FAILED : SAMEBITS_DONE;
}

static samebits_status uniform(const samebits_call* call, samebits_result* result) {
  const uint64_t blocks = (call->count + 255) / 256;
  const uint64_t threads = 256 * (blocks < (uint64_t)call->cap ? blocks : (uint64_t)call->cap);
  const float low = (float)samebits_find(call, "low")->real;
  const float high = (float)samebits_find(call, "high")->real;
  const uint64_t draws = call->count == 0 ? 0 : ((call->count - 1) / (4 * threads)) + 1;
  result->offset_after = call->offset + (4 * draws);
  const argument others[] = {ARGUMENT(threads), ARGUMENT(call->seed), ARGUMENT(call->offset),
                             ARGUMENT(low), ARGUMENT(high)};
  return launch("uniform_f32", call, result, sizeof(float), others, COUNT_OF(others));
}

static float as_f32(const samebits_parameter* number) {
  return number->is_integer ? (float)number->integer : (float)number->real;
}

static samebits_status arange(const samebits_call* call, samebits_result* result) {
  const samebits_parameter* start = samebits_find(call, "start");
  const samebits_parameter* step = samebits_find(call, "step");
  if (strcmp(call->dtype, "i64") == 0) {
    const argument others[] = {ARGUMENT(call->first), ARGUMENT(start->integer),
                               ARGUMENT(step->integer)};
    return launch("arange_i64", call, result, sizeof(int64_t), others, COUNT_OF(others));
  }
  const float reals[] = {as_f32(start), as_f32(step)};
  const argument others[] = {ARGUMENT(call->first), ARGUMENT(reals[0]), ARGUMENT(reals[1])};
  return launch("arange_f32", call, result, sizeof(float), others, COUNT_OF(others));
}

static samebits_status max(const samebits_call* call, samebits_result* result) {
  const samebits_parameter* axes = samebits_find(call, "axes");
  const size_t axis_count = axes != NULL && call->rank > 0 ? axes->list_size : 0;
  if (axis_count > 1) return skip(result, "it reduces one axis, or all");
  const size_t axis = axis_count == 1 ? (axes->list[0] + call->rank) % call->rank : 0;
  uint64_t elements = 1;
  uint64_t inner = 1;
  for (size_t i = 0; i < call->rank; ++i) {
    elements *= call->shape[i];
    if (axis_count == 1 && i > axis) inner *= call->shape[i];
  }
  const uint64_t length = axis_count == 1 ? call->shape[axis] : elements;
  if (elements == 0) return SAMEBITS_DONE;

  cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                             elements * sizeof(float), (void*)call->input, NULL);
  const argument others[] = {{sizeof(cl_mem), (const void*)&in}, ARGUMENT(length), ARGUMENT(inner)};
  const samebits_status status =
      launch("max_f32", call, result, sizeof(float), others, COUNT_OF(others));
  clReleaseMemObject(in);
  return status;
}

static samebits_status compute(const samebits_call* call, samebits_result* result) {
  if (strcmp(call->op, "uniform") == 0) return uniform(call, result);
  return strcmp(call->op, "arange") == 0 ? arange(call, result) : max(call, result);
}

const samebits_plugin* samebits_describe_plugin(void) {
  static const samebits_support supports[] = {
      {"uniform", "f32", "torch", 0},
      {"arange", "f32,i64", "*", SAMEBITS_TAKES_SLICES},
      {"max", "f32", "*", 0},
  };
  static char name[256] = "OpenCL on ";
  static const samebits_plugin plugin = {.version = SAMEBITS_PLUGIN_VERSION,
                                         .name = name,
                                         .support_count = COUNT_OF(supports),
                                         .supports = supports,
                                         .compute = compute};
  const char* source = "#include \"" KERNELS_FILE "\"";
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  cl_int error = clGetPlatformIDs(1, &platform, NULL);
  if (!error) error = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  if (!error) error = clGetDeviceInfo(device, CL_DEVICE_NAME, 200, name + strlen(name), NULL);
  if (!error) context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  if (!error) queue = clCreateCommandQueue(context, device, 0, &error);
  if (!error) program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
  if (!error) error = clBuildProgram(program, 1, &device, KERNEL_OPTIONS, NULL, NULL);
  if (!error) return &plugin;
  fprintf(stderr, "OpenCL error %d\n", error);
  return NULL;
}
