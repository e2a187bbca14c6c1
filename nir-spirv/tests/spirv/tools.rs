//! Khronos's tools, and the checks that every optimised module must pass.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use nir_spirv::{Error, Growth, Module};
use rules_dsl::internal::Interpreter;
use rules_dsl::{Embedded, RuleSet};

/// Runs a tool in a folder that holds `input` as `name`. Returns the file `out`, or else what the tool said.
fn run(tool: &str, package: &str, name: &str, input: &[u8], arguments: &[&str]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), input).unwrap();
    let output = Command::new(tool).args(arguments).arg(name).current_dir(&folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run `{tool}`; install the package {package}: {error}"));
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(fs::read(folder.path().join("out")).unwrap_or_default()) } else { Err(said) }
}

/// The extension of `name` gives the stage.
pub fn compile(name: &str, source: &str, arguments: &[&str]) -> Module {
    let arguments = [&["-V", "-o", "out"], arguments].concat();
    let bytes = run("glslangValidator", "glslang-tools", name, source.as_bytes(), &arguments);
    Module::from_bytes(&bytes.unwrap_or_else(|said| panic!("{said}\n{source}"))).unwrap()
}

/// A compute shader in GLSL, less its first line.
pub fn compile_main(source: &str) -> Module {
    compile("in.comp", &format!("#version 450\n{source}"), &["--target-env", "vulkan1.2"])
}

/// The library's result for [`compile_main`].
pub fn compiled(source: &str) -> Listing {
    Listing(disassemble(&optimised(&compile_main(source))))
}

pub fn assemble(text: &str) -> Module {
    let arguments = ["--target-env", "spv1.5", "--preserve-numeric-ids", "-o", "out"];
    let bytes = run("spirv-as", "spirv-tools", "in", text.as_bytes(), &arguments);
    Module::from_bytes(&bytes.unwrap_or_else(|said| panic!("{said}\n{text}"))).unwrap()
}

/// One instruction a line, with no indentation.
pub fn disassemble(module: &Module) -> String {
    let arguments = ["--no-header", "--no-indent", "-o", "out"];
    let text = run("spirv-dis", "spirv-tools", "in", &module.to_bytes(), &arguments).unwrap();
    // Not every version shows the name of the import, which has the first id.
    String::from_utf8(text).unwrap().replace(" %1 ", " %glsl ")
}

pub fn validate(module: &Module) {
    validate_for("vulkan1.3", module);
}

pub fn validate_for(environment: &str, module: &Module) {
    if let Err(said) = run("spirv-val", "spirv-tools", "in", &module.to_bytes(), &["--target-env", environment]) {
        panic!("{said}\n{}", disassemble(module));
    }
}

/// The words of each instruction.
pub fn instructions(module: &Module) -> Vec<&[u32]> {
    let mut rest = &module.words()[5..];
    std::iter::from_fn(|| rest.split_off(..*rest.first()? as usize >> 16)).collect()
}

/// The library's result, for a module that the validator cannot read.
pub fn settled(module: &Module) -> Module {
    let mut result = module.clone();
    result.optimise().unwrap();
    let again = Module::from_bytes(&nir_spirv::optimise(&result.to_bytes()).unwrap()).unwrap();
    assert!(
        again.words() == result.words(),
        "a second run changes\n{}\ninto\n{}",
        disassemble(&result),
        disassemble(&again)
    );
    assert!(result.arithmetic_count() <= module.arithmetic_count());
    let capabilities = |module| instructions(module).into_iter().filter(|it| it[0] as u16 == 17).collect::<Vec<_>>();
    assert_eq!(capabilities(&result), capabilities(module));
    result
}

/// The library's result.
pub fn optimised(module: &Module) -> Module {
    let result = settled(module);
    validate(&result);
    result
}

/// The result of other rules, which may be lowerings.
pub fn rewritten(module: &Module, rules: &str) -> Result<Module, Error> {
    static STANDARD: LazyLock<RuleSet> = LazyLock::new(|| {
        let files = nir_core::__prelude::FILES;
        rules_dsl::check(&Embedded(files), files[0].0.as_ref(), None).unwrap().set
    });
    let checked = rules_dsl::check(&Embedded(&[("test.rules", rules)]), "test.rules".as_ref(), Some(&STANDARD));
    let set = checked.unwrap().into_result().unwrap_or_else(|errors| panic!("{errors}"));
    let options = set.option_values([]).unwrap();
    let pass = Interpreter::new(&set, &set.passes[0], &options, nir_core::__prelude::CONDITIONS).unwrap();
    let mut result = module.clone();
    result.optimise_with(&[pass], Growth::Allowed, None)?;
    validate(&result);
    Ok(result)
}

