//! The decisions of `inline_policy=replay`, read from inline XML.
//!
//! An attempt is found by its callee's token and hash and its offset, among the attempts within its parent. One call
//! instruction can be attempted twice, as in the copies of a `finally`, and then the attempts are matched in order.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pgoc_types::Method;
use quick_xml::Reader;
use quick_xml::events::Event;
use rustc_hash::FxHashMap;

use crate::InlineLog;
use crate::xml::identity;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("inline_policy=replay needs replay_file, the inline XML to follow")]
    NoFile,
    #[error("cannot read the replay file {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: {problem}", path.display())]
    Malformed { path: PathBuf, line: usize, problem: String },
}

/// A `Method`, `Inline` or `FailedInline` element.
#[derive(Default)]
struct Node {
    token: Option<u32>,
    hash: Option<u32>,
    offset: Option<u32>,
    is_inlined: bool,
    children: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Replay {
    nodes: Vec<Node>,
    roots: FxHashMap<(u32, u32), usize>,
}

/// The text of a file, which may be compressed with Zstandard, as a sweep stores it.
fn read_text(path: &Path) -> io::Result<String> {
    const ZSTANDARD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
    let bytes = fs::read(path)?;
    if bytes.starts_with(&ZSTANDARD_MAGIC) {
        io::read_to_string(zstd::Decoder::new(&bytes[..])?)
    } else {
        io::read_to_string(&bytes[..])
    }
}

impl Replay {
    pub fn read(path: &Path) -> Result<Self, ReplayError> {
        let text = read_text(path).map_err(|cause| ReplayError::Unreadable { path: path.into(), cause })?;
        let mut reader = Reader::from_str(&text);
        Self::parse(&mut reader).map_err(|problem| {
            let before = text.bytes().take(reader.buffer_position() as usize);
            ReplayError::Malformed { path: path.into(), line: 1 + before.filter(|&it| it == b'\n').count(), problem }
        })
    }

    fn parse(reader: &mut Reader<&[u8]>) -> Result<Self, String> {
        let (mut replay, mut open) = (Self::default(), Vec::<usize>::new());
        loop {
            match reader.read_event().map_err(|error| error.to_string())? {
                Event::Start(tag) => match (tag.name().as_ref(), open.last()) {
                    (name @ (b"Method" | b"Inline" | b"FailedInline"), parent) => {
                        let index = replay.nodes.len();
                        replay.nodes.push(Node { is_inlined: name == b"Inline", ..Node::default() });
                        parent.into_iter().for_each(|&parent| replay.nodes[parent].children.push(index));
                        open.push(index);
                    }
                    (name @ (b"Token" | b"Hash" | b"Offset"), Some(&index)) => {
                        let text = reader.read_text(tag.name()).map_err(|error| error.to_string())?;
                        let node = &mut replay.nodes[index];
                        let (field, radix) = match name {
                            b"Token" => (&mut node.token, 16),
                            b"Hash" => (&mut node.hash, 16),
                            _ => (&mut node.offset, 10),
                        };
                        *field = Some(
                            u32::from_str_radix(text.trim(), radix).map_err(|_| format!("`{text}` is not a number"))?,
                        );
                    }
                    _ => {}
                },
                Event::End(tag) if matches!(tag.name().as_ref(), b"Method" | b"Inline" | b"FailedInline") => {
                    let index = open.pop().expect("the reader matches end tags");
                    let node = &replay.nodes[index];
                    let key = node.token.zip(node.hash).filter(|_| open.is_empty() || node.offset.is_some());
                    let key = key.ok_or("this element lacks its Token, Hash or Offset")?;
                    if open.is_empty() {
                        replay.roots.entry(key).or_insert(index);
                    }
                }
                Event::Eof if !open.is_empty() => return Err("the file ends inside a Method".into()),
                Event::Eof if replay.roots.is_empty() => return Err("it has no Method, so it is not inline XML".into()),
                Event::Eof => return Ok(replay),
                _ => {}
            }
        }
    }

    pub fn has_inline(&self, log: &InlineLog, parent: Option<usize>, callee: Method, offset: u32) -> bool {
        self.find(log, log.attempts.len(), parent, callee, offset).is_some_and(|node| node.is_inlined)
    }

    /// The element for the attempt that has, or will have, that position in the log.
    fn find(
        &self,
        log: &InlineLog,
        position: usize,
        parent: Option<usize>,
        callee: Method,
        offset: u32,
    ) -> Option<&Node> {
        let within = match parent.map(|index| (index, &log.attempts[index])) {
            Some((index, outer)) => self.find(log, index, outer.parent, outer.callee, outer.il_offset)?,
            None => &self.nodes[*self.roots.get(&identity(log.root))?],
        };
        let earlier = log.attempts[..position]
            .iter()
            .filter(|it| (it.parent, it.callee, it.il_offset) == (parent, callee, offset));
        let key = Some(identity(callee));
        let children = within.children.iter().map(|&index| &self.nodes[index]);
        children.filter(|node| node.token.zip(node.hash) == key && node.offset == Some(offset)).nth(earlier.count())
    }
}
