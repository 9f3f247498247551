//! What the debugger does for keys and the mouse.

use crossterm::event::{Event, MouseButton, MouseEventKind};
use gcndbg::debugger::{Startup, keys_as_markdown};
use gcndbg_passes::dag::NodeId;
use gcndbg_passes::{Phase, StepRef};
use gcndbg_sessions::Input;
use ratatui::style::Color;

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, pack_bytes, tiles, unallocatable};
use crate::in_memory::{Debugger, keys_of, mouse, session_of};
use crate::support::{Kernel, Scratch, gcndbg, repository};

fn at_the_combine() -> Debugger {
    let mut debugger = Debugger::open(&pack_bytes(), 160, 60);
    debugger.press("f matchPERM Enter").is_at(PACK_COMBINE);
    debugger
}

/// The nodes around the combine. Their numbers depend on what LLVM has made before them.
struct Nodes {
    /// The `or` that the combine replaces.
    or: NodeId,
    /// The first operand of that.
    inner_or: NodeId,
    perm: NodeId,
    /// The operands of `perm`.
    high: NodeId,
    low: NodeId,
    store: NodeId,
    address: NodeId,
}

impl Nodes {
    fn of(debugger: &Debugger) -> Self {
        let step = debugger.app.investigation().recording().compilation.find(PACK_COMBINE).unwrap();
        let change = step.dag().unwrap().rebuild();
        let (or, perm) = change.subject(step.rewrite().unwrap()).unwrap();
        let operand = |node, position: usize| change.after.node(node).unwrap().operands[position].node;
        let store = change.after.users(perm.node)[0];
        Self {
            or,
            inner_or: change.before.node(or).unwrap().operands[0].node,
            perm: perm.node,
            high: operand(perm.node, 0),
            low: operand(perm.node, 1),
            store,
            address: operand(store, 2),
        }
    }
}

#[test]
fn the_dag_is_walked_by_key_and_by_mouse() {
    let mut debugger = at_the_combine();
    let Nodes { perm, high, low, store, address, .. } = Nodes::of(&debugger);
    debugger.is_at_node(perm).press("Tab ←").is_at_node(high).press("J").is_at_node(low).press("→").is_at_node(perm);
    debugger.press("→").is_at_node(store).press("3").is_at_node(address).press("→ 2").is_at_node(perm);
    debugger.press("3").shows("Constants are written inside their users");
    debugger.click(&format!("╭{low}")).is_at_node(low);
    debugger.press("→").click(&format!("{address}, ")).is_at_node(address);
}

#[test]
fn steps_and_the_rows_of_windows_can_be_clicked() {
    let mut debugger = Debugger::open(&pack_bytes(), 120, 40);
    debugger.click("or matchPERM").is_at(PACK_COMBINE).press("t gfx12").click("gfx1201").shows("gfx1201 -O2");
}

#[test]
fn a_short_tree_leads_through_every_unfolded_step_in_both_directions() {
    let mut debugger = Debugger::open(&pack_bytes(), 80, 24);
    let is_folded = |step: StepRef| matches!(step.phase(), Some((_, Phase::Legalize | Phase::Select)));
    let steps = debugger.app.investigation().recording().compilation.steps();
    let steps = steps.filter(|step| !step.parent().is_some_and(is_folded));
    let (all, eventful): (Vec<_>, Vec<_>) = steps.map(|step| (step.id(), step.ending().is_eventful())).unzip();
    debugger.press("a Home");
    all.iter().for_each(|id| _ = debugger.is_at(id).press("↓"));
    debugger.press("a");
    let shown: Vec<_> = all.iter().zip(eventful).filter_map(|(id, is_shown)| is_shown.then_some(id)).collect();
    shown.iter().rev().for_each(|id| _ = debugger.is_at(id).press("↑"));
    debugger.press("/ matchPERM Enter").is_at(PACK_COMBINE).press("End n").is_at(PACK_COMBINE);
    debugger.press("Home N").is_at(PACK_COMBINE).press("End").is_at(shown[shown.len() - 1]);
}

