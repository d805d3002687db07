//! The same tests for this system's way and for a Mac's.

macro_rules! tests_of {
    ($name:ident, $way:path) => {
        mod $name {
            use std::io::Read;
            use std::os::unix::fs::{FileTypeExt, MetadataExt};
            use std::process::{Command, Stdio};
            use std::time::SystemTime;

            use $way as way;

            #[test]
            fn a_process_is_known_until_it_ends() {
                let scratch = tempfile::tempdir().unwrap();
                let (root, began) = (scratch.path().canonicalize().unwrap(), SystemTime::now());
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", "echo; read _"]).current_dir(&root).stdin(Stdio::piped()).stdout(Stdio::piped());
                let mut shell = shell.spawn().unwrap();
                shell.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
                let (pid, found) = (shell.id(), way::process(shell.id()).unwrap());
                assert!(found.name.ends_with("sh") && found.parent == std::process::id());
                assert_eq!(way::process(pid).unwrap().start, found.start);
                assert_eq!(way::command_line(pid).join(" "), "/bin/sh -c echo; read _");
                let (_, start) = way::processes_in(&root).into_iter().find(|(other, _)| *other == pid).unwrap();
                let margin = 2 * way::PROCESS_TICK;
                assert!((began - margin..SystemTime::now() + margin).contains(&start) && way::is_alive(pid));
                shell.wait().unwrap();
                assert!(!way::is_alive(pid) && way::process(pid).is_none());
            }

            #[test]
            fn a_pipe_is_private_and_replaces_nothing() {
                let scratch = tempfile::tempdir().unwrap();
                let pipe = scratch.path().join("pipe");
                way::make_pipe(&pipe).unwrap();
                let meta = pipe.metadata().unwrap();
                assert!(meta.file_type().is_fifo() && meta.mode() & 0o777 == 0o600);
                assert!(way::make_pipe(&pipe).is_err());
            }
        }
    };
}

tests_of!(native, crate);
tests_of!(portable, crate::portable);

#[cfg(target_os = "linux")]
#[test]
fn a_helper_keeps_off_one_core_unless_there_is_only_one_and_its_parent_keeps_them_all() {
    let cores = || rustix::thread::sched_getaffinity(None).unwrap().count();
    let all = cores();
    let of_helper = std::thread::scope(|scope| crate::spawn_helper(scope, cores).unwrap().join().unwrap());
    assert_eq!((of_helper, cores()), ((all - 1).max(1), all));
}
