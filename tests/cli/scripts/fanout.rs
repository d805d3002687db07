//! Arms, and conflicts between them.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use soulfs_door::scripts::Language::Lua;
use soulfs_door::vfs::backend::{self, Select, Vfs, VfsAccess};
use soulfs_door::vfs::{Caller, DirEntry, FileType, Found, Stat, VfsPath, VfsRef, Written};
use soulfs_door::{ErrorCode, Result};

use super::staged;
use crate::support::Scratch;

/// Has every file, each holding its own name, and calls a hook at each read.
#[derive(Clone)]
struct Hooked(Arc<dyn Fn() + Send + Sync>);

fn hooked(hook: impl Fn() + Send + Sync + 'static) -> VfsRef {
    VfsRef::builder().mount("/m", Hooked(Arc::new(hook))).build().unwrap()
}

impl Vfs for Hooked {
    fn acquire(&self, _: &Caller) -> Result<Box<dyn VfsAccess>> {
        Ok(Box::new(self.clone()))
    }
}

#[rustfmt::skip]
impl VfsAccess for Hooked {
    fn read(&mut self, path: &VfsPath) -> Result<Vec<u8>> {
        self.0();
        Ok(path.name().into())
    }
    fn stat(&mut self, path: &VfsPath) -> Result<Stat> {
        Ok(Stat::new(if path.is_root() { FileType::Directory } else { FileType::File }, 0))
    }
    fn exists(&mut self, _: &VfsPath) -> Result<bool> { Ok(true) }
    fn list(&mut self, _: &VfsPath) -> Result<Vec<DirEntry>> { Err(backend::unsupported("listings")) }
    fn glob(&mut self, _: &VfsPath, _: Select<'_>) -> Result<Found> { Err(backend::unsupported("listings")) }
    fn write(&mut self, _: &VfsPath, _: &[u8]) -> Result<Written> { Err(backend::unsupported("changes")) }
    fn append(&mut self, _: &VfsPath, _: &[u8]) -> Result<Written> { Err(backend::unsupported("changes")) }
    fn remove(&mut self, _: &VfsPath, _: bool) -> Result<()> { Err(backend::unsupported("changes")) }
    fn mkdir(&mut self, _: &VfsPath, _: bool) -> Result<()> { Err(backend::unsupported("changes")) }
    fn rename(&mut self, _: &VfsPath, _: &VfsPath, _: bool) -> Result<()> { Err(backend::unsupported("changes")) }
    fn copy(&mut self, _: &VfsPath, _: &VfsPath) -> Result<Written> { Err(backend::unsupported("changes")) }
}

#[test]
fn a_conflict_has_the_same_words_on_a_thousand_runs_whatever_the_timing() {
    let vfs = hooked(|| std::thread::sleep(Duration::from_micros(RandomState::new().hash_one(0) % 300)));
    let run = |number: usize| {
        let source = format!(
            "local items = {{}} for i = 1, {} do items[i] = i end
             fanout(items, function(i) fs.read('/m/' .. i) fs.append('/m/log', 'x') end)",
            2 + number % 11
        );
        let error = staged(&vfs, Lua, &source).0.err().unwrap();
        assert_eq!(
            error.to_string(),
            "claim_conflict: script (arm 1) writes /m/log while script (arm 2) writes /m/log"
        );
    };
    std::thread::scope(|scope| {
        (0..4).for_each(|part| drop(scope.spawn(move || (250 * part..250 * (part + 1)).for_each(run))))
    });
}

#[test]
fn arms_wait_for_their_files_at_the_same_time_even_when_nested() {
    let waiting = Arc::new((Mutex::new(0), Condvar::new()));
    // No read ends until eight are under way.
    let vfs = hooked(move || {
        *waiting.0.lock().unwrap() += 1;
        waiting.1.notify_all();
        let met = waiting.1.wait_timeout_while(waiting.0.lock().unwrap(), Duration::from_secs(20), |count| *count < 8);
        assert!(!met.unwrap().1.timed_out());
    });
    let source = "return fanout({'a', 'b'}, function(x)
        return table.concat(fanout({1, 2, 3, 4}, function(n) return fs.read('/m/' .. x .. n) end)) end)";
    let (ran, output) = staged(&vfs, Lua, source);
    assert_eq!((ran.unwrap().status, &*output.stdout), (0, &b"[\"a1a2a3a4\",\"b1b2b3b4\"]\n"[..]));
}

