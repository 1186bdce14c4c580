# Builds the port, and a copy of it with a bug. The kernels are compiled when it is loaded.
HERE := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
CFLAGS += -std=c11 -O2 -Wall -Wextra -shared -fPIC -I'$(HERE)../../include'

all: libopencl_port.so libopencl_faulty.so

libopencl_faulty.so: OPTIONS = -DFAULTY
libopencl_port.so libopencl_faulty.so: $(HERE)opencl_port.c
	$(CC) $(CFLAGS) -DKERNELS_FILE='"$(HERE)kernels.cl"' -DKERNEL_OPTIONS='"$(OPTIONS)"' '$<' -lOpenCL -o $@
