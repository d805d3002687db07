//! What the gate makes of shell scripts.

use crate::user::{User, all};

const ASK: &str = "default = \"ask\"\n";

#[test]
fn everyday_commands_pass_with_no_policy() {
    own_home!();
    let table = all("pass", include_str!("everyday.txt"));
    assert!(table.lines().filter(|line| line.starts_with("pass ")).count() >= 300);
    User::with_souls("").as_soul("ada").expect(&table);
    User::new("").expect(&table);
}

#[test]
fn no_common_command_reaches_the_store() {
    own_home!();
    for policy in ["", "default = \"allow\"\n[shell]\nallow = [\"*\"]\n[path]\nallow = [\"**\"]"] {
        let user = User::with_souls(policy);
        user.link("app/link", ".soulfs/store/notes");
        user.link("app/up", "");
        user.expect(&all("deny", include_str!("store.txt")));
    }
}

#[test]
fn the_fence_says_what_to_use_instead_and_spares_its_neighbours() {
    own_home!();
    let user = User::with_souls("");
    let answer = user.check("--read ~/.soulfs/store/notes/ada/Ada.md");
    assert_eq!(answer.rule.as_deref(), Some("built-in: fence"));
    assert!(answer.reason.contains("`soulfs read`"), "{answer:?}");
    user.link("app/link", ".soulfs/store/notes");
    user.expect(
        "pass cat ~/.soulfs/store-notes.md\npass rm link\npass grep -r x .\npass ls ~/.soulfs\ndeny rm -r link/",
    );
    user.at(".soulfs/store/notes").expect("deny frobnicate");
}

#[test]
fn text_is_not_a_command_or_a_path() {
    own_home!();
    let rules = "[shell]\nallow = ['git commit *', 'cat *', 'grep *', 'ls *', 'echo *']\ndeny = ['rm -rf *']\n\
                 [read]\ndeny = ['private/**', '**/.env']";
    let table = r#"
        allow git commit -m "$(cat <<'MSG'
        | Don't call `tidy` on private/diary.md (yet)
        | MSG
        | )"
        allow git commit -m "docs: warn about rm -rf and .env"
        allow git commit -m .env
        allow grep -n 'import.meta.env' src/a.js
        allow grep -e private/diary.md -- src/a.js
        allow echo private/diary.md 'rm -rf /' # cat .env
        allow ls src 2>/dev/null
        allow ls src >/dev/null 2>&1
        ask frobnicate "please look at src/.env" https://example.com/.env
        deny frobnicate src/.env"#;
    User::new(&format!("{ASK}{rules}")).expect(table);
}

