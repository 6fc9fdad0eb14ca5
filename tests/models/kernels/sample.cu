// sample.ptx is made from this file by: nvcc -ptx -arch=sm_80 sample.cu

extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__device__ __noinline__ double cube(double x) { return x * x * x; }

__global__ void mirror(const float *in, double *out, unsigned *done) {
  __shared__ float tile[64];
  tile[threadIdx.x] = __sinf(in[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = cube(tile[63 - threadIdx.x]);
  atomicAdd(done, 1);
}
