//! What a shader's author wrote on purpose, and inexact rules must not undo.

use crate::tools::{Shader, body, compiled};

const BUFFER: &str = "layout(binding = 0) buffer B { float x, y, t, r, other; };";

#[test]
fn what_a_test_for_nan_or_infinity_reads_keeps_them() {
    for reader in [
        "%k = OpIsNan %bool %p; OpStore %to_bool %k",
        "%k = OpIsInf %bool %p; OpStore %to_bool %k",
        "%k = OpFUnordNotEqual %bool %p %p; OpStore %to_bool %k",
        "%k = OpFOrdEqual %bool %p %infinity; OpStore %to_bool %k",
        "%k = OpExtInst %float %glsl NMin %p %y; OpStore %to_float %k",
        "%k = OpExtInst %float %glsl NMax %y %p; OpStore %to_float %k",
        "%k = OpExtInst %float %glsl NClamp %p %f0 %f2; OpStore %to_float %k",
        "%k = OpExtInst %float %glsl NClamp %p %y %f2; OpStore %to_float %k",
        "%e = OpExtInst %float %glsl Atan %p; %k = OpIsNan %bool %e; OpStore %to_bool %k",
    ] {
        let text = format!(
            "%q = OpFDiv %float %x %x; %z = OpFMul %float %y %f0; %p = OpFAdd %float %q %z; {reader}
            %free = OpFDiv %float %y %y; %bits = OpBitcast %uint %free; OpStore %to_uint %bits"
        );
        Shader { declarations: "%infinity = OpConstant %float 0x1p+128", ..body(&text) }
            .optimised()
            .has("%q = OpFDiv; %z = OpFMul")
            .lacks("%free");
    }
}

#[test]
fn a_nan_is_followed_through_calls_and_memory() {
    for source in [
        "bool bad(float c) { return isnan(c); } void main() { float a = x; r = bad(a / a) ? 0.0 : 1.0; }",
        "bool bad(const float c) { return c != c; } void main() { float a = x; r = bad(a / a) ? 0.0 : 1.0; }",
        "float ratio(float a) { return a / a; } void main() { r = isnan(ratio(x)) ? 0.0 : 1.0; }",
        "void ratio(float a, out float c) { c = a / a; } void main() { float c; ratio(x, c); r = isinf(c) ? 0.0 : 1.0; }",
        "float all[2]; void main() { float a = x; all[1] = a / a; r = isnan(all[int(y)]) ? 0.0 : 1.0; }",
        "void main() { float a = x, b = y; t = a / a; other = b / b; r = isnan(t) ? 0.0 : 1.0; }",
    ] {
        compiled(&format!("{BUFFER} {source}")).counts("OpFDiv", 1);
    }
}

#[test]
fn a_minimum_that_a_test_reads_keeps_its_kind() {
    compiled(&format!("{BUFFER} void main() {{ float a = x; r = isnan(min(a, y)) ? 0.0 : a; }}")).has("FMin");
}

#[test]
fn what_a_rounding_reads_is_computed_as_written() {
    for (step, quotients) in [
        ("round(q)", 1),
        ("round(q + y)", 1),
        ("down(q + y)", 1),
        ("modf(q, t)", 1),
        ("down(q)", 1),
        ("floor(vec2(q, y)).x", 1),
        ("float(int(q))", 1),
        ("q", 0),
    ] {
        let main = format!("void main() {{ float q = x / 41.0; r = {step}; }}");
        compiled(&format!("{BUFFER} float down(float a) {{ return floor(a); }} {main}")).counts("OpFDiv", quotients);
    }
    compiled(&format!("{BUFFER} void main() {{ float s = t; r = floor(x * (1.0 - s) + y * s); }}")).lacks("FMix");
}

#[test]
fn an_explicit_fma_is_never_regrouped() {
    compiled(&format!("{BUFFER} void main() {{ float a = x; r = fma(a * 3.0, 5.0, y); }}"))
        .has("OpFMul; Fma; %float_5")
        .lacks("NoContraction");
    // What an exact rule makes of it must not be regrouped in the next round.
    compiled(&format!("{BUFFER} void main() {{ r = fma(fma(x, 1.0, 3.0), 1.0, 5.0); }}"))
        .counts("OpFAdd", 2)
        .counts("NoContraction", 2);
}

#[test]
fn an_index_of_relaxed_precision_keeps_its_clamp() {
    for (precision, clamps) in [("mediump", 1), ("highp", 0)] {
        let main = format!("{precision} float v = x, t = clamp(v, 0.0, 1.0) * 15.999; index = min(int(t), 15);");
        compiled(&format!(
            "layout(binding = 0) buffer B {{ highp float x; highp int index; }}; void main() {{ {main} }}"
        ))
        .counts("SMin", clamps);
    }
}

#[test]
fn relaxed_arithmetic_is_not_regrouped_where_halves_could_overflow() {
    for (precision, products) in [("mediump", 2), ("highp", 1)] {
        for result in ["a * b + a * c", "a * 300.0 * 300.0"] {
            let main = format!("{precision} float a = x, b = y, c = t, d = {result}; r = d;");
            compiled(&format!("{BUFFER} void main() {{ {main} }}")).counts("OpFMul", products);
        }
    }
}
