//! Shows long steps on stderr: a spinner on a terminal, plain lines elsewhere.

use crate::text;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::Write;
use std::time::Duration;

/// Prints a line on stderr. Unlike `eprintln!`, it survives a closed terminal.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", text::plain(line.as_ref()));
}

/// One long step. Only one shows at a time.
pub struct Step {
    title: String,
    spinner: ProgressBar,
}

impl Step {
    pub fn start(title: impl AsRef<str>) -> Self {
        let title = text::one_line(title.as_ref());
        let style = ProgressStyle::with_template("{spinner} {prefix} ({elapsed}) {wide_msg:.dim}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.expect("the template is valid"))
            .with_prefix(title.clone())
            .with_finish(ProgressFinish::AndClear);
        if spinner.is_hidden() {
            note(format!("{title} ..."));
        } else {
            spinner.enable_steady_tick(Duration::from_millis(120));
        }
        Self { title, spinner }
    }

    /// Says what the step is doing now. Shown only on a terminal.
    pub fn detail(&self, detail: impl AsRef<[u8]>) {
        self.spinner.set_message(text::one_line(detail));
    }

    pub fn finish(self, result: &str) {
        self.spinner.finish_and_clear();
        note(format!("{}: {result} ({:.0} s)", self.title, self.spinner.elapsed().as_secs_f64()));
    }
}
