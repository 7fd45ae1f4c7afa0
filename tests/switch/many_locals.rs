//! A function with enough live values around a switch to use APX's registers.

/// Stirs `values` between resumes.
#[unsafe(no_mangle)]
pub fn stir(coroutine: &coweave::Coroutine<(), (), ()>, out: &mut [u64; 20]) {
    let mut values = *out;
    while let Ok(coweave::Step::Yielded(())) = coroutine.resume(()) {
        for index in 0..values.len() {
            values[index] = values[index].wrapping_mul(values[(index + 19) % 20]);
        }
    }
    *out = values;
}