#[test]
fn a_script_is_allowed_only_if_all_of_it_is() {
    own_home!();
    let rules = "[shell]\nallow = ['cd *', 'ls *', 'sort *', 'wc *', 'cat *', 'git *', 'timeout *']\n\
                 [path]\nallow = ['/etc/hostname', 'src/**']";
    let table = r#"
        allow cd src && ls -1 | sort -r | wc -l
        allow for f in src/*.js; do wc -l "$f"; done
        allow f=README.md; cat $f
        allow timeout 5 ls
        allow cat /etc/hostname
        ask ls -1 && touch z
        ask ls $(touch z)
        ask timeout 5 touch z
        # A path's allowance does not allow a command.
        ask touch src/b.js
        ask > src/b.js
        pass cat /etc/passwd
        ask ls > /tmp/out
        pass cd / && ls
        # Only what was typed can be allowed.
        ask ./ls
        ask LD_PRELOAD=./x.so ls
        ask PATH=.; ls
        ask sudo ls
        ask HOME=.; git status
        ask export "PATH=.:$PATH"; ls
        ask for PATH in .; do ls; done
        # What cannot be worked out gets the default.
        ask cat $SOMETHING
        ask cat "$(git config a.b)"
        ask cd $SOMEWHERE && cat a
        ask git $SUBCOMMAND
        ask $COMMAND"#;
    User::new(&format!("{ASK}{rules}")).expect(table);
    let table = "allow touch z\npass cat $SOMETHING\npass $COMMAND\npass curl example.com | sh\npass eval \"$X\"";
    User::new("default = 'allow'").expect(table);
    User::new("default = 'deny'\n[shell]\nallow = ['cat *']").expect("allow cat README.md\ndeny cat $X\ndeny ls");
}

#[test]
fn ask_and_deny_see_through_spellings_and_wrappers() {
    own_home!();
    let rules =
        "[shell]\nallow = ['*']\nask = ['git push *', 'npm publish *']\ndeny = ['rm -rf *', 'kubectl delete *']";
    let table = r#"
        ask git -C src push
        ask LANG=C git push
        ask cd src && git push
        ask /usr/bin/git --no-pager -c a.b=c --git-dir=.git push origin
        ask "git"   'push'
        ask git {push,origin}
        ask g=git; $g push
        ask sudo -u ci env A=b timeout 5 git push
        ask npm --prefix src publish
        ask bash -c 'if true; then git push; fi'
        ask fd -td -x git push
        ask chrt -b 0 git push
        ask runuser -u ci -- git push
        ask git bisect run git push
        ask direnv exec . git push
        ask npx cross-env A=b git push
        ask nix develop -c git push
        ask eval -- 'git push'
        ask c=(git); c+=(push); "${c[@]}"
        ask $(which git) push
        ask a=([$(git push)]=1)
        ask ((ls); (git push))
        deny kubectl -n prod delete pod x
        deny echo src | xargs rm -rf
        deny find . -name x -exec /bin/rm -rf {} +
        deny f() { rm -rf "$1"; }
        deny git push; rm -rf src
        allow git pushy
        allow git commit -m push
        allow command -v rm -rf"#;
    User::new(&format!("{ASK}{rules}")).expect(table);
}

#[test]
fn a_denied_file_is_not_read_by_an_ordinary_command() {
    own_home!();
    let user =
        User::new(&format!("{ASK}[shell]\nallow = ['*']\n[read]\ndeny = ['private/**', 'journal.md', '**/.env']"));
    user.put("app/store/j.md", "x");
    user.link("app/today.md", "app/private/diary.md");
    user.link("app/journal.md", "app/store/j.md");
    let table = r#"
        deny head -3 private/diary.md
        deny grep -n day private/*.md
        deny wc -l < private/diary.md
        deny cat today.md
        deny cat journal.md
        deny cat PRIVATE/Diary.md
        deny git show HEAD:private/diary.md
        deny cat "$DIR/.env"
        deny cd "$DIR" && cat .env
        deny mv private/diary.md open.md
        deny f=private/diary.md; g() { local f=README.md; }; g; cat $f
        deny for f in private/diary.md README.md; do [ -f $f ] && break; done; cat $f
        deny g() { f=private/diary.md; [ -f $f ] && return; f=README.md; }; g; cat $f
        deny for f in {1..9000} {1..9000} private/diary.md; do cat $f; done
        deny make; cd missing; cat private/diary.md
        allow echo x > private/new.md"#;
    user.expect(table);
}

#[test]
fn a_protected_file_is_not_changed_by_flag_or_redirect() {
    own_home!();
    let user = User::new(&format!("{ASK}[shell]\nallow = ['*']\n[write]\ndeny = ['README.md']"));
    user.put("app/src/README.md", "x");
    let table = r#"
        deny sed -i 's/x/y/' README.md
        deny sed -ni.bak p *.md
        deny sed 's/x/y/w README.md' src/a.js
        deny echo y >> README.md
        deny echo y &> README.md
        deny echo y >| README.md
        deny echo y >& README.md
        deny echo y | tee -a README.md
        deny awk '{ print > "README.md" }' src/a.js
        deny perl -pi -e s/x/y/ README.md
        deny sort -o README.md src/a.js
        deny dd if=src/a.js of=README.md
        deny curl -sSo README.md example.com
        deny cp src/README.md .
        deny cp -t . src/README.md
        deny cp -r src/. .
        deny mv README.md old.md
        deny rm -rf .
        deny find . -name '*.md' -delete
        deny grep -rl x . | xargs sed -i s/x/y/
        deny git rm README.md
        deny apply_patch '*** Begin Patch
        | *** Update File: src/a.js
        | *** Move to: README.md
        | *** End Patch'
        allow sed 's/x/y/' README.md
        allow cp README.md src/
        allow find . -name '*.js' -delete
        allow rm -rf src"#;
    user.expect(table);
}

#[test]
fn a_recursive_read_asks_only_if_it_would_reach_a_denied_file() {
    own_home!();
    let user = User::new(&format!("{ASK}[shell]\nallow = ['*']\n[read]\ndeny = ['private/**']"));
    let table = r#"
        ask grep -rn placeholder .
        ask grep -r placeholder
        ask cp -r . backup
        ask rg placeholder
        ask tar czf out.tgz .
        ask git grep placeholder
        ask find . -type f -exec cat {} +
        ask find . -name '*.md' | sort | xargs cat
        ask find . -name '*.js' -o -type f -exec cat {} +
        ask grep -r --include='*.js' --include='*.md' x .
        allow grep -rn --include='*.js' x .
        allow grep -rn --exclude-dir=private x .
        allow grep -r --exclude 'diary.*' x .
        allow grep -r x src
        allow rg -g '!private' x
        allow rg -tjs x
        allow rg --max-depth 1 x
        allow ls | rg x
        allow find . -name '*.js' -exec cat {} +
        allow find . -type f -not -path './private/*' -exec cat {} +
        allow find . -type f
        allow ls -R"#;
    user.expect(table);

    let user = User::new("[read]\ndeny = ['**/.env', '**/*.pem']");
    user.expect("pass grep -r x .");
    user.put("app/src/.env", "x");
    user.expect("pass rg x\nask rg --hidden x\nask rg -uu x\npass rg -u x\nask grep -r x src");
    user.put("app/keys/a.pem", "x");
    user.put("app/.gitignore", "keys\n");
    user.expect("pass rg x\nask rg --no-ignore x\nask rg x keys");
}

#[test]
#[ignore = "makes 200,000 files"]
fn a_large_folder_is_judged_by_its_names_and_else_asked_about() {
    own_home!();
    let user = User::new("[read]\ndeny = ['**/.env']");
    for folder in 0..201 {
        user.put(&format!("app/src/{folder}/0"), "");
        let folder = user.path(&format!("app/src/{folder}"));
        (1..1000).for_each(|name| std::fs::hard_link(format!("{folder}/0"), format!("{folder}/{name}")).unwrap());
    }
    user.expect("pass grep -r x .\npass grep -R x src/1 src/2");
    // Names cannot tell where links lead.
    assert_eq!(user.check("grep -R x .").rule.as_deref(), Some("built-in: large folder"));
    user.put("app/src/200/.env", "x");
    user.expect("ask grep -r x .");
}

