// The kernels behind four of CUB's device-wide algorithms.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

void instantiate(void* scratch, size_t bytes, float* input, float* output, int* offsets,
                 int count) {
  cub::DeviceReduce::Sum(scratch, bytes, input, output, count);
  cub::DeviceScan::InclusiveSum(scratch, bytes, input, output, count);
  cub::DeviceRadixSort::SortKeys(scratch, bytes, input, output, count);
  cub::DeviceSegmentedReduce::Sum(scratch, bytes, input, output, count, offsets, offsets + 1);
}
