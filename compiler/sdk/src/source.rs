//! What can be told of a C# file without compiling it.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::SdkError;

/// A line that starts with `#:`, by which a file says what a project would.
#[derive(Clone, Debug)]
pub struct Directive {
    pub file: PathBuf,
    pub line: usize,
    /// What follows the `#:`.
    pub text: String,
}

impl Directive {
    /// The name of the package that it asks for, if that is what it does.
    pub fn package(&self) -> Option<&str> {
        let (kind, package) = self.text.split_once(char::is_whitespace)?;
        package.split('@').next().map(str::trim).filter(|_| kind == "package")
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}): #:{}", self.file.display(), self.line, self.text)
    }
}

/// Those before the file's first token. Roslyn refuses any that come later.
pub fn directives(file: &Path) -> Result<Vec<Directive>, SdkError> {
    let directive = |(line, text): (usize, &str)| Directive { file: file.into(), line, text: text.into() };
    Ok(leading_directives(&read(file)?).into_iter().map(directive).collect())
}

/// Each with the number of its line.
fn leading_directives(source: &str) -> Vec<(usize, &str)> {
    let (mut found, mut rest) = (Vec::new(), source.trim_start());
    loop {
        let length = if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map(|end| end + "/**/".len())
        } else if rest.starts_with("//") || rest.starts_with('#') {
            rest.find(['\r', '\n'])
        } else {
            return found;
        };
        let (skipped, after) = rest.split_at(length.unwrap_or(rest.len()));
        if let Some(text) = skipped.strip_prefix("#:") {
            found.push((1 + source[..source.len() - rest.len()].matches('\n').count(), text.trim()));
        }
        rest = after.trim_start();
    }
}

/// A byte-order mark selects the encoding, which is otherwise UTF-8.
pub(crate) fn read(file: &Path) -> Result<String, SdkError> {
    let bytes = fs::read(file).map_err(SdkError::io("read", file))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_are_found_among_comments_and_never_in_code() {
        let source = "#!/usr/bin/env dotnet\r\n/*\r\n#:sdk No\r\n*/\r\n  #:package A@1 \r\n// #:package No\r\n\
            #:property B=1\r\nvar text = \"\"\"\r\n#:package No\r\n\"\"\";";
        assert_eq!(leading_directives(source), [(5, "package A@1"), (7, "property B=1")]);
        assert_eq!(leading_directives("/*/\n#:package No"), []);
    }
}
