//! Changes an input until the IR is defined on it.
//!
//! An input gets up to [`ATTEMPTS`] runs of the interpreter. What a failed one has found decides the next:
//!
//! | The run | The next attempt has |
//! |---|---|
//! | Makes a misaligned access | Sizes that are multiples of 16 |
//! | Stores nothing, or fails in most of a far workgroup | A nearer workgroup |
//! | Is undefined, or branches on an open value, in a few work-items | Other values in those work-items, plainer each time |
//! | Is so in most work-items, or in none that it can name | Other values everywhere, the arguments too |
//! | Has a race, stays undefined, or stores what it has never written | Another [shape](super::shapes) of workgroup |
//! | Has a race in any shape | Fewer work-items |
//! | Reaches a limit | Smaller counts and indexes |

use super::generator::{Allowance, Generator, LEAST_BOUND, WHOLE_BUDGET};
use super::recipe::{OnRace, Recipe};
use super::shapes::{Cut, LaunchSize, Spread};
use super::{Input, SurveyedKernel, is_defined};
use crate::interpreter::{Expected, Work};
use crate::runtime::stop::{Deadline, Stop};

const ATTEMPTS: u32 = 8;
/// An input with pins or a known race has fewer, since plainer values would lose what it is for.
const FEW_ATTEMPTS: u32 = 4;
/// After this many attempts the values are tame, so the launch's shape is the likelier cause of trouble.
const ATTEMPTS_ON_VALUES: u32 = ATTEMPTS / 2;
/// After this many, an input is taken although it branches on a value that the IR leaves open.
const ATTEMPTS_AGAINST_OPEN_CHOICES: u32 = 3;
/// After this many, trouble in the first work-item is put down to the arguments, which all work-items share.
const ATTEMPTS_ON_FIRST_ITEM: u32 = 2;

/// After this many, the shape is suspected if no input has stored anything yet.
const ATTEMPTS_BEFORE_ANY_STORE: u32 = 2;

/// The bound for the other loops, where those around a steered one take too long.
const SHORT_BOUND: u64 = 4;
/// A pin of this size is itself the likeliest reason that a run takes too long.
const VAST_PIN: u64 = 1 << 24;

/// An attempt is given up at this effort, until one has been defined. The step limit is for a kernel with no shorter input.
const FIRST_EFFORT: u64 = 20_000_000;
/// After that it is given up at this effort, or at that of so many workgroups if that is more.
const LATER_EFFORT: Allowance = Allowance { effort: 3_000_000, workgroups: 6 };

impl Generator {
    /// Runs a scheduled recipe, and changes it as the table says.
    pub(super) fn mend(&mut self, target: SurveyedKernel, mut recipe: Recipe, deadline: Deadline) -> Input {
        if recipe.on_race != OnRace::Mend || !recipe.pins.is_empty() {
            return self.mend_steered(target, recipe, deadline);
        }
        let mut launch_size = self.launch_size;
        let mut cut = None;
        // The last attempt that was defined, and passed over in the hope of a better one.
        let mut fallback = None;
        let mut attempt = 0;
        let input = loop {
            attempt += 1;
            let is_last = attempt == ATTEMPTS || (self.effort > WHOLE_BUDGET && attempt > 1);
            let mut limit = self.limit(deadline);
            if self.workgroup_effort.is_none() && (is_last || !target.survey.roles.has_bounds) {
                limit.effort = u64::MAX;
            }
            let mut input = self.run(target, recipe, limit);
            if self.suspects_shape(&input, attempt) {
                input = self.try_other_shapes(target, &input, limit).unwrap_or(input);
            }
            if self.needs_no_mending(&input, attempt) {
                break input;
            }
            if is_last {
                break fallback.unwrap_or(input);
            }

            let expected = &input.expected;
            recipe = input.recipe.clone();
            if attempt == FEW_ATTEMPTS {
                recipe.exec = None;
            }
            if recipe.spread != Spread::AxesRead {
                recipe.spread = Spread::AxesRead;
                recipe.workgroup = self.workgroup(target, launch_size, recipe.spread);
            } else if expected.is_misaligned && !recipe.sizes.are_aligned {
                recipe.sizes.are_aligned = true;
                self.needs_aligned_sizes = true;
            } else if self.is_idle(&input) || (recipe.workgroups.is_far() && blames_most(&input)) {
                recipe.workgroups.bring_nearer();
            } else {
                if expected.raced || attempt > ATTEMPTS_ON_VALUES {
                    cut = Some(cut_after(expected));
                    launch_size = self.shrink(target, &mut recipe, launch_size);
                }
                self.shorten_if_endless(&mut recipe, &input);
                redraw(&mut recipe, &input, attempt);
            }
            if is_defined(expected) {
                fallback = Some(input);
            }
        };
        if is_defined(&input.expected) && launch_size != self.launch_size {
            self.launch_size = launch_size;
            self.cuts.extend(cut.map(|cut| (launch_size, cut)));
        }
        input
    }

