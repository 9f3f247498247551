//! The `.gcndbg` format: a session as JSON.
//!
//! Listings and a launch's data stand once, under their digests. So a backup of a session with much data can be brought
//! up to date by appending another JSON value, which leaves out the data that an earlier one has. The last whole value
//! counts.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, btree_map, hash_map};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use gcndbg_passes::{Assembly, Source};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::disk::{MOST_MEGABYTES, read_at_most};
use crate::session::HistoryEntry;
use crate::{Command, Digest, Session};

/// Raise this with any change that an older gcndbg would misread, and keep the older files opening.
const FORMAT_VERSION: u32 = 5;
/// The first format that keeps a launch's data under `data`. Before it, they stood in each command.
const FIRST_WITH_DATA: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("this session has format version {0}, and this gcndbg reads up to {FORMAT_VERSION}: use a newer gcndbg")]
    Newer(u32),
    #[error("this is no session file, or it is damaged: {0}")]
    Damaged(String),
    #[error("{} holds something other than a session, so it is left as it is: save under another name", .0.display())]
    Occupied(PathBuf),
    #[error("{} holds {}, so it is left as it is: save under another name, or remove it", .0.display(), .1)]
    OtherSession(PathBuf, &'static str),
    #[error("cannot save {}: {cause}", path.display())]
    Save { path: PathBuf, cause: io::Error },
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
}

/// One JSON value of a session file.
#[derive(Serialize, Deserialize)]
struct SessionFile<'a> {
    format_version: u32,
    llvm: Cow<'a, str>,
    input_name: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shipped: Option<Arc<Assembly>>,
    history: Vec<HistoryEntry>,
    input: Content<'a>,
    /// Each listing stands here once. Elsewhere, its digest takes the place of its text.
    assemblies: BTreeMap<Digest, String>,
    /// The contents of a launch's buffers and of code objects, through zlib. Elsewhere, their SHA-256 takes their
    /// place. Both are in base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    data: BTreeMap<String, String>,
}

/// The launch data that a file holds already. Each piece goes by its address and its size, which spares hashing it again.
#[derive(Debug, Clone, Default)]
pub(crate) struct WrittenData(HashMap<(usize, usize), WrittenPiece>);

#[derive(Debug, Clone)]
struct WrittenPiece {
    /// Keeps the bytes alive, so that no others get their address.
    data: Bytes,
    digest: Bytes,
}

impl WrittenData {
    pub fn bytes(&self) -> usize {
        self.0.values().map(|piece| piece.data.len()).sum()
    }
}

impl SessionFile<'_> {
    /// The contents of the buffers of every launch, and every code object.
    fn binary_data(&mut self) -> Vec<&mut Bytes> {
        let mut data = Vec::new();
        for entry in &mut self.history {
            match &mut entry.command {
                Command::Check(criteria) => data.extend(
                    criteria.launch.iter_mut().flat_map(|launch| launch.pieces_mut()).map(|piece| &mut piece.bytes),
                ),
                command => {
                    let assembly = command.options_mut().and_then(|options| options.asm.as_mut());
                    let with_object = assembly.filter(|assembly| assembly.object.is_some());
                    data.extend(with_object.and_then(|assembly| Arc::make_mut(assembly).object.as_mut()));
                }
            }
        }
        data
    }

    /// All assembly that was made elsewhere.
    fn given_assemblies(&mut self) -> impl Iterator<Item = &mut Arc<Assembly>> {
        let options = self.history.iter_mut().filter_map(|entry| entry.command.options_mut());
        options.filter_map(|options| options.asm.as_mut()).chain(&mut self.shipped)
    }
}

/// The input: IR as text, or bitcode in base64.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content<'a> {
    Text(Cow<'a, str>),
    Base64(String),
}

/// Whether the bytes begin as JSON does, which IR never does.
pub(crate) fn looks_like_session(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"{")
}

