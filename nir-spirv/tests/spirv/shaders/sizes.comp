void main() {
    uint a = ROW.words.x, b = ROW.words.y;
    uint8_t byte = uint8_t(a), four = uint8_t(4);
    int16_t small = int16_t(b), minus = int16_t(-3);
    uint64_t wide = pack64(ROW.words.zw), big = 0x100000000ul;

    put(uint(byte * four + four)); put(uint(byte / four)); put(uint(uint8_t(uint16_t(byte))));
    put(uint(byte << uint8_t(b & 7u))); put(int(int8_t(byte) >> 2)); put(uint(uint8_t(a)));
    put(int(small - minus + minus * minus)); put(int(max(small, minus))); put(int(int64_t(small)));
    put(int(small >> int16_t(a & 15u)));
    put(wide / big); put(wide % big + big); put(wide << (b & 63u)); put(wide >> uint64_t(a & 63u));
    put((wide >> 16) & 0xfful); put(uint64_t(int64_t(wide) >> 32) & 0xfffful); put(wide * (1ul << (a & 63u)));
    put(unpack32(wide).y); put(pack32(unpack16(a).yx)); put(pack32(unpack8(b).wzyx));

    precise double d = double(ROW.floats.x) * 3.0lf, two = 2.0lf;
    precise double e = (d + two * two) / two - d;
    put(doubleBitsToUint64(e)); put(float(double(ROW.floats.y)));
    precise float16_t h = float16_t(a & 63u), one = 1.0hf;
    precise float16_t k = (h + (one + one)) * one - 0.5hf;
    put(float(k));
}
