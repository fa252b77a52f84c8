//! Programs that were not written for these tests.

use crate::round_trip::Case;

const GIT: &str = r#"
git init -q -b main .
git config user.name Tester; git config user.email tester@example.org
for subject in first second; do date +%N > file; git add file; git commit -qm $subject; done
git gc -q
git log --format='%s%n~ %H'"#;

const MAKE: &str = r#"
for name in a b c d; do echo "int $name(void) { return 1; }" > $name.c; done
echo 'int a(), b(), c(), d(); int main(void) { return a() + b() + c() + d(); }' > main.c
echo 'main: main.o a.o b.o c.o d.o' > Makefile
make -j3 | sed 's/^/~ /'
./main || echo $?"#;

const SQLITE: &str = "
import sqlite3, threading
def connect(): return sqlite3.connect('db', isolation_level=None, timeout=50)
def fill():
    own = connect()
    for _ in range(20): own.execute('insert into t values (random())')
db = connect()
db.execute('pragma journal_mode=wal')
db.execute('create table t(n)')
threads = [threading.Thread(target=fill) for _ in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print('%d\\n~ %d' % db.execute('select count(*), max(n) from t').fetchone())";

const PYTHON_LIBRARIES: &str = "
import hashlib, ssl, subprocess, time
print(hashlib.sha256(b'').hexdigest()[:8])
print('~', ssl.RAND_bytes(8), hash('text'), id(ssl), time.time(), subprocess.check_output(['date', '+%N']))";

const WRITE_SCRIPT: &str =
    r#"printf '#!/bin/sh -e\necho "${0##*/} $1"; echo "~ $$"\n' > script; chmod +x script; exec "$@""#;

fn password(input: &'static str) -> Case {
    Case::compiled("examples/password/password.c").reading(input)
}

round_trips! {
    right_password: password("secret\n").prints("Access granted\n").complains("Session token"),
    wrong_password: password("guess\n").prints("Access denied\n").exits(1),
    script: Case::command(&["./script", "argument"]).launched_by(WRITE_SCRIPT).prints("script argument\n"),
    status_and_streams: Case::bash("echo out; echo err $RANDOM >&2; exit 42").prints("out\n").complains("err").exits(42),
    standard_input: Case::command(&["sort"]).reading("b\na\n").prints("a\nb\n"),
    cat: Case::bash("echo text > file; cat file file").prints("text\ntext\n"),
    pipeline: Case::bash("seq 20000 | shuf | tee mixed | sort -n | tail -n 1; echo '~' $(cksum < mixed)").prints("20000\n"),
    reader_leaves_early: Case::bash("yes | head -n 2").prints("y\ny\n"),
    parallel_output: Case::bash("for job in 1 2 3 4; do for i in {1..50}; do echo '~' $job $i; done & done; wait"),
    file_tree: Case::bash("mkdir -p a/b; echo x > a/b/c; cp -r a d; tar cz d | tar tz; rm -r a d").prints("d/\nd/b/\nd/b/c\n"),
    git: Case::bash(GIT).prints("second\nfirst\n"),
    parallel_build: Case::bash(MAKE).prints("4\n"),
    python_sqlite_threads: Case::python(SQLITE).prints("60\n"),
    python_libraries: Case::python(PYTHON_LIBRARIES).prints("e3b0c442\n"),
    few_descriptors: Case::bash("ulimit -n; echo a | cat | cat").launched_by(r#"ulimit -Sn 16; exec "$@""#).prints("16\na\n"),
    closed_input: Case::bash("[ -e /proc/self/fd/0 ] || echo closed").launched_by(r#"exec "$@" <&-"#).prints("closed\n"),
    inherited_descriptor: Case::bash("cat <&7").launched_by(r#"exec "$@" 7<<< seven"#).prints("seven\n"),
    inherited_ignored_signal: Case::bash("kill -INT $$; echo alive").launched_by(r#"trap '' INT; exec "$@""#).prints("alive\n"),
}