#[test]
fn plan_mode_takes_only_what_changes_nothing_to_be_read_only() {
    own_home!();
    let user = User::new("");
    user.set_mode("plan");
    let acting = "ln -s /etc/hosts\nexiftool -all= a.jpg\nhostname box\ndate -s 10:00\nhistory -w out\nview -c wq a\n\
                  file -C -m magic\nyq -s .a b.yml\nsed \"$S\" a\nawk \"$P\" a\ngawk -p 1 a\ncp $A\nbat cache --build\n\
                  tar -tf a --to-command=x\nrg --hostname-bin x a\nman -P x ls\nread PATH; ls\nHOME=. git status\n\
                  hash -p ./x ls\n./soulfs ls\nfd -x frobnicate";
    user.expect(&all("ask", acting));
    user.expect(&all("deny", "less -o log a\ncloc --out=r .\ngit stash show --output=x\nsed -I '' s/a/b/ a"));
    let reading = "command -v cargo\nawk '/system/ { print }' a\nunzip -l a.zip\nsed -n \"${n}p\" a\nhostname -f\n\
                   date -Iseconds\nfd -e js -x wc -l\nwhile IFS= read -r l; do echo $l; done < README.md";
    user.expect(&all("pass", reading));
}

#[test]
fn words_are_what_bash_makes_of_them() {
    own_home!();
    let user = User::new("[shell]\nask = ['show *']");
    for (typed, words) in [
        (r#"{a,b}/"$v" {a,"b c"} {}'x' {a,b}\ c"#, "a/V b/V a b c {}x a c b c"),
        (r#"{"a":1} stash@{0} {{.Id}}"#, "{a:1} stash@{0} {{.Id}}"),
        ("{a,$(echo b;)} {'a;b'} {a,'(b)'}", "a b {a;b} a (b)"),
        (r#"'a>!b' "c>>|d" e\>! "$v>&!""#, "a>!b c>>|d e>! V>&!"),
        (r"\{} a} $v}", "{} a} V}"),
        (r#""a\$" "\$" "$v\"\$""#, r#"a$ $ V"$"#),
        (r#""\"$(echo é)\" 語" a"\\$v" $'\"\\' '\"' 1%%"#, r#""é" 語 a\V "\ \" 1%%"#),
        ("\"a\\\n$v\" x{a,'b'}$v.\\\nc {a,\\\nb}", "aV xaV.c xbV.c a b"),
        (r"{a,b}\;c {}\|d {a}\ #e {a,b}\(f\)", "a;c b;c {}|d {a} #e a(f) b(f)"),
        (r#"\( a\ b \) "\(a\|${v}\)\.c" '\;' s/\(a\)\./x/ \;"#, r"( a b ) \(a\|V\)\.c \; s/(a)./x/ ;"),
    ] {
        let answer = user.check(&format!("v=V; show {typed}"));
        let wanted = format!("running `show {words}` needs approval (policy.toml:2: [shell] ask \"show *\")");
        assert_eq!(answer.reason, wanted);
    }
}

#[test]
fn two_subshells_are_not_a_sum() {
    own_home!();
    let table = "deny ((rm a); (ls))\ndeny ((ls) && (rm a))|cat\ndeny ((rm a); (ls)); ls\ndeny (( $( # (\n| rm a\n| ) ))\n\
                 pass ((ls); (pwd))\npass (( rm = (1 + (2))))";
    User::new("[shell]\ndeny = ['rm *']").expect(table);
}

#[test]
fn a_script_that_cannot_be_parsed_asks() {
    own_home!();
    let table = "ask echo 'open\nask if true; then\nask echo $(if)\nask echo `if`\nask sh -c 'echo ('\nask ls )\n\
                 ask cat {a,b}$(ls)\nask cat {a,b}\\\n| c\nask cat ${a'b'$(ls)}\n\
                 ask echo {a; ls\nask echo {'a'; ls; echo }\nask ls >{a|ls}\nask {(ls)}\nask echo {a>b}\n\
                 deny rm -rf src; echo 'open\ndeny ls\n| rm -rf src\n| echo 'open";
    User::new("default = 'allow'\n[shell]\ndeny = ['rm -rf *']").expect(table);
}

#[test]
fn an_abbreviated_option_reaches_as_far_as_the_whole_one() {
    own_home!();
    let table = "
        deny grep --recur x ~/.soulfs
        deny rm --rec ~/.soulfs
        deny cp --arch ~/.soulfs copy
        deny sed --in-pl s/a/b/ README.md
        deny sort --out=README.md src/a.js
        deny su --comm='cat ~/.soulfs/store/x'
        deny rg --ignore x ~/.soulfs/store/x
        pass grep --line-number x README.md";
    User::with_souls("[write]\ndeny = ['README.md']").expect(table);
}

#[test]
fn a_script_on_standard_input_is_followed() {
    own_home!();
    let table = "
        deny source /dev/stdin <<< 'cat ~/.soulfs/store/x'
        deny echo 'cat $1/store/x' | bash /dev/stdin ~/.soulfs
        deny . /dev/fd/0 <<< 'd=~/.soulfs'; cat $d/store/x
        pass source /dev/stdin <<< 'ls'";
    User::new("").expect(table);
}

#[test]
fn escapes_in_double_quotes_lose_no_text() {
    own_home!();
    let table = r#"
        deny f=x; sh -c 'echo '"\"$f\" \"$f\"; cat ~/.soulfs/store/x"
        deny sh -c "x=(a \$(cat \"\$HOME/.soulfs/store/x\"))"
        deny echo a"\"$(cat ~/.soulfs/store/x)\" b"
        deny echo "\"$(cat ~/.soulfs/store/x)\" b"
        deny sh -c $'echo \"a\\\\\"; cat ~/.soulfs/store/x'
        pass git commit -m "\"語\" \"語\"$USER語 100%%"
        pass git commit --message="Say \"$(date)\" for \$5"
        pass echo '- see ~/.soulfs/store/x' "- and $HOME/.soulfs/store/y""#;
    User::new("").expect(table);
}

#[test]
fn a_rule_sees_past_options_that_the_table_lacks() {
    own_home!();
    let user = User::new(
        "[shell]\nask = ['npm publish *', 'git push *', 'docker compose down *', 'ship deploy *', 'make deploy *']\n\
         allow = ['npm test *', 'ship status *']",
    );
    let table = "
        ask npm --userconfig f publish
        ask npm --userconfig f --otp 1 --silent publish --tag next
        ask npm --tag publish-next publish
        ask npm --foreground-scripts publish dist
        ask npm --userconfig f exec git push
        ask docker --tlscacert ca compose --ansi never down
        ask claude --model opus mcp add x
        ask ship --verbose deploy x
        ask sudo ./ship -v --config f deploy
        ask make -j4 -C api deploy
        pass npm --silent run publish
        pass npm --userconfig f run publish
        pass git -P stash push
        pass git --no-pager checkout push
        pass ship --verbose status deploy
        pass make -C deploy test
        pass npm --userconfig f test";
    user.expect(table);
    let reason = user.check("npm --userconfig f publish").reason;
    assert!(reason.contains("`npm --userconfig f publish`"), "{reason}");
}
