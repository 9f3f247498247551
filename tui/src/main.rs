//! The gcndbg binary, which is also the worker that it starts.

fn main() -> std::process::ExitCode {
    gcndbg::serve_if_worker();
    gcndbg::cli::run()
}
