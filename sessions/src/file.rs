//! The `.gcndbg` file: a session as JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use gcndbg_passes::{Assembly, Source};
use serde::{Deserialize, Serialize};

use crate::session::Entry;
use crate::{Digest, Session};

/// Raise this with any change that an older gcndbg would misread, and keep the older files opening.
const FORMAT_VERSION: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("this session has format version {0}, and this gcndbg reads up to {FORMAT_VERSION}: use a newer gcndbg")]
    Newer(u32),
    #[error("this is no session file, or it is damaged: {0}")]
    Damaged(String),
    #[error("{} holds something other than a session, so it is left as it is: save under another name", .0.display())]
    Occupied(PathBuf),
    #[error("cannot save {}: {cause}", path.display())]
    Save { path: PathBuf, cause: io::Error },
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
}

#[derive(Serialize, Deserialize)]
struct File<'a> {
    format_version: u32,
    llvm: Cow<'a, str>,
    input_name: Cow<'a, str>,
    #[serde(default)]
    input_is_converted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shipped: Option<Arc<Assembly>>,
    history: Vec<Entry>,
    input: Content<'a>,
    /// Each listing stands here once. Elsewhere, its digest takes the place of its text.
    assemblies: BTreeMap<Digest, String>,
}

impl File<'_> {
    fn given_assemblies(&mut self) -> impl Iterator<Item = &mut Arc<Assembly>> {
        let options = self.history.iter_mut().filter_map(|entry| entry.command.options_mut());
        options.filter_map(|options| options.asm.as_mut()).chain(&mut self.shipped)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content<'a> {
    Text(Cow<'a, str>),
    Base64(String),
}

/// IR never begins with a brace.
pub(crate) fn looks_like_session(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"{")
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Session, FileError> {
    let damaged = |error: &dyn std::error::Error| FileError::Damaged(error.to_string());
    let Header { format_version } = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
    if format_version > FORMAT_VERSION {
        return Err(FileError::Newer(format_version));
    }
    let mut file: File = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
    let assemblies = std::mem::take(&mut file.assemblies);
    for assembly in file.given_assemblies() {
        let text = assemblies.get(assembly.text.as_str()).ok_or(FileError::Damaged("an assembly is missing".into()))?;
        Arc::make_mut(assembly).text = text.clone();
    }
    let bytes = match file.input {
        Content::Text(text) => text.into_owned().into_bytes(),
        Content::Base64(text) => BASE64_STANDARD.decode(text).map_err(|error| damaged(&error))?,
    };
    let source =
        Source { name: file.input_name.into(), bytes, is_converted: file.input_is_converted, shipped: file.shipped };
    Ok(Session::from_history(source.into(), file.llvm.into(), file.history, assemblies))
}

fn encode(session: &Session) -> Vec<u8> {
    let Source { name, bytes, is_converted, shipped } = &*session.source;
    let mut file = File {
        format_version: FORMAT_VERSION,
        llvm: session.llvm.as_str().into(),
        input_name: name.into(),
        input_is_converted: *is_converted,
        shipped: shipped.clone(),
        history: session.history.clone(),
        input: str::from_utf8(bytes)
            .map_or_else(|_| Content::Base64(BASE64_STANDARD.encode(bytes)), |text| Content::Text(text.into())),
        assemblies: BTreeMap::new(),
    };
    let mut assemblies = session.assemblies.clone();
    for assembly in file.given_assemblies() {
        let digest = Digest::of(assembly.text.as_bytes());
        let text = std::mem::replace(&mut Arc::make_mut(assembly).text, digest.as_str().into());
        assemblies.insert(digest, text);
    }
    file.assemblies = assemblies;
    serde_json::to_vec_pretty(&file).expect("a session has only text for keys")
}

/// Finds out, before there is work to lose, whether a session may be saved here. It may replace nothing but a session.
pub fn check_destination(path: &Path) -> Result<(), FileError> {
    if std::fs::metadata(path).is_ok_and(|file| !file.is_file())
        || std::fs::read(path).is_ok_and(|old| !old.is_empty() && serde_json::from_slice::<Header>(&old).is_err())
    {
        return Err(FileError::Occupied(path.into()));
    }
    let can_write = std::path::absolute(path).and_then(|path| tempfile::tempfile_in(path.parent().unwrap_or(&path)));
    can_write.map(drop).map_err(|cause| FileError::Save { path: path.into(), cause })
}

/// Replaces the file in one step, so that it is whole whenever the process dies.
pub fn save(session: &Session, path: &Path) -> Result<(), FileError> {
    check_destination(path)?;
    let write = || {
        // A link keeps pointing at the session.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let permissions = std::fs::metadata(&path).map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::Builder::new().prefix(".gcndbg-").permissions(permissions).tempfile_in(folder)?;
        file.write_all(&encode(session))?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    write().map_err(|cause| FileError::Save { path: path.into(), cause })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::tests::session;
    use crate::{Command, Judge};

    #[test]
    fn text_and_bitcode_come_back_whole() {
        for input in ["define void @é() {}\r\n".as_bytes(), b"BC\xc0\xde\x00\xff"] {
            let saved =
                session(input, [Command::Skip("@k/licm".into()), Command::Bisect(Judge::Run("./t {asm}".into()))]);
            assert_eq!(decode(&encode(&saved)).unwrap(), saved);
        }
    }

    #[test]
    fn newer_and_cut_files_are_told_apart() {
        assert!(matches!(decode(br#"{"format_version": 99, "other": 1}"#), Err(FileError::Newer(99))));
        let whole = encode(&session(b"", []));
        assert!((0..whole.len()).all(|length| matches!(decode(&whole[..length]), Err(FileError::Damaged(_)))));
    }

    #[test]
    fn saving_replaces_a_session_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let (kernel, saved) = (folder.path().join("kernel.ll"), folder.path().join("a.gcndbg"));
        std::fs::write(&kernel, "define").unwrap();
        assert!(matches!(save(&session(b"", []), &kernel), Err(FileError::Occupied(_))));
        assert_eq!(std::fs::read(&kernel).unwrap(), b"define");

        save(&session(b"first", []), &saved).unwrap();
        save(&session(b"second", []), &saved).unwrap();
        assert_eq!(decode(&std::fs::read(&saved).unwrap()).unwrap().source.bytes, b"second");
    }
}
