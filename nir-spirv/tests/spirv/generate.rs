//! Random compute shaders whose every result is defined, and whose floats are `precise`.

use fastrand::Rng;

const INTEGERS: [&str; 8] = ["uint", "int", "uvec4", "ivec2", "uint8_t", "int16_t", "uint64_t", "int64_t"];
const NUMBERS: [i64; 16] = [0, 0, 1, 1, -1, 2, 3, 4, 7, 8, 16, 24, 31, 255, 0xffff, 0x7fff_ff00];
const FLOATS: [&str; 8] = ["0.0", "1.0", "-1.0", "2.0", "0.5", "3.0", "-0.1", "100.0"];
/// Of each type. The last starts as a constant, which glslang does not fold.
const VARIABLES: usize = 3;

struct Generator {
    rng: Rng,
    /// The integer types of this shader.
    types: Vec<&'static str>,
    /// Expressions so far, by type: rules need operands that repeat.
    seen: Vec<(&'static str, String)>,
    loops: usize,
}

pub fn shader(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let types = vec!["uint", INTEGERS[seed as usize % 7 + 1], INTEGERS[rng.usize(..4)]];
    let distinct: Vec<&str> = INTEGERS.into_iter().filter(|ty| types.contains(ty)).collect();
    let mut generator = Generator { rng, types, seen: Vec::new(), loops: 0 };
    let (mut start, mut end) = (String::new(), String::new());
    for index in 0..VARIABLES {
        let is_last = index + 1 == VARIABLES;
        for &ty in &distinct {
            let input = if ty.contains("64") { "pack64(ROW.words.zw) + ROW.words" } else { "ROW.words" };
            let lanes = if ty.contains("vec") { ["xyzw", "wzyx"][index % 2] } else { ["x", "y"][index % 2] };
            let value = if is_last { generator.number(ty) } else { format!("{ty}({input}.{lanes})") };
            start += &format!("{ty} {ty}_{index} = {value};\n");
            let shown = match ty {
                "ivec2" => format!("uvec4({ty}_{index}, 0, 0)"),
                "uvec4" => format!("{ty}_{index}"),
                _ => format!("uint64_t({ty}_{index})"),
            };
            end += &format!("put({shown});\n");
        }
        let value = if is_last { generator.pick(&FLOATS).to_owned() } else { format!("ROW.floats[{index}]") };
        start += &format!("precise float float_{index} = {value};\n");
        end += &format!("put(float_{index});\n");
    }
    format!("void main() {{\n{start}uint sum = 0u;\n{}{end}put(sum);\n}}\n", generator.statements(14, 2))
}

fn bits(ty: &str) -> u32 {
    ty.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok().filter(|&bits| bits >= 8).unwrap_or(32)
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn integer_type(&mut self) -> &'static str {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn variable(&mut self, ty: &str) -> String {
        format!("{ty}_{}", self.rng.usize(..VARIABLES))
    }

    fn number(&mut self, ty: &str) -> String {
        format!("{ty}({})", self.pick(&NUMBERS))
    }