#[test]
fn nothing_catches_a_conflict() {
    let scratch = Scratch::new();
    for attempt in [
        "pcall(store.append, 'log', 'x')",
        "xpcall(function() store.append('log', 'x') end, function() print('caught') end)",
        "coroutine.resume(coroutine.create(function() store.append('log', 'x') end))",
        "pcall(coroutine.wrap(function() store.append('log', 'x') end))",
        "pcall(saved, 'log', 'x')",
        "pcall(string.gsub, 'x', '.', function(x) store.append('log', x) end)",
        "do local _ <close> = setmetatable({}, {__close = function() pcall(saved, 'log', 'x') end}) end",
    ] {
        let source = format!(
            "local saved = store.append fs.write('a', 'x')
             pcall(fanout, {{1, 2}}, function() {attempt} end) print('caught')"
        );
        let ran = scratch.lua(&source, "work --actor kim");
        assert!(ran.fails("claim_conflict").contains("kim (arm 1) writes /_soulfs/store/log while kim (arm 2) writes"));
        assert_eq!((ran.text(), scratch.work_file("a")), (String::new(), None), "{attempt}");
    }
}

#[test]
fn nested_arms_conflict_with_their_cousins_and_not_with_their_parents() {
    let vfs = VfsRef::new();
    let nested = |inner: &str| {
        let source = format!(
            "fanout({{1, 2}}, function(i) store.write('own' .. i, '')
               fanout({{1, 2}}, function(j) {inner} end) store.append('own' .. i, '!') end)"
        );
        staged(&vfs, Lua, &source)
            .0
            .map(drop)
            .map_err(|error| (error.code(), error.message().replace("/_soulfs/store/", "")))
    };
    let conflict = |words: &str| Err((ErrorCode::ClaimConflict, words.to_owned()));
    assert_eq!(nested("store.write(i .. '-' .. j, store.read('own' .. i))"), Ok(()));
    assert_eq!(
        nested("store.write('by' .. j, '')"),
        conflict("script (arm 1.1) writes by1 while script (arm 2.1) writes by1")
    );
    assert_eq!(
        nested("store.write('by' .. i, '')"),
        conflict("script (arm 1.1) writes by1 while script (arm 1.2) writes by1")
    );
    assert_eq!(nested("store.read('own2')"), conflict("script (arm 1.1) reads own2 while script (arm 2) writes own2"));
}

#[test]
fn ten_thousand_arms_write_their_own_files_and_the_parent_merges_them() {
    let source = "local items = {} for i = 1, tonumber(args.n) do items[i] = i end
        local paths = fanout(items, function(item, index) store.write('out/' .. index, item) return 'out/' .. index end)
        local sum = 0 for _, text in ipairs(fanout(paths, function(path) return store.read(path) end)) do sum = sum + text end
        return sum";
    let scratch = Scratch::new().capped(512);
    assert_eq!(scratch.lua(source, "--arg n=10000 --timeout 300").ok(), "50005000\n");
    assert!(scratch.lua(source, "--arg n=10001").fails("limit_exceeded").contains("--max-arms"));
    scratch.lua("fanout({('x'):rep(10001):byte(1, -1)}, function() end)", "--max-arms 10001 --timeout 300").ok();
    scratch.lua(source, "--arg n=3 --max-arms 2").fails("limit_exceeded");
}

#[test]
fn output_and_the_first_failure_come_in_item_order() {
    let source = "fanout({3, 2, 1}, function(n, index)
          for _ = 1, n do store.exists('x') end print(index)
          if index > 1 then error('no ' .. index) end
        end)";
    let ran = Scratch::new().lua(source, "");
    assert!(ran.fails("script_error").contains("t.lua:3: no 2 (in arm 2)"), "{}", ran.stderr);
    assert_eq!(ran.text(), "1\n2\n3\n");
}

#[test]
fn a_misused_fanout_is_named() {
    let scratch = Scratch::new();
    assert_eq!(scratch.lua("return fanout({}, error)", "").ok(), "[]\n");
    for source in [
        "fanout({a = 1}, print)",
        "fanout({1})",
        "fanout({1}, function() coroutine.yield() end)",
        "local first fanout({1, 2}, function(i)
           if i == 1 then first = coroutine.running() store.exists('a') else coroutine.resume(first) end end)",
    ] {
        scratch.lua(source, "").fails("script_error");
    }
    scratch.lua("local function f() fanout({1}, f) end f()", "").fails("limit_exceeded");
}
