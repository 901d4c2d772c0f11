//! Serves the built-in pool on a free loopback port, and prints its URL.

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// The algorithm of the pool's jobs
    algorithm: String,
    /// The share difficulty, in the units of that algorithm's pools
    difficulty: f64,
}

fn main() -> anyhow::Result<()> {
    let Arguments { algorithm, difficulty } = Arguments::parse();
    println!("{}", mock_pool::start(registry::find_algorithm(&algorithm)?, difficulty)?);
    loop {
        std::thread::park();
    }
}
