//! The library prior: how the branches of the class library went in a set of training programs.
//!
//! `scripts/train_prior.py` writes the table. A line has a method's key, its name, and `branch>target=probability` for each
//! arm. The key is a hash of the name and the IL, so a method that another SDK has changed falls back to the rules.

use std::hash::Hasher;
use std::sync::{LazyLock, OnceLock};

use pgoc_ir::Arm;
use pgoc_types::Method;
use rustc_hash::FxHashMap;
use twox_hash::XxHash32;

static TABLE: LazyLock<FxHashMap<u32, Prior>> = LazyLock::new(|| {
    let entry = |line: &'static str| {
        let (key, arms) = (line.split_once('\t')?.0, line.rsplit_once('\t')?.1);
        Some((u32::from_str_radix(key, 16).ok()?, Prior { text: arms, arms: OnceLock::new() }))
    };
    include_str!("../prior.tsv").lines().filter_map(entry).collect()
});

/// What is known about one method, in all its instantiations.
pub(crate) struct Prior {
    text: &'static str,
    arms: OnceLock<FxHashMap<Arm, f64>>,
}

impl Prior {
    pub fn of(method: Method) -> Option<&'static Self> {
        TABLE.get(&prior_key(method)?)
    }

    pub fn probability(&self, branch: u32, target: u32) -> Option<f64> {
        let arm = |word: &str| {
            let (arm, probability) = word.split_once('=')?;
            let (branch, target) = arm.split_once('>')?;
            Some((Arm { branch: branch.parse().ok()?, target: target.parse().ok()? }, probability.parse().ok()?))
        };
        self.arms.get_or_init(|| self.text.split(' ').filter_map(arm).collect()).get(&Arm { branch, target }).copied()
    }
}

/// `None` outside the library. Tokens are left out, since any change to an assembly renumbers them.
pub fn prior_key(method: Method) -> Option<u32> {
    let definition = method.implementation().filter(|_| !method.assembly().is_application())?;
    let mut hasher = XxHash32::with_seed(0);
    [definition.owner().name(), definition.name()].iter().for_each(|name| hasher.write(name.as_bytes()));
    for instruction in &method.il().ok()??.instructions {
        hasher.write(&instruction.opcode.to_le_bytes());
        instruction.op.targets().iter().for_each(|target| hasher.write(&target.to_le_bytes()));
    }
    Some(hasher.finish_32())
}
