//! What happens between passes: the IR is checked, and its text is kept for people to read.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter};

use pgoc_estimate::Temperature;
use pgoc_ir::Body;
use pgoc_types::Method;

/// Whether to check the IR after every pass. A failure is a bug in the compiler, so it panics.
#[derive(Clone, Copy, Debug)]
pub struct Verify(pub bool);

/// A method's IR after each pass that changed it.
pub struct Trace {
    pub method: Method,
    /// `None` if the method has no code of its own. The steps then end with the body that the inliner would copy.
    pub temperature: Option<Temperature>,
    pub steps: Vec<Step>,
}

/// A pass, and the IR that it left.
pub struct Step {
    pub pass: &'static str,
    pub ir: String,
}

/// What is shown a method's body after each pass.
#[derive(Clone, Copy)]
pub(crate) struct Observer<'a> {
    pub method: Method,
    pub verify: Verify,
    /// Where the steps go, if the method is being traced.
    pub steps: Option<&'a RefCell<Vec<Step>>>,
}

impl Observer<'_> {
    pub fn untraced(method: Method, verify: Verify) -> Self {
        Self { method, verify, steps: None }
    }

    pub fn after(self, pass: &'static str, body: &Body) {
        if self.verify.0
            && let Err(error) = body.verify()
        {
            panic!("bad IR in {} after {pass}: {error}\n{body}", self.method);
        }
        if let Some(steps) = self.steps {
            let (mut steps, ir) = (steps.borrow_mut(), body.to_string());
            if steps.last().is_none_or(|last| last.ir != ir) {
                steps.push(Step { pass, ir });
            }
        }
    }
}

impl Trace {
    /// What the profile says of the method, in words.
    pub fn summary(&self) -> String {
        match self.temperature {
            None => "no code of its own: every call of it was inlined or removed".into(),
            Some(Temperature::Cold) => "cold: compiled for size".into(),
            Some(Temperature::Ordinary) => "ordinary: compiled without weights".into(),
            Some(Temperature::Warm { entries }) => format!("warm: entered {entries:.1} times"),
        }
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "; {}\n; {}\n", self.method, self.summary())?;
        self.steps.iter().try_for_each(|Step { pass, ir }| writeln!(f, "; after {pass}: {}\n{ir}", self.method))
    }
}
