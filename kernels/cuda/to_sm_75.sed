# The kernels are compiled once, for compute capability 8.0. The only thing that they use and 7.5
# lacks is the conversion to bf16: round to nearest even, and give 0x7FFF for any NaN.
s/^\.target sm_80$/.target sm_75/
s/cvt\.rn\.bf16\.f32 ([^,]+), ([^;]+);/\
.reg .b32 bits, odd;\
.reg .pred is_nan;\
mov.b32 bits, \2;\
bfe.u32 odd, bits, 16, 1;\
add.u32 bits, bits, odd;\
add.u32 bits, bits, 0x7FFF;\
shr.u32 bits, bits, 16;\
setp.nan.f32 is_nan, \2, \2;\
selp.b32 bits, 0x7FFF, bits, is_nan;\
cvt.u16.u32 \1, bits;\
/
