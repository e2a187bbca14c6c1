//! Shapes on which a careless optimiser takes quadratic time, or overflows its stack. `SPIRV_SCALE=N` multiplies them.

use nir_spirv::Module;

use crate::tools::{Shader, body, instructions, settled};

const VARIABLE: u16 = 59;
const PHI: u16 = 245;

fn scaled(size: usize) -> usize {
    size * std::env::var("SPIRV_SCALE").map_or(1, |factor| factor.parse().unwrap())
}

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

fn with_variables(count: usize, text: &str) -> Module {
    let variables = repeated(count, |i| format!("%cell{i} = OpVariable %local_uint Function;"));
    let reads = repeated(count, |i| format!("%end{i} = OpLoad %uint %cell{i}; OpStore %to_uint %end{i};"));
    let text = format!("%test = OpULessThan %bool %a %b; {text}; {reads}");
    settled(&Shader { variables: &variables, ..body(&text) }.assemble())
}

/// How many local variables and phis a module has.
fn counts(module: &Module) -> [usize; 2] {
    let count = |op| instructions(module).iter().filter(|it| it[0] as u16 == op).count();
    [count(VARIABLE) - 4, count(PHI)]
}

#[test]
fn many_variables_in_many_blocks() {
    let count = scaled(2000);
    let branch = |i| {
        format!(
            "OpStore %cell{i} %a; OpSelectionMerge %join{i} None; OpBranchConditional %test %then{i} %join{i}
            %then{i} = OpLabel; OpStore %cell{i} %b; OpBranch %join{i}; %join{i} = OpLabel;"
        )
    };
    assert_eq!(counts(&with_variables(count, &repeated(count, branch))), [0, count]);
}

#[test]
fn variables_stay_in_memory_where_their_phis_would_be_quadratic() {
    let nested = |depth, variables| {
        let open = repeated(depth, |i| {
            format!("OpSelectionMerge %join{i} None; OpBranchConditional %test %then{i} %join{i}; %then{i} = OpLabel;")
        });
        let stores = |value| repeated(variables, |i| format!("OpStore %cell{i} {value};"));
        let close = repeated(depth, |i| format!("OpBranch %join{0}; %join{0} = OpLabel;", depth - 1 - i));
        counts(&with_variables(variables, &format!("{}{open}{}{close}", stores("%a"), stores("%b"))))
    };
    let size = scaled(1000);
    assert_eq!(nested(size, 2), [0, 2 * size]);
    assert_eq!(nested(size, size), [size, 0]);
}

#[test]
fn long_chains_settle() {
    let count = scaled(2000);
    let chain = |first: &str, step: &dyn Fn(usize, usize) -> String, last: &str| {
        let text = format!("{first}; {}; {last}", repeated(count, |i| step(i, i + 1)));
        settled(&body(&text).assemble()).arithmetic_count()
    };
    // Each count is known only once the shift before it is folded.
    let shift =
        |i, next| format!("%k{i} = OpBitwiseAnd %uint %c{i} %u4; %c{next} = OpShiftLeftLogical %uint %u4 %k{i};");
    assert_eq!(chain("%c0 = OpCopyObject %uint %u1", &shift, &format!("OpStore %to_uint %c{count}")), 0);
    // Each pair of carried instructions is equal only once the pair before it is merged.
    let twin = |name, i, next| {
        format!("%{name}s{i} = OpFAdd %float %{name}{i} %y; %{name}{next} = OpExtInst %float %glsl Tan %{name}s{i};")
    };
    let last = format!("OpStore %to_float %p{count}; OpStore %to_float %q{count}");
    let twins = |i, next| twin("p", i, next) + &twin("q", i, next);
    assert_eq!(chain("%p0 = OpCopyObject %float %x; %q0 = OpFMul %float %x %f1", &twins, &last), 2 * count);
}
