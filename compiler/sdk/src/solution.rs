//! A solution is no program, but it lists the projects that may be.

use std::path::Path;

use crate::{SdkError, source};

const SOLUTIONS: [&str; 3] = ["sln", "slnx", "slnf"];

/// Fails if the path is a solution's.
pub fn refuse_solution(path: &Path) -> Result<(), SdkError> {
    let extension = path.extension().unwrap_or_default();
    if !SOLUTIONS.iter().any(|solution| extension.eq_ignore_ascii_case(solution)) {
        return Ok(());
    }
    // Each format has a project's path in quotes.
    let text = source::read(path).unwrap_or_default().replace('\\', "/").replace("//", "/");
    let projects = text.split('"').filter(|part| part.contains('.') && part.to_lowercase().ends_with("proj"));
    let lines: Vec<_> = projects.map(|project| format!("\n  {}", path.with_file_name(project).display())).collect();
    let choices = if lines.is_empty() { String::new() } else { format!(", such as:{}", lines.concat()) };
    Err(SdkError::Solution { solution: path.into(), choices })
}
