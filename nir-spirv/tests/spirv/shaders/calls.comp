struct Ray { vec3 from; vec3 along; };
struct Hit { uint steps[2]; Ray ray; mat2 turn; };
const uint PRIMES[3] = uint[3](2u, 3u, 5u);

uint calls = 100u;

void bump(inout uint x, uint by) { x += by; calls++; }
void swap(inout uint a, inout uint b) { uint held = a; a = b; b = held; }
void halves(uint x, out uint low, out uint high) { low = x & 0xffffu; high = x >> 16; }

uint first_set(uvec4 v) {
    for (int round = 0; round < 2; round++) {
        for (int bit = 0; bit < 4; bit++) {
            if (((v.x >> bit) & (v.y >> round) & 1u) != 0u) return uint(4 * round + bit);
        }
        bump(v.x, 1u);
    }
    return 99u;
}

// Each call starts from the initialiser, also in a loop.
uint fresh(uint x) { uint sum = 1u; sum += x; return sum; }

void classify(uint x, inout uint kind) {
    switch (x % 7u) {
        case 0u: kind = 1u; return;
        case 1u: case 4u: kind += 2u;
        case 2u: kind *= 3u; break;
        case 5u: default: kind = fresh(x);
    }
    kind++;
}

Hit advance(Hit hit, float by) {
    if (by > 0.0) {
        hit.ray.from += hit.ray.along * by;
        hit.steps[1] += PRIMES[2];
        hit.turn[1].x = by;
        return hit;
    }
    hit.turn = hit.turn * transpose(hit.turn);
    return Hit(uint[2](hit.steps[1], 7u), Ray(hit.ray.along, hit.ray.from), hit.turn);
}

void main() {
    uint a = ROW.words.x, b = ROW.words.y, low, high, kind = 5u;
    bump(a, b); swap(a, b); halves(a, low, high);
    put(a); put(b); put(low); put(high);
    // The right side is a call in a block of its own, which a phi names.
    put((a & 1u) != 0u && first_set(ROW.words) > 2u || fresh(b) % 3u == 0u);
    for (uint turn = 0u; turn < first_set(ROW.words.wzyx) % 4u; turn++) { classify(a + turn, kind); put(fresh(kind)); }
    put(kind); put(calls);

    // Small whole numbers, whose sums and products are the same fused and not.
    vec4 f = vec4(ROW.words >> 4 & 7u) - 3.0;
    Hit hit = Hit(uint[2](a, b), Ray(f.xyz, f.wzy), mat2(f));
    for (int turn = 0; turn < 2; turn++) hit = advance(hit, f[turn]);
    put(hit.steps[0]); put(hit.steps[1]);
    put(uvec4(ivec4(vec4(hit.ray.from, dot(hit.ray.from, hit.ray.along)))));
    put(uvec4(ivec4(vec4(hit.turn * f.xy, f.zw * hit.turn))));

    mat3 shear = mat3(1.0, f.x, f.y, 0.0, 2.0, f.z, 0.0, 0.0, 1.0) * mat3(1.0, 0.0, 0.0, f.w, 1.0, 0.0, f.x, f.z, 2.0);
    put(uvec4(ivec4(vec4(inverse(shear) * vec3(4.0, 8.0, 20.0), determinant(shear)))));
    put(int(determinant(mat4(f, f.yzwx, f * f, vec4(1.0, 2.0, 0.0, 5.0)))));
    put(uvec4(ivec4(inverse(mat4(shear)) * vec4(8.0, 4.0, 12.0, 1.0))));
    put(uvec4(ivec4(cross(f.xyz, f.wyx), reflect(f.xy, f.zw).y)));
    put(uvec4(ivec4(refract(f.xy, vec2(0.0, 1.0), 1.0), 64.0 * smoothstep(-1.0, 3.0, f.zw))));
    put(any(lessThan(f, f.wzyx)));
}
