//! The sessions of each released format, which were recorded with LLVM 22 on the miscompile of the tutorial.

use serde_json::Value;

use crate::sessions::released_sessions;
use crate::support::{Scratch, gcndbg, repository, text};

#[test]
fn every_released_format_still_replays() {
    for session in &released_sessions() {
        assert!(!gcndbg(&["asm", session]).done().contains("0x4010606"));
        gcndbg(&["replay", session]).done();
    }
}

#[test]
fn a_replay_tells_a_change_in_gcndbg_from_one_in_the_bug() {
    let scratch = Scratch::new("", "");
    let replayed = |change: fn(&mut Vec<Value>)| {
        let released = std::fs::read(repository().join("tui/tests/data/sessions/version-2.gcndbg")).unwrap();
        let mut session: Value = serde_json::from_slice(&released).unwrap();
        change(session["history"].as_array_mut().unwrap());
        scratch.write("a.gcndbg", session.to_string());
        scratch.shell("gcndbg replay a.gcndbg --json")
    };
    fn observations(history: &mut [Value]) -> impl Iterator<Item = &mut Value> {
        history.iter_mut().filter_map(|entry| entry.get_mut("observed"))
    }
    let weaker_judge = replayed(|history| {
        observations(history)
            .filter(|seen| seen["verdict"] == "wrong")
            .for_each(|seen| seen["verdict"] = "unknown".into())
    });
    assert!(weaker_judge.status == 0 && text(&weaker_judge.json()["notes"][0]["what"]).contains("the verdict"));

    let other_probes = replayed(|history| {
        history[3]["command"]["bisect"] = "person".into();
        history.remove(5);
    });
    assert_eq!(other_probes.status, 0, "{other_probes:?}");
    assert!(text(&other_probes.json()["notes"][0]["what"]).contains("the bisection"));

    let other_culprit = replayed(|history| {
        let found = observations(history).find(|seen| seen["finding"].is_object()).unwrap();
        found["finding"]["culprits"][0] = "@perm_ashr_sign_byte/early-cse".into();
    });
    assert_eq!(other_culprit.status, 1, "{other_culprit:?}");
}
