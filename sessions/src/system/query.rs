//! A question that is answered in the background, and asked anew when it changes.

use gcndbg_driver::Cancel;

use crate::Task;

/// The latest question, and its answer once that has come. By default nothing has been asked.
pub struct Query<Question, Answer> {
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

    /// Makes `wanted` the question, and takes in its answer. Returns whether either is new.
    ///
    /// `prepare` gives the work for a new question. If it gives none, it is asked again next time.
    pub fn keep_asking<Work>(
        &mut self,
        wanted: Option<Question>,
        prepare: impl FnOnce(&Question) -> Option<Work>,
    ) -> bool
    where
        Work: FnOnce(&Cancel) -> Answer + Send + 'static,
    {
        if wanted == self.question {
            return self.absorb(false);
        }
        let work = wanted.as_ref().and_then(prepare);
        let new = wanted.zip(work).map_or_else(Self::default, |(question, work)| Self::start(question, work));
        let old = std::mem::replace(self, new);
        if let Some(answer) = old.answer {
            // Freeing a large answer may take longer than a frame.
            std::thread::spawn(move || drop(answer));
        }
        old.question.is_some() || self.question.is_some()
    }

    pub fn question(&self) -> Option<&Question> {
        self.question.as_ref()
    }

    pub fn answer(&self) -> Option<&Answer> {
        self.answer.as_ref()
    }

    pub fn is_waiting(&self) -> bool {
        self.task.is_some()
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
