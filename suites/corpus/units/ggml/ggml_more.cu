// ggml's recurrent layers, convolutions and gathers.
#include <ggml-cuda/count-equal.cu>
#include <ggml-cuda/getrows.cu>
#include <ggml-cuda/gla.cu>
#include <ggml-cuda/im2col.cu>
#include <ggml-cuda/pool2d.cu>
#include <ggml-cuda/ssm-conv.cu>
#include <ggml-cuda/tsembd.cu>
#include <ggml-cuda/wkv.cu>