#[test]
fn typing_ahead_of_a_long_finder_chooses_the_best_match() {
    let kernel =
        |name: String| format!("define amdgpu_kernel void @{name}(ptr %p) {{\n store i32 1, ptr %p\n ret void\n}}\n");
    let names = (0..100).map(|number| format!("nxexexdxlxe{number}")).chain(["needle".into()]);
    let scratch = Scratch::new(&names.map(kernel).collect::<String>(), "-mcpu=gfx900");
    let mut debugger = Debugger::open(&scratch.kernel, 120, 40);
    assert!(debugger.app.investigation().recording().compilation.len() > 10_000);
    let wanted = "@needle/si-insert-waitcnts";
    debugger.press("a f si-insert-waitcnts Space needle Enter").is_at(wanted).press("Home");
    for key in ["f", "si-insert-waitcnts needle"].into_iter().flat_map(keys_of) {
        debugger.app.handle(Event::Key(key));
    }
    debugger.draw();
    debugger.shows("searching…").press("Enter").is_at(wanted);
}

#[test]
fn depth_and_chains_change_the_graph() {
    let mut debugger = at_the_combine();
    debugger
        .press("[ [ v")
        .shows("┊ chain")
        .shows("store t")
        .press("e")
        .shows("chains hidden")
        .lacks("store t")
        .press("e");
    let Nodes { or, inner_or, .. } = Nodes::of(&debugger);
    let [or, inner_or] = [or, inner_or].map(|node| format!("╭{node} i32"));
    debugger.shows(&or).press("-").lacks(&or).press("+ +").shows(&inner_or);
}

#[test]
fn a_picked_node_stays_selected_and_passes_to_its_replacement() {
    let mut debugger = at_the_combine();
    let Nodes { or, perm, high, .. } = Nodes::of(&debugger);
    debugger.press("Tab ←").is_at_node(high).press(". . .").is_at_node(high).press("Esc , , ,").is_at_node(perm);
    debugger.press(&format!(", , / {or}: Enter Esc")).is_at_node(or);
    debugger.press(". . .").is_at_node(perm).press(".").is_at_node(perm);
}

#[test]
fn one_key_goes_to_the_maker_and_then_further_back() {
    let mut debugger = Debugger::open(&pack_bytes(), 160, 60);
    debugger.press("⇧Tab / v_perm Enter o").is_at("@pack_bytes/amdgpu-isel/%entry/select/PERM@%r");
    debugger
        .press("o")
        .is_at(PACK_COMBINE)
        .press("o o")
        .shows("●   %r = or i32 %o2, %mv3")
        .press("o")
        .is_at("@pack_bytes/early-cse")
        .press("f annotate-uniform Enter");
    debugger.press("> > > >").is_at("@pack_bytes/amdgpu-isel").shows("● ").shows("V_PERM_B32_e64 killed");
    debugger.press(">").shows("┏ GCN").shows("●   v_perm_b32").press("Esc").lacks("●");
}

#[test]
fn running_to_a_text_and_counting_lead_to_steps() {
    let mut debugger = Debugger::open(&pack_bytes(), 120, 40);
    debugger
        .press(&format!("R {PACK_SELECTOR} Enter"))
        .is_at(PACK_COMBINE)
        .press("r V_PERM Enter")
        .is_at("@pack_bytes/amdgpu-isel/%entry/select/PERM@%r");
    debugger.press("r Enter").is_at("@pack_bytes/si-fold-operands").press("R v_mfma Enter").shows("never appears");
    debugger.press("# matchPERM Enter").is_at(PACK_COMBINE).press("c n").shows("Every step does the same");
    debugger.press("Esc Space Home c n Enter").is_at(PACK_COMBINE);
}

#[test]
fn a_bisection_by_hand_can_take_back_a_wrong_mark() {
    let mut debugger = Debugger::open(&pack_bytes(), 200, 80);
    debugger.press("b h g").shows("Nothing is wrong").press("u");
    while debugger.screen().contains("good or bad?") {
        let wrong = debugger.screen().lines().any(|line| {
            line.rsplit_once("││").is_some_and(|(_, gcn)| gcn.contains(PACK_SELECTOR) && !gcn.starts_with(" -"))
        });
        debugger.press(if wrong { "b" } else { "g" });
    }
    debugger.shows("Found: performOrCombine › matchPERM").is_at(PACK_COMBINE);
}

