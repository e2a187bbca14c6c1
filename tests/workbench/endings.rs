//! How commands end when the world around them fails.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{folder, install_solver, run, shader, succeed};

/// Each writes to standard output.
const PRINTERS: &[&str] = &[
    "check wrong.rules --format json",
    "prove r.rules --no-solver --no-cache --format json",
    "--help",
    "opt s.nir --rules r.rules --trace --format json",
    "why r.rules:1 s.nir",
];

/// Each writes to standard output, or to the file after `-o`.
pub const WRITERS: &[&str] = &[
    "opt s.nir",
    "expand r.rules",
    "report s.nir",
    "report s.nir --format html",
    "import mesa.py",
    "coverage s.nir --rules r.rules --format lcov",
    "suggest s.nir --rules none.rules --size 2 --min-saved 1 --no-solver --no-cache",
];

const MESA: &str = "import nir_algebraic\nnir_algebraic.AlgebraicPass('p', [(('ineg', ('ineg', 'a')), 'a')])\n";

/// Needs a solver.
const HARD: &str = "%3:32 = ior %0, %1; %4:32 = iand %0, %1; %5:32 = isub %3, %4";

pub fn place() -> TempDir {
    folder(&[
        ("r.rules", "(('ineg', ('ineg', a)), a),"),
        ("hard.rules", "(('isub', ('ior', a, b), ('iand', a, b)), ('ixor', a, b)),"),
        ("wrong.rules", "(('ineg', a), b),"),
        ("none.rules", ""),
        ("mesa.py", MESA),
        ("s.nir", &shader("f", "%3:32 = ineg %0; %4:32 = ineg %3")),
        ("hard.nir", &shader("f", HARD)),
        ("out", "old"),
        ("temporary/.keep", ""),
    ])
}

