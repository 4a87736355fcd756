//! Prints a program as C#.

mod expr;
mod stmt;

use std::fmt;

use itertools::Itertools;

use crate::ast::{Declaration, Function, Generic, Member, Method, Parameter, Passing, Program, Role};

/// A longer block gets a line for each statement.
const MAX_ONE_LINE_BLOCK: usize = 110;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let begin = format!("Check.Begin(\"{}\");", self.name);
        let run = braces([begin].into_iter().chain(stmt::lines(&self.entry)).chain(["Check.Point();".into()]));
        let entry = format!("static class Program {}", braces([format!("public static void Run() {run}")]));
        let text = braces(self.declarations.iter().map(declaration).chain([entry]));

        let mut depth = 0;
        for line in format!("namespace {} {text}", self.name).lines() {
            depth -= usize::from(line.starts_with('}'));
            writeln!(f, "{}{line}", "  ".repeat(depth))?;
            depth += usize::from(line.ends_with('{'));
        }
        Ok(())
    }
}

fn braces(lines: impl IntoIterator<Item = String>) -> String {
    let lines = lines.into_iter().collect_vec();
    let joined = lines.join(" ");
    if joined.is_empty() {
        "{ }".into()
    } else if joined.len() <= MAX_ONE_LINE_BLOCK && !joined.contains('\n') {
        format!("{{ {joined} }}")
    } else {
        format!("{{\n{}\n}}", lines.join("\n"))
    }
}

fn declaration(declaration: &Declaration) -> String {
    match declaration {
        Declaration::Delegate { name, result, parameters: list } => {
            format!("delegate {result} {name}({});", parameters(list))
        }
        Declaration::Type { keywords, name, bases, members } => {
            let bases = if bases.is_empty() { String::new() } else { format!(" : {}", bases.iter().join(", ")) };
            let (fields, rest): (Vec<_>, Vec<_>) = members.iter().partition(|it| matches!(it, Member::Field { .. }));
            let fields = (!fields.is_empty()).then(|| fields.iter().map(|field| member(name, field)).join(" "));
            let lines = fields.into_iter().chain(rest.iter().map(|it| member(name, it)));
            format!("{keywords} {name}{bases} {}", braces(lines))
        }
    }
}

fn member(owner: &str, member: &Member) -> String {
    match member {
        Member::Field { name, ty, is_static: false } => format!("public {ty} {name};"),
        Member::Field { name, ty, is_static: true } => format!("public static {ty} {name};"),
        Member::Constructor { calls_base, function } => {
            let names = function.parameters.iter().map(|parameter| &parameter.name).join(", ");
            let base = if *calls_base { format!(" : base({names})") } else { String::new() };
            format!("public {owner}({}){base} {}", parameters(&function.parameters), body(function))
        }
        Member::StaticConstructor(block) => format!("static {owner}() {}", stmt::block(block)),
        Member::Method(it) => method(it),
        Member::Verbatim { text, .. } => text.clone(),
    }
}

fn method(Method { name, role, inlining, generic, result, function }: &Method) -> String {
    let attribute = inlining.map(|option| format!("[MethodImpl(MethodImplOptions.{option})] ")).unwrap_or_default();
    let modifier = match role {
        Role::Static => "static ",
        Role::Virtual | Role::Implementation { is_virtual: true } => "virtual ",
        Role::Override => "override ",
        Role::Instance | Role::Abstract | Role::Implementation { is_virtual: false } => "",
    };
    let type_parameter = if generic.is_some() { "<T>" } else { "" };
    let constraint = match generic {
        // An override inherits its constraint, and may not repeat it.
        Some(Generic::Constrained(interface)) if *role != Role::Override => format!(" where T : {interface}"),
        _ => String::new(),
    };
    let body = if *role == Role::Abstract { ";".into() } else { format!(" {}", body(function)) };
    let parameters = parameters(&function.parameters);
    format!("{attribute}public {modifier}{result} {name}{type_parameter}({parameters}){constraint}{body}")
}

fn parameters(parameters: &[Parameter]) -> String {
    parameters.iter().map(|Parameter { name, passing, ty }| format!("{passing}{ty} {name}")).join(", ")
}

fn body(Function { parameters, body, result }: &Function) -> String {
    // Assigning these here keeps them definitely assigned, whatever is removed from the body.
    let outputs = parameters.iter().filter(|it| it.passing == Passing::Out).map(|it| format!("{} = default;", it.name));
    braces(outputs.chain(stmt::lines(body)).chain(result.iter().map(|result| format!("return {result};"))))
}
