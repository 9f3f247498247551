//! Text for a POSIX shell.

/// The name of an input that was read from standard input.
pub(crate) const STDIN_NAME: &str = "<stdin>";

/// Joins words into a command line, and quotes those that need it.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| {
        // shlex would quote every flag that has a value.
        let is_plain =
            !word.is_empty() && word.chars().all(|each| each.is_ascii_alphanumeric() || "-_=+.,:/@%".contains(each));
        if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<String>>().join(" ")
}

/// Replaces each placeholder with a shell variable, quoted so that it stays one word wherever it stands. With
/// `("{asm}", "F")`, `cat {asm}` becomes `cat "$F"`, and `cat '{asm}'` becomes `cat ''"$F"''`.
pub fn substitute(command: &str, variables: &[(&str, &str)]) -> String {
    let mut script = String::new();
    let mut rest = command;
    // The quotes and brackets that are open, innermost last.
    let mut open = Vec::new();
    while let Some(first) = rest.chars().next() {
        let quote = open.last().copied();
        if let Some((placeholder, variable)) = variables.iter().find(|(placeholder, _)| rest.starts_with(placeholder)) {
            script += &match quote {
                Some('"') => format!("${{{variable}}}"),
                Some('\'') => format!("'\"${variable}\"'"),
                _ => format!("\"${variable}\""),
            };
            rest = &rest[placeholder.len()..];
            continue;
        }
        match (first, quote) {
            ('\'', Some('\'')) | ('"', Some('"')) | ('`', Some('`')) | (')', Some('(')) => _ = open.pop(),
            (_, Some('\'')) | ('\'', Some('"')) => {}
            ('(', Some('"')) if !script.ends_with('$') => {}
            ('\'' | '"' | '`' | '(', _) => open.push(first),
            _ => {}
        }
        let is_escape = first == '\\' && quote != Some('\'');
        let taken = rest.chars().take(if is_escape { 2 } else { 1 }).map(char::len_utf8).sum();
        script += &rest[..taken];
        rest = &rest[taken..];
    }
    script
}

/// An input's name as an argument, spelled so that no program takes it for an option.
pub(crate) fn file_argument(name: &str) -> String {
    match name {
        STDIN_NAME => "-".into(),
        _ if name.starts_with(['-', '@']) => format!("./{name}"),
        _ => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "a  b'c\"$HOME`x`\\*{f}";

    fn printed(script: &str) -> String {
        let output = std::process::Command::new("sh").args(["-c", script]).env("F", AWKWARD).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_value_arrives_as_one_word_however_it_is_quoted() {
        for word in ["{f}", "'{f}'", "\"{f}\"", "\"$(printf %s {f})\"", "\"`printf %s {f}`\""] {
            let command = format!(r#": "it's (" \" ; printf '<%s>' {word}"#);
            assert_eq!(printed(&substitute(&command, &[("{f}", "F")])), format!("<{AWKWARD}>"), "{word}");
        }
        assert_eq!(printed(&join(["printf", "<%s>", AWKWARD, ""])), format!("<{AWKWARD}><>"));
    }
}
