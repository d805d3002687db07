//! What a Lua script is given.

use serde_json::json;

use crate::support::Scratch;

#[test]
fn the_store_reads_the_same_in_memory_on_the_host_and_in_a_vault() {
    let source = "
        store.write('a/one.md', 'ash\\r\\nelm\\n') store.append('a/one.md', 'oak\\n') store.write('two.md', 'x x')
        store.str_replace('a/one.md', 'elm', 'fir') store.delete('never.md')
        print(json.encode({store.read('a/one.md'), store.read('a/one.md', 2), store.read_numbered('a/one.md', 2, 2)}))
        fanout({'p', 'q'}, function(name) store.write('out/' .. name .. '.md', name) end)
        store.delete('out/p.md')
        print(json.encode(store.glob('**/*.md')), store.exists('out/q.md'), store.exists('out/p.md'))
        for _, call in ipairs({{'read', 'no.md'}, {'read', '../x'}, {'read', 'two.md', 0}, {'read', 'two.md', nil, 2},
            {'str_replace', 'two.md', 'x', 'y'}, {'glob', 'a**'}, {'write', 'a.md', '\\255'}}) do
          local _, failure = pcall(store[call[1]], table.unpack(call, 2, 4))
          print(failure.code, failure.cause)
        end";
    let expected = "[\"ash\\r\\nfir\\noak\\n\",\"fir\\noak\",\"2| fir\"]\n[\"a/one.md\",\"out/q.md\",\"two.md\"]\ttrue\tfalse\n\
        not_found\tnil\ninvalid_path\ttraversal\ninvalid_range\tnil\ninvalid_range\tnil\nanchor_ambiguous\tnil\n\
        invalid_pattern\tnil\nnot_text\tnil\n";
    let scratch = Scratch::with_ada();
    for store in ["", "--store work", "--store soul://ada/kept"] {
        assert_eq!(scratch.lua(source, store).ok(), expected, "{store}");
    }
    assert_eq!([scratch.work_file("out/q.md").unwrap(), scratch.note_text("kept/out/q.md")], ["q", "q"]);
    scratch.lua(source, "--store missing").fails("not_found");
    scratch.lua(source, "--store work --read-only").fails("read_only");
}

#[test]
fn fs_reads_the_same_in_a_folder_and_in_a_vault() {
    let source = "
        fs.write('d/a.md', 'one\\nTwo\\n') fs.copy('d/a.md', 'd/b.md') fs.move('d/b.md', 'd/e/c.md') fs.mkdir('d/e')
        print(select(2, pcall(fs.move, 'd/a.md', 'd/e/c.md')).code, select(2, pcall(fs.delete, 'd/e')).code)
        print(json.encode({fs.glob('d/**'), fs.list('d'), fs.grep('d/e', 't.o', {ignore_case = true})}))
        fs.delete('d/e', {recursive = true})
        return fs.stat('d/a.md').size .. fs.read_numbered('d/a.md', 2)";
    let listed =
        json!([{ "kind": "file", "name": "a.md", "size": 8 }, { "kind": "directory", "name": "e", "size": 0 }]);
    let found = json!([["d/a.md", "d/e/c.md"], listed, [{ "line": 2, "path": "d/e/c.md", "text": "Two" }]]);
    let scratch = Scratch::with_ada();
    for mounts in ["work", "--soul ada"] {
        assert_eq!(
            scratch.lua(source, mounts).ok(),
            format!("already_exists\tdirectory_not_empty\n{found}\n82| Two\n")
        );
    }
}

