//! The `cartwright` binary.
//! A failure prints its cause and exits non-zero.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cartwright::cli::main()
}
