//! What a script cannot reach, and how much it may use.

use std::net::TcpListener;
use std::os::unix::fs::symlink;

use crate::support::{Ran, Scratch};

#[test]
fn no_unmounted_file_is_reached() {
    let scratch = Scratch::with_ada();
    let secret = scratch.put("secret", "hidden words");
    scratch.put("work/a", "");
    symlink(&secret, scratch.path("work/link")).unwrap();
    for path in [secret.to_str().unwrap(), "../secret", "link", "../home/store/notes/ada/Ada.md", "soul://ada/Ada.md"] {
        for ran in
            [scratch.sh(&format!("cat {path}"), "work"), scratch.lua(&format!("return fs.read('{path}')"), "work")]
        {
            assert!(ran.status != Some(0) && ran.stdout.is_empty(), "{path}: {ran:?}");
        }
        scratch.sh(&format!("echo x > {path}"), "work");
    }
    assert_ne!(scratch.sh("echo x > link", "work").status, Some(0));
    assert_eq!(std::fs::read(secret).unwrap(), b"hidden words");
    // The stores stay fenced in a folder that holds them.
    scratch.sh("echo x >> home/store/notes/ada/Ada.md", ".").fails("denied");
    scratch.lua("store.read('notes/ada/Ada.md')", "--store home/store").fails("denied");
}

#[test]
fn no_process_no_network_and_no_environment_is_reached() {
    let (scratch, server) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = server.local_addr().unwrap().port();
    let run = |source: &str| {
        let mut command = scratch.command(&["sh", "-c", source]);
        command.env("PRIVATE", "hidden words").env("PATH", "/usr/bin:/bin");
        Ran::of(command, b"")
    };
    let shown = run("env; echo $PRIVATE; jq -n env; awk 'BEGIN { print ENVIRON[\"PRIVATE\"] }'").ok();
    assert!(shown.contains("PWD") && !shown.contains("hidden words"), "{shown}");
    for source in ["curl http://127.0.0.1:PORT/", "echo > /dev/tcp/127.0.0.1/PORT", "awk 'BEGIN { system(\"id\") }'"] {
        run(&source.replace("PORT", &port.to_string())).fails("unsupported");
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
    scratch.put("work/tool", std::fs::read("/bin/echo").unwrap());
    assert_ne!(scratch.sh("./tool ran", "work").text(), "ran\n");

    let source = "return {io or os or package or debug or require or dofile or loadfile or string.dump or ('').dump}";
    assert_eq!(scratch.lua(source, "").ok(), "[]\n");
    scratch.lua("setmetatable({}, {__gc = print})", "").fails("script_error");
}

#[test]
fn lua_loads_text_and_never_bytecode() {
    let scratch = Scratch::new();
    let ran = scratch.lua("print(load('return x', 'c', 't', {x = 1})(), load('\\27LuaT', 'c', 'b'))", "");
    assert_eq!(ran.ok(), "1\tnil\tattempt to load a binary chunk (mode is 't')\n");
    assert!(scratch.lua("\x1bLuaT", "").fails("script_error").contains("binary chunk"));
}

#[track_caller]
fn assert_stopped(args: &str, lua: &[&str], shell: &[&str]) {
    let scratch = Scratch::new();
    let lua = lua.iter().map(|source| (source, scratch.lua(&format!("fs.write('a', '') {source}"), args)));
    let shell = shell.iter().map(|source| (source, scratch.sh(&format!("echo > a; {source}"), args)));
    for (source, ran) in lua.chain(shell) {
        let is_stopped = ran.status == Some(1) && ran.stderr.contains("error[limit_exceeded]");
        assert!(is_stopped, "{source}: {:?} {:.600}", ran.status, ran.stderr);
        assert_eq!(scratch.work_file("a"), None, "{source}");
    }
}

#[test]
fn what_never_ends_is_stopped() {
    let lua = [
        "while true do pcall(function() while true do end end) end",
        "while true do pcall(fs.exists, 'a') end",
        "pcall(string.find, ('a'):rep(40), ('a*'):rep(30) .. 'b')",
        "table.move({}, 1, math.maxinteger - 1, 2)",
        "local _ <close> = setmetatable({}, {__close = function() repeat until false end})",
    ];
    let shell = ["while :; do :; done", "sleep 50", "jq -n '0 | until(false; . + 1)'", "awk 'BEGIN { while (1) {} }'"];
    assert_stopped("work --timeout 0.4", &lua, &shell);
}

#[test]
fn what_keeps_growing_is_stopped() {
    let lua = [
        "pcall(string.rep, 'x', 1 << 30)",
        "string.rep('xx', math.maxinteger)",
        "local s = 'x' while true do pcall(function() s = s .. s end) end",
        "local t = {} while true do t[#t + 1] = ('x'):rep(999) end",
        "local s = ('x'):rep(1 << 20) for i = 1, 99 do pcall(fs.write, 'f' .. i, s) end",
        "local s = ('x'):rep(1 << 20) for i = 1, 99 do pcall(store.write, 'f' .. i, s) end",
        "fs.write('f', ('x'):rep(1 << 20)) fanout({('x'):rep(9999):byte(1, -1)}, function() fs.read('f') end)",
    ];
    let shell = [
        "x=x; while :; do x=$x$x; done",
        "jq -n '\"x\" | until(false; . + .)'",
        "awk 'BEGIN { s = \"x\"; while (1) s = s s }'",
        "echo {1..999}{1..999}{1..999} > f",
        "n=100001; eval \"echo {1..$n}\" > f",
        "seq 999999999 > f",
        "echo x | sed ':a;s/x/xx/g;ba' > f",
    ];
    assert_stopped("work --max-memory 16", &lua, &shell);
}

#[test]
fn what_recurses_without_end_is_stopped() {
    let lua = ["local function f() return 1 + f() end f()", "local function f() ('x'):gsub('.', f) end f()"];
    let nested = format!("echo {}x{}", "$(".repeat(200), ")".repeat(200));
    let shell = ["f() { f; }; f", "jq -n 'def f: 1 + f; f'", "awk 'function f() { f() } BEGIN { f() }'", &nested];
    assert_stopped("work", &lua, &shell);
}

#[test]
fn a_flood_of_output_is_cut_and_said_to_be() {
    let ran = Scratch::new().lua("while true do pcall(print, ('x'):rep(9999)) end", "--max-output 1");
    assert!(ran.fails("limit_exceeded").contains("the output was cut"));
    assert_eq!(ran.stdout.len(), 1 << 20);
    assert_eq!(Scratch::new().sh("yes | head -n 2; echo {1..10000} | wc -w", "").ok(), "y\ny\n10000\n");
    assert_stopped(
        "work --max-output 1",
        &[],
        &["yes", "x=$(printf %9999s); for n in $(seq 200); do echo \"$x\"; done"],
    );
}
