// An OpenCL loader that presents the system's devices as an NVIDIA card with fixed limits, so that
// the keys of a tuning file are the same on every machine. Functions that it does not define
// resolve to the system's loader, which it links to.
//
// It traces queues and launches to standard error. SHIM_CONTEXT=fail or hang breaks the device.
// With SHIM_FAST_GROUP_SIZE=N, launches with any other work-group size are delayed.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORWARD(function, ...) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))(__VA_ARGS__)
#define RETURN_TEXT(text) return copy_info(text, sizeof text, output, output_size)
#define RETURN_NUMBER(type, value) return copy_info(&(type){value}, sizeof(type), output, output_size)

static int copy_info(const void *value, size_t size, void *output, size_t *output_size) {
  if (output) memcpy(output, value, size);
  if (output_size) *output_size = size;
  return 0;
}

int clGetPlatformInfo(void *platform, unsigned key, size_t size, void *output, size_t *output_size) {
  if (key == 0x0902) RETURN_TEXT("NVIDIA CUDA"); // CL_PLATFORM_NAME
  return FORWARD(clGetPlatformInfo, platform, key, size, output, output_size);
}

int clGetDeviceInfo(void *device, unsigned key, size_t size, void *output, size_t *output_size) {
  switch (key) {
  case 0x1000: RETURN_NUMBER(uint64_t, 4);                   // CL_DEVICE_TYPE: GPU
  case 0x1002: RETURN_NUMBER(uint32_t, 2);                   // CL_DEVICE_MAX_COMPUTE_UNITS
  case 0x1004: RETURN_NUMBER(size_t, 1024);                  // CL_DEVICE_MAX_WORK_GROUP_SIZE
  case 0x1010: RETURN_NUMBER(uint64_t, 256 << 20);           // CL_DEVICE_MAX_MEM_ALLOC_SIZE
  case 0x101F: RETURN_NUMBER(uint64_t, 8ull << 30);          // CL_DEVICE_GLOBAL_MEM_SIZE
  case 0x1023: RETURN_NUMBER(uint64_t, 48 << 10);            // CL_DEVICE_LOCAL_MEM_SIZE
  case 0x102B: RETURN_TEXT("Mock GPU");                      // CL_DEVICE_NAME
  case 0x102D: RETURN_TEXT("1.0");                           // CL_DRIVER_VERSION
  case 0x1030: RETURN_TEXT("cl_nv_device_attribute_query");  // CL_DEVICE_EXTENSIONS
  case 0x4000: RETURN_NUMBER(uint32_t, 9);                   // CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV
  case 0x4001: RETURN_NUMBER(uint32_t, 0);                   // CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV
  }
  return FORWARD(clGetDeviceInfo, device, key, size, output, output_size);
}

void *clCreateContext(void *properties, unsigned device_count, void *devices, void *callback,
                      void *user_data, int *status) {
  const char *behavior = getenv("SHIM_CONTEXT");
  if (!behavior)
    return FORWARD(clCreateContext, properties, device_count, devices, callback, user_data, status);
  while (!strcmp(behavior, "hang")) pause();
  *status = -2; // CL_DEVICE_NOT_AVAILABLE
  return NULL;
}

void *clCreateCommandQueue(void *context, void *device, uint64_t properties, int *status) {
  fputs("shim: queue\n", stderr);
  return FORWARD(clCreateCommandQueue, context, device, properties, status);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimension_count, size_t *offsets,
                           size_t *global_sizes, size_t *local_sizes, unsigned wait_count,
                           void *wait_list, void *event) {
  fprintf(stderr, "shim: launch %zu\n", global_sizes[0]);
  const char *fast_size = getenv("SHIM_FAST_GROUP_SIZE");
  if (fast_size && local_sizes[0] != (size_t)atoi(fast_size)) usleep(100000);
  return FORWARD(clEnqueueNDRangeKernel, queue, kernel, dimension_count, offsets, global_sizes,
                 local_sizes, wait_count, wait_list, event);
}