/// A compute shader in assembly. Its body can read `%a` and `%b` (`%uint`), `%x` and `%y` (`%float`) and `%v`
/// (`%v4float`), and store to `%to_uint`, `%to_float`, `%to_bool` and `%to_v4float`.
#[derive(Clone, Copy, Default)]
pub struct Shader<'a> {
    pub capabilities: &'a str,
    pub modes: &'a str,
    pub decorations: &'a str,
    pub declarations: &'a str,
    pub variables: &'a str,
    pub body: &'a str,
}

impl Shader<'_> {
    /// `;` parts instructions too. Each `%id` that begins one of the body gets its name as an `OpName`.
    pub fn assemble(self) -> Module {
        let Shader { capabilities, modes, decorations, declarations, variables, body } = self;
        let defined = [variables, body].into_iter().flat_map(|text| text.split([';', '\n']));
        let names = defined.filter_map(|line| line.trim().strip_prefix('%')?.split(' ').next());
        let names = names.chain(["a", "b", "x", "y", "v", "to_uint", "to_float", "to_bool", "to_v4float"]);
        let names: String = names.map(|name| format!("OpName %{name} \"{name}\"\n")).collect();
        let text = format!(
            r#"OpCapability Shader; {capabilities}
            %glsl = OpExtInstImport "GLSL.std.450"; OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %to_uint %to_float %to_bool %to_v4float
            OpExecutionMode %main LocalSize 1 1 1; {modes}
            OpName %glsl "glsl"; {names}; {decorations}
            %void = OpTypeVoid; %signature = OpTypeFunction %void; %bool = OpTypeBool
            %uint = OpTypeInt 32 0; %float = OpTypeFloat 32; %v4float = OpTypeVector %float 4
            %u0 = OpConstant %uint 0; %u1 = OpConstant %uint 1; %u4 = OpConstant %uint 4; %u31 = OpConstant %uint 31
            %f0 = OpConstant %float 0; %f1 = OpConstant %float 1; %f2 = OpConstant %float 2; %f3 = OpConstant %float 3
            %uint_pointer = OpTypePointer Private %uint; %to_uint = OpVariable %uint_pointer Private
            %float_pointer = OpTypePointer Private %float; %to_float = OpVariable %float_pointer Private
            %bool_pointer = OpTypePointer Private %bool; %to_bool = OpVariable %bool_pointer Private
            %v4float_pointer = OpTypePointer Private %v4float; %to_v4float = OpVariable %v4float_pointer Private
            %local_uint = OpTypePointer Function %uint; {declarations}
            %main = OpFunction %void None %signature; %entry = OpLabel; {variables}
            %a = OpLoad %uint %to_uint Volatile; %b = OpLoad %uint %to_uint Volatile
            %x = OpLoad %float %to_float Volatile; %y = OpLoad %float %to_float Volatile
            %v = OpLoad %v4float %to_v4float Volatile
            {body}
            OpReturn; OpFunctionEnd"#
        );
        assemble(&text.replace(';', "\n"))
    }

    pub fn optimised(self) -> Listing {
        Listing(disassemble(&optimised(&self.assemble())))
    }
}

pub fn body(body: &str) -> Shader<'_> {
    Shader { body, ..Shader::default() }
}

pub struct Listing(pub String);

impl Listing {
    /// Each of the parts, between `;`, is in it.
    #[track_caller]
    pub fn has(&self, parts: &str) -> &Self {
        parts.split(';').for_each(|part| assert!(self.0.contains(part.trim()), "no `{part}` in\n{}", self.0));
        self
    }

    #[track_caller]
    pub fn lacks(&self, parts: &str) -> &Self {
        parts.split(';').for_each(|part| assert!(!self.0.contains(part.trim()), "`{part}` in\n{}", self.0));
        self
    }

    #[track_caller]
    pub fn counts(&self, part: &str, count: usize) -> &Self {
        assert_eq!(self.0.matches(part).count(), count, "`{part}` in\n{}", self.0);
        self
    }
}
