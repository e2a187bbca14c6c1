void main() {
    precise float x = ROW.floats.x, y = ROW.floats.y, t = ROW.floats.z, r;
    precise float zero = 0.0, one = 1.0, third = one / 3.0;
    precise vec4 v = ROW.floats, w;

    // Each of these would change under an inexact rule.
    r = x + zero; put(r);
    r = x * zero; put(r);
    r = (x + y) - x; put(r);
    r = (x + 1e8) + -1e8; put(r);
    r = x / 3.0; put(r);
    r = x * third * 3.0; put(r);
    r = x * y + x * t; put(r);
    r = x * (one - t) + y * t; put(r);
    r = one / sqrt(abs(x) + one); put(r);
    r = float(int(y * 0.001)); put(r);
    r = zero - x; put(r);

    r = -(-x) * one - (-y); put(r);
    r = -x * -y; put(r);
    r = mod(x, 3.0) + fract(y) + floor(floor(t)) + ceil(x) + trunc(y) + roundEven(t) + sign(x); put(r);
    r = clamp(x, zero, one) + min(max(y, 2.0), -2.0) + 5.0; put(r);
    r = dot(v, vec4(one, third, one, zero)); put(r);
    w = v * third + v.wzyx * vec4(one, -one, zero, 2.0); put(w);
    w = mat4(v, v.yzwx, w, vec4(one)) * v; put(w);

    precise float odd = uintBitsToFloat(ROW.words.x | 0x7f800000u);
    put(isnan(odd)); put(isinf(odd)); put(!(odd < x)); put(odd != x); put(!(odd >= y) || odd == t);
    put(x < t || y < t); put(x == zero && y == zero);
    put(packHalf2x16(vec2(one, 0.5))); put(unpackUnorm4x8(ROW.words.y)); put(packSnorm2x16(v.xy));
}
