//! What a script's worker can still reach. Confinement holds for one thread, so a test can try it on its own.

use std::io::ErrorKind::PermissionDenied;
use std::{fs, net, process};

#[test]
#[ignore = "needs Landlock"]
fn a_worker_has_no_file_no_network_and_no_other_program() {
    let confined = std::thread::spawn(|| {
        crate::confine_worker().unwrap();
        assert_eq!(fs::read("/etc/passwd").unwrap_err().kind(), PermissionDenied);
        assert_eq!(fs::write(std::env::temp_dir().join("soulfs-worker"), "").unwrap_err().kind(), PermissionDenied);
        assert_eq!(net::UdpSocket::bind("127.0.0.1:0").unwrap_err().kind(), PermissionDenied);
        assert!(process::Command::new("/bin/true").status().is_err());
        assert!(fs::read("/proc/self/statm").is_ok());
    });
    confined.join().unwrap();
}
