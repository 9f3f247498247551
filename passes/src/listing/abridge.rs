//! A line of machine IR without the words that nearly every line has.

use std::ops::Range;

const ROUTINE: [&str; 5] =
    ["renamable ", "nofpexcept ", ", implicit $exec", ", implicit $mode", ", implicit $flat_scr"];
const DEBUG_LOCATION: &str = " debug-location !";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Abridged {
    pub text: String,
    pub marks: Vec<Range<usize>>,
}

impl Abridged {
    /// `marks` are the words that have changed, which are kept.
    pub fn new(line: &str, marks: &[Range<usize>]) -> Self {
        let mut cuts = cuts(line);
        cuts.retain(|(cut, _)| marks.iter().all(|mark| mark.end <= cut.start || cut.end <= mark.start));
        cuts.sort_by_key(|(cut, _)| cut.start);
        let mut abridged = Self { text: String::new(), marks: marks.to_vec() };
        let mut end = 0;
        for (cut, replacement) in cuts {
            if cut.start < end {
                continue;
            }
            abridged.text.extend([&line[end..cut.start], replacement]);
            end = cut.end;
            let saved = cut.len() - replacement.len();
            for (moved, _) in abridged.marks.iter_mut().zip(marks).filter(|(_, mark)| mark.start >= cut.end) {
                *moved = moved.start - saved..moved.end - saved;
            }
        }
        abridged.text += &line[end..];
        abridged
    }
}

/// What may be left out, each with what stands in its place.
fn cuts(line: &str) -> Vec<(Range<usize>, &'static str)> {
    let is_of_name = |each: char| each.is_ascii_alphanumeric() || each == '_';
    let name_end = |start: usize| line.len() - line[start..].trim_start_matches(is_of_name).len();
    let mut cuts = Vec::new();
    for (start, words) in ROUTINE.iter().flat_map(|words| line.match_indices(words)) {
        let end = start + words.len();
        // `$exec_lo` is another register.
        cuts.extend((words.ends_with(' ') || name_end(end) == end).then_some((start..end, "")));
    }
    if let Some(start) = line.find(DEBUG_LOCATION) {
        let end = name_end(start + DEBUG_LOCATION.len());
        cuts.push((line[..start].trim_end_matches(',').len()..end, ""));
        cuts.extend(line[end..].find("; ").map(|comment| (end + comment..line.len(), "")));
    }
    // A tuple names each of its registers, of which the first and the last are enough.
    for (start, _) in line.match_indices('$') {
        let name = &line[start..name_end(start + 1)];
        if let Some((first, last)) = name.find('_').zip(name.rfind('_')).filter(|(first, last)| last - first > 4) {
            cuts.extend(name[..first].ends_with(char::is_numeric).then_some((start + first..start + last + 1, "…")));
        }
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = "  renamable $vgpr0_vgpr1_vgpr2 = LOAD killed renamable $vgpr4_vgpr5, 16, implicit $exec, \
                        implicit $exec_lo, debug-location !20 :: (load (s96)); k.py:1:2";

    #[test]
    fn routine_words_are_left_out() {
        let expected = "  $vgpr0…vgpr2 = LOAD killed $vgpr4_vgpr5, 16, implicit $exec_lo :: (load (s96))";
        assert_eq!(Abridged::new(LINE, &[]).text, expected);
    }

    #[test]
    fn a_changed_word_stays_and_keeps_its_mark() {
        let marks = ["16", "$exec"].map(|word| LINE.find(word).map(|start| start..start + word.len()).unwrap());
        let Abridged { text, marks } = Abridged::new(LINE, &marks);
        assert_eq!(Vec::from_iter(marks.into_iter().map(|mark| &text[mark])), ["16", "$exec"]);
        assert!(text.contains("16, implicit $exec, implicit $exec_lo"), "{text}");
    }
}
