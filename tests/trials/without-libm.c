/* A program that loads OpenCL as a plug-in, and does not itself link the maths library. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

#define CALL(result, name) ((result (*)())dlsym(library, #name))

/* lavapipe's compiler turns these reductions into calls of fminf and fmaxf. */
static const char *source =
	"kernel void k(global int *out) {\n"
	"#if defined cl_khr_fp16 && defined __opencl_c_subgroups\n"
	"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
	"	half own = *out;\n"
	"	*out = sub_group_reduce_min(own) + sub_group_reduce_max(own);\n"
	"#else\n"
	"	*out *= 2;\n"
	"#endif\n"
	"}\n";

int main(int count, char **words)
{
	const unsigned long all_types = 0xffffffff, copy_host_pointer = 1 << 5;
	const size_t zero = 0, one = 1;
	void *library = count == 2 ? dlopen(words[1], RTLD_NOW | RTLD_LOCAL) : NULL, *platform, *device;
	int value = 21;

	if (!library || dlsym(dlopen(NULL, RTLD_NOW), "fminf"))
		return 1;
	CALL(int, clGetPlatformIDs)(1, &platform, NULL);
	CALL(int, clGetDeviceIDs)(platform, all_types, 1, &device, NULL);
	void *context = CALL(void *, clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
	void *queue = CALL(void *, clCreateCommandQueue)(context, device, 0ul, NULL);
	void *program = CALL(void *, clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
	CALL(int, clBuildProgram)(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL);
	void *kernel = CALL(void *, clCreateKernel)(program, "k", NULL);
	void *buffer = CALL(void *, clCreateBuffer)(context, copy_host_pointer, sizeof value, &value, NULL);
	CALL(int, clSetKernelArg)(kernel, 0, sizeof buffer, &buffer);
	CALL(int, clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
	CALL(int, clEnqueueReadBuffer)(queue, buffer, 1, zero, sizeof value, &value, 0, NULL, NULL);
	printf("%d", value);
	return 0;
}
