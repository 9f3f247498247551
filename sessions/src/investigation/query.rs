//! A question about the session that is answered in the background, and asked anew when the session changes.

use gcndbg_driver::Cancel;

use crate::Task;

pub(crate) struct Answer<Question, T> {
    question: Option<Question>,
    task: Option<Task<T>>,
    result: Option<T>,
}

impl<Question, T> Default for Answer<Question, T> {
    fn default() -> Self {
        Self { question: None, task: None, result: None }
    }
}

impl<Question: PartialEq, T: Send + 'static> Answer<Question, T> {
    pub fn to(&self, question: &Question) -> Option<&T> {
        self.result.as_ref().filter(|_| self.is_about(question))
    }

    pub fn is_about(&self, question: &Question) -> bool {
        self.question.as_ref() == Some(question)
    }

    pub fn start(question: Question, work: impl FnOnce(&Cancel) -> T + Send + 'static) -> Self {
        Self { question: Some(question), task: Some(Task::spawn(work)), result: None }
    }

    /// Returns whether the answer has just come.
    pub fn absorb(&mut self, wait: bool) -> bool {
        let Some(result) = self.task.as_ref().and_then(|task| task.next(wait)) else { return false };
        (self.task, self.result) = (None, Some(result));
        true
    }
}
