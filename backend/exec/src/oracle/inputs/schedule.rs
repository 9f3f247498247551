//! The recipes that are tried in turn without regard to what earlier inputs have reached.

use fastrand::Rng;

use super::generator::Generator;
use super::recipe::{Draw, Indexes, OnRace, Recipe, Sizes, Sprinkle, Style, Variety};
use super::shapes::{LaunchSize, Placement, Spread};
use super::{Input, SurveyedKernel};

/// What sets one ordinary input apart. [`Sizes`] explains the bound and the extent.
#[derive(Clone, Copy)]
struct Row {
    style: Style,
    bound: u64,
    extent: u64,
    variety: Variety,
    placement: Placement,
}

#[rustfmt::skip]
const ROWS: [Row; 10] = [
    Row { style: Style::Plain, bound: 64, extent: 64, variety: Variety::Even, placement: Placement::First },
    Row { style: Style::Fractions, bound: 64, extent: 4096, variety: Variety::Even, placement: Placement::Near },
    Row { style: Style::Fractions, bound: 128, extent: 1 << 14, variety: Variety::Scattered, placement: Placement::Far },
    Row { style: Style::Small, bound: 64, extent: 1024, variety: Variety::Ragged, placement: Placement::First },
    Row { style: Style::Plain, bound: 5, extent: 5, variety: Variety::Even, placement: Placement::Near },
    Row { style: Style::Small, bound: 16, extent: 1 << 20, variety: Variety::Scattered, placement: Placement::Far },
    Row { style: Style::Wide, bound: 128, extent: 300, variety: Variety::Ragged, placement: Placement::Near },
    Row { style: Style::Fractions, bound: 2, extent: 2, variety: Variety::Even, placement: Placement::First },
    Row { style: Style::Plain, bound: 32, extent: 1 << 12, variety: Variety::Scattered, placement: Placement::Far },
    Row { style: Style::Small, bound: 9, extent: 32, variety: Variety::Even, placement: Placement::Near },
];
const FULL_ROW: usize = 1;
const RAGGED_ROW: usize = 3;
/// The bound of an input that is about its layout. Its loops are short, so that it can be run many times.
const LAYOUT_BOUND: u64 = 16;
const EDGE_STYLES: [Style; 3] = [Style::Edges, Style::Mixed, Style::Corners];
/// The largest outlier lies in only one of the registers that a maximum is taken over, so there are this many inputs with those.
const OUTLIER_INPUTS: u64 = 8;
/// A kernel with matrix instructions needs whole tiles, so its bounds are this many times larger.
const MATRIX_FACTOR: u64 = 4;
/// The effort that a workgroup may take for a large bound, if its effort grows in proportion.
const LARGE_BOUND_EFFORT: u64 = 1_500_000;

impl Generator {
    /// The ordinary input of this number.
    pub(super) fn ordinary_recipe(&self, target: SurveyedKernel, number: usize) -> Recipe {
        let style = ROWS[number % ROWS.len()].style;
        let is_plain_matrix = style == Style::Plain && target.survey.has_matrices && number < ROWS.len();
        let recipe = self.recipe(target, number, if is_plain_matrix { Style::Fractions } else { style });
        if number == FULL_ROW { self.with_large_bound(recipe) } else { recipe }
    }

    /// The input of this number among those with edge values.
    ///
    /// The first few are the `fullest` input so far with other data. Later, every other one has the sizes and the pins of an
    /// input that was the first in some code, so that edges reach that too.
    pub(super) fn edge_recipe(
        &self,
        target: SurveyedKernel,
        number: usize,
        fullest: &Input,
        pioneers: &[&Input],
    ) -> Recipe {
        let first = variations(&fullest.recipe, target);
        let Some(number) = number.checked_sub(first.len()) else { return first[number].clone() };
        let recipe = self.recipe(target, number, EDGE_STYLES[number % EDGE_STYLES.len()]);
        if number.is_multiple_of(2) || pioneers.is_empty() {
            return recipe;
        }
        let parent = &pioneers[number / 2 % pioneers.len()].recipe;
        Recipe { data_draw: recipe.data_draw, redraws: recipe.redraws, ..parent.clone() }
    }

    /// An input that fills the first workgroup's tile.
    pub(super) fn full_recipe(&self, target: SurveyedKernel) -> Recipe {
        let mut recipe = self.with_large_bound(self.recipe(target, FULL_ROW, Style::Small));
        recipe.workgroups.run_only([0; 3]);
        recipe
    }

    /// An input with short loops, whose extents are no multiples of a tile and at most this large.
    pub(super) fn ragged_recipe(&self, target: SurveyedKernel, extent: u64) -> Recipe {
        let mut recipe = self.recipe(target, RAGGED_ROW, Style::Fractions);
        recipe.sizes.bound = recipe.sizes.bound.min(scaled_bound(LAYOUT_BOUND, target));
        recipe.sizes.extent = extent;
        recipe
    }

