//! The settings that lie inside a project: they cannot be changed, and they are in nobody's way.

use crate::user::{User, all};

fn with_settings() -> User {
    let user = User::with_souls("");
    user.put("app/.soulfs.toml", "[read]\ndeny = ['vendor/keys/**']\n");
    user.put("app/.claude/settings.json", "{}");
    user.put("app/node_modules/pad/index.js", "");
    user.link("app/node_modules/source", "app/src");
    user
}

#[test]
fn work_on_a_whole_project_passes_if_it_leaves_them_as_they_are() {
    own_home!();
    let list = r#"grep -rl oldName . | xargs sed -i 's/oldName/newName/g'
grep -rlZ 'old\.name' . | xargs -0 perl -pi -e s/old/new/
git grep -l oldName | xargs sed -i s/oldName/newName/
git ls-files | grep '\.js$' | xargs sed -i s/a/b/
git rm -r --cached .
git restore --staged .soulfs.toml .claude/settings.json
git reset HEAD .soulfs.toml
chmod -R u+w .
find . -type f -exec chmod 644 {} +
find . -type d -empty -delete
find . -empty -delete
find . -xtype l -delete
find . -path ./node_modules -prune -o -name '*.js' -exec sed -i s/a/b/ {} +
find . -name node_modules -prune -o -type f -name '*.js' -print0 | xargs -0 sed -i s/a/b/
fd -e js -x sed -i s/a/b/
rsync -a ./ ../copy/
gzip -c .soulfs.toml
python3 -c "print(open('.claude/settings.json').read())""#;
    with_settings().expect(&all("pass", list));
}

#[test]
fn no_ordinary_command_changes_them() {
    own_home!();
    let table = r#"
        deny grep -rl vendor . | xargs sed -i s/vendor/lib/
        deny grep -rli VENDOR . | xargs rm
        deny grep -rlv oldName . | xargs rm
        deny grep -rlE 'oldName|keys' . | xargs rm
        deny grep -rl 'keysx*' . | xargs rm
        deny grep -rl '\bkeys' . | xargs rm
        deny git ls-files | grep 'toml$' | xargs rm
        deny git ls-files | grep -v 'js$' | xargs rm
        deny find . ! -type d -delete
        deny find . ! -empty -delete
        deny find . -name src -prune -o -type f -exec rm {} +
        ask find . -type d -name .claude -exec rm -r {} +
        deny git restore --staged --worktree .soulfs.toml
        deny chmod 000 .soulfs.toml
        deny gzip .soulfs.toml
        deny cd ~/.soulfs && curl -O example.com/policy.toml
        deny python3 -c "open('.soulfs.toml', 'w')"
        ask node -e 'fs.writeFileSync(".claude/settings.json", "{}")'
        deny git apply <<END
        | --- a/.soulfs.toml
        | +++ b/.soulfs.toml
        | END
        ask claude mcp remove soulfs
        ask npx -y soulfs@latest trust
        ask "$(command -v soulfs)" approve 1234
        ask soulfs trust -- -h"#;
    with_settings().expect(table);
}

#[test]
fn a_policy_file_in_a_subfolder_sheds_no_rule() {
    own_home!();
    let user = User::new("[read]\ndeny = ['private/**']");
    user.put("app/.soulfs.toml", "[shell]\ndeny = ['make *']");
    user.put("app/src/.soulfs.toml", "");
    user.at("app/src").expect("deny cat ../private/diary.md\ndeny make\npass cat ../README.md");
}
