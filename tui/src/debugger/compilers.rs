//! Whose code is shown, and what it is compared with.

use std::sync::Arc;

use gcndbg_passes::Options;
use gcndbg_sessions::{Command, Place, Setup};

use super::App;
use super::export::typed_path;
use super::overlays::Overlay;

/// What to do with a change to the options, once the user has said what it is.
type Then = fn(&mut App, &dyn Fn(&mut Options));

const LLC: (char, &str) = ('l', "Another llc, or Triton's compiler");
const SHIPPED: (char, &str) = ('h', "The shipped code");
const ASSEMBLY: (char, &str) = ('a', "An assembly file");

impl App {
    pub(super) fn pick_compiler(&mut self) {
        const CHOICES: &[(char, &str)] = &[SHIPPED, ('b', "The built-in LLVM"), LLC, ASSEMBLY];
        self.overlay = Some(Overlay::menu("Take the code from", CHOICES, |app, key| {
            app.choose_compiler(&key, |app, change| app.configure(change))
        }));
    }

    pub(super) fn pick_comparison(&mut self) {
        const CHOICES: &[(char, &str)] = &[
            ('t', "Another subtarget"),
            ('s', "The other selector"),
            ('n', "Nothing turned off"),
            ('0', "-O0"),
            LLC,
            SHIPPED,
            ASSEMBLY,
        ];
        self.overlay = Some(Overlay::menu("Compare with", CHOICES, |app, key| match key.as_str() {
            "t" => app.with_subtarget("Compare with", |app, cpu| {
                app.compare_with_changed(&|options| options.choose_subtarget(cpu.clone()))
            }),
            "s" => app.compare_with_changed(&|options| options.global_isel = !options.global_isel),
            "n" => app.compare_with(Some(app.investigation.session().setup().untoggled())),
            "0" => app.compare_with_changed(&|options| options.opt_level = 0),
            key => app.choose_compiler(key, App::compare_with_changed),
        }));
    }

    fn choose_compiler(&mut self, key: &str, then: Then) {
        match key {
            "l" => self.ask_for_llc(then),
            "a" => self.ask_for_assembly(then),
            "h" => match self.investigation.session().source().shipped.clone() {
                Some(shipped) => then(self, &|options| gcndbg_sessions::take_assembly(Arc::clone(&shipped), options)),
                None => self.say("No front end has left its code beside this input."),
            },
            _ => then(self, &|options| options.llc = None),
        }
    }

    fn ask_for_llc(&mut self, then: Then) {
        let title = "An llc or Triton's package folder, or nothing for the built-in LLVM";
        self.overlay = Some(Overlay::prompt(title, "", move |app, text| {
            match gcndbg_sessions::compiler_path(&typed_path(text.trim()).to_string_lossy()) {
                Ok(llc) => then(app, &|options| options.llc = llc.clone()),
                Err(error) => app.complain(error),
            }
        }));
    }

    fn ask_for_assembly(&mut self, then: Then) {
        self.overlay = Some(Overlay::prompt("The assembly file", "", move |app, name| {
            match gcndbg_sessions::read_assembly(&typed_path(name.trim())).map(Arc::new) {
                Ok(assembly) => then(app, &|options| gcndbg_sessions::take_assembly(Arc::clone(&assembly), options)),
                Err(error) => app.complain(format!("{name}: {error}")),
            }
        }));
    }

    fn compare_with_changed(&mut self, change: &dyn Fn(&mut Options)) {
        let mut other = self.investigation.session().setup().clone();
        other.options.asm = None;
        change(&mut other.options);
        self.compare_with(Some(other));
    }

    pub(super) fn compare_with(&mut self, against: Option<Setup>) {
        self.investigation.apply(Command::Go(Place { against, ..self.investigation.session().place().clone() }));
    }
}