/// The command line, after a line of shell.
pub fn command(place: &TempDir, before: &str, arguments: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{before}\nexec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_nir-rules")]);
    command.args(arguments.split(' ')).current_dir(place).env("TMPDIR", place.path().join("temporary"));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

pub fn ending(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// Every plain file, with its contents.
pub fn contents(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|it| it.file_type().is_file()).map(|it| (it.path().into(), fs::read(it.path()).unwrap())).collect()
}

fn closed_pipe() -> io::PipeWriter {
    io::pipe().unwrap().1
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn a_closed_pipe_ends_a_command_in_silence() {
    let place = place();
    for arguments in PRINTERS.iter().chain(WRITERS) {
        let ended = ending(command(&place, "", arguments).stdout(closed_pipe()));
        assert_eq!(ended, (Some(2), String::new()), "{arguments}");
    }
}

#[test]
fn a_full_disk_is_an_error_on_either_stream() {
    let place = place();
    for arguments in PRINTERS.iter().chain(WRITERS) {
        let (status, errors) = ending(command(&place, "", arguments).stdout(full_disk()));
        assert!(status == Some(2) && errors.starts_with("error: cannot write"), "{arguments}: {errors}");
    }
    let before = contents(&place);
    for arguments in
        ["check wrong.rules", "prove r.rules --no-solver --no-cache", "opt s.nir --trace -o out", "opt absent"]
    {
        assert_eq!(ending(command(&place, "", arguments).stderr(full_disk())).0, Some(2), "{arguments}");
        assert_eq!(ending(command(&place, "", arguments).stderr(closed_pipe())).0, Some(2), "{arguments}");
    }
    assert_eq!(contents(&place), before);
}

#[test]
fn a_file_that_cannot_be_written_stays_as_it_was() {
    let place = place();
    let before = contents(&place);
    let with_output = WRITERS.iter().map(|arguments| format!("{arguments} -o out"));
    for arguments in with_output.chain(["opt s.nir --out-dir .".to_owned()]) {
        let (status, errors) = ending(&mut command(&place, "ulimit -f 0", &arguments));
        assert!(status == Some(2) && errors.starts_with("error: cannot write"), "{arguments}: {errors}");
        assert_eq!(contents(&place), before, "{arguments}");
    }
    // Python's own record is too long for this limit, which is in blocks of 512 bytes.
    fs::write(place.path().join("long.py"), MESA.replace(")])", ")] * 2000)")).unwrap();
    let (before, (status, errors)) = (contents(&place), ending(&mut command(&place, "ulimit -f 64", "import long.py")));
    assert!(status == Some(2) && errors.starts_with("error: cannot write"), "{errors}");
    // A verdict that cannot be kept is still given.
    assert_eq!(ending(&mut command(&place, "ulimit -f 0", "prove r.rules --no-solver --cache cache")).0, Some(0));
    assert_eq!(contents(&place), before);
}

/// With `SIGHUP` at its default, even if the tests run under `nohup`.
fn start(place: &TempDir, arguments: &str) -> Child {
    command(place, r#"exec env --default-signal=HUP "$0" "$@""#, arguments).process_group(0).spawn().unwrap()
}

/// Sends a signal to the child's group as a terminal does, or to the child alone, and waits for it to die of that.
fn interrupt(child: Child, signal: i32, whole_group: bool) {
    let target = format!("{}{}", if whole_group { "-" } else { "" }, child.id());
    assert!(Command::new("/bin/sh").args(["-c", &format!("kill -{signal} {target}")]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    // Python may be seen to die of the signal before that reaches the command.
    let saw_python_die = whole_group && errors.starts_with("error: `python3` stopped");
    assert!(
        saw_python_die || output.status.signal() == Some(signal) && errors.is_empty(),
        "{}: {errors}",
        output.status
    );
}

fn make_pipe(place: &TempDir, name: &str) -> PathBuf {
    let path = place.path().join(name);
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    path
}

const SUGGEST: &str = "suggest hard.nir --rules none.rules --size 3 --min-saved 1 --solver ./solver --cache cache";

#[test]
fn a_signal_ends_the_solver_and_python_and_leaves_no_file() {
    let place = place();
    let held = make_pipe(&place, "held");
    install_solver(&place, "sleep 1000 > held");
    fs::write(place.path().join("slow.py"), "import time\nheld = open('held', 'w')\ntime.sleep(1000)\n").unwrap();
    let before = contents(&place);
    for arguments in
        ["prove hard.rules --solver ./solver --cache cache", &format!("{SUGGEST} -o out"), "import slow.py -o out"]
    {
        for (signal, whole_group) in [(1, true), (1, false), (2, true), (15, false)] {
            let child = start(&place, arguments);
            // Opening waits for the child's child to start, and reading for it to end.
            let mut pipe = File::open(&held).unwrap();
            interrupt(child, signal, whole_group);
            assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
            assert_eq!(contents(&place), before, "{arguments}");
        }
    }
}

#[test]
fn ctrl_c_in_the_middle_of_a_corpus_replaces_no_file() {
    let place = place();
    let (slow, before) = (make_pipe(&place, "z.nir"), contents(&place));
    for name in ["opt", "report", "coverage", "suggest"] {
        let child = start(&place, &format!("{name} s.nir z.nir -o out"));
        let _pipe = File::options().write(true).open(&slow).unwrap();
        interrupt(child, 2, true);
        assert_eq!(contents(&place), before, "{name}");
    }
}

#[test]
fn a_hang_up_that_was_ignored_at_the_start_stays_so() {
    let place = place();
    let slow = make_pipe(&place, "z.nir");
    let mut child = command(&place, "trap '' HUP", "opt z.nir -o out").spawn().unwrap();
    let mut pipe = File::options().write(true).open(slow).unwrap();
    assert!(Command::new("/bin/sh").args(["-c", &format!("kill -HUP {}", child.id())]).status().unwrap().success());
    pipe.write_all(b"func @f {\n}\n").unwrap();
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert_eq!(fs::read(place.path().join("out")).unwrap(), b"func @f {\n}\n");
}

#[test]
fn ctrl_c_among_many_small_files_leaves_only_whole_ones() {
    let place = place();
    fs::create_dir(place.path().join("many")).unwrap();
    (0..400).for_each(|index| {
        _ = fs::copy(place.path().join("s.nir"), place.path().join(format!("many/{index}.nir"))).unwrap()
    });
    let (_last, whole) = (make_pipe(&place, "last.nir"), succeed(&place, "opt s.nir").out);
    for round in 0..5 {
        let (child, results) =
            (start(&place, &format!("opt many last.nir --out-dir {round}")), place.path().join(round.to_string()));
        while !results.join("0.nir").exists() {
            std::thread::yield_now();
        }
        interrupt(child, 2, true);
        for (path, bytes) in contents(results) {
            assert!(path.extension().is_some_and(|it| it == "nir") && bytes == whole.as_bytes(), "{}", path.display());
        }
    }
}

#[test]
fn a_solver_that_crashes_after_its_answer_proves_nothing() {
    let place = place();
    install_solver(&place, "printf '(:rlimit 0)\\nunsat\\n'; kill -KILL $$");
    let before = contents(&place);
    let ran = run(&place, "prove hard.rules --solver ./solver --cache cache");
    assert!(ran.status == 1 && ran.errors.contains("the solver failed: it stopped"), "{}", ran.errors);
    let suggested = succeed(&place, SUGGEST);
    assert!(suggested.out.is_empty() && suggested.errors.contains("1 unproved"), "{}", suggested.errors);
    assert_eq!(contents(&place), before);
}

#[test]
fn a_damaged_cache_changes_no_suggestion() {
    let (place, command) =
        (place(), "suggest hard.nir --rules none.rules --size 3 --min-saved 1 --no-solver --cache cache");
    let expected = succeed(&place, command);
    let entries = contents(place.path().join("cache"));
    assert!(!entries.is_empty() && expected.errors.contains("1 unproved"), "{}", expected.errors);
    let forge = |(path, bytes): &(PathBuf, Vec<u8>)| fs::write(path, [&bytes[..65], b"\"Holds\""].concat());
    let block = |(path, _): &(PathBuf, Vec<u8>)| fs::remove_file(path).and_then(|()| fs::create_dir(path));
    for damage in [forge, block] {
        entries.iter().try_for_each(damage).unwrap();
        let ran = succeed(&place, command);
        assert_eq!((&ran.out, &ran.errors), (&expected.out, &expected.errors));
    }
    assert_eq!(contents(place.path().join("cache")), []);
}
