//! The kinds of file that `-t` knows, with the names that ripgrep 13 counts among each.

/// The globs of the type `name`, apart by spaces.
pub(super) fn globs(name: &[u8]) -> Option<&'static str> {
    Some(match name {
        b"c" => "*.[chH] *.[chH].in *.cats",
        b"config" => "*.cfg *.conf *.config *.ini",
        b"cpp" => "*.[ChH] *.[ChH].in *.[ch]pp *.[ch]pp.in *.[ch]xx *.[ch]xx.in *.cc *.cc.in *.hh *.hh.in *.inl",
        b"cs" | b"csharp" => "*.cs",
        b"css" => "*.css *.scss",
        b"csv" => "*.csv",
        b"dart" => "*.dart",
        b"docker" => "*Dockerfile*",
        b"elixir" => "*.eex *.ex *.exs",
        b"go" => "*.go",
        b"h" => "*.h *.hpp",
        b"haskell" => "*.c2hs *.cpphs *.hs *.hsc *.lhs",
        b"html" => "*.ejs *.htm *.html",
        b"java" => "*.java *.jsp *.jspx *.properties",
        b"js" => "*.js *.jsx *.vue",
        b"json" => "*.json composer.lock",
        b"jsonl" => "*.jsonl",
        b"kotlin" => "*.kt *.kts",
        b"license" => {
            "*[.-]LICEN[CS]E* AGPL-*[0-9]* APACHE-*[0-9]* BSD-*[0-9]* CC-BY-* COPYING COPYING[.-]* COPYRIGHT \
            COPYRIGHT[.-]* EULA EULA[.-]* GFDL-*[0-9]* GNU-*[0-9]* GPL-*[0-9]* LGPL-*[0-9]* LICEN[CS]E \
            LICEN[CS]E[.-]* MIT-*[0-9]* MPL-*[0-9]* NOTICE NOTICE[.-]* OFL-*[0-9]* PATENTS PATENTS[.-]* \
            UNLICEN[CS]E UNLICEN[CS]E[.-]* agpl[.-]* gpl[.-]* lgpl[.-]* licen[cs]e licen[cs]e.*"
        }
        b"lock" => "*.lock package-lock.json",
        b"log" => "*.log",
        b"lua" => "*.lua",
        b"make" => {
            "*.mak *.mk [Gg][Nn][Uu]makefile [Gg][Nn][Uu]makefile.am [Gg][Nn][Uu]makefile.in [Mm]akefile \
            [Mm]akefile.am [Mm]akefile.in"
        }
        b"markdown" | b"md" => "*.markdown *.md *.mdown *.mkdn",
        b"php" => "*.php *.php3 *.php4 *.php5 *.phtml",
        b"protobuf" => "*.proto",
        b"py" => "*.py",
        b"readme" => "*README README*",
        b"rst" => "*.rst",
        b"ruby" => "*.gemspec *.rb *.rbw .irbrc Gemfile Rakefile config.ru",
        b"rust" => "*.rs",
        b"scala" => "*.sbt *.scala",
        b"sh" => {
            "*.bash *.bashrc *.csh *.cshrc *.ksh *.kshrc *.sh *.tcsh *.zsh .bash_login .bash_logout \
            .bash_profile .bashrc .cshrc .kshrc .login .logout .profile .tcshrc .zlogin .zlogout .zprofile \
            .zshenv .zshrc bash_login bash_logout bash_profile bashrc profile zlogin zlogout zprofile \
            zshenv zshrc"
        }
        b"sql" => "*.psql *.sql",
        b"svg" => "*.svg",
        b"swift" => "*.swift",
        b"tex" => "*.bib *.cls *.dtx *.ins *.ltx *.sty *.tex",
        b"tf" => "*.tf",
        b"toml" => "*.toml Cargo.lock",
        b"ts" => "*.ts *.tsx",
        b"txt" => "*.txt",
        b"xml" => "*.dtd *.rng *.sch *.xhtml *.xjb *.xml *.xml.dist *.xsd *.xsl *.xslt",
        b"yaml" => "*.yaml *.yml",
        b"zig" => "*.zig",
        _ => return None,
    })
}
