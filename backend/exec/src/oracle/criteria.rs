//! The user's choices for a check: which kernels to run, and on what.

use serde::{Deserialize, Serialize};

use super::FloatCases;
use crate::runtime::launch::LaunchPlan;

const DEFAULT_STEP_LIMIT: u64 = 20_000_000;

/// What a check runs. A saved session keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// The parts of the input that the user gives. The rest is generated.
    pub launch: Option<LaunchPlan>,
    /// The sizes to use where `launch` gives none.
    pub front_end: FrontEndSizes,
    /// The name of the kernel or the function to judge. Without one, it is the launch's kernel, or else all.
    pub kernel: Option<String>,
    /// The seed of the generated inputs and of the emulator's garbage.
    pub seed: u64,
    /// The most steps in one run of the interpreter. A step is one operation of a wave.
    pub step_limit: u64,
    /// Whether a large grid runs whole, and not as a sample.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub all_workgroups: bool,
    /// Whether a bisection goes by the differences even where the program is undefined.
    pub despite_undefined: bool,
    /// The kinds of float that no generated input has, and whose differences are set aside.
    #[serde(skip_serializing_if = "FloatCases::is_empty")]
    pub ignored: FloatCases,
}

/// The sizes with which a front end launches its kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct FrontEndSizes {
    pub workgroup: Option<[u32; 3]>,
    /// Bytes of dynamic LDS.
    pub lds: Option<u32>,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            launch: None,
            front_end: FrontEndSizes::default(),
            kernel: None,
            seed: 0,
            step_limit: DEFAULT_STEP_LIMIT,
            all_workgroups: false,
            despite_undefined: false,
            ignored: FloatCases::new(),
        }
    }
}

impl Criteria {
    /// Whether the user has given the kernel's arguments.
    pub fn has_arguments(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| !launch.arguments.is_empty())
    }

    /// All that the user and the front end say of the launch.
    pub(super) fn plan(&self) -> LaunchPlan {
        let mut plan = self.launch.clone().unwrap_or_default();
        plan.workgroup = plan.workgroup.or(self.front_end.workgroup);
        plan.lds = plan.lds.or(self.front_end.lds);
        plan
    }

    /// The name of the one kernel or function to judge, if the user has picked one.
    pub fn picked(&self) -> Option<&str> {
        self.kernel.as_deref().or_else(|| self.launch.as_ref()?.kernel.as_deref())
    }
}
