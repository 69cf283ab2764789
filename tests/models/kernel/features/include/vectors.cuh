#pragma once

#define BOTH __host__ __device__ __forceinline__

#ifndef __HIP__
BOTH float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
#endif

BOTH float length_squared(float3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }
