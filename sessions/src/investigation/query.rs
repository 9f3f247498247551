//! A question about the session that is answered in the background, and asked anew when the session changes.

use gcndbg_driver::Cancel;

use crate::Task;

/// The latest question, and its answer once that has come. By default nothing has been asked.
pub(crate) struct Query<Question, Answer> {
    question: Option<Question>,
    task: Option<Task<Answer>>,
    answer: Option<Answer>,
}

impl<Question, Answer> Default for Query<Question, Answer> {
    fn default() -> Self {
        Self { question: None, task: None, answer: None }
    }
}

impl<Question: PartialEq, Answer: Send + 'static> Query<Question, Answer> {
    pub fn start(question: Question, work: impl FnOnce(&Cancel) -> Answer + Send + 'static) -> Self {
        Self { question: Some(question), task: Some(Task::spawn(work)), answer: None }
    }

    pub fn is_about(&self, question: &Question) -> bool {
        self.question.as_ref() == Some(question)
    }

    /// The answer, if it has come and is to this question.
    pub fn answer_to(&self, question: &Question) -> Option<&Answer> {
        if self.is_about(question) { self.answer.as_ref() } else { None }
    }

    /// Returns whether the answer has just come.
    pub fn absorb(&mut self, wait: bool) -> bool {
        let Some(answer) = self.task.as_ref().and_then(|task| task.next(wait)) else { return false };
        self.task = None;
        self.answer = Some(answer);
        true
    }
}
