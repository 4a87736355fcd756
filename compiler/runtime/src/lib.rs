//! The runtime of every compiled program: allocation, collection, unwinding and system calls. It needs no C library.
//!
//! The code generator builds this crate as a static executable (with `--cfg freestanding`), copies its segments into
//! each image and calls the functions of [`exports`] by name.
//!
//! **Why the `unsafe` is sound.** A program has one thread, and the runtime calls back into compiled code only while it
//! holds no reference to its own state, so that state has one user at a time. Every address that it reads comes from
//! the tables of `pgoc_abi`, which the compiler wrote, or has been checked to be a live object.

#![no_std]
#![cfg_attr(freestanding, no_main, no_builtins)]

mod blocks;
mod collector;
mod counts;
pub mod exports;
mod faults;
#[cfg(freestanding)]
mod freestanding;
mod handles;
mod heap;
mod program;
mod search;
mod system;
mod unwind;
