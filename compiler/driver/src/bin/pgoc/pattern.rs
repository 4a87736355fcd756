//! Chooses methods by name.

#[derive(clap::Args)]
pub struct MethodPattern {
    /// Only methods whose name, such as `Program:Test(int):long`, contains this; `*` stands for any text, `.` also
    /// matches `:` and `+`, and letter case does not matter
    #[arg(long = "method", value_name = "PATTERN")]
    pub text: Option<String>,
}

impl MethodPattern {
    /// Whether a word that may also name a file is meant as a pattern.
    pub fn is_meant_by(word: &str) -> bool {
        word.contains([':', '*']) && !word.contains('/')
    }

    pub fn matches(&self, name: &str) -> bool {
        let plain = |text: &str| text.to_lowercase().replace("::", ".").replace([':', '+'], ".");
        let (name, pattern) = (plain(name), plain(self.text.as_deref().unwrap_or_default().trim()));
        let is_in =
            |name: &str| pattern.split('*').try_fold(name, |rest, part| Some(rest.split_once(part)?.1)).is_some();
        // C# puts top-level statements in a method named `<Main>$`.
        is_in(&name) || is_in(&name.replace("<main>$", "main"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_be_typed_in_any_usual_way() {
        let matches =
            |text: &str| MethodPattern { text: Some(text.into()) }.matches("App.Program+Inner:Test[int](long)");
        for text in ["Test", "Inner:Test", "inner.test", "Inner::Test", "Program.Inner", "App*Test[int]", "*"] {
            assert!(matches(text), "{text}");
        }
        for text in ["Tests", "Test*Inner", "Program:Test"] {
            assert!(!matches(text), "{text}");
        }
        assert!(MethodPattern { text: Some("Program:Main".into()) }.matches("Program:<Main>$(System.String[])"));
    }
}