    /// Runs a recipe whose launch and pins must stay.
    pub(super) fn mend_steered(&mut self, target: SurveyedKernel, mut recipe: Recipe, deadline: Deadline) -> Input {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let limit = self.limit(deadline);
            let mut input = self.run(target, recipe, limit);
            if !self.has_stored && input.recipe.sizes.are_strides_wide && self.suspects_shape(&input, attempt) {
                input = self.try_other_shapes(target, &input, limit).unwrap_or(input);
            }
            let expected = &input.expected;
            let has_vast_pin =
                input.recipe.pins.last().is_some_and(|pin| pin.ty.format().is_none() && pin.bits >= VAST_PIN);
            let can_shorten = input.recipe.sizes.bound > SHORT_BOUND && !has_vast_pin;
            let is_endless = matches!(expected.stop, Some(Stop::Limit(_))) && can_shorten;
            if (expected.undefined.is_none() && !is_endless) || attempt == FEW_ATTEMPTS {
                return input;
            }
            recipe = input.recipe.clone();
            if is_endless {
                recipe.sizes.bound = SHORT_BOUND;
            } else if expected.is_misaligned && !recipe.are_pins_aligned {
                recipe.are_pins_aligned = true;
            } else if expected.raced && !recipe.sizes.are_strides_wide && recipe.on_race == OnRace::Mend {
                recipe.sizes.are_strides_wide = true;
                recipe.workgroups.keep_last();
            } else if expected.raced || expected.blamed.is_empty() {
                return input;
            } else {
                redraw_blamed(&mut recipe, expected);
            }
        }
    }

    /// The work that one attempt may do.
    pub(super) fn limit(&self, deadline: Deadline) -> Work {
        let Allowance { effort: least, workgroups } = LATER_EFFORT;
        let effort = self.workgroup_effort.map_or(FIRST_EFFORT, |effort| least.max(workgroups * effort));
        Work { steps: self.step_limit, effort, deadline }
    }

    /// Whether an attempt is as good as it will get. No other values make up for what is not modelled.
    fn needs_no_mending(&self, input: &Input, attempt: u32) -> bool {
        let expected = &input.expected;
        // Workgroups that wait for each other branch on the order of atomics, whatever the values.
        let is_settled = expected.open_choice.is_none()
            || expected.has_resumed_workgroups
            || attempt > ATTEMPTS_AGAINST_OPEN_CHOICES;
        let is_unmodelled = matches!(expected.stop, Some(Stop::Unmodelled { .. })) && !input.is_doomed;
        (is_defined(expected) && is_settled && !self.is_idle(input)) || is_unmodelled
    }

    /// Whether an attempt stores nothing, where a nearer workgroup might.
    fn is_idle(&self, input: &Input) -> bool {
        let stores_nothing = is_defined(&input.expected) && !input.expected.has_stored();
        stores_nothing && self.has_stored && input.recipe.workgroups.can_come_nearer()
    }

    /// Whether the workgroup may be at fault for what has come of an attempt.
    fn suspects_shape(&self, input: &Input, attempt: u32) -> bool {
        let Input { recipe, expected, stores, .. } = input;
        let patience = if self.has_stored { ATTEMPTS_ON_VALUES + 1 } else { ATTEMPTS_BEFORE_ANY_STORE };
        let stays_undefined = expected.undefined.is_some() && attempt == patience;
        let races_within = expected.raced && input.workgroups() == 1;
        let is_plain = recipe.spread == Spread::AxesRead && recipe.on_race == OnRace::Mend && input.items() > 1;
        is_plain && expected.stop.is_none() && (races_within || stays_undefined || stores.has_undef())
    }

    /// Makes the loops of this and of all later inputs shorter, if an attempt has reached a limit.
    fn shorten_if_endless(&mut self, recipe: &mut Recipe, failed: &Input) {
        if let Some(Stop::Limit(_)) = failed.expected.stop {
            recipe.sizes.bound = recipe.sizes.bound.div_ceil(4);
            self.largest_bound = self.largest_bound.min((2 * recipe.sizes.bound).max(LEAST_BOUND));
        }
    }

    /// Gives a recipe fewer work-items, and returns its new size.
    fn shrink(&self, target: SurveyedKernel, recipe: &mut Recipe, launch_size: LaunchSize) -> LaunchSize {
        recipe.workgroups.keep_last();
        // Matrix instructions need whole waves.
        let smaller = if target.survey.has_matrices { LaunchSize::OneWorkgroup } else { launch_size.smaller() };
        recipe.workgroup = self.workgroup(target, smaller, Spread::AxesRead);
        smaller
    }
}

/// Why the launch is made smaller after this run.
fn cut_after(failed: &Expected) -> Cut {
    let why = failed.undefined.as_deref().or(failed.open_choice.as_deref()).unwrap_or("it runs too long");
    Cut { why: why.into(), is_race: failed.raced && failed.undefined.is_some() }
}

fn blames_most(failed: &Input) -> bool {
    failed.expected.blamed.is_empty() || 2 * failed.expected.blamed.len() as u64 > failed.items()
}

/// Changes the values for the attempt that follows a failed one.
fn redraw(recipe: &mut Recipe, failed: &Input, attempt: u32) {
    let expected = &failed.expected;
    let blames_first = expected.blamed.iter().any(|item| item.in_workgroup() == 0);
    if blames_most(failed) || (attempt > ATTEMPTS_ON_FIRST_ITEM && blames_first) {
        // Fewer work-items may cure a race, so every other attempt tries that with the same values.
        if !expected.raced || attempt.is_multiple_of(2) {
            recipe.all_redraws += 1;
        }
    } else {
        redraw_blamed(recipe, expected);
    }
}

/// Changes the values of only the work-items that a run blames.
fn redraw_blamed(recipe: &mut Recipe, failed: &Expected) {
    for &item in &failed.blamed {
        *recipe.redraws.entry(item).or_default() += 1;
    }
}
