//! Compiles the stub into a flat image. It needs its own code model, panic strategy and linker script, which Cargo
//! can't give to one crate of a build, so this calls rustc directly.

use object::{Object, ObjectSection};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use stub_abi::layout::CODE;

/// Each depends only on those before it.
const LIBRARIES: [(&str, &str); 4] = [
    ("trace_record", "../trace/record/src"),
    ("syscall_table", "syscalls/src"),
    ("stub_abi", "abi/src"),
    ("x86_decode", "decode/src"),
];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let compile = |name: &str, source: &str, dependencies: &[(&str, &str)], options: &[&str]| {
        println!("cargo::rerun-if-changed={source}");
        let mut rustc = Command::new(env::var_os("RUSTC").expect("Cargo sets RUSTC"));
        rustc.args(["--edition=2024", "--crate-name", name, &format!("{source}/lib.rs")]);
        rustc.args(["-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1", "-Crelocation-model=static"]);
        // Calls then go straight to their target, not through a table.
        rustc.arg("-Crelro-level=off");
        rustc.arg("--out-dir").arg(&out).arg("-L").arg(&out).args(options);
        rustc.args(dependencies.iter().map(|(dependency, _)| format!("--extern={dependency}")));
        assert!(rustc.status().expect("rustc runs").success(), "{name} does not compile");
    };
    for (index, (name, source)) in LIBRARIES.into_iter().enumerate() {
        compile(name, source, &LIBRARIES[..index], &["--crate-type=rlib"]);
    }
    println!("cargo::rerun-if-changed=stub/link.ld");
    let link = format!("-Clink-args=-nostdlib -static -fuse-ld=bfd -Wl,--defsym=CODE={},-T,stub/link.ld", CODE.start);
    compile("stub", "stub/src", &LIBRARIES, &["--crate-type=bin", "--cfg=freestanding", "-Clto", &link]);

    let linked = fs::read(out.join("stub")).expect("rustc has written the stub");
    let linked = object::File::parse(&*linked).expect("the stub is ELF");
    let image = linked.section_by_name(".image").and_then(|section| section.data().ok()).expect("link.ld names it");
    fs::write(out.join("stub.image"), image).expect("OUT_DIR is writable");
}
