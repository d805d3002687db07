//! The functions that run their arguments in a way of their own, have any number of outputs, or use the shell.

use super::functions;
use super::interrupt::{Interrupt, JqResult, refuse};
use super::machine::Machine;
use super::number::calculated;
use super::paths::{Item, Sink, index};
use super::scope::JqScope;
use super::tree::Filter;
use super::value::Value;
use super::write::{to_json, unfit};

/// Each name with its number of arguments. Those that start with `_` are for `library.jq`.
pub(super) const SIGNATURES: &str = "empty/0 recurse/0 path/1 getpath/1 first/1 any/2 all/2 while/2 until/2 input/0 \
    inputs/0 input_filename/0 env/0 debug/0 _limit/2 _range/3 _test/2 _match/2 _sub/3";

impl Machine<'_> {
    pub(super) fn native(
        &self,
        name: &str,
        arguments: &[Filter],
        scope: &JqScope,
        input: Item,
        sink: Sink,
    ) -> JqResult {
        let value_of = |argument| self.single("an argument", argument, scope, &input.value);
        match (name, arguments) {
            ("empty", _) => Ok(()),
            ("recurse", _) => self.recurse(input, sink),
            ("path", [filter]) => self.run(filter, scope, Item::root(input.value.clone()), &mut |item| {
                sink(input.made(item.into_path()?.into()))
            }),
            ("getpath", [path]) => self.each(path, scope, &input.value, &mut |path| sink(follow(&input, &path)?)),
            ("first", [filter]) => self.limit(1, filter, scope, input, sink),
            ("_limit", [count, filter]) => match value_of(count)? {
                Value::Number(count) if count.value > 0.0 => self.limit(count.whole()?, filter, scope, input, sink),
                _ => Err(refuse("`limit` or `nth` with other than a positive count")),
            },
            ("any" | "all", [source, test]) => {
                let is_any = name == "any";
                sink(input.made((self.finds(is_any, source, test, scope, &input.value)? == is_any).into()))
            }
            ("while" | "until", [test, update]) => self.repeat(name == "while", test, update, scope, input, sink),
            ("_range", [start, end, step]) => range([value_of(start)?, value_of(end)?, value_of(step)?], &input, sink),
            ("input", _) => {
                let next = self.next_input()?.ok_or_else(|| Interrupt::Failure("No more inputs".to_owned()))?;
                sink(input.made(next))
            }
            ("inputs", _) => {
                while let Some(next) = self.next_input()? {
                    sink(input.made(next))?;
                }
                Ok(())
            }
            ("input_filename", _) => {
                let name = self.input.borrow().file_name()?;
                sink(input.made(name))
            }
            ("env", _) => sink(input.made(self.environment()?)),
            ("debug", _) => {
                self.shell.borrow_mut().print_error(format!("[\"DEBUG:\",{}]\n", to_json(&input.value)?));
                sink(input)
            }
            ("_test" | "_match" | "_sub", [pattern, flags, rest @ ..]) => {
                let search = self.search(&input.value, &value_of(pattern)?, &value_of(flags)?)?;
                let result = match rest {
                    [new] => search.substitute(|names| self.single("a replacement", new, scope, names))?,
                    _ if name == "_test" => search.test()?.into(),
                    _ => search.matches()?,
                };
                sink(input.made(result))
            }
            _ => self.function(name, arguments, &[], scope, &input, sink),
        }
    }

    /// Calls a function with each combination of its arguments' outputs. `later` are those of the last arguments.
    fn function(
        &self,
        name: &str,
        arguments: &[Filter],
        later: &[Value],
        scope: &JqScope,
        input: &Item,
        sink: Sink,
    ) -> JqResult {
        let Some((last, before)) = arguments.split_last() else {
            return sink(input.made(functions::call(name, &input.value, later)?));
        };
        self.each(last, scope, &input.value, &mut |value| {
            self.function(name, before, &[&[value], later].concat(), scope, input, sink)
        })
    }

    fn recurse(&self, item: Item, sink: Sink) -> JqResult {
        self.check_stack()?;
        sink(item.clone())?;
        item.each_member(true, &mut |member| self.recurse(member, sink))
    }

    fn limit(&self, mut left: i64, filter: &Filter, scope: &JqScope, input: Item, sink: Sink) -> JqResult {
        self.labelled(|label| {
            self.run(filter, scope, input, &mut |item| {
                sink(item)?;
                left -= 1;
                if left == 0 { Err(Interrupt::Break(label)) } else { Ok(()) }
            })
        })
    }

    /// Whether `test` is as true as `wanted` for an output of `source`. Like jq 1.6, it takes one output too many.
    fn finds(&self, wanted: bool, source: &Filter, test: &Filter, scope: &JqScope, input: &Value) -> JqResult<bool> {
        let mut hits = 0;
        let mut is_done = false;
        self.labelled(|label| {
            self.each(source, scope, input, &mut |value| {
                if is_done {
                    return Err(Interrupt::Break(label));
                }
                let answers = self.collect(test, scope, &value)?;
                hits += answers.iter().filter(|answer| answer.is_true() == wanted).count();
                is_done = answers.last().is_some_and(|answer| answer.is_true() == wanted);
                let misleads_old_jq = hits > 1 || (answers.is_empty() && !wanted);
                if misleads_old_jq {
                    return Err(refuse("a condition of `any` or `all` with other than one output"));
                }
                Ok(())
            })
        })?;
        Ok(hits > 0)
    }

    /// Runs `while`, which gives each state, or `until`, which gives the last.
    fn repeat(
        &self,
        is_while: bool,
        test: &Filter,
        update: &Filter,
        scope: &JqScope,
        input: Item,
        sink: Sink,
    ) -> JqResult {
        const PART: &str = "a part of `while` or `until`";
        let mut state = input.value.clone();
        while self.single(PART, test, scope, &state)?.is_true() == is_while {
            if is_while {
                sink(input.made(state.clone()))?;
            }
            state = self.single(PART, update, scope, &state)?;
        }
        if is_while { Ok(()) } else { sink(input.made(state)) }
    }

    fn environment(&self) -> JqResult<Value> {
        let mut shell = self.shell.borrow_mut();
        let mut fields = Vec::new();
        for (name, text) in shell.environment() {
            // This tells the shell that what the variable was made from flows into the output.
            shell.variable(&name)?;
            fields.push((name, super::read::utf8(&text)?.into()));
        }
        Ok(Value::object(fields))
    }
}

fn follow(start: &Item, path: &Value) -> JqResult<Item> {
    let Value::Array(keys) = path else { return Err(unfit("getpath", path)) };
    keys.iter().try_fold(start.clone(), |item, key| item.member(key, index(&item.value, key)?))
}

fn range(bounds: [Value; 3], input: &Item, sink: Sink) -> JqResult {
    let [Value::Number(start), Value::Number(end), Value::Number(step)] = bounds else {
        return Err(refuse("`range` on other than numbers"));
    };
    let mut next = start.value;
    while (step.value > 0.0 && next < end.value) || (step.value < 0.0 && next > end.value) {
        sink(input.made(calculated(next)?))?;
        next += step.value;
    }
    Ok(())
}
