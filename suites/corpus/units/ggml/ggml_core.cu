// ggml's norms, softmax, rope and quantisers. One unit holds many files, since nvcc spends most of
// its time on their common headers.
#include <ggml-cuda/argmax.cu>
#include <ggml-cuda/cross-entropy-loss.cu>
#include <ggml-cuda/norm.cu>
#include <ggml-cuda/opt-step-adamw.cu>
#include <ggml-cuda/quantize.cu>
#include <ggml-cuda/rope.cu>
#include <ggml-cuda/scale.cu>
#include <ggml-cuda/softcap.cu>
#include <ggml-cuda/softmax.cu>
#include <ggml-cuda/sumrows.cu>
#include <ggml-cuda/unary.cu>
