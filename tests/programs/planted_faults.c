/* A kernel with a race and a write out of bounds, which a checking driver must report. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(void) {
    const char *source = "__kernel void run(__global int *a) { a[0] = a[9] = get_global_id(0); }";
    const size_t work_items = 2;
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "run", NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_int), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, NULL, 0, NULL, NULL);
    return clFinish(queue) != CL_SUCCESS;
}