#[test]
fn what_lua_leaves_to_chance_is_the_same_on_every_run() {
    let source = "
        local t, order = {3, [10] = 1, [true] = 1}, {}
        for c in ('qwertyuiop'):gmatch('.') do t[c] = 1 end
        for k in pairs(t) do order[#order + 1] = tostring(k) end
        for k in next, t do order[#order + 1] = tostring(k) t[k] = nil next(t) end
        print(table.concat(order), next(t))
        local ties = {} for i = 1, 999 do ties[i] = {key = i % 2, i} end
        table.sort(ties, function(a, b) return a.key < b.key end)
        print(ties[1][1], ties[499][1], ties[500][1], ties[999][1], t, ('%s'):format(print))
        print(math.random(1 << 40)) math.randomseed() print(math.random(1 << 40))";
    let scratch = Scratch::new();
    let first = scratch.lua(source, "").ok();
    let start = "110eiopqrtuwytrue110eiopqrtuwytrue\tnil\n2\t998\t1\t999\ttable: 0x00000002\tfunction: 0x00000001\n";
    assert!(first.starts_with(start), "{first}");
    (0..5).for_each(|_| assert_eq!(scratch.lua(source, "").ok(), first));
}

#[test]
fn json_keeps_what_it_decoded_and_refuses_what_it_would_lose() {
    let scratch = Scratch::new();
    let source = r#"local v = json.decode('\u{FEFF}{"z":{},"a":[],"n":[null,1,0.1,"\\u00e9"],"gone":1}')
        v.gone, v.b = nil, v.n[1] == json.null return v"#;
    assert_eq!(scratch.lua(source, "").ok(), "{\"z\":{},\"a\":[],\"n\":[null,1,0.1,\"é\"],\"b\":true}\n");
    assert_eq!(scratch.lua("print(json.encode({1}, {pretty = true}))", "").ok(), "[\n  1\n]\n");
    for bad in ["encode({1, a = 2})", "encode({[2] = 1})", "encode(t)", "encode(0/0)", "encode('\\255')", "decode('{')"]
    {
        let ran = scratch.lua(&format!("local t = {{}} t.t = t\njson.{bad}"), "");
        assert!(ran.fails("script_error").contains("t.lua:2: json."), "{}", ran.stderr);
    }
}

#[test]
fn an_error_gives_its_line() {
    let scratch = Scratch::new();
    for (line, code, words) in [
        ("x = = 1", "script_error", "unexpected symbol"),
        ("fs.write('a')", "script_error", "fs.write: the text must be a string, not nil"),
        ("fs.delete('a', {recursiv = true})", "script_error", "{ recursive = true }"),
        ("local _ = ('%d'):format('x')", "script_error", "bad argument"),
        ("error({why = 1})", "script_error", "{\"why\":1}"),
        ("fs.read('none')", "not_found", "work/none"),
        ("fanout({1}, function() fs.write('/etc/x', '') end)", "denied", "(in arm 1)"),
    ] {
        let ran = scratch.lua(&format!("\u{feff}#!/usr/bin/env soulfs run\r\n\r\n{line}\r\n"), "work");
        assert!(ran.fails(code).contains(": t.lua:3: ") && ran.stderr.contains(words), "{}", ran.stderr);
    }
}

#[test]
fn a_script_comes_from_a_file_in_any_encoding_or_from_standard_input() {
    let scratch = Scratch::new();
    scratch.put("wide.lua", "\u{feff}print('é')".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(scratch.run(&["run", "wide.lua"]).ok(), "é\n");
    assert_eq!(scratch.feed(&["run", "-", "--arg", "a=b=c"], "return args.a").ok(), "b=c\n");
    scratch.run(&["run", "none.lua"]).fails("not_found");
    scratch.run(&["run", "."]).fails("is_a_directory");
    scratch.feed(&["run", "-"], b"print('\xe9')").fails("not_text");
    scratch.run(&["script-worker"]).fails("unsupported");
}

#[test]
fn a_store_in_the_doctrine_does_not_make_it_writable() {
    let scratch = Scratch::with_ada();
    scratch.feed(&["write", "soul://shared/x/a.md"], "kept").ok();
    let mounts = "--soul ada --store soul://shared/x";
    for source in ["store.write('a.md', 'new')", "fs.write('soul://shared/b.md', 'new')"] {
        scratch.lua(source, mounts).fails("read_only");
    }
    assert_eq!(scratch.lua("return store.read('a.md')", mounts).ok(), "kept\n");
    scratch.lua("store.write('a.md', 'new')", &format!("{mounts} --vault shared")).ok();
    // Relative paths still start in the soul.
    scratch.lua("fs.write('n.md', 'own')", "--soul ada --store soul://ada/x").ok();
    assert_eq!(scratch.note_text("n.md"), "own");
}
