//! Parsing rules, functions and statements.

use bstr::ByteSlice;

use super::builtin::Builtin;
use super::errors::refuse;
use super::lexer::AwkToken;
use super::tree::{
    AwkRule, ENVIRON, Expression, Function, Loop, PROCINFO, Program, Redirection, SORTED_IN, SPECIAL_NAMES, Statement,
    Variable,
};
use crate::stop::{Result, Stop};
use crate::tools::compute::stack::Stack;

pub(super) struct AwkParser<'a> {
    pub(super) rest: &'a [AwkToken],
    pub(super) program: Program,
    pub(super) stack: Stack,
    /// Whether `>` and `|` redirect, as they do after `print` outside all brackets.
    pub(super) is_printing: bool,
    /// Each function that is called, with its number of arguments.
    pub(super) calls: Vec<(String, usize)>,
    parameters: Vec<String>,
    section: ProgramSection,
    /// How many loops are open.
    loops: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ProgramSection {
    BeginOrEnd,
    Rule,
    Function,
}

pub(super) fn parse(tokens: &[AwkToken], stack: Stack) -> Result<Program> {
    let program = Program { globals: SPECIAL_NAMES.split(' ').map(str::to_owned).collect(), ..Program::default() };
    let mut parser = AwkParser {
        rest: tokens,
        program,
        stack,
        is_printing: false,
        calls: Vec::new(),
        parameters: Vec::new(),
        section: ProgramSection::Rule,
        loops: 0,
    };
    parser.skip_newlines();
    while !parser.rest.is_empty() {
        parser.item()?;
        parser.eat(";");
        parser.skip_newlines();
    }
    let AwkParser { program, calls, .. } = parser;
    for (name, count) in calls {
        if program.functions.get(&name).is_none_or(|function| function.parameters.len() < count) {
            return Err(refuse(format!("this call of `{name}`")));
        }
    }
    let parameters = program.functions.values().flat_map(|function| &function.parameters);
    if let Some(name) = parameters.chain(&program.globals).find(|name| program.functions.contains_key(*name)) {
        return Err(refuse(format!("`{name}` as both a function and a variable")));
    }
    Ok(program)
}

