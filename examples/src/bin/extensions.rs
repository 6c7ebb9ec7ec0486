//! Runs a kernel for each extension that adds built-in functions, and checks its result.

use clinker_examples::{
    Fallible,
    extensions::{Demonstration, ROUNDS},
    start_sample,
};

fn main() -> Fallible {
    let cl = start_sample()?;
    for demonstration in Demonstration::ALL {
        let extension = demonstration.extension();
        if !cl.device.has_extension(extension)? {
            println!("{extension}: the device does not have it");
            continue;
        }
        let prepared = demonstration.prepare(&cl, 4096)?;
        prepared.run(&cl)?;
        match (demonstration, prepared.check(&cl)?) {
            (Demonstration::Latency, ticks) => {
                println!("{extension}: {ROUNDS} dependent loads took {ticks} ticks")
            }
            _ => println!("{extension}: right"),
        }
    }
    Ok(())
}
