//! A rule that tightens holds however a command's options are spelled, and behind whatever runs it.

use crate::user::{User, all};

/// Each rule, what it must stop, and what it must not.
const RULES: &[(&str, &str, &str)] = &[
    (
        "git push --force *",
        "git push origin main --force; git push -u --force origin main; git push -f; git push -uf origin main; \
         git -C src push origin -f; git push origin +main; git push --mirror; sudo git push origin -f; GIT push -f; \
         git --no-pager push -f; f=-f && git push origin $f",
        "git push origin main; git push --force-with-lease; git fetch --force; git push -o -f; git commit -m 'push -f'",
    ),
    ("git push -f *", "git push --force; git push origin --force", "git push --follow-tags"),
    ("git push --delete *", "git push origin :old; git push origin -d old", "git push origin HEAD:new"),
    ("git push --force * main", "git push origin main -f; git push origin +main", "git push -f origin topic"),
    ("git push origin main -f", "git push origin +main", "git push origin +domain"),
    ("git push origin main", "git push -u origin main", "git push origin main2; git push origin"),
    (
        "git reset --hard *",
        "git reset -q --hard; git reset HEAD~1 --hard; git reset --har",
        "git reset --soft HEAD~1; git reset -- --hard",
    ),
    ("git clean -fd *", "git clean -df; git clean -xdf; git clean -d --force", "git clean -f; git clean -nd"),
    ("git branch -D *", "git branch -df x; git branch --delete --force x; git branch x -D", "git branch -d x"),
    ("git commit --no-verify *", "git commit -anm x; git commit -m x --no-verify", "git commit -m -n; git commit -mn"),
    ("git checkout -- *", "git checkout -q -- a", "git checkout main"),
    (
        "rm -rf *",
        "rm -fr build; rm -r -f build; rm -Rf build; rm build -rf; rm --recursive --force build; rm --rec -vf build; \
         /bin/rm -fr build; RM -fr build; =rm -fr build; echo build | xargs rm -fR",
        "rm -r build; rm -f a; rm -- -rf; rmdir -rf a; echo rm -rf a",
    ),
    ("rm -rf /srv", "rm -fr /srv; rm -rf --one-file-system /srv", "rm -fr /srv/x"),
    ("rm -rf*", "rm -fr build", "rm -r build"),
    ("sudo rm -rf *", "sudo -u ci rm -fr x", "rm -fr x; sudo rm x"),
    ("chmod -R 777 *", "chmod 777 -R src; chmod --recursive 777 src", "chmod -R 755 src; chmod 777 src"),
    (
        "curl -X POST *",
        "curl -XPOST a; curl a --request POST; curl -s --request=POST a; curl -sX POST a",
        "curl -X GET a; curl -X GET POST",
    ),
    ("npm install -g *", "npm install x --global; npm -g install x", "npm install x"),
    ("kubectl delete -n prod *", "kubectl --namespace=prod delete pod x", "kubectl -n dev delete pod prod"),
    ("docker system prune -af", "docker system prune --force --all", "docker system prune -f"),
    ("find * -delete", "find . -delete -name x", "find . -depth -size 1 -links 1"),
    ("kill -9 *", "kill -KILL 1", "kill -19 1"),
    (
        "terraform apply -auto-approve *",
        "terraform apply -var a=b -auto-approve",
        "terraform apply -var-file=auto-prep",
    ),
    (
        "ship deploy --env prod *",
        "ship deploy --env=prod; ship --env prod deploy api; ship deploy api --force --env prod",
        "ship deploy --env dev; ship status --env prod",
    ),
    ("ship -ab *", "ship -b x -a; ship -cba", "ship -a"),
    ("* --force *", "ship x --force; git push -f", "ship --forced"),
    ("python", "python", "python --version; python a.py"),
];

#[test]
fn options_count_in_any_order_joined_or_apart_long_or_short() {
    own_home!();
    for (rule, stopped, spared) in RULES {
        for verdict in ["ask", "deny"] {
            let user = User::new(&format!("[shell]\n{verdict} = ['{rule}']"));
            user.expect(&(all(verdict, &stopped.replace("; ", "\n")) + &all("pass", &spared.replace("; ", "\n"))));
        }
    }
}

#[test]
fn what_loosens_takes_only_the_spelling_that_was_written() {
    own_home!();
    let user = User::new(
        "[shell]\nallow = ['git log --oneline *', { match = 'git push *', except = ['git push --force *'] }]\n\
         deny = [{ match = 'rm -rf *', except = ['rm -rf build'] }]",
    );
    let table = "
        allow git log --oneline -3
        pass git log -p --oneline
        allow git push origin main
        pass git push origin main -f
        pass GIT push
        pass rm -rf build
        deny rm -fr src";
    user.expect(table);
}

#[test]
fn a_projects_untrusted_rule_sees_them_too() {
    own_home!();
    let user = User::new("");
    user.put("app/.soulfs.toml", "[shell]\ndeny = ['git push --force *']");
    user.expect("deny git push origin -f\npass git push origin");
}