    fn statements(&mut self, count: usize, depth: u32) -> String {
        (0..count).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.integer_type();
        let (target, value) = (self.variable(ty), self.integer(ty, 3));
        match self.rng.u32(if depth == 0 { 3..12 } else { 0..12 }) {
            0 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.test(2),
                self.statements(2, depth - 1),
                self.statement(depth - 1)
            ),
            1 => {
                self.loops += 1;
                let (i, leave) = (format!("i{}", self.loops), self.pick(&["break", "continue"]));
                let [first, second] = [(); 2].map(|()| self.statement(depth - 1));
                format!(
                    "for (uint {i} = 0u; {i} < (ROW.words.w & 3u); {i}++) {{\n{first}if ({}) {leave};\n{second}}}\n",
                    self.test(1)
                )
            }
            2 => {
                let [first, second, third] = [(); 3].map(|()| self.statement(depth - 1));
                format!(
                    "switch ({} & 3u) {{\ncase 0u: {first}case 2u: {second}break;\ndefault: {third}}}\n",
                    self.integer("uint", 1)
                )
            }
            3 | 4 => format!("{} = clamp({}, -1000.0, 1000.0);\n", self.variable("float"), self.float(3)),
            5 if ty.contains("vec") => format!("{target}[{} & 1u] = {value}.y;\n", self.integer("uint", 1)),
            6 if ty.contains("vec") => format!("{target}.yx = {value}.xy;\n"),
            5..8 => format!("{target} += {value};\n"),
            _ => format!("sum = sum * 31u + uint({value});\n"),
        }
    }

    fn test(&mut self, depth: u32) -> String {
        let (ty, order) = (self.integer_type(), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
        match self.rng.u32(if depth == 0 { 2..6 } else { 0..6 }) {
            0 => format!("!{}", self.test(depth - 1)),
            1 => {
                format!("({} {} {})", self.test(depth - 1), self.pick(&["&&", "||", "^^", "=="]), self.test(depth - 1))
            }
            2 => format!("({} {order} {})", self.variable("float"), self.float(0)),
            _ => {
                let (a, b) = (self.integer(ty, depth), self.integer(ty, depth));
                let reduction = self.pick(&["any(lessThan", "all(equal", "!all(greaterThanEqual"]);
                if ty.contains("vec") { format!("{reduction}({a}, {b}))") } else { format!("({a} {order} {b})") }
            }
        }
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> String {
        if depth == 0 {
            let earlier = self.seen.iter().rev().take(6).find(|(its, text)| *its == ty && text.len() < 120).cloned();
            return match (self.rng.u32(..5), earlier) {
                (0, Some((_, text))) => text,
                (0..3, _) => self.variable(ty),
                _ => self.number(ty),
            };
        }
        let lower = self.rng.u32(..depth);
        let (a, b) = (self.integer(ty, depth - 1), self.integer(ty, lower));
        let (top, is_signed) = (bits(ty) - 1, ty.starts_with('i'));
        let text = match self.rng.u32(..17) {
            0..6 => format!("{a} {} {b}", self.pick(&["+", "-", "*", "&", "|", "^"])),
            6 => format!("{}{a}", self.pick(&["-", "~"])),
            7 => format!("{a} {} {}", self.pick(&["<<", ">>"]), self.pick(&[0, 1, 3, 8, 16, 24, 31, 32]) & top),
            8 => format!("{a} {} ({b} & {ty}({top}))", self.pick(&["<<", ">>"])),
            9 => format!("{a} / {ty}({})", self.pick(&[1, 2, 3, 8, 10, 64])),
            // Vulkan leaves the remainder of a negative number undefined.
            10 => format!("({a} & {ty}({})) % (({b} & {ty}(15)) + {ty}(1))", if is_signed { 0x7f } else { -1 }),
            11 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            12 => format!("{} ? {a} : {b}", self.test(depth - 1)),
            13 if bits(ty) == 32 => {
                format!("bitfieldExtract({a}, {}, {})", self.pick(&[0, 8, 16]), self.pick(&[0, 1, 8, 16]))
            }
            13 | 14 => {
                let other = self.integer_type();
                format!("{}{}", self.integer(other, depth - 1), if other.contains("vec") { ".y" } else { "" })
            }
            15 if ty.contains("vec") => format!("{a}.y, {b}.{}", if ty == "uvec4" { "wxx" } else { "x" }),
            15 => format!("int({})", self.variable("float")),
            _ => self.test(depth - 1),
        };
        self.seen.push((ty, format!("{ty}({text})")));
        format!("{ty}({text})")
    }

    fn float(&mut self, depth: u32) -> String {
        if depth == 0 {
            return if self.rng.bool() { self.variable("float") } else { format!("({})", self.pick(&FLOATS)) };
        }
        let lower = self.rng.u32(..depth);
        let (a, b) = (self.float(depth - 1), self.float(lower));
        match self.rng.u32(..9) {
            0..4 => format!("({a} {} {b})", self.pick(&["+", "-", "*"])),
            4 => format!("({a} / (abs({b}) + 1.0))"),
            5 => format!("{}({a})", self.pick(&["-", "abs", "floor", "trunc"])),
            // Drivers differ in which of two zeros is the lesser.
            6 => format!("{}({a}, {})", self.pick(&["min", "max"]), self.pick(&FLOATS[1..])),
            7 => format!("({} ? {a} : {b})", self.test(0)),
            _ => format!("float({} & 255u)", self.integer("uint", 1)),
        }
    }
}
