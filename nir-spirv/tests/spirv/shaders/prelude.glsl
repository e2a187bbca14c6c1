// Stands before each compute shader. An invocation has four words and four floats, and puts out up to 120 words.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;

struct Row { uvec4 words; vec4 floats; uint results[120]; };
layout(std430, binding = 0) buffer Rows { Row rows[]; };
#define ROW rows[gl_LocalInvocationIndex]

uint used = 0u;
void put(uint x) { ROW.results[used++] = x; }
void put(int x) { put(uint(x)); }
void put(bool x) { put(x ? 1u : 0u); }
void put(float x) { put(isnan(x) ? 0x7fc00000u : floatBitsToUint(x)); }
void put(uint64_t x) { put(uint(x)); put(uint(x >> 32)); }
void put(uvec4 v) { put(v.x); put(v.y); put(v.z); put(v.w); }
void put(vec4 v) { put(v.x); put(v.y); put(v.z); put(v.w); }
