//! What an author wrote on purpose survives the inexact rules.

use nir_core::{Driver, Op};

use crate::expression::{count, function};
use crate::support::{LIBRARY, interpreters, library_passes};

#[test]
fn an_exact_driver_fires_no_inexact_rule() {
    let before = function("(fneg (fneg (fdiv a 3.0)))");
    for (exact, divisions) in [(false, 0), (true, 1)] {
        let (mut compiled, mut interpreted) = (before.clone(), before.clone());
        let mut driver = Driver::new().exact(exact);
        driver.run(&mut compiled, &library_passes(&[])).unwrap();
        driver.run(&mut interpreted, &interpreters(&LIBRARY, &[])).unwrap();
        assert_eq!(compiled.to_string(), interpreted.to_string());
        assert_eq!((count(&compiled, Op::fdiv), count(&compiled, Op::fneg)), (divisions, 0));
    }
}
