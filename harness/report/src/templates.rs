//! Fills in the templates, which escape all text.

use anyhow::Result;
use minijinja::{AutoEscape, Environment, HtmlEscape, UndefinedBehavior, Value};

use crate::format;

macro_rules! templates {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../templates/", $name)))),+] };
}

const TEMPLATES: [(&str, &str); 8] = templates![
    "advice.html",
    "flame-graph.svg",
    "frontier.svg",
    "history.html",
    "page.html",
    "parts.html",
    "start-up.svg",
    "style.css"
];

pub(crate) fn render(template: &str, values: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_keep_trailing_newline(true);
    environment.add_filter("change", format::percent);
    environment.add_filter("share", |share: f64| format!("{:.0}%", share * 100.0));
    environment.add_filter("fine_share", |share: f64| format!("{:.1}%", share * 100.0));
    environment.add_filter("thousands", format::count);
    environment.add_filter("signed", format::signed_count);
    environment.add_filter("name", breakable);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment.get_template(template)?.render(values)?)
}

/// A long name, as HTML in which a line may break between its parts.
fn breakable(name: &str) -> Value {
    let parts = name.split_inclusive([',', '/', ':', '.', '(', '[', '+']).map(|part| match part.contains('-') {
        // A browser would break the line at a hyphen too.
        true => format!(r#"<span class="whole">{}</span>"#, HtmlEscape(part)),
        false => HtmlEscape(part).to_string(),
    });
    Value::from_safe_string(parts.collect::<Vec<_>>().join("<wbr>"))
}
