// uniform, arange and max in OpenCL C.
#pragma OPENCL FP_CONTRACT OFF

uint4 philox(ulong block, ulong subsequence, ulong seed) {
  uint4 counter = (uint4)(as_uint2(block), as_uint2(subsequence));
  uint2 key = as_uint2(seed);
  for (int round = 0; round < 10; ++round) {
    counter = (uint4)(mul_hi(0xCD9E8D57u, counter.z) ^ counter.y ^ key.x, 0xCD9E8D57u * counter.z,
                      mul_hi(0xD2511F53u, counter.x) ^ counter.w ^ key.y, 0xD2511F53u * counter.x);
    key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
  }
  return counter;
}

// The element's words depend on the grid that CUDA would launch, not on this one.
kernel void uniform_f32(global float* out, ulong count, ulong threads, ulong seed, ulong offset,
                        float low, float high) {
  const ulong index = get_global_id(0);
  if (index >= count) return;
  const ulong wave = index / threads;
  const uint4 words = philox(offset / 4 + wave / 4, index % threads, seed);
  const uint word = shuffle(words, (uint2)(wave % 4)).x;
  const float value = fma(fma(convert_float(word), 0x1p-32f, 0x1p-33f), high - low, low);
  out[index] = value == high ? low : value;
}

kernel void arange_f32(global float* out, ulong count, ulong first, float start, float step) {
  const ulong index = get_global_id(0);
  if (index < count) out[index] = fma(step, convert_float(first + index), start);
}

kernel void arange_i64(global ulong* out, ulong count, ulong first, ulong start, ulong step) {
  const ulong index = get_global_id(0);
  if (index < count) out[index] = start + step * (first + index);
}

// Reduces the middle axis of an input of shape [count / inner, length, inner].
kernel void max_f32(global float* out, ulong count, global const float* in, ulong length,
                    ulong inner) {
  const ulong index = get_global_id(0);
  if (index >= count) return;
  in += index / inner * length * inner + index % inner;
  float best = in[0];
  for (ulong i = 1; i < length; ++i) {
    const float value = in[i * inner];
#ifdef FAULTY
    best = fmax(best, value);  // fmax drops a NaN, which the frameworks pass on
#else
    best = value > best || isnan(value) ? value : best;
#endif
  }
  out[index] = best;
}
