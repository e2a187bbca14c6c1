void main() {
    uint a = ROW.words.x, b = ROW.words.y, c = ROW.words.z;
    int i = int(ROW.words.w), j = int(b);
    uint zero = 0u, sixteen = 16u, seven = 7u;

    put(a / sixteen + a % sixteen * 8u + zero);
    put(a / seven); put(a % 10u); put(i / 7); put(i / -4); put((i & 0xffff) % 12);
    put((a + b) - a); put(-(-i) * -1); put(~a & ~b); put((a ^ b) ^ a);

    // The masks must stay, for the first is defined at any count.
    put(a << (b & 31u)); put(i >> (j & 31)); put(a * (1u << (c & 31u)));
    if (b < 32u) put(a << b); else put(zero);
    put((a >> 8) & 0xffu); put((i << 16) >> 24); put((a << 3) << 4); put((a >> 20) >> 20);

    uint width = c % 33u, offset = b % (33u - width);
    put(bitfieldExtract(a, int(offset), int(width))); put(bitfieldExtract(i, int(offset), int(width)));
    put(bitfieldInsert(a, c, int(offset), int(width))); put(bitfieldInsert(a, b, int(zero), 32));
    put((a & 0xff00u) | (b & ~0xff00u)); put((a & c) | (b & ~c));
    put(bitCount(bitfieldReverse(a))); put(bitfieldReverse(b)); put(findLSB(a)); put(findMSB(a)); put(findMSB(i));

    put(clamp(i, -5, 300)); put(min(max(a, 9u), 3u)); put(min(max(a, b), c)); put(clamp(a, min(b, c), max(b, c)));
    put(i < j ? i : j); put(i < 0 ? -i : i); put(sign(i)); put(!(a < b) || a == 0u);
    put(all(lessThan(ROW.words, uvec4(c)))); put(!any(equal(ROW.words.xy, uvec2(c, 1u))));

    uvec4 v = ROW.words * 4u + uvec4(0u, 1u, 0u, 1u);
    put(v.wzyx / uvec4(1u, 2u, 4u, 8u)); put(mix(v, ROW.words, greaterThan(v, uvec4(a))));
}
