layout(constant_id = 0) const uint STEPS = 5u;

void bump(inout uint x, uint by) { x += by * 1u; }

uint first_set(uvec4 v) {
    for (int lane = 0; lane < 4; lane++) {
        if ((v[lane] & 1u) != 0u) return uint(lane);
    }
    return 4u;
    put(v.x * 2u);
}

void main() {
    uint a = ROW.words.x, b = ROW.words.y, late, same = 3u;

    // The two change places on each turn, so their phis must be read at once.
    for (uint turn = 0u; turn < (ROW.words.z & 7u) + STEPS * 2u; turn++) {
        uint held = a; a = b; b = held + turn * same;
        if (turn == 2u) continue;
        if ((a & 15u) == 3u) break;
        same = 3u;
    }
    put(a); put(b);

    switch (ROW.words.w % 6u) {
        case 0u: late = a;
        case 1u: late = b * 2u; break;
        case 2u: case 3u: late = 7u; a = 0u; break;
        default: late = a - a;
    }
    put(late + a);

    uvec4 v;
    v.x = a; v.zw = ROW.words.yx; v.y = 1u;
    v[b & 3u] += v[a & 3u];
    do { v = v.yzwx + uvec4(0u, 0u, 0u, 1u); } while ((v.w & 3u) != 0u && ++late % 4u != 0u);
    put(v); put(first_set(v));

    uint escapes = a, table[3] = uint[3](a, b, 1u);
    bump(escapes, b);
    put(escapes); table[b % 3u] = escapes; put(table[0] + table[1]);
    uint before = ROW.results[0];
    ROW.results[0] = 9u;
    put(before + ROW.results[0]);

    mat2 m = mat2(1.0);
    if (a > b) m = mat2(0.0, 1.0, 2.0, 0.0);
    put((m * vec2(1.0, 4.0)).x);
}