#[test]
fn undo_and_redo_go_through_toggles_and_subtargets() {
    let mut debugger = at_the_combine();
    debugger
        .press("Space t gfx900 Enter")
        .shows("gfx900 -O2 SelectionDAG, 1 off")
        .press("u")
        .shows("gfx1030 -O2 SelectionDAG, 1 off");
    debugger
        .press("u")
        .lacks("1 off")
        .shows("matchPERM")
        .press("u")
        .shows("nothing more to undo")
        .press("^r")
        .shows("1 off");
    debugger.press(": GlobalISel Enter").shows("-O2 GlobalISel").shows("does not come to it");
}

#[test]
fn a_session_keeps_notes_the_node_and_the_comparison_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.gcndbg");
    let path_text = path.to_str().unwrap();
    let mut first = at_the_combine();
    let high = Nodes::of(&first).high;
    first
        .press(&format!("M look Space here Enter Tab ← Esc Tab Tab Space u Tab ← b h b g c s W ^u {path_text} Enter"))
        .shows("Saved");
    let Ok(Input::Session(session)) = gcndbg_sessions::read(&path, &Default::default()) else { panic!() };
    let mut debugger = Debugger::start(*session, Startup::default(), 160, 60);
    debugger
        .shows("gfx1030 -O2 GlobalISel")
        .press("Esc")
        .is_at(PACK_COMBINE)
        .shows("good or bad?")
        .shows(&format!("┏{high}"))
        .press("'")
        .shows("look here");
    gcndbg(&["replay", path_text]).done();
}

#[test]
fn lines_are_copied_and_dags_exported() {
    let folder = tempfile::tempdir().unwrap();
    let dot = folder.path().join("a.dot");
    let other = folder.path().join("notes.txt");
    let mut debugger = at_the_combine();
    let perm = Nodes::of(&debugger).perm;
    assert_eq!(debugger.press("y").app.take_clipboard().unwrap(), PACK_COMBINE);
    assert!(
        debugger.press("Tab y").app.take_clipboard().unwrap().starts_with(&format!("{perm}: i32 = AMDGPUISD::PERM"))
    );
    let code = debugger.press("Tab Y").app.take_clipboard().unwrap();
    assert!(code.starts_with("pack_bytes:") && code.contains(PACK_SELECTOR) && code.ends_with("s_endpgm\n"), "{code}");
    debugger.press(&format!("D ^u {} Enter", dot.display()));
    assert_eq!(
        std::fs::read_to_string(dot).unwrap(),
        pack_bytes().gcndbg(&["show", "--dot", "--step", PACK_COMBINE]).done()
    );
    std::fs::write(&other, "mine").unwrap();
    debugger.press(&format!("D ^u {} Enter", other.display())).shows("left as it is");
    assert_eq!(std::fs::read_to_string(other).unwrap(), "mine");
}

#[test]
fn a_changed_file_is_compiled_again_and_a_broken_one_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.ll");
    let original = std::fs::read_to_string(pack_bytes().path).unwrap();
    std::fs::write(&path, &original).unwrap();
    let mut debugger = Debugger::start(
        session_of(&pack_bytes()),
        Startup {
            watch: Some(gcndbg_sessions::Recipe { path: path.clone(), conversion: Default::default() }),
            ..Startup::default()
        },
        160,
        60,
    );
    debugger.press("f matchPERM Enter m").shows(PACK_SELECTOR);
    std::fs::write(&path, original.replace("ret void", "return")).unwrap();
    debugger.settle().shows("expected instruction opcode");
    std::fs::write(&path, original.replace("lshr i32 %y, 16", "lshr i32 %y, 8")).unwrap();
    debugger.settle().shows("compiled again").shows("v_perm_b32").lacks(PACK_SELECTOR).is_at(PACK_COMBINE).shows("★");
}