fn damaged(why: impl ToString) -> FileError {
    FileError::Damaged(why.to_string())
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Session, FileError> {
    let Header { format_version } =
        Header::deserialize(&mut serde_json::Deserializer::from_slice(bytes)).map_err(damaged)?;
    if format_version > FORMAT_VERSION {
        return Err(FileError::Newer(format_version));
    }
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<SessionFile>();
    let mut file = values.next().expect("it has a header").map_err(damaged)?;
    // The process may have died while it appended the last.
    for later in values.take_while(|value| !value.as_ref().is_err_and(serde_json::Error::is_eof)) {
        let mut earlier = std::mem::replace(&mut file, later.map_err(damaged)?);
        file.data.append(&mut earlier.data);
    }
    if format_version >= FIRST_WITH_DATA {
        restore_data(&mut file)?;
    }
    let assemblies = std::mem::take(&mut file.assemblies);
    for assembly in file.given_assemblies() {
        let text = assemblies.get(assembly.text.as_str()).ok_or(FileError::Damaged("an assembly is missing".into()))?;
        Arc::make_mut(assembly).text = text.clone();
    }
    let bytes = match file.input {
        Content::Text(text) => text.into_owned().into_bytes(),
        Content::Base64(text) => BASE64_STANDARD.decode(text).map_err(damaged)?,
    };
    let source = Source { shipped: file.shipped, ..Source::new(file.input_name, bytes) };
    Ok(Session::from_history(source.into(), file.llvm.into(), file.history, assemblies))
}

/// Replaces each digest in a launch or a code object with the data that it stands for.
fn restore_data(file: &mut SessionFile) -> Result<(), FileError> {
    let mut data = HashMap::new();
    for (digest, packed) in std::mem::take(&mut file.data) {
        let packed = BASE64_STANDARD.decode(packed).map_err(damaged)?;
        let bytes = read_at_most(ZlibDecoder::new(packed.as_slice()), MOST_MEGABYTES).map_err(damaged)?;
        data.insert(BASE64_STANDARD.decode(digest).map_err(damaged)?, Bytes::from(bytes));
    }
    for bytes in file.binary_data() {
        *bytes =
            data.get(&bytes[..]).ok_or_else(|| damaged("the data of a buffer or a code object are missing"))?.clone();
    }
    Ok(())
}

/// The session as one JSON value. It leaves out the launch data that are `written`, and adds the others to that.
pub(crate) fn encode(session: &Session, written: &mut WrittenData) -> io::Result<Vec<u8>> {
    let Source { name, bytes, shipped, .. } = &*session.source;
    let mut file = SessionFile {
        format_version: FORMAT_VERSION,
        llvm: session.llvm.as_str().into(),
        input_name: name.into(),
        shipped: shipped.clone(),
        history: session.history.clone(),
        input: str::from_utf8(bytes)
            .map_or_else(|_| Content::Base64(BASE64_STANDARD.encode(bytes)), |text| Content::Text(text.into())),
        assemblies: BTreeMap::new(),
        data: BTreeMap::new(),
    };
    let mut assemblies = session.assemblies.clone();
    for assembly in file.given_assemblies() {
        let digest = Digest::of(assembly.text.as_bytes());
        let text = std::mem::replace(&mut Arc::make_mut(assembly).text, digest.as_str().into());
        assemblies.insert(digest, text);
    }
    file.assemblies = assemblies;
    file.data = extract_data(&mut file, written)?;
    Ok([serde_json::to_vec_pretty(&file)?, b"\n".into()].concat())
}

/// Replaces each launch's data and each code object with their digests, and returns the data that are not yet `written`.
fn extract_data(file: &mut SessionFile, written: &mut WrittenData) -> io::Result<BTreeMap<String, String>> {
    let mut data = BTreeMap::new();
    for bytes in file.binary_data() {
        let address = (bytes.as_ptr().addr(), bytes.len());
        if let hash_map::Entry::Vacant(place) = written.0.entry(address) {
            let digest = Sha256::digest(&**bytes).to_vec();
            if let btree_map::Entry::Vacant(slot) = data.entry(BASE64_STANDARD.encode(&digest)) {
                let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
                packer.write_all(bytes)?;
                slot.insert(BASE64_STANDARD.encode(packer.finish()?));
            }
            place.insert(WrittenPiece { data: bytes.clone(), digest: digest.into() });
        }
        *bytes = written.0[&address].digest.clone();
    }
    Ok(data)
}

#[cfg(test)]
pub(crate) mod tests {
    use gcndbg_exec::{Argument, Buffer, Criteria, LaunchPlan};

    use super::*;
    use crate::Judge;
    use crate::session::tests::session;

    fn encoded(session: &Session) -> Vec<u8> {
        encode(session, &mut WrittenData::default()).unwrap()
    }

    /// With a buffer of this many bytes, which do not compress.
    pub fn check_of(bytes: usize) -> Command {
        let noise: Vec<u8> = (0..bytes / 32).flat_map(|index| Sha256::digest(index.to_le_bytes())).collect();
        let launch = LaunchPlan { arguments: vec![Argument::Buffer(Buffer::of(noise))], ..LaunchPlan::default() };
        Command::Check(Criteria { launch: Some(launch), ..Criteria::default() })
    }

    #[test]
    fn text_and_bitcode_come_back_whole() {
        for input in ["define void @é() {}\r\n".as_bytes(), b"BC\xc0\xde\x00\xff"] {
            let saved =
                session(input, [Command::Skip("@k/licm".into()), Command::Bisect(Judge::Run("./t {asm}".into()))]);
            assert_eq!(decode(&encoded(&saved)).unwrap(), saved);
        }
    }

    #[test]
    fn a_launchs_data_stand_once() {
        let thrice = session(b"", [check_of(1 << 20), check_of(1 << 20), check_of(1 << 20)]);
        let bytes = encoded(&thrice);
        assert!(bytes.len() < 3 << 19, "{}", bytes.len());
        assert!(decode(&bytes).unwrap() == thrice);
    }

    #[test]
    fn newer_and_cut_files_are_told_apart() {
        assert!(matches!(decode(br#"{"format_version": 99, "other": 1}"#), Err(FileError::Newer(99))));
        let whole = encoded(&session(b"", []));
        let end = whole.trim_ascii_end().len();
        assert!((0..end).all(|length| matches!(decode(&whole[..length]), Err(FileError::Damaged(_)))));
    }
}