    /// A count may also mask a tile of thousands, so one input has it as near to the extent as the time allows.
    fn with_large_bound(&self, mut recipe: Recipe) -> Recipe {
        let factor = self.workgroup_effort.map_or(1, |effort| LARGE_BOUND_EFFORT / effort.max(1));
        let Sizes { bound, extent, .. } = recipe.sizes;
        recipe.sizes.bound = extent.min(bound << factor.max(1).ilog2()).min(self.largest_bound);
        recipe.workgroups.keep_last();
        recipe
    }

    /// The row of this number, in a style. What no row says takes turns by how many inputs have been drawn.
    fn recipe(&self, target: SurveyedKernel, number: usize, style: Style) -> Recipe {
        let Row { bound, extent, variety, placement, .. } = ROWS[number % ROWS.len()];
        let mut rng = Rng::with_seed(self.seed ^ (self.drawn as u64) << 32);
        let draw = Draw { seed: rng.u64(..), style };
        let bound = scaled_bound(bound, target).min(self.largest_bound);
        let on_race = self.on_race();
        let launch_size = if on_race == OnRace::Mend { self.launch_size } else { LaunchSize::OneWorkgroup };
        let spread = match self.drawn % 8 {
            _ if target.survey.has_matrices || on_race != OnRace::Mend => Spread::AxesRead,
            // The code may read ids that the IR does not: to keep an alloca in LDS, or by mistake.
            4 => Spread::AllAxes,
            6 if target.survey.has_barriers => Spread::Uneven,
            _ => Spread::AxesRead,
        };
        let workgroup = self.workgroup(target, launch_size, spread);
        let needs_all_lanes = target.survey.has_matrices || target.survey.has_barriers;
        let has_mask = target.kernel.call.is_some() && !needs_all_lanes && self.drawn % 4 == 2;
        Recipe {
            exec: has_mask.then(|| rng.u64(..)),
            size_draw: draw,
            data_draw: draw,
            sprinkle: None,
            sizes: Sizes {
                bound,
                extent: extent.max(bound),
                variety,
                are_strides_wide: false,
                are_strides_negative: false,
                indexes: if self.drawn % 5 == 1 { Indexes::Ascending } else { Indexes::Random },
                are_aligned: self.needs_aligned_sizes,
            },
            workgroup,
            spread,
            workgroups: self.workgroups(target, placement, launch_size, &mut rng),
            pins: Vec::new(),
            floods: Vec::new(),
            are_pins_aligned: false,
            avoided: self.avoided.clone(),
            on_race,
            keeps_tables: self.drawn.is_multiple_of(2),
            redraws: Default::default(),
            all_redraws: 0,
        }
    }

    /// Where only one work-item is free of races, two inputs in three have a whole workgroup all the same.
    fn on_race(&self) -> OnRace {
        let has_race = self.cuts.get(&LaunchSize::OneWorkItem).is_some_and(|cut| cut.is_race);
        if self.launch_size != LaunchSize::OneWorkItem || !has_race {
            return OnRace::Mend;
        }
        [OnRace::Mend, OnRace::LoadAlike, OnRace::LeaveOpen][(self.drawn + self.drawn / 3) % 3]
    }
}

/// The same launch with the edge values that leave most results finite.
fn variations(recipe: &Recipe, target: SurveyedKernel) -> Vec<Recipe> {
    let sprinkled = |sprinkle| Recipe { sprinkle: Some(sprinkle), ..recipe.clone() };
    let restyled = |style| Recipe { data_draw: Draw { style, ..recipe.data_draw }, ..recipe.clone() };
    let mut all = vec![sprinkled(Sprinkle::Zeros), restyled(Style::Zeros), restyled(Style::Wide)];
    let redrawn = |turn| Draw { seed: recipe.data_draw.seed.wrapping_add(turn), ..recipe.data_draw };
    // Few of an attention's sums cancel in one input.
    if target.survey.has_matrices && target.survey.has_exponentials {
        all.insert(1, Recipe { data_draw: redrawn(1), ..sprinkled(Sprinkle::Zeros) });
    }
    // A matrix product of an infinity is mostly NaN.
    if !target.survey.has_matrices {
        all.push(sprinkled(Sprinkle::Masks));
    }
    if target.survey.has_exponentials && !target.survey.has_matrices {
        all.push(restyled(Style::Logits));
        all.extend(
            (0..OUTLIER_INPUTS).map(|turn| Recipe { data_draw: redrawn(turn), ..sprinkled(Sprinkle::Outliers) }),
        );
    }
    all
}

fn scaled_bound(bound: u64, target: SurveyedKernel) -> u64 {
    if target.survey.has_matrices { bound * MATRIX_FACTOR } else { bound }
}
