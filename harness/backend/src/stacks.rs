//! Samples a process's stack, and turns the samples into the stacks of its benchmark.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pgolab_corpus::{Benchmark, Request, Server};
use pgolab_host::Limits;
use pgolab_host::process::Running;
use pgolab_host::stack_sampler::{self, RawStack, Recording};
use pgolab_model::{Frame, Stack};

use crate::symbols::{Code, Symbols, read_files};

const PUSH_RBP: u8 = 0x55;
const RETURN: u8 = 0xc3;

/// The length of `push rbp; mov rbp, rsp`.
const PROLOG_BYTES: u64 = 4;

/// The class that calls a plain program's `Main` under a JIT.
const HOOK: &str = "StartupHook";

/// Gives the id that the process had, too.
pub(crate) fn record_program(command: &mut Command, benchmark: &Benchmark, limits: Limits) -> Result<(u32, Recording)> {
    let mut running = Running::start(command.stdout(Stdio::null()), None, limits)?;
    let (finished, recording) = stack_sampler::record(running.id(), || running.finish())?;
    let finished = finished?;
    ensure!(finished.status.code().is_some_and(|code| benchmark.form.exit_codes().contains(&code)), finished.crash());
    Ok((running.id(), recording))
}

/// As [`record_program`]. Sampling starts once the heap is worn and the code is warm, as timing does.
pub(crate) fn record_driver(
    mut server: Server,
    benchmark: &Benchmark,
    calls: u64,
    time: Duration,
) -> Result<(u32, Recording)> {
    let request = benchmark.request_to_time(calls);
    server.ask(&[Request::Wear { thousandths: 0 }, request])?;
    let (process, start) = (server.process_id(), Instant::now());
    let keep_busy = || -> Result<()> {
        while start.elapsed() < time {
            server.ask(&[request])?;
        }
        Ok(())
    };
    let (outcome, recording) = stack_sampler::record(process, keep_busy)?;
    outcome.and_then(|()| server.end())?;
    Ok((process, recording))
}

/// The stacks of the benchmark's own work, without the frames of whatever called it.
pub(crate) fn of_benchmark(benchmark: &Benchmark, recording: &Recording, perf_map: &str) -> Vec<Stack> {
    let files = read_files(&recording.mappings);
    let mut symbols = Symbols::new(&recording.mappings, &files, perf_map);
    let stacks =
        recording.stacks.iter().filter_map(|raw| resolve(raw, &recording.code[&raw.instruction], &mut symbols));
    stacks.filter(|stack| is_timed(benchmark, stack)).map(without_callers).collect()
}

/// `before` is the code that leads up to the sampled instruction.
fn resolve(raw: &RawStack, before: &[u8], symbols: &mut Symbols<'_>) -> Option<Stack> {
    let innermost = symbols.at(raw.instruction)?;
    // A return address is just past its call.
    let mut call_before = |address: &u64| symbols.at(address.checked_sub(1)?);
    let mut path = Vec::new();
    if !has_made_frame(&innermost, before) {
        path.extend(raw.top.iter().find_map(|word| call_before(word).filter(|code| code.offset.is_some())));
    }
    path.extend(raw.returns.iter().map_while(call_before));
    Some(path.into_iter().rev().chain([innermost]).flat_map(|code| code.frames).collect())
}

/// Whether the frame pointer is the running function's own. If not, the chain of frames leaves out that one's caller.
fn has_made_frame(code: &Code, before: &[u8]) -> bool {
    let Some(offset) = code.offset else { return true };
    let starts_with_prolog = before.iter().rev().nth(offset as usize).is_none_or(|&first| first == PUSH_RBP);
    starts_with_prolog && offset >= PROLOG_BYTES && before.last() != Some(&RETURN)
}

/// Whether the clock would be running at this sample.
fn is_timed(benchmark: &Benchmark, stack: &Stack) -> bool {
    let has = |is_wanted: fn(&str) -> bool| stack.iter().any(|frame| is_wanted(&frame.method));
    if benchmark.is_plain_program() {
        // The time of a plain program leaves out the runtime's start and its JIT.
        let is_hosted = has(|method| ["[libcoreclr.so]", "[libhostfxr.so]"].contains(&method));
        let is_compiling = has(|method| method == "[libclrjit.so]");
        return !is_compiling && (!is_hosted || has(|method| method.contains(':') && !method.starts_with(HOOK)));
    }
    let is_in_loop = has(|it| it.starts_with("Pgolab.Case") && (it.contains(":Repeat(") || it.contains(":Call(")));
    let is_waiting = has(|method| method.starts_with("Pgolab.Channel:"));
    is_in_loop || (benchmark.is_repeatable() && !is_waiting)
}

fn without_callers(mut stack: Stack) -> Stack {
    let is_caller = |frame: &Frame| ["Pgolab.Driver:", HOOK].iter().any(|name| frame.method.starts_with(name));
    let start = stack.iter().rposition(is_caller).map_or(0, |last| (last + 1).min(stack.len() - 1));
    stack.drain(..start);
    stack[0].is_inlined = false;
    stack
}