impl AwkParser<'_> {
    /// The keyword or operator that is next, or nothing if something else is.
    pub(super) fn mark(&self) -> &'static str {
        if let Some(AwkToken::Mark(mark)) = self.rest.first() { mark } else { "" }
    }

    pub(super) fn advance(&mut self) {
        self.rest.split_off_first();
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let is_next = self.mark() == mark;
        if is_next {
            self.advance();
        }
        is_next
    }

    pub(super) fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub(super) fn unexpected(&self) -> Stop {
        let shown = match self.rest.first() {
            None | Some(AwkToken::Mark("\n")) => "the end of a line".to_owned(),
            Some(AwkToken::Mark(mark)) => format!("`{mark}`"),
            Some(AwkToken::Name(name) | AwkToken::Call(name)) => format!("`{name:.40}`"),
            Some(AwkToken::Number(number)) => format!("`{number}`"),
            Some(AwkToken::Text(text) | AwkToken::Regex(text)) => format!("`{:.40}`", text.to_str_lossy()),
        };
        refuse(format!("the syntax at {shown}"))
    }

    fn skip_newlines(&mut self) {
        while self.eat("\n") {}
    }

    /// Takes the name of a variable.
    pub(super) fn variable(&mut self) -> Result<Variable> {
        let name = match self.rest.first() {
            Some(AwkToken::Name(name)) if Builtin::named(name).is_none() => name,
            _ => return Err(self.unexpected()),
        };
        self.advance();
        if let Some(slot) = self.parameters.iter().position(|parameter| parameter == name) {
            return Ok(Variable::Local(slot));
        }
        let globals = &mut self.program.globals;
        let slot = globals.iter().position(|global| global == name).unwrap_or(globals.len());
        if slot == globals.len() {
            globals.push(name.clone());
        }
        let names_order = matches!(self.rest, [AwkToken::Mark("["), AwkToken::Text(key), AwkToken::Mark("]"), ..] if **key == *SORTED_IN);
        if slot == PROCINFO && !names_order {
            return Err(refuse("`PROCINFO` other than for `sorted_in`"));
        }
        self.program.uses_environment |= slot == ENVIRON;
        Ok(Variable::Global(slot))
    }

    fn item(&mut self) -> Result<()> {
        self.section = ProgramSection::BeginOrEnd;
        if self.eat("BEGIN") {
            let block = self.block()?;
            self.program.begin.push(block);
        } else if self.eat("END") {
            let block = self.block()?;
            self.program.end.push(block);
        } else if self.eat("function") {
            self.function()?;
        } else {
            self.rule()?;
        }
        Ok(())
    }

    fn rule(&mut self) -> Result<()> {
        self.section = ProgramSection::Rule;
        let pattern = self.expression_unless(&["{"])?;
        let until = if self.eat(",") { Some(self.expression()?) } else { None };
        let action = if self.rest.is_empty() || matches!(self.mark(), ";" | "\n") {
            Statement::Print { is_formatted: false, arguments: vec![Expression::record()], target: None }
        } else {
            self.block()?
        };
        self.program.rules.push(AwkRule { pattern, until, action });
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        self.section = ProgramSection::Function;
        let name = self.new_name()?;
        self.expect("(")?;
        while !self.eat(")") {
            if !self.parameters.is_empty() {
                self.expect(",")?;
            }
            let parameter = self.new_name()?;
            self.parameters.push(parameter);
        }
        self.skip_newlines();
        let body = self.block()?;
        let parameters = std::mem::take(&mut self.parameters);
        self.program.functions.insert(name, Function { parameters, body });
        Ok(())
    }

    /// Takes a name for a function or a parameter.
    fn new_name(&mut self) -> Result<String> {
        let Some(AwkToken::Name(name) | AwkToken::Call(name)) = self.rest.first() else {
            return Err(self.unexpected());
        };
        let is_awks = Builtin::named(name).is_some() || SPECIAL_NAMES.split(' ').any(|special| special == name);
        if is_awks || self.parameters.contains(name) || self.program.functions.contains_key(name) {
            return Err(self.unexpected());
        }
        self.advance();
        Ok(name.clone())
    }

    fn block(&mut self) -> Result<Statement> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            statements.push(self.statement()?);
        }
        Ok(Statement::Block(statements))
    }

    /// Takes a statement with whatever ends it.
    fn statement(&mut self) -> Result<Statement> {
        self.stack.check()?;
        self.skip_newlines();
        let statement = if self.mark() == "{" {
            self.block()?
        } else if self.eat(";") {
            Statement::Block(Vec::new())
        } else if self.eat("if") {
            let condition = self.condition()?;
            let then = Box::new(self.statement()?);
            let otherwise = if self.eat("else") { Some(Box::new(self.statement()?)) } else { None };
            Statement::If { condition, then, otherwise }
        } else if self.eat("while") {
            let condition = Some(self.condition()?);
            let body = self.loop_body()?;
            Statement::Loop(Box::new(Loop { start: None, condition, step: None, body, runs_before_testing: false }))
        } else if self.eat("do") {
            let body = self.loop_body()?;
            self.expect("while")?;
            let condition = Some(self.condition()?);
            Statement::Loop(Box::new(Loop { start: None, condition, step: None, body, runs_before_testing: true }))
        } else if self.eat("for") {
            self.for_loop()?
        } else {
            let statement = self.simple_statement()?;
            if !self.eat(";") && !matches!(self.mark(), "\n" | "}") {
                return Err(self.unexpected());
            }
            statement
        };
        self.skip_newlines();
        Ok(statement)
    }

    fn condition(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn loop_body(&mut self) -> Result<Statement> {
        self.loops += 1;
        let body = self.statement()?;
        self.loops -= 1;
        Ok(body)
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        if let [AwkToken::Name(_), AwkToken::Mark("in"), AwkToken::Name(_), AwkToken::Mark(")"), ..] = self.rest {
            let key = self.variable()?;
            self.expect("in")?;
            let array = self.variable()?;
            self.expect(")")?;
            return Ok(Statement::ForIn { key, array, body: Box::new(self.loop_body()?) });
        }
        let start = self.loop_part(";")?;
        self.skip_newlines();
        let condition = self.loop_part(";")?;
        self.skip_newlines();
        let step = self.loop_part(")")?;
        let body = self.loop_body()?;
        Ok(Statement::Loop(Box::new(Loop { start, condition, step, body, runs_before_testing: false })))
    }

    fn loop_part(&mut self, end: &str) -> Result<Option<Expression>> {
        let part = self.expression_unless(&[end])?;
        self.expect(end)?;
        Ok(part)
    }

    /// Takes an expression, unless one of `marks` is next.
    fn expression_unless(&mut self, marks: &[&str]) -> Result<Option<Expression>> {
        if marks.contains(&self.mark()) { Ok(None) } else { self.expression().map(Some) }
    }

    fn simple_statement(&mut self) -> Result<Statement> {
        Ok(if self.eat("print") {
            self.print(false)?
        } else if self.eat("printf") {
            self.print(true)?
        } else if self.eat("delete") {
            let array = self.variable()?;
            Statement::Delete(array, if self.eat("[") { self.list_until("]")? } else { Vec::new() })
        } else if self.eat("exit") {
            Statement::Exit(self.expression_unless(&[";", "\n", "}"])?)
        } else if self.section == ProgramSection::Function && self.eat("return") {
            Statement::Return(self.expression_unless(&[";", "\n", "}"])?)
        } else if self.section == ProgramSection::Rule && self.eat("next") {
            Statement::Next
        } else if self.section == ProgramSection::Rule && self.eat("nextfile") {
            Statement::NextFile
        } else if self.loops > 0 && self.eat("break") {
            Statement::Break
        } else if self.loops > 0 && self.eat("continue") {
            Statement::Continue
        } else {
            Statement::Expression(self.expression()?)
        })
    }

    fn print(&mut self, is_formatted: bool) -> Result<Statement> {
        let ends_arguments = |parser: &Self| matches!(parser.mark(), ";" | "\n" | "}" | ">" | ">>" | "|");
        let start = self.rest;
        let mut arguments = if self.eat("(") { self.list_until(")")? } else { Vec::new() };
        self.is_printing = true;
        if !ends_arguments(self) {
            // Any parentheses were only the start of the first argument.
            self.rest = start;
            arguments = self.list()?;
        } else if arguments.is_empty() && is_formatted {
            return Err(self.unexpected());
        } else if arguments.is_empty() {
            arguments.push(Expression::record());
        }
        let redirections = [(">", Redirection::File), (">>", Redirection::Append), ("|", Redirection::Pipe)];
        let target = match redirections.into_iter().find(|(mark, _)| self.eat(mark)) {
            Some((_, redirection)) => Some((redirection, self.concatenation()?)),
            None => None,
        };
        self.is_printing = false;
        Ok(Statement::Print { is_formatted, arguments, target })
    }
}