#[test]
fn without_colour_the_screen_says_the_same() {
    let keys = "f matchPERM Enter Space Tab Tab / v_or3 Enter Enter";
    let mut coloured = Debugger::open(&pack_bytes(), 120, 40);
    let mut plain = Debugger::start(session_of(&pack_bytes()), Startup::default(), 120, 40);
    assert_eq!(coloured.press(keys).screen(), plain.press(keys).screen());
    let colours = |debugger: &Debugger| {
        debugger
            .terminal
            .backend()
            .buffer()
            .content
            .iter()
            .flat_map(|cell| [cell.fg, cell.bg])
            .any(|colour| colour != Color::Reset)
    };
    assert!(colours(&coloured) && !colours(&plain));
}

#[test]
fn control_characters_in_the_input_never_reach_the_screen() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = Kernel::new(folder.path().join("k.ll"), "-mcpu=gfx900");
    let module = r#"define amdgpu_kernel void @"k\1B[2J\C2\9B"(ptr %p) {
"b\07\E2\80\AE":
  %"v\1B]0;x" = load i32, ptr %p
  call void asm sideeffect "s_nop 0 ; \1B[31m\0D", "v"(i32 %"v\1B]0;x")
  ret void
}"#;
    std::fs::write(&kernel.path, module).unwrap();
    let mut debugger = Debugger::open(&kernel, 200, 60);
    debugger.shows(r"k\u{1b}[2J");
    for keys in std::iter::repeat_n("↓", 40).chain([
        "f",
        "Esc ⇧Tab / s_nop Enter Enter",
        "Enter",
        "Esc y",
        "c 0",
        "Esc Tab End",
    ]) {
        let screen = debugger.press(keys).screen();
        assert!(
            !screen.contains(|glyph: char| glyph.is_control() && glyph != '\n' || glyph == '\u{202e}'),
            "{screen:?}"
        );
    }
}

#[test]
fn the_manual_lists_the_keys_that_there_are() {
    let manual = std::fs::read_to_string(repository().join("docs/keys.md")).unwrap();
    assert!(manual.contains(&keys_as_markdown()), "docs/keys.md should have:\n{}", keys_as_markdown());
}

#[test]
fn random_keys_clicks_and_resizes_never_panic() {
    // Left out are the keys that write a file, and the words that would run a command or choose such a key.
    let keys: Vec<_> = "↓ ↓ ↓ ↑ ← → PgDn PgUp Home End Tab Tab ⇧Tab Enter Enter Enter Esc Esc Esc Space Bksp . . , ] [ H L z v v a 1 2 3 J K + - e \
                        < > o f / n N R # m M ' t S O c b h g s u ^r y Y ? 0 é X V p p p ^g P d @ F B"
        .split(' ')
        .flat_map(keys_of)
        .collect();
    let kernels = [pack_bytes(), Kernel::data("mixed.ll", "-mcpu=gfx1100"), unallocatable(), tiles()];
    let seeds = std::env::var("GCNDBG_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    for (seed, kernel) in (0..seeds).zip(kernels.iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut debugger = Debugger::open(kernel, 80, 24);
        for _ in 0..1500 {
            let size = debugger.terminal.backend().buffer().area;
            match random.u8(..20) {
                0 => debugger.terminal.backend_mut().resize(random.u16(..220), random.u16(..70)),
                1..=3 => {
                    let kinds =
                        [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown, MouseEventKind::ScrollUp];
                    debugger.app.handle(mouse(
                        random.choice(kinds).unwrap(),
                        random.u16(..=size.width),
                        random.u16(..=size.height),
                    ));
                }
                _ => debugger.app.handle(Event::Key(*random.choice(&keys).unwrap())),
            }
            // Often the next event comes while the work for this one is still under way.
            if random.bool() {
                debugger.app.settle();
            }
            debugger.app.tick();
            debugger.draw();
        }
        debugger.terminal.backend_mut().resize(100, 30);
        debugger.press("Esc ?").shows("Move down");
    }
}
