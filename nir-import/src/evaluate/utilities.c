// What the macros and functions of C's and Mesa's headers compute, for the evaluator; no compiler reads this.
// `auto` takes the type of the value, as a macro does. Float modes are at their defaults, and a NaN has no payload.

bool true() { return 1; }
bool false() { return 0; }
float INFINITY() { return 1.0 / 0.0; }
float NAN() { return 0.0 / 0.0; }
double M_PI() { return 3.141592653589793; }
int64_t INT64_C(int64_t x) { return x; }
uint64_t UINT64_C(uint64_t x) { return x; }
bool nir_is_rounding_mode_rtz(int mode, int size) { return 0; }
bool nir_is_denorm_flush_to_zero(int mode, int size) { return 0; }

auto MIN2(auto x, auto y) { return x < y ? x : y; }
auto MAX2(auto x, auto y) { return y < x ? x : y; }
auto MIN3(auto x, auto y, auto z) { return MIN2(MIN2(x, y), z); }
auto MAX3(auto x, auto y, auto z) { return MAX2(MAX2(x, y), z); }
auto CLAMP(auto x, auto least, auto most) { return least < x ? MIN2(most, x) : least; }
auto SATURATE(auto x) { return CLAMP(x, 0.0f, 1.0f); }
int abs(int x) { return x < 0 ? -x : x; }
int64_t llabs(int64_t x) { return x < 0 ? -x : x; }

uint32_t BITFIELD_BIT(auto place) { return 1u << place; }
uint64_t BITFIELD64_BIT(auto place) { return 1ul << place; }
uint32_t BITFIELD_MASK(auto count) { return count == 32 ? -1 : ~(-1 << (count & 31)); }
uint64_t BITFIELD64_MASK(auto count) { return count == 64 ? -1 : ~(-1l << (count & 63)); }
uint32_t BITFIELD_RANGE(auto from, auto count) { return ~BITFIELD_MASK(from) & BITFIELD_MASK(from + count); }
uint64_t BITFIELD64_RANGE(auto from, auto count) { return ~BITFIELD64_MASK(from) & BITFIELD64_MASK(from + count); }
uint64_t u_uintN_max(unsigned size) { return -1ul >> (64 - size); }
int64_t u_intN_max(unsigned size) { return u_uintN_max(size) >> 1; }
int64_t u_intN_min(unsigned size) { return ~u_intN_max(size); }
int64_t util_mask_sign_extend(int64_t x, unsigned size) { return x << (64 - size) >> (64 - size); }
int64_t util_sign_extend(int64_t x, unsigned size) { return util_mask_sign_extend(x, size); }
bool util_is_power_of_two_or_zero(uint32_t x) { return !(x & (x - 1)); }
bool util_is_power_of_two_or_zero64(uint64_t x) { return !(x & (x - 1)); }
bool util_is_power_of_two_nonzero(uint32_t x) { return x && util_is_power_of_two_or_zero(x); }
bool util_is_power_of_two_nonzero64(uint64_t x) { return x && util_is_power_of_two_or_zero64(x); }
unsigned _mesa_unsigned_to_unsigned(unsigned x, unsigned size) { return MIN2(x, (unsigned)u_uintN_max(size)); }
int _mesa_signed_to_signed(int x, unsigned size) { return CLAMP(x, (int)u_intN_min(size), (int)u_intN_max(size)); }
bool util_add_check_overflow(auto x, auto y) { auto sum = x; sum += y; return y < 0 ? x < sum : sum < x; }
bool util_sub_check_overflow(auto x, auto y) { auto rest = x; rest -= y; return y < 0 ? rest < x : x < rest; }

uint32_t fui(_Float32 x) { return __bit_cast(uint32_t, x); }
uint64_t dui(double x) { return __bit_cast(uint64_t, x); }
_Float32 uif(uint32_t x) { return __bit_cast(_Float32, x); }
double uid(uint64_t x) { return __bit_cast(double, x); }
bool isnan(auto x) { return x != x; }
bool isinf(auto x) { return fabs(x) == INFINITY; }
bool isfinite(auto x) { return fabs(x) < INFINITY; }
bool isnormal(auto x) { return isfinite(x) && fabs(x) >= ldexp(1, sizeof(x) == 8 ? -1022 : -126); }
bool signbit(auto x) { return sizeof(x) == 8 ? dui(x) >> 63 : fui(x) >> 31; }
_Float32 copysignf(_Float32 x, _Float32 sign) { return signbit(sign) ? -fabs(x) : fabs(x); }
double copysign(double x, double sign) { return signbit(sign) ? -fabs(x) : fabs(x); }
double util_min_num(double x, double y) { return fmin(x, y); }
double util_max_num(double x, double y) { return fmax(x, y); }

_Float32 _mesa_half_to_float(uint16_t x) { return __bit_cast(_Float16, x); }
uint16_t _mesa_double_to_float16_rtne(double x) { return __bit_cast(uint16_t, (_Float16)x); }
uint16_t _mesa_double_to_float16_rtz(double x) { return __bit_cast(uint16_t, __toward_zero(_Float16, x)); }
uint16_t _mesa_float_to_half(_Float32 x) { return _mesa_double_to_float16_rtne(x); }
uint16_t _mesa_float_to_float16_rtne(_Float32 x) { return _mesa_double_to_float16_rtne(x); }
uint16_t _mesa_float_to_float16_rtz(_Float32 x) { return _mesa_double_to_float16_rtz(x); }
_Float32 _mesa_double_to_float_rtz(double x) { return __toward_zero(_Float32, x); }
_Float32 _mesa_bfloat16_bits_to_float(uint16_t x) { return uif(x << 16); }
uint16_t _mesa_float_to_bfloat16_bits_rte(_Float32 x) {
   return isnan(x) ? 0x7fc0 : (fui(x) + 0x7fff + (fui(x) >> 16 & 1)) >> 16;
}

nir_const_value nir_const_value_for_raw_uint(uint64_t x, unsigned size) { return x & u_uintN_max(size); }
double nir_const_value_as_float(nir_const_value x, unsigned size) {
   return size == 64 ? uid(x) : size == 32 ? uif(x) : _mesa_half_to_float(x);
}
