// What is awkward to parse: vector operands, inline assembly, calls, tables and tensor cores.
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

__constant__ float table[4] = {1, 2, 3, 4};

template <int N> __global__ void chain(float4 *v) {
  float4 x = v[threadIdx.x];
#pragma unroll
  for (int i = 0; i < N; i++)
    asm volatile("{ .reg .f32 t; /* ; } */ fma.rn.f32 t, %0, %0, %0; mov.f32 %0, t; }" : "+f"(x.x));
  v[threadIdx.x] = x;
}
template __global__ void chain<7>(float4 *);
template __global__ void chain<300>(float4 *);

__global__ void __launch_bounds__(32) tensor(const half *a, float *c) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> y;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> z;
  wmma::fill_fragment(z, 0.f);
  wmma::load_matrix_sync(x, a, 16);
  wmma::load_matrix_sync(y, a + 256, 16);
  wmma::mma_sync(z, x, y, z);
  wmma::store_matrix_sync(c, z, 16, wmma::mem_row_major);
}

__global__ void halves(half2 *v) { v[0] = __hfma2(v[1], v[2], v[3]); }

__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

__global__ void talk(int *v, int (*other)(int)) {
  int sum = other(fib(v[0]));
#pragma unroll 1
  for (int i = 0; i < v[1]; i++) sum += __shfl_down_sync(~0u, sum, 1) * table[i & 3];
  printf("; } .entry %d\n", sum);
}
