// Computes pi with a process for each GPU. Each rank takes the device that its rank on its own machine
// names, integrates its share of 4 / (1 + x^2), and MPI adds up the shares.
//
//   mpicc -o pi examples/mpi/pi.c -lOpenCL
//   mpiexec -n 2 clinker run -- ./pi

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { MAX_DEVICES = 64, ITEMS = 4096, STEPS = 1 << 22 };

static const char *SOURCE =
    "kernel void integrate(global float *sums, int rank, int ranks, int steps)\n"
    "{\n"
    "    int items = get_global_size(0);\n"
    "    float sum = 0;\n"
    "    for (int step = rank * items + get_global_id(0); step < steps; step += ranks * items) {\n"
    "        float x = (step + 0.5f) / steps;\n"
    "        sum += 4 / (1 + x * x);\n"
    "    }\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n";

// One rank's failure ends them all, or the others would wait for it for ever.
static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: OpenCL error %d\n", what, status);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static int rank_on_this_machine(void)
{
    MPI_Comm machine;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_free(&machine);
    return rank;
}

static cl_device_id choose_device(int rank)
{
    cl_platform_id platform;
    cl_device_id devices[MAX_DEVICES];
    cl_uint count;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    // Where there are GPUs, no rank should be left with a software device.
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, MAX_DEVICES, devices, &count) != CL_SUCCESS)
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count), "find a device");

    cl_uint index = rank_on_this_machine() % (count < MAX_DEVICES ? count : MAX_DEVICES);
    char name[256];
    check(clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");
    printf("rank %d uses device %u of %u: %s\n", rank, index, count, name);
    return devices[index];
}

static double integrate(cl_device_id device, cl_int rank, cl_int ranks)
{
    cl_int status, steps = STEPS;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "make a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "make a queue");

    // The ranks may build at the same time: they share the cache safely.
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status, "make the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "integrate", &status);
    check(status, "make the kernel");

    static float sums[ITEMS];
    size_t items = ITEMS;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sums, NULL, &status);
    check(status, "make a buffer");
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "set an argument");
    check(clSetKernelArg(kernel, 1, sizeof rank, &rank), "set an argument");
    check(clSetKernelArg(kernel, 2, sizeof ranks, &ranks), "set an argument");
    check(clSetKernelArg(kernel, 3, sizeof steps, &steps), "set an argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "launch the kernel");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL), "read the sums");

    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    double share = 0;
    for (int item = 0; item < ITEMS; item++)
        share += sums[item];
    return share / STEPS;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    double share = integrate(choose_device(rank), rank, ranks), pi;
    MPI_Allreduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("pi is about %.5f\n", pi);
    MPI_Finalize();
    return fabs(pi - M_PI) < 1e-5 ? 0 : 1;
}
