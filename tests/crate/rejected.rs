//! The programs in `rejected/` are unsound, and must not compile. `make rejected` rewrites the
//! compiler's messages that are recorded beside them.

use std::fs;

#[test]
fn unsound_programs_do_not_compile() {
    trybuild::TestCases::new().compile_fail("rejected/*.rs");
}

/// Otherwise a rewritten record could accept a program that fails only for a typing mistake.
#[test]
fn each_record_has_the_error_that_its_programs_first_line_names() {
    let paths = fs::read_dir("rejected").unwrap();
    let programs: Vec<_> = paths
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "rs"))
        .collect();
    assert!(!programs.is_empty());
    for program in programs {
        let source = fs::read_to_string(&program).unwrap();
        let error = source.lines().next().unwrap().strip_prefix("// ").unwrap();
        let record = fs::read_to_string(program.with_extension("stderr")).unwrap();
        assert!(record.contains(error), "{program:?} does not get {error}");
    }
}
