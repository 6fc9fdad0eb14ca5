/* A stand-in for libcuda.so.1, with the calls that load a GPU, typed as in cuda.h. It runs nothing.
 * The first launch sets the visible board of the stand-in NVML to STAND_IN_BUSY_W, and the process's
 * end sets it back to STAND_IN_IDLE_W. Without STAND_IN_BUSY_W there is no device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OK, INVALID_VALUE, NO_DEVICE = 100, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
static const unsigned long long MEMORY = 0x7f0000000000;
static char context, *current, *module;
static int launched;

static void set_power(const char *variable) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    FILE *file = fopen(getenv("STAND_IN_LOAD"), "a");
    char board = getenv("CUDA_VISIBLE_DEVICES")[strlen("GPU-")];
    fprintf(file, "%f %c %s\n", now.tv_sec + now.tv_nsec / 1e9, board, getenv(variable));
    fclose(file);
}

__attribute__((destructor)) static void end(void) {
    if (launched) set_power("STAND_IN_IDLE_W");
}

int cuInit(unsigned flags) { return getenv("STAND_IN_BUSY_W") ? OK : NO_DEVICE; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return OK; }
int cuDevicePrimaryCtxRetain(char **made, int device) { *made = &context; return OK; }
int cuCtxSetCurrent(char *given) { current = given; return OK; }
int cuMemAlloc_v2(unsigned long long *address, size_t bytes) { *address = MEMORY; return OK; }
int cuCtxSynchronize(void) { usleep(10000); return OK; }

int cuModuleLoadData(char **made, const char *image) {
    *made = module = strdup(image);
    return current == &context ? OK : INVALID_CONTEXT;
}

int cuModuleGetFunction(char **kernel, char *from, const char *name) {
    *kernel = from == module ? strstr(from, name) : NULL;
    return *kernel ? OK : NOT_FOUND;
}

int cuLaunchKernel(char *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                   unsigned long long **parameters, void **extra) {
    if (block_x * block_y * block_z > 1024 || stream || extra || *parameters[0] != MEMORY)
        return INVALID_VALUE;
    if (!launched++) set_power("STAND_IN_BUSY_W");
    return OK;
}
